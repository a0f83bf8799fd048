package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
)

// function is one entry of the API. The Go function's types decide how Lua's
// arguments are checked, and what the reference and the annotations say.
//
// It may take a *call anywhere among its parameters. If its last result is an
// error, Lua gets nil and the message, or true where there is no other result.
type function struct {
	name   string   // As in "fs.read", "Buf:line" or, for a global, "_G.require".
	params []string // An optional one ends in "?".
	doc    string
	run    reflect.Value

	grants pack.Grants
	blocks bool // It runs without the VM's lock, and so must not touch Lua.
	raises bool // Its error is thrown.
}

func def(signature string, run any, doc string) *function {
	name, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	return &function{name: name, params: strings.Fields(strings.ReplaceAll(params, ",", " ")), doc: doc, run: reflect.ValueOf(run)}
}

func (f *function) needs(grants pack.Grants) *function { f.grants = grants; return f }
func (f *function) waits() *function                   { f.blocks = true; return f }
func (f *function) throws() *function                  { f.raises = true; return f }

// topic is a part of the API, as the reference groups it.
type topic struct {
	title, about string
	functions    []*function
}

//go:generate go test -run TestReference -update

// api is the one declaration of all that Lua can call.
var api func() []topic

func init() { // Its functions lead back to it, which a plain initializer may not.
	api = sync.OnceValue(func() []topic {
		return []topic{
			coreAPI(), toolAPI(), toolContextAPI(), commandAPI(), promptAPI(), eventAPI(), slotAPI(), asyncAPI(), jobAPI(), fsAPI(), searchAPI(),
			dataAPI(), textAPI(), sessionAPI(), modelAPI(), netAPI(), agentAPI(), providerAPI(), packAPI(), uiAPI(), absentAPI(),
		}
	})
}

// misuse is an error that is thrown, whatever the function.
type misuse struct{ error }

func (m misuse) Unwrap() error { return m.error }

