package vm

import (
	"sort"

	lua "github.com/yuin/gopher-lua"
)

func tableFunctions() functions {
	return functions{
		"clear":    tableClear,
		"clone":    func(L *lua.LState) int { return push(L, clone(L, unprotectedArg(L))) },
		"concat":   tableConcat,
		"create":   tableCreate,
		"find":     tableFind,
		"foreach":  tableForEach,
		"foreachi": tableForEachIndex,
		"freeze":   tableFreeze,
		"getn":     func(L *lua.LState) int { return pushNumber(L, length(tableArg(L, 1))) },
		"insert":   tableInsert,
		"isfrozen": func(L *lua.LState) int { return push(L, lua.LBool(threadOf(L).task.vm.frozen.has(tableArg(L, 1)))) },
		"maxn":     tableMaxN,
		"move":     tableMove,
		"pack":     tablePack,
		"remove":   tableRemove,
		"sort":     tableSort,
		"unpack":   tableUnpack,
	}
}

func unprotectedArg(L *lua.LState) *lua.LTable {
	t := tableArg(L, 1)
	argCheck(L, L.GetMetaField(t, "__metatable") == lua.LNil, 1, "table has a protected metatable")
	return t
}

func tableFreeze(L *lua.LState) int {
	t, frozen := unprotectedArg(L), &threadOf(L).task.vm.frozen
	argCheck(L, !frozen.has(t), 1, "table is already frozen")
	frozen.add(t)
	return push(L, t)
}

func tableClear(L *lua.LState) int {
	t := writable(L, tableArg(L, 1))
	*t = lua.LTable{Metatable: t.Metatable}
	return 0
}

func tableConcat(L *lua.LState) int {
	t, separator := tableArg(L, 1), optional(L, 2, stringArg, "")
	first, last := optional(L, 3, intArg, 1), optional(L, 4, intArg, length(t))
	out := builder{L: L}
	for i := first; i <= last; i++ {
		s, ok := asString(get(t, i))
		if !ok {
			raise(L, "invalid value (%s) at index %d in table for 'concat'", typeName(get(t, i)), i)
		}
		if out.add(s); i < last {
			out.add(separator)
		}
	}
	return out.push()
}

func tableCreate(L *lua.LState) int {
	size, value := intArg(L, 1), L.Get(2)
	argCheck(L, size >= 0, 1, "size out of range")
	reserve(L, size, valueSize)
	t := L.CreateTable(min(size, arrayLimit), 0)
	for i := 1; i <= size && value != lua.LNil; i++ {
		heed(L)
		t.RawSetInt(i, value)
	}
	return push(L, t)
}

func tableFind(L *lua.LState) int {
	t, wanted, i := tableArg(L, 1), anyArg(L, 2), optional(L, 3, intArg, 1)
	argCheck(L, i > 0, 3, "index out of range")
	for ; get(t, i) != lua.LNil; i++ {
		if L.Equal(get(t, i), wanted) {
			return pushNumber(L, i)
		}
	}
	return push(L, lua.LNil)
}

func tableForEach(L *lua.LState) int {
	t, visit := tableArg(L, 1), typedArg[*lua.LFunction](L, 2)
	for key, value := next(t, lua.LNil); key != lua.LNil; key, value = next(t, key) {
		if result := apply(L, visit, key, value); result != lua.LNil {
			return push(L, result)
		}
	}
	return 0
}

func tableForEachIndex(L *lua.LState) int {
	t, visit := tableArg(L, 1), typedArg[*lua.LFunction](L, 2)
	for i := range length(t) {
		if result := apply(L, visit, lua.LNumber(i+1), get(t, i+1)); result != lua.LNil {
			return push(L, result)
		}
	}
	return 0
}

// move copies from[first..last] to a place that may overlap it.
func move(L *lua.LState, from *lua.LTable, first, last int, to *lua.LTable, at int) {
	for done := range last - first + 1 {
		i := first + done
		if at > first {
			i = last - done
		}
		heed(L)
		to.RawSetInt(at+i-first, get(from, i))
	}
}

func tableInsert(L *lua.LState) int {
	t := writable(L, tableArg(L, 1))
	end := length(t) + 1
	switch L.GetTop() {
	case 2:
		t.RawSetInt(end, L.Get(2))
	case 3:
		switch at := intArg(L, 2); {
		case at < 1 || at >= end:
			t.RawSetInt(at, L.Get(3))
		case end < arrayLimit/2:
			t.Insert(at, L.Get(3))
		default:
			move(L, t, at, end-1, t, at+1)
			t.RawSetInt(at, L.Get(3))
		}
	default:
		raise(L, "wrong number of arguments to 'insert'")
	}
	return 0
}

func tableRemove(L *lua.LState) int {
	t := writable(L, tableArg(L, 1))
	last := length(t)
	at := optional(L, 2, intArg, last)
	if at < 1 || at > last {
		return 0
	}
	if last < arrayLimit {
		return push(L, t.Remove(at))
	}
	removed := get(t, at)
	move(L, t, at+1, last+1, t, at)
	return push(L, removed)
}

func tableMove(L *lua.LState) int {
	from := tableArg(L, 1)
	to := writable(L, optional(L, 5, tableArg, from))
	move(L, from, intArg(L, 2), intArg(L, 3), to, intArg(L, 4))
	return push(L, to)
}

func tableMaxN(L *lua.LState) int {
	var greatest lua.LNumber
	tableArg(L, 1).ForEach(func(key, _ lua.LValue) {
		if n, ok := key.(lua.LNumber); ok {
			greatest = max(greatest, n)
		}
	})
	return push(L, greatest)
}

func tablePack(L *lua.LState) int {
	t := L.CreateTable(L.GetTop(), 1)
	for i := 1; i <= L.GetTop(); i++ {
		t.RawSetInt(i, L.Get(i))
	}
	t.RawSetString("n", lua.LNumber(L.GetTop()))
	return push(L, t)
}

func tableUnpack(L *lua.LState) int {
	t := tableArg(L, 1)
	first, last := optional(L, 2, intArg, 1), optional(L, 3, intArg, length(t))
	if last-first >= maxStack/4 {
		raise(L, "too many results to unpack")
	}
	for i := first; i <= last; i++ {
		L.Push(get(t, i))
	}
	return max(0, last-first+1)
}

// tableSort sorts a copy, so the comparison may fail, block or change the table.
func tableSort(L *lua.LState) int {
	t, less := writable(L, tableArg(L, 1)), optional(L, 2, typedArg[*lua.LFunction], nil)
	values := make([]lua.LValue, length(t))
	for i := range values {
		values[i] = get(t, i+1)
	}
	sort.Slice(values, func(i, j int) bool {
		if heed(L); less == nil {
			return L.LessThan(values[i], values[j])
		}
		return lua.LVAsBool(apply(L, less, values[i], values[j]))
	})
	for i, value := range values {
		t.RawSetInt(i+1, value)
	}
	return 0
}
