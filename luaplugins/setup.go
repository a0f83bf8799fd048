// Package luaplugins runs users' Lua. It may import session and all that is below that.
package luaplugins

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/session"
)

const initTimeout = 5 * time.Second

// Init runs init.lua files for their settings.
type Init struct{ Dirs config.Dirs }

// Profile implements session.Scripts.
func (in Init) Profile(project *config.Project) *session.Profile {
	own, err := config.ReadFile(filepath.Join(in.Dirs.Config, config.InitFile))
	files := []config.File{own}
	if project != nil {
		files = append(files, project.File(config.InitFile))
	}
	cached, _ := profiles.LoadOrStore(fmt.Sprint(files), sync.OnceValue(func() *session.Profile {
		p := &session.Profile{Setup: config.DefaultSetup(), Err: err}
		for _, f := range files {
			if f.Text != "" && p.Err == nil {
				_, p.Err = RunInit(f, &p.Setup.Provider)
			}
		}
		return p
	}))
	return cached.(func() *session.Profile)()
}

var profiles sync.Map

// RunInit runs an init.lua for the provider table of its maki.setup. It has no
// files, processes or network. What else the file asks of maki is passed over,
// and named in a warning.
func RunInit(f config.File, models *config.Models) (warnings []string, err error) {
	state := lua.NewState(lua.Options{SkipOpenLibs: true, RegistrySize: 256, RegistryMaxSize: 1 << 16, MinimizeStackMemory: true})
	defer state.Close()
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenTable, lua.OpenString, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	ctx, cancel := context.WithTimeout(context.Background(), initTimeout)
	defer cancel()
	state.SetContext(ctx)

	run := &initRun{state: state, models: models}
	for _, name := range []string{"dofile", "loadfile", "module", "_printregs"} {
		state.SetGlobal(name, lua.LNil)
	}
	state.SetGlobal("print", state.NewFunction(func(*lua.LState) int { return 0 }))
	state.SetGlobal("require", run.inert("require"))
	maki := run.inert("maki")
	maki.RawSetString("setup", state.NewFunction(run.setup))
	state.SetGlobal("maki", maki)

	chunk, err := state.Load(strings.NewReader(f.Text), f.Path)
	if err == nil {
		err = state.CallByParam(lua.P{Fn: chunk, Protect: true})
	}
	if failure, ok := errors.AsType[*lua.ApiError](err); ok {
		cause := strings.TrimSpace(strings.TrimLeft(strings.TrimPrefix(failure.Object.String(), f.Path), ": "))
		if ctx.Err() != nil {
			cause = fmt.Sprint("it ran for more than ", initTimeout)
		}
		return nil, f.Errorf("%s", cause)
	}
	if run.ignored != nil {
		warnings = append(warnings, fmt.Sprintf("Of %s, only the provider table of maki.setup takes effect, and not: %s.", f.Path, strings.Join(run.ignored, ", ")))
	}
	return warnings, err
}

type initRun struct {
	state   *lua.LState
	models  *config.Models
	ignored []string
}

func (r *initRun) ignore(name string) {
	if !slices.Contains(r.ignored, name) && len(r.ignored) < 10 {
		r.ignored = append(r.ignored, name)
	}
}

// inert returns a value that can be indexed and called to no effect.
func (r *initRun) inert(name string) *lua.LTable {
	value, meta := r.state.NewTable(), r.state.NewTable()
	meta.RawSetString("__index", r.state.NewFunction(func(l *lua.LState) int {
		l.Push(r.inert(name + "." + l.ToString(2)))
		return 1
	}))
	meta.RawSetString("__call", r.state.NewFunction(func(l *lua.LState) int {
		r.ignore(name)
		l.Push(r.inert(name))
		return 1
	}))
	value.Metatable = meta
	return value
}

func (r *initRun) setup(l *lua.LState) int {
	l.CheckTable(1).ForEach(func(key, value lua.LValue) {
		table, isTable := value.(*lua.LTable)
		switch name := key.String(); {
		case name == "provider" && isTable:
			table.ForEach(func(key, value lua.LValue) {
				if err := assign(r.models, key.String(), value); err != nil {
					l.RaiseError("provider.%s %v", key, err)
				}
			})
		case name == "provider":
			l.RaiseError("provider must be a table")
		case name != "ui" && name != "telemetry": // These mean nothing without a terminal.
			r.ignore(name)
		}
	})
	return 0
}

// assign sets the field that is tagged with a key.
func assign(models *config.Models, key string, value lua.LValue) error {
	var keys []string
	for field, target := range reflect.ValueOf(models).Elem().Fields() {
		if keys = append(keys, field.Tag.Get("lua")); field.Tag.Get("lua") != key {
			continue
		}
		switch target := target.Addr().Interface().(type) {
		case *int:
			n, ok := value.(lua.LNumber)
			if *target = int(n); !ok || n < 0 || n > math.MaxInt32 || lua.LNumber(*target) != n {
				return errors.New("must be a whole number, not below 0")
			}
		case *string:
			if *target = value.String(); value.Type() != lua.LTString {
				return errors.New("must be a string")
			}
		case *[]string:
			return assignList(target, value)
		}
		return nil
	}
	return errors.New("is unknown; the keys are " + strings.Join(keys, ", "))
}

func assignList(target *[]string, value lua.LValue) (err error) {
	*target = nil
	take := func(_, item lua.LValue) {
		if *target = append(*target, strings.TrimSpace(item.String())); item.Type() != lua.LTString {
			err = errors.New("must be a list of strings")
		}
	}
	if list, ok := value.(*lua.LTable); ok {
		list.ForEach(take)
	} else {
		take(nil, value)
	}
	return err
}
