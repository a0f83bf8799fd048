package vm

import (
	"maps"
	"math"
	"reflect"
	"sort"
	"weak"

	lua "github.com/yuin/gopher-lua"
)

// arrayLimit is the first index that a table keeps in its hash part.
const arrayLimit = 1 << 20

// get is t[i], raw. RawGetInt does not look in the hash part.
func get(t *lua.LTable, i int) lua.LValue {
	if 0 < i && i < arrayLimit {
		return t.RawGetInt(i)
	}
	return t.RawGetH(lua.LNumber(i))
}

// length is #t, raw.
func length(t *lua.LTable) int {
	n := t.Len()
	if n < arrayLimit-1 {
		if n > 0 {
			trim(t, n)
		}
		return n
	}
	far := n + 1
	for far < math.MaxInt32/2 && get(t, far) != lua.LNil {
		n, far = far, far*2
	}
	return n + sort.Search(far-n-1, func(i int) bool { return get(t, n+i+1) == lua.LNil })
}

// trim drops the nils after t[last], which Len would walk over every time.
func trim(t *lua.LTable, last int) {
	value := lua.LNil
	for value == lua.LNil {
		value = t.Remove(-1)
	}
	t.RawSetInt(last, value)
}

func inArray(key lua.LValue) bool {
	n, ok := key.(lua.LNumber)
	return ok && 1 <= n && n < arrayLimit && n == lua.LNumber(int(n))
}

// next is Lua's. LTable.Next skips a key if the array has shrunk to below the last one.
func next(t *lua.LTable, last lua.LValue) (key, value lua.LValue) {
	key, value = t.Next(last)
	if inArray(last) && !inArray(key) {
		if n := t.Len(); n > 0 {
			return t.Next(lua.LNumber(n))
		}
		return t.Next(lua.LNil)
	}
	return key, value
}

// writable raises an error if t is frozen.
func writable(l *lua.LState, t *lua.LTable) *lua.LTable {
	if threadOf(l).task.vm.frozen.has(t) {
		raise(l, "attempt to modify a readonly table")
	}
	return t
}

// A tableSet does not keep its members alive. It is keyed by address, since to
// make a weak pointer for every lookup would be slow.
type tableSet struct {
	members map[uintptr]weak.Pointer[lua.LTable]
	sweepAt int
}

func (s *tableSet) has(t *lua.LTable) bool {
	return len(s.members) > 0 && s.members[reflect.ValueOf(t).Pointer()].Value() == t
}

func (s *tableSet) add(t *lua.LTable) {
	if s.members == nil {
		s.members = map[uintptr]weak.Pointer[lua.LTable]{}
	}
	if len(s.members) > s.sweepAt {
		maps.DeleteFunc(s.members, func(_ uintptr, p weak.Pointer[lua.LTable]) bool { return p.Value() == nil })
		s.sweepAt = 2 * len(s.members)
	}
	s.members[reflect.ValueOf(t).Pointer()] = weak.Make(t)
}

func clone(l *lua.LState, t *lua.LTable) *lua.LTable {
	n := t.Len()
	reserve(l, n, valueSize)
	c := l.CreateTable(n, 0)
	for key, value := t.Next(lua.LNil); key != lua.LNil; key, value = t.Next(key) {
		c.RawSet(key, value)
	}
	c.Metatable = t.Metatable
	return c
}

// valueSize is the bytes that a value takes in an array.
const valueSize = 16
