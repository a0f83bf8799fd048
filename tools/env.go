package tools

import (
	"cmp"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"maki/internal/config"
	"maki/internal/secret"
	"maki/tools/workspace"
)

// Env is the world of one session's tools. It is safe for concurrent use.
type Env struct {
	Workspace    workspace.Workspace
	Dir          workspace.Path // Relative paths start here.
	ProjectRoot  string         // The real path of the checkout around Dir.
	Secrets      *secret.Set
	SpillDir     string // For output that is too long to show.
	GlobalIgnore string
	Settings     func() *config.Setup
	// Exposure says what a tool may reveal of a file that it comes across.
	Exposure func(tool string, path workspace.Path) Exposure
	// Local is the session's folder on this machine, if the workspace is on another.
	Local *Env

	// Features set these as the session opens. Each may be nil.
	Journal Journal
	// Background starts a call that has been permitted, and says so.
	Background func(title string, call *Call) (Result, error)

	memory *Env // If set, it keeps what the model has seen.

	claiming         sync.Mutex
	instructionSizes sync.Map // Of the instruction files that have been read, by path.

	mu     sync.Mutex
	seen   map[string]string // Real path to the version that the model knows.
	spills int
	// spilling numbers the spill files of the commands that are running.
	spilling []int
	// instructions is what Instructions last returned.
	instructions string
}

// Fork returns the same world for a subagent, which has seen none of its files.
func (e *Env) Fork(name string) *Env {
	return &Env{
		Workspace: e.Workspace, Dir: e.Dir, ProjectRoot: e.ProjectRoot, Secrets: e.Secrets, SpillDir: filepath.Join(e.SpillDir, name),
		GlobalIgnore: e.GlobalIgnore, Settings: e.Settings, Exposure: e.Exposure, Local: e.Local, Journal: e.Journal,
	}
}

// Exposure is how much of a file may be shown without asking.
type Exposure int

// The degrees of exposure.
const (
	Hidden   Exposure = iota // A rule denies it.
	NameOnly                 // Its content is likely secret.
	Foreign                  // It is outside the session's folders.
	Open
)

// Remember records the versions of files that the model has been shown.
func (e *Env) Remember(versions map[string]string) {
	e = cmp.Or(e.memory, e)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.seen == nil {
		e.seen = map[string]string{}
	}
	maps.Copy(e.seen, versions)
}

// ForgetInstructions has subfolders' instructions shown again, once the model may have lost them.
func (e *Env) ForgetInstructions() {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.seen, func(key, _ string) bool { return strings.HasPrefix(key, instructionsKey) })
}

// claim remembers a version, and reports whether it is new. Of calls that run
// side by side, only one wins.
func (e *Env) claim(key, version string) bool {
	e.claiming.Lock()
	defer e.claiming.Unlock()
	defer e.Remember(map[string]string{key: version})
	return e.known(key) != version
}

func (e *Env) known(key string) string {
	e = cmp.Or(e.memory, e)
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.seen[key]
}
