package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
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

// call is a call of the API from Lua, or a task's way into Lua.
type call struct {
	L *lua.LState
	o *owner // Whose grants count.
	*task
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

func (f *function) answer(c *call, results []reflect.Value) int {
	if last := len(results) - 1; last >= 0 && f.run.Type().Out(last) == errorType {
		err, _ := results[last].Interface().(error)
		if _, misused := errors.AsType[misuse](err); misused || f.raises {
			c.check(f, err)
		} else if err != nil {
			c.L.Push(lua.LNil)
			c.L.Push(lua.LString(plain(err).Error()))
			return 2
		}
		if results = results[:last]; last == 0 && !f.raises {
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
		vm.Throw(c.L, fmt.Errorf("%s%s: %w", vm.Where(c.L), strings.TrimPrefix(f.name, "_G."), plain(err)))
	}
}

func plain(err error) error {
	if err == context.Canceled { //nolint:errorlint // Only its bare text is Go's.
		return errors.New("cancelled")
	}
	return err
}

// wait lets other tasks run meanwhile.
func (c *call) wait(work func()) {
	vm.Block(c.L, func() {
		c.flush()
		work()
	})
}

// until waits for a channel to close, or for the task to be cancelled.
func (c *call) until(done <-chan struct{}) (err error) {
	c.wait(func() { err = await(c.ctx, done) })
	return err
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (c *call) encoder() bind.Encoder { return bind.Encoder{L: c.L, Wrap: c.wrap} }

func (c *call) encode(v any) lua.LValue { return c.encoder().Encode(v) }

// invoke calls a Lua function with Go values.
func (c *call) invoke(fn lua.LValue, args ...any) ([]lua.LValue, error) {
	return vm.Call(c.L, fn, mapped(args, c.encode)...)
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
		if slices.ContainsFunc(t.functions, func(f *function) bool { return !yield(f) }) {
			return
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
		for space, rest, nested := strings.Cut(name, "."); nested; space, rest, nested = strings.Cut(name, ".") {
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

// dir is where relative paths start.
func (c *call) dir() string {
	if st := c.current(); st != nil {
		return st.s.Dir()
	} else if root := c.rt.source.root(); root != "" {
		return root
	}
	dir, _ := os.Getwd() // If it is gone, so is whatever a relative path names.
	return dir
}

// env is the environment of the task's session.
func (c *call) env() config.Env {
	if c.seat != nil {
		return c.seat.s.Catalog().Env
	}
	return c.rt.env()
}

// current is the session that caused the task, or else the one last used, or nil.
func (c *call) current() *seat {
	if c.seat != nil {
		return c.seat
	}
	c.rt.mu.Lock()
	defer c.rt.mu.Unlock()
	return c.rt.focused
}
