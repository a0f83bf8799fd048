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

func compilePattern(l *lua.LState, source string) *luapattern.Pattern {
	cache := threadOf(l).task.vm.patterns
	if pattern, ok := cache[source]; ok {
		return pattern
	}
	reserve(l, len(source), patternItemSize)
	pattern, err := luapattern.Compile(source)
	if err != nil {
		raise(l, "%v", err)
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

func search(l *lua.LState, pattern *luapattern.Pattern, subject string, from int) (m match, found bool) {
	result, err := pattern.Find(threadOf(l), subject, from)
	if err != nil {
		Throw(l, threadOf(l).errorHere(err))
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

func (m match) push(l *lua.LState, count int) int {
	for i := range count {
		l.Push(m.capture(i))
	}
	return count
}

// searchArgs reads the arguments of find and match. The offset may lie beyond the subject.
func searchArgs(l *lua.LState) (subject, pattern string, from int) {
	subject = stringArg(l, 1)
	return subject, stringArg(l, 2), max(0, positionArg(l, 3, subject, 1)-1)
}

func stringFind(l *lua.LState) int {
	subject, pattern, from := searchArgs(l)
	switch {
	case from > len(subject):
	case l.ToBool(4) || !strings.ContainsAny(pattern, "^$*+?.([%-"):
		if at := strings.Index(subject[from:], pattern); at >= 0 {
			return pushNumber(l, from+at+1) + pushNumber(l, from+at+len(pattern))
		}
	default:
		if m, found := search(l, compilePattern(l, pattern), subject, from); found {
			return pushNumber(l, m.Start+1) + pushNumber(l, m.End) + m.push(l, len(m.Captures))
		}
	}
	return push(l, lua.LNil)
}

func stringMatch(l *lua.LState) int {
	subject, pattern, from := searchArgs(l)
	if m, found := search(l, compilePattern(l, pattern), subject, from); found {
		return m.push(l, m.count())
	}
	return push(l, lua.LNil)
}

func stringGmatch(l *lua.LState) int {
	subject, source, from := stringArg(l, 1), stringArg(l, 2), 0
	if strings.HasPrefix(source, "^") {
		source = "%" + source // It is no anchor here.
	}
	pattern := compilePattern(l, source)
	return push(l, l.NewFunction(func(l *lua.LState) int {
		m, found := search(l, pattern, subject, from)
		if !found {
			return 0
		}
		from = m.after()
		return m.push(l, m.count())
	}))
}

func stringGsub(l *lua.LState) int {
	subject, pattern, replace := stringArg(l, 1), compilePattern(l, stringArg(l, 2)), replacerArg(l)
	limit := optional(l, 4, intArg, len(subject)+1)
	if pattern.AnchorsStart() {
		limit = min(limit, 1)
	}
	out, count, copied := builder{l: l}, 0, 0
	for from := 0; count < limit; count++ {
		m, found := search(l, pattern, subject, from)
		if !found {
			break
		}
		heed(l)
		out.add(subject[copied:m.Start])
		replace(&out, m)
		from, copied = m.after(), m.End
	}
	if count == 0 {
		return pushString(l, subject) + pushNumber(l, 0)
	}
	out.add(subject[copied:])
	return out.push() + pushNumber(l, count)
}

// replacerArg returns a function that writes what gsub puts in place of a match.
func replacerArg(l *lua.LState) func(*builder, match) {
	switch with := l.Get(3).(type) {
	case *lua.LTable:
		return func(out *builder, m match) { substitute(out, m, l.GetTable(with, m.capture(0))) }
	case *lua.LFunction:
		return func(out *builder, m match) {
			l.Push(with)
			l.Call(m.push(l, m.count()), 1)
			substitute(out, m, l.Get(-1))
			l.Pop(1)
		}
	}
	template, ok := asString(l.Get(3))
	if !ok {
		typeError(l, 3, "string/function/table")
	}
	return func(out *builder, m match) { expand(out, m, template) }
}

func substitute(out *builder, m match, value lua.LValue) {
	s, ok := asString(value)
	if lua.LVIsFalse(value) {
		s = m.text()
	} else if !ok {
		raise(out.l, "invalid replacement value (a %s)", typeName(value))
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
			raise(out.l, "invalid use of '%%' in replacement string")
		case rest[0] == '0':
			out.add(m.text())
		case int(rest[0]-'0') > m.count():
			raise(out.l, "invalid capture index %%%c in replacement string", rest[0])
		default:
			substitute(out, m, m.capture(int(rest[0]-'1')))
		}
		template = rest[1:]
	}
}
