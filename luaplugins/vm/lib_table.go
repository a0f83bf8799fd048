package vm

import (
	"sort"

	lua "github.com/yuin/gopher-lua"
)

func tableFunctions() functions {
	return functions{
		"clear":    tableClear,
		"clone":    func(l *lua.LState) int { return push(l, clone(l, unprotectedArg(l))) },
		"concat":   tableConcat,
		"create":   tableCreate,
		"find":     tableFind,
		"foreach":  tableForEach,
		"foreachi": tableForEachIndex,
		"freeze":   tableFreeze,
		"getn":     func(l *lua.LState) int { return pushNumber(l, length(tableArg(l, 1))) },
		"insert":   tableInsert,
		"isfrozen": func(l *lua.LState) int { return push(l, lua.LBool(threadOf(l).task.vm.frozen.has(tableArg(l, 1)))) },
		"maxn":     tableMaxN,
		"move":     tableMove,
		"pack":     tablePack,
		"remove":   tableRemove,
		"sort":     tableSort,
		"unpack":   tableUnpack,
	}
}

func unprotectedArg(l *lua.LState) *lua.LTable {
	t := tableArg(l, 1)
	argCheck(l, l.GetMetaField(t, "__metatable") == lua.LNil, 1, "table has a protected metatable")
	return t
}

func tableFreeze(l *lua.LState) int {
	t, frozen := unprotectedArg(l), &threadOf(l).task.vm.frozen
	argCheck(l, !frozen.has(t), 1, "table is already frozen")
	frozen.add(t)
	return push(l, t)
}

func tableClear(l *lua.LState) int {
	t := writable(l, tableArg(l, 1))
	*t = lua.LTable{Metatable: t.Metatable}
	return 0
}

func tableConcat(l *lua.LState) int {
	t, separator := tableArg(l, 1), optional(l, 2, stringArg, "")
	first, last := optional(l, 3, intArg, 1), optional(l, 4, intArg, length(t))
	out := builder{l: l}
	for i := first; i <= last; i++ {
		s, ok := asString(get(t, i))
		if !ok {
			raise(l, "invalid value (%s) at index %d in table for 'concat'", typeName(get(t, i)), i)
		}
		if out.add(s); i < last {
			out.add(separator)
		}
	}
	return out.push()
}

func tableCreate(l *lua.LState) int {
	size, value := intArg(l, 1), l.Get(2)
	argCheck(l, size >= 0, 1, "size out of range")
	reserve(l, size, valueSize)
	t := l.CreateTable(min(size, arrayLimit), 0)
	for i := 1; i <= size && value != lua.LNil; i++ {
		heed(l)
		t.RawSetInt(i, value)
	}
	return push(l, t)
}

func tableFind(l *lua.LState) int {
	t, wanted, i := tableArg(l, 1), anyArg(l, 2), optional(l, 3, intArg, 1)
	argCheck(l, i > 0, 3, "index out of range")
	for ; get(t, i) != lua.LNil; i++ {
		if l.Equal(get(t, i), wanted) {
			return pushNumber(l, i)
		}
	}
	return push(l, lua.LNil)
}

func tableForEach(l *lua.LState) int {
	t, visit := tableArg(l, 1), typedArg[*lua.LFunction](l, 2)
	for key, value := next(t, lua.LNil); key != lua.LNil; key, value = next(t, key) {
		if result := apply(l, visit, key, value); result != lua.LNil {
			return push(l, result)
		}
	}
	return 0
}

func tableForEachIndex(l *lua.LState) int {
	t, visit := tableArg(l, 1), typedArg[*lua.LFunction](l, 2)
	for i := range length(t) {
		if result := apply(l, visit, lua.LNumber(i+1), get(t, i+1)); result != lua.LNil {
			return push(l, result)
		}
	}
	return 0
}

// move copies from[first..last] to a place that may overlap it.
func move(l *lua.LState, from *lua.LTable, first, last int, to *lua.LTable, at int) {
	for done := range last - first + 1 {
		i := first + done
		if at > first {
			i = last - done
		}
		heed(l)
		to.RawSetInt(at+i-first, get(from, i))
	}
}

func tableInsert(l *lua.LState) int {
	t := writable(l, tableArg(l, 1))
	end := length(t) + 1
	switch l.GetTop() {
	case 2:
		t.RawSetInt(end, l.Get(2))
	case 3:
		switch at := intArg(l, 2); {
		case at < 1 || at >= end:
			t.RawSetInt(at, l.Get(3))
		case end < arrayLimit:
			t.Insert(at, l.Get(3))
		default:
			move(l, t, at, end-1, t, at+1)
			t.RawSetInt(at, l.Get(3))
		}
	default:
		raise(l, "wrong number of arguments to 'insert'")
	}
	return 0
}

func tableRemove(l *lua.LState) int {
	t := writable(l, tableArg(l, 1))
	last := length(t)
	at := optional(l, 2, intArg, last)
	if at < 1 || at > last {
		return 0
	}
	if last < arrayLimit {
		return push(l, t.Remove(at))
	}
	removed := get(t, at)
	move(l, t, at+1, last+1, t, at)
	return push(l, removed)
}

func tableMove(l *lua.LState) int {
	from := tableArg(l, 1)
	to := writable(l, optional(l, 5, tableArg, from))
	move(l, from, intArg(l, 2), intArg(l, 3), to, intArg(l, 4))
	return push(l, to)
}

func tableMaxN(l *lua.LState) int {
	var greatest lua.LNumber
	tableArg(l, 1).ForEach(func(key, _ lua.LValue) {
		if n, ok := key.(lua.LNumber); ok {
			greatest = max(greatest, n)
		}
	})
	return push(l, greatest)
}

func tablePack(l *lua.LState) int {
	t := l.CreateTable(l.GetTop(), 1)
	for i := 1; i <= l.GetTop(); i++ {
		t.RawSetInt(i, l.Get(i))
	}
	t.RawSetString("n", lua.LNumber(l.GetTop()))
	return push(l, t)
}

func tableUnpack(l *lua.LState) int {
	t := tableArg(l, 1)
	first, last := optional(l, 2, intArg, 1), optional(l, 3, intArg, length(t))
	if last-first >= maxStack/2 {
		raise(l, "too many results to unpack")
	}
	for i := first; i <= last; i++ {
		l.Push(get(t, i))
	}
	return max(0, last-first+1)
}

// tableSort sorts a copy, so the comparison may fail, block or change the table.
func tableSort(l *lua.LState) int {
	t, less := writable(l, tableArg(l, 1)), optional(l, 2, typedArg[*lua.LFunction], nil)
	values := make([]lua.LValue, length(t))
	for i := range values {
		values[i] = get(t, i+1)
	}
	sort.Slice(values, func(i, j int) bool {
		if heed(l); less == nil {
			return l.LessThan(values[i], values[j])
		}
		return lua.LVAsBool(apply(l, less, values[i], values[j]))
	})
	for i, value := range values {
		t.RawSetInt(i+1, value)
	}
	return 0
}
