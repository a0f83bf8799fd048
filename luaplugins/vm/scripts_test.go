package vm_test

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"maki/fixtures/outside"
	"maki/fixtures/rig"
)

const prelude = "testdata/prelude.lua"

// output runs a script after the prelude, and returns what it printed.
func output(t *testing.T, name, script string) string {
	o := newOwner(t, newVM(t))
	o.BusyLimit *= 100
	_, err := o.run(t.Context(), "prelude.lua", readFile(t, prelude))
	rig.Must(t, err)
	_, err = o.run(t.Context(), name, script)
	rig.Must(t, err)
	return o.printed.String()
}

// agree checks that a script prints the same here as in Lua 5.1.
func agree(t *testing.T, script string) {
	cmd := exec.Command(outside.Need(t, "lua5.1"), "-e", fmt.Sprintf("dofile(%q)", prelude), "-")
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(script), &stderr, []string{"TZ=UTC"}
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("lua5.1: %v: %s", err, &stderr)
	}
	got, want := strings.Split(output(t, "stdin", script), "\n"), strings.Split(string(out), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d: got %q, want %q, after %q", i+1, got[i], want[i], want[max(0, i-3):i])
		}
	}
	rig.Equal(t, len(got), len(want))
}

func eachScript(t *testing.T, folder string, check func(t *testing.T, name, script string)) {
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.lua"))
	if err != nil || len(paths) == 0 {
		t.Fatal(cmp.Or(err, fmt.Errorf("no scripts in %s", folder)))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { check(t, filepath.Base(path), readFile(t, path)) })
	}
}

func TestAgreesWithLua51(t *testing.T) {
	eachScript(t, "lua51", func(t *testing.T, _, script string) { agree(t, script) })
}

// These scripts hold their own expectations, for what Lua 5.1 lacks or does otherwise.
func TestLuau(t *testing.T) {
	eachScript(t, "luau", func(t *testing.T, name, script string) { output(t, name, script) })
}
