package vm

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/luapattern"
)

const (
	maxCachedPatterns = 256
	maxCachedPattern  = 256 // Bytes.
	patternItemSize   = 128 // About what a byte of a pattern takes, compiled.
)

func compilePattern(L *lua.LState, source string) *luapattern.Pattern {
	cache := threadOf(L).task.vm.patterns
	if pattern, ok := cache[source]; ok {
		return pattern
	}
	reserve(L, len(source), patternItemSize)
	pattern, err := luapattern.Compile(source)
	if err != nil {
		raise(L, "%v", err)
	}
	if len(cache) == maxCachedPatterns {
		clear(cache)
	}
	if len(source) <= maxCachedPattern {
		cache[strings.Clone(source)] = pattern
	}
	return pattern
}

// A match is a luapattern.Match with its subject.
type match struct {
	*luapattern.Match
	subject string
}

func search(L *lua.LState, pattern *luapattern.Pattern, subject string, from int) (m match, found bool) {
	result, err := pattern.Find(threadOf(L), subject, from)
	if err != nil {
		Throw(L, err)
	}
	return match{result, subject}, result != nil
}

func (m match) text() string { return m.subject[m.Start:m.End] }

// after returns where to look for the next match.
func (m match) after() int { return max(m.End, m.Start+1) }

// count is the number of captures. With none in the pattern, the whole match is one.
func (m match) count() int { return max(1, len(m.Captures)) }

func (m match) capture(i int) lua.LValue {
	if len(m.Captures) == 0 {
		return lua.LString(m.text())
	}
	c := m.Captures[i]
	if c.End < 0 {
		return lua.LNumber(c.Start + 1)
	}
	return lua.LString(m.subject[c.Start:c.End])
}

func (m match) push(L *lua.LState, count int) int {
	for i := range count {
		L.Push(m.capture(i))
	}
	return count
}

// searchArgs reads the arguments of find and match. The offset may lie beyond the subject.
func searchArgs(L *lua.LState) (subject, pattern string, from int) {
	subject = stringArg(L, 1)
	return subject, stringArg(L, 2), max(0, positionArg(L, 3, subject, 1)-1)
}

func stringFind(L *lua.LState) int {
	subject, pattern, from := searchArgs(L)
	switch {
	case from > len(subject):
	case L.ToBool(4) || !strings.ContainsAny(pattern, "^$*+?.([%-"):
		if at := strings.Index(subject[from:], pattern); at >= 0 {
			return pushNumber(L, from+at+1) + pushNumber(L, from+at+len(pattern))
		}
	default:
		if m, found := search(L, compilePattern(L, pattern), subject, from); found {
			return pushNumber(L, m.Start+1) + pushNumber(L, m.End) + m.push(L, len(m.Captures))
		}
	}
	return push(L, lua.LNil)
}

func stringMatch(L *lua.LState) int {
	subject, pattern, from := searchArgs(L)
	if m, found := search(L, compilePattern(L, pattern), subject, from); found {
		return m.push(L, m.count())
	}
	return push(L, lua.LNil)
}

func stringGmatch(L *lua.LState) int {
	subject, source, from := stringArg(L, 1), stringArg(L, 2), 0
	if strings.HasPrefix(source, "^") {
		source = "%" + source // It is no anchor here.
	}
	pattern := compilePattern(L, source)
	return push(L, L.NewFunction(func(L *lua.LState) int {
		m, found := search(L, pattern, subject, from)
		if !found {
			return 0
		}
		from = m.after()
		return m.push(L, m.count())
	}))
}

func stringGsub(L *lua.LState) int {
	subject, pattern, replace := stringArg(L, 1), compilePattern(L, stringArg(L, 2)), replacerArg(L)
	limit := optional(L, 4, intArg, len(subject)+1)
	if pattern.AnchorsStart() {
		limit = min(limit, 1)
	}
	out, count, copied := builder{L: L}, 0, 0
	for from := 0; count < limit; count++ {
		m, found := search(L, pattern, subject, from)
		if !found {
			break
		}
		heed(L)
		out.add(subject[copied:m.Start])
		replace(&out, m)
		from, copied = m.after(), m.End
	}
	if count == 0 {
		return pushString(L, subject) + pushNumber(L, 0)
	}
	out.add(subject[copied:])
	return out.push() + pushNumber(L, count)
}

// replacerArg returns a function that writes what gsub puts in place of a match.
func replacerArg(L *lua.LState) func(*builder, match) {
	switch with := L.Get(3).(type) {
	case *lua.LTable:
		return func(out *builder, m match) { substitute(out, m, L.GetTable(with, m.capture(0))) }
	case *lua.LFunction:
		return func(out *builder, m match) {
			L.Push(with)
			L.Call(m.push(L, m.count()), 1)
			substitute(out, m, L.Get(-1))
			L.Pop(1)
		}
	}
	template, ok := asString(L.Get(3))
	if !ok {
		typeError(L, 3, "string/function/table")
	}
	return func(out *builder, m match) { expand(out, m, template) }
}

func substitute(out *builder, m match, value lua.LValue) {
	s, ok := asString(value)
	if lua.LVIsFalse(value) {
		s = m.text()
	} else if !ok {
		raise(out.L, "invalid replacement value (a %s)", typeName(value))
	}
	out.add(s)
}

func expand(out *builder, m match, template string) {
	for {
		plain, rest, found := strings.Cut(template, "%")
		out.add(plain)
		switch {
		case !found:
			return
		case strings.HasPrefix(rest, "%"):
			out.add("%")
		case rest == "" || rest[0] < '0' || rest[0] > '9':
			raise(out.L, "invalid use of '%%' in replacement string")
		case rest[0] == '0':
			out.add(m.text())
		case int(rest[0]-'0') > m.count():
			raise(out.L, "invalid capture index %%%c in replacement string", rest[0])
		default:
			substitute(out, m, m.capture(int(rest[0]-'1')))
		}
		template = rest[1:]
	}
}
