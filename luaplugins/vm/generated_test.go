package vm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var programs = flag.Int("programs", 400, "how many generated programs to compare with Lua 5.1")

// A generator writes programs that end, and that seldom fail, since "any" takes every operation.
type generator struct {
	*rand.Rand
	names    []string // In scope.
	inLoop   bool
	variadic bool
}

const generatedPrelude = `
local mt = {}
any = setmetatable({}, mt)
for _, name in ipairs({"add", "sub", "mul", "div", "mod", "pow", "concat", "unm", "index", "call"}) do
  mt["__" .. name] = function(a, b) show(name, a, name ~= "unm" and b) return name, a end
end
function id(...) return ... end
function num(v) return type(v) == "number" and v == v and v > -1e6 and v < 1e6 and math.floor(v) + 0 or 3 end
function tab(v) return type(v) == "table" and v or any end
function run(f, ...) fuel = fuel - 1 if fuel > 0 and type(f) == "function" then return f(...) end end
function start(seed, f)
  fuel, kept, g, t = 30, {}, nil, {1, 2, k = "v"}
  show("seed", seed)
  try(f, 1, nil, "s")
  for i = 1, math.min(#kept, 10) do fuel = 5 try(kept[i], i) end
  show(g, t[1], t[2], t.k)
end
`

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// fill replaces each $ and letter in one of the templates.
func (g *generator) fill(depth int, templates ...string) string {
	var out strings.Builder
	outer := *g
	defer func() { g.names, g.inLoop, g.variadic = outer.names, outer.inLoop, outer.variadic }()
	parts := strings.Split(g.pick(templates...), "$")
	out.WriteString(parts[0])
	for _, part := range parts[1:] {
		switch part[0] {
		case 'e':
			out.WriteString(g.expression(depth - 1))
		case 'l':
			out.WriteString(g.fill(depth, "$e", "$e, $e", "$e, $e, $e"))
		case 'n':
			out.WriteString(g.fill(depth, "num($e)", "num($e)", "2", "-7"))
		case 'v':
			out.WriteString(g.pick(g.names...))
		case 't':
			out.WriteString(g.fill(depth, "$v", "$v", "$v", "g", "t.k", "t[1]", "tab($v)[$n]"))
		case 'd':
			g.names = append(g.names, g.pick("a", "b", "c", "d", "e"))
			out.WriteString(g.names[len(g.names)-1])
		case 'b':
			out.WriteString(g.block(depth - 1))
		case 'f':
			out.WriteString(g.fill(depth, "function($V$d, ...) $b return $l end"))
		case 'L':
			g.inLoop = true
		case 'F', 'V':
			g.inLoop, g.variadic = false, part[0] == 'V'
		}
		out.WriteString(part[1:])
	}
	return out.String()
}

func (g *generator) expression(depth int) string {
	if depth <= 0 || g.IntN(4) == 0 {
		if g.variadic && g.IntN(8) == 0 {
			return g.pick("...", "(...)")
		}
		return g.fill(0, "$v", "$v", "$v", "$v", "nil", "true", "false", "1", "2.5", `"s"`, "g", "t.k", "t[2]")
	}
	return g.fill(depth,
		"$e and $e", "$e or $e", "($e and $e or $e)", "(not $e)", "not ($e)", "($e)", "($e == $e)", "($v ~= $v)",
		"($n < $n)", "($n >= $n)", "($n > $n or $n <= $n)", "($n + $n * $n)", "($n - $n % 5)", "(- $n / 4)", "(2 ^ ($n % 4))",
		"(any + $v)", "(any .. $v)", "(-any)", `("<" .. num($e) % 9 .. type($v))`, "#type($v)", "any[$e]", "any($l)", "type($v):rep(2, $e)",
		"id($l)", "(id($l))", "id()", "select('#', $l)", "run($v, $l)", "tab($e)[1]", "({$l})[2]", "{k = $e, [3] = $e, $e}",
		"function($F$d, $d) $b end", "run($f, $l)")
}

func (g *generator) block(depth int) string {
	defer func(names []string) { g.names = names }(g.names)
	var out strings.Builder
	for range 1 + g.IntN(4) {
		switch {
		case g.IntN(4) == 0:
			name := g.pick("a", "b", "c", "d", "e")
			out.WriteString(g.fill(depth+1, "local "+name+" = $e", "local "+name, "local _, "+name+" = $l", "local function "+name+"($F) $b end"))
			g.names = append(g.names, name)
		case g.inLoop && g.IntN(5) == 0:
			out.WriteString(g.fill(depth, "if $e then break end"))
		case depth <= 0 || g.IntN(2) == 0:
			out.WriteString(g.fill(depth+1, "$t = $e", "$v = $e", "$t, $t = $l", "$v, $v, $t = $l", "show($l)", "show($v, $v)",
				"kept[#kept + 1] = function($F) $v = $e; return $v, $v end"))
		default:
			out.WriteString(g.fill(depth, "if $e then $b end", "if $e then $b elseif $e then $b else $b end", "do $b end", "if $e then return $l end",
				"for $d = 1, 2 do $L$b end", "for _, $d in ipairs({3, 4}) do $L$b end", "for i = num($v) % 3, 0, -1 do $L$b end",
				"do local n = 0 while n < 2 and ($e or n == 0) do n = n + 1 $L$b end end",
				"do local n = 0 repeat n = n + 1 local $d = n $L$b until n > 1 or $e end",
				"try(function($F) $b if $e then error('x') end end)", "xpcall(function($F) $b error() end, id)",
				"do local co = coroutine.wrap(function($F) $b coroutine.yield($l) $b end) try(co) $t = $e try(co) end"))
		}
		out.WriteString(";\n")
	}
	return out.String()
}

func TestGeneratedProgramsAgreeWithLua51(t *testing.T) {
	const batch = 200
	for first := 0; first < *programs; first += batch {
		var script strings.Builder
		script.WriteString(generatedPrelude)
		for seed := first; seed < first+batch; seed++ {
			g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), names: []string{"a", "b"}, variadic: true}
			fmt.Fprintf(&script, "start(%d, function(a, b, ...)\n%sshow(a, b)\n%send)\n", seed, g.block(3), g.block(3))
		}
		agree(t, script.String())
	}
}