func misusef(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

// may returns the error of a call that lacks grants.
func (o *owner) may(grants pack.Grants) error {
	if missing := (grants &^ o.Grants).Names(); missing != nil {
		return misusef("permission denied: '%s' not granted for this plugin", missing[0])
	}
	return nil
}

var callType, errorType = reflect.TypeFor[*call](), reflect.TypeFor[error]()

// bound returns the function for an owner. A method has none, as its object knows whose it is.
func (f *function) bound(o *owner) lua.LGFunction {
	return func(l *lua.LState) int {
		c := &call{l, o, vm.Context(l).Value(taskKey{}).(*task)}
		if f.grants != 0 {
			c.check(f, o.may(f.grants))
		}
		args, err := f.arguments(c)
		c.check(f, err)
		var results []reflect.Value
		if f.blocks {
			c.wait(func() { results = f.run.Call(args) })
		} else {
			results = f.run.Call(args)
		}
		return f.answer(c, results)
	}
}

func (f *function) arguments(c *call) (args []reflect.Value, err error) {
	t, names, at := f.run.Type(), f.params, 0
	if strings.Contains(f.name, ":") {
		names = append([]string{"self"}, names...)
	}
	for i := range t.NumIn() {
		param, count := t.In(i), 1
		if param == callType {
			args = append(args, reflect.ValueOf(c))
			continue
		}
		name := names[at]
		if t.IsVariadic() && i == t.NumIn()-1 {
			param, count = param.Elem(), c.L.GetTop()-at
		}
		for range count {
			at++
			given, arg := c.L.Get(at), reflect.New(param).Elem()
			switch optional := strings.HasSuffix(name, "?"); {
			case optional && bind.Declined(given, param):
			case optional && given.Type() == lua.LTNumber && param.Kind() == reflect.Struct: // The count from a gsub.
			case !optional && bind.Absent(given) && param.Kind() != reflect.Interface:
				err = errors.New("is required")
			default:
				err = bind.Decoder{}.Value(given, arg)
			}
			if err != nil {
				return nil, fmt.Errorf("bad argument #%d: %w", at, bind.Under(strings.TrimSuffix(name, "?"), err))
			}
			args = append(args, arg)
		}
	}
	return args, nil
}

// spread is a result that stands for any number of them.
type spread []lua.LValue

// answer pushes the function's results for Lua, and returns how many there are.
func (f *function) answer(c *call, results []reflect.Value) int {
	if last := len(results) - 1; last >= 0 && f.run.Type().Out(last) == errorType {
		err, _ := results[last].Interface().(error)
		if _, misused := errors.AsType[misuse](err); misused || f.raises {
			c.check(f, err)
		} else if err != nil {
			c.L.Push(lua.LNil)
			c.L.Push(errorValue(err))
			return 2
		}
		results = results[:last]
		if last == 0 && !f.raises {
			results = append(results, reflect.ValueOf(true))
		}
	}
	top := c.L.GetTop()
	for _, result := range results {
		values, many := result.Interface().(spread)
		if !many {
			values = spread{c.encoder().Value(result)}
		}
		for _, v := range values {
			c.L.Push(v)
		}
	}
	return c.L.GetTop() - top
}

// check throws an error of a function's. One from Lua passes through as it is.
func (c *call) check(f *function, err error) {
	if thrown, ok := err.(*vm.Error); ok { //nolint:errorlint // A wrapped one has more to say.
		vm.Throw(c.L, thrown)
	} else if err != nil {
		vm.Throw(c.L, fmt.Errorf("%s%s: %w", vm.Where(c.L), strings.TrimPrefix(f.name, "_G."), forLua(err)))
	}
}

// forLua spells a cancellation as Lua's authors expect it.
func forLua(err error) error {
	if err == context.Canceled { //nolint:errorlint // Only its bare text is Go's.
		return errors.New("cancelled")
	}
	return err
}

// wrap returns an object for Lua, which can call its methods and read its tagged fields.
func (c *call) wrap(object bind.Object) lua.LValue {
	meta := c.rt.classes[object.Class()]
	if meta == nil {
		meta = newClass(c.L, object.Class())
		c.rt.classes[object.Class()] = meta
	}
	return &lua.LUserData{Value: object, Metatable: meta}
}

func newClass(l *lua.LState, class string) *lua.LTable {
	methods, meta := map[string]lua.LValue{}, l.NewTable()
	for f := range functions {
		if name, ok := strings.CutPrefix(f.name, class+":"); ok {
			methods[name] = l.NewFunction(f.bound(nil))
		}
	}
	meta.RawSetString("__metatable", lua.LFalse)
	meta.RawSetString("__index", l.NewFunction(func(l *lua.LState) int {
		key := l.ToString(2)
		member, isMethod := methods[key]
		if !isMethod {
			member = bind.Encoder{L: l}.Value(bind.Field(reflect.ValueOf(l.CheckUserData(1).Value).Elem(), key))
		}
		l.Push(member)
		return 1
	}))
	meta.RawSetString("__tostring", l.NewFunction(func(l *lua.LState) int {
		name := class
		if err, ok := l.CheckUserData(1).Value.(error); ok {
			name = err.Error()
		}
		l.Push(lua.LString(name))
		return 1
	}))
	meta.RawSetString("__concat", l.NewFunction(func(l *lua.LState) int { // Authors take an error for a string.
		l.Push(lua.LString(vm.ToString(l, l.Get(1)) + vm.ToString(l, l.Get(2))))
		return 1
	}))
	return meta
}

func functions(yield func(*function) bool) {
	for _, t := range api() {
		for _, f := range t.functions {
			if !yield(f) {
				return
			}
		}
	}
}

// installAPI gives the caller's owner a maki table of its own.
func installAPI(c *call) {
	maki := c.L.NewTable()
	maki.RawSetString("NIL", bind.Null)
	c.o.env.RawSetString("maki", maki)
	for f := range functions {
		if strings.Contains(f.name, ":") {
			continue
		}
		table, name := maki, f.name
		if global, ok := strings.CutPrefix(name, "_G."); ok {
			table, name = c.o.env, global
		}
		for strings.Contains(name, ".") {
			space, rest, _ := strings.Cut(name, ".")
			inner, exists := table.RawGetString(space).(*lua.LTable)
			if !exists {
				inner = c.L.NewTable()
				table.RawSetString(space, inner)
			}
			table, name = inner, rest
		}
		table.RawSetString(name, c.L.NewFunction(f.bound(c.o)))
	}
}
