package vm_test

import (
	"context"
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"go.uber.org/goleak"

	"maki/fixtures/rig"
	"maki/luaplugins/vm"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// An owner is an environment in a VM.
type owner struct {
	*vm.VM
	t       testing.TB
	env     *lua.LTable
	printed strings.Builder
}

func newVM(t testing.TB) *vm.VM {
	v := vm.New()
	t.Cleanup(v.Close)
	return v
}

func newOwner(t testing.TB, v *vm.VM) *owner {
	o := &owner{VM: v, t: t}
	rig.Must(t, v.Do(t.Context(), func(l *lua.LState) error {
		o.env = vm.NewEnv(l)
		return nil
	}))
	o.define("print", func(l *lua.LState) int {
		o.printed.WriteString(vm.ToString(l, l.Get(1)) + "\n")
		return 0
	})
	return o
}

func (o *owner) define(name string, fn lua.LGFunction) {
	rig.Must(o.t, o.Do(o.t.Context(), func(l *lua.LState) error {
		o.env.RawSetString(name, l.NewFunction(fn))
		return nil
	}))
}

// run runs a chunk as a task, and returns its results with spaces between.
func (o *owner) run(ctx context.Context, name, source string) (string, error) {
	proto, err := vm.Compile(name, []byte(source))
	if err != nil {
		return "", err
	}
	var texts []string
	err = o.Do(ctx, func(l *lua.LState) error {
		results, err := vm.Call(l, vm.Load(l, proto, o.env))
		for _, result := range results {
			texts = append(texts, vm.ToString(l, result))
		}
		return err
	})
	return strings.Join(texts, " "), err
}

// eval returns a chunk's results, or its error.
func (o *owner) eval(source string) string {
	text, err := o.run(o.t.Context(), "test", source)
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func readFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(data)
}
