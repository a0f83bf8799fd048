// Package tools is what the model can do: typed tools with generated schemas,
// over a workspace. A tool says what a call needs before it runs; the session
// decides whether it may.
//
// It may import its subpackages, providers and internal.
package tools

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/tools/workspace"
)

// Tool is something that a model can call.
type Tool struct {
	Name string
	Kind Kind
	// ReadOnly tools change nothing, so their calls may run side by side.
	ReadOnly bool
	// Parallel lets calls run side by side though they may change things.
	Parallel bool
	// Hidden tools can be called, but the model is not offered them.
	Hidden bool
	// Audience is who may call it. If it is 0, all may, but research only a ReadOnly one.
	Audience Audience
	Plugin   string // Empty for Maki's own.
	// Spec describes the tool to a model.
	Spec func() providers.ToolSpec
	// Prepare checks a call's arguments and says what it would do. It must
	// neither change nor reveal anything, since nothing is yet permitted.
	Prepare func(env *Env, args string) (*Call, error)
}

// Audience is a set of callers.
type Audience int

// The agent that the user talks to, and the two kinds of subagent.
const (
	Main Audience = 1 << iota
	General
	Research
	Nobody // For callers that Maki has not.
)

// IsMCP reports whether a name has the form of an MCP server's tool: server__tool.
func IsMCP(name string) bool { return strings.Contains(name, "__") }

// Find returns the tool of a name, or nil.
func Find(list []*Tool, name string) *Tool {
	if i := slices.IndexFunc(list, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return list[i]
	}
	return nil
}

// Serves reports whether an audience may call the tool.
func (t *Tool) Serves(a Audience) bool {
	if t.Audience == 0 {
		return a != Research || t.ReadOnly
	}
	return t.Audience&a != 0
}

// Kind is the sort of work that a tool does.
type Kind string

// The kinds of tool.
const (
	Reads    Kind = "read"
	Edits    Kind = "edit"
	Searches Kind = "search"
	Executes Kind = "execute"
	Fetches  Kind = "fetch"
	Moves    Kind = "move"
	Thinks   Kind = "think"
	Other    Kind = "other"
)

// Call is a call that is ready to run.
type Call struct {
	View
	Needs []Need
	// Preview, if set, returns the change that Run would make, for the user to approve.
	Preview func(ctx context.Context) (*Diff, error)
	// Run does the work. It may report output as it goes. An error is a failure
	// that the model reads.
	Run func(ctx context.Context, progress func(text string)) (Result, error)
}

// View is how a call is shown to the user.
type View struct {
	Title     string     `json:"title"`
	Locations []Location `json:"locations,omitempty"`
	Dir       string     `json:"dir,omitzero"` // Where a command runs. Set only for commands.
}

// Location is a place in a file.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitzero"`
}

// Action is a way of touching the workspace.
type Action int

// The actions that the permission gate judges.
const (
	Read Action = iota
	Write
	Execute
	Use // Anything else, which a scope describes.
)

// Need is something that a call must be permitted.
type Need struct {
	Action  Action
	Path    workspace.Path // The file, or the folder in which Command runs.
	Command string         // With Use, a command whose deny rules hold too.
	Below   []string       // With Write, the paths under a folder that go with it.
	// AlwaysAsk says that no allow rule is enough for Command or Scope.
	AlwaysAsk bool

	// For Use.
	Scope  string // What the rules are matched with.
	Always string // The pattern that "always allow" saves, if wider than Scope.
	Under  string // The name that the rules are under, if not the tool's.
}

// Result is what a call produced.
type Result struct {
	Text   string           `json:"text"`
	Image  *providers.Image `json:"image,omitzero"`
	Failed bool             `json:"failed,omitzero"`

	// Gist, if set, is what of Text would be the same if the call were repeated to no purpose.
	Gist string `json:"-"`

	// For the user alone.
	Diff  *Diff           `json:"diff,omitzero"`
	Exit  *workspace.Exit `json:"exit,omitzero"`
	Todos []Todo          `json:"todos,omitzero"` // If not nil, the new list.

	// Saw is the versions of files that the model now knows. The session gives
	// them to Env.Remember once the result is saved.
	Saw map[string]string `json:"saw,omitempty"`
}

// Diff is a change to a file. For a large one it holds only the changed region.
type Diff struct {
	Path string  `json:"path"`
	Old  *string `json:"old,omitzero"` // Nil for a new file.
	New  string  `json:"new"`
	Line int     `json:"line,omitzero"` // Of the first change.
}

// Define completes a tool whose arguments are the struct In. The struct yields
// the schema, and the schema the validation, so prepare holds only the work.
func Define[In any](t Tool, description string, prepare func(env *Env, in In) (*Call, error)) *Tool {
	t.Spec = func() providers.ToolSpec {
		return providers.ToolSpec{Name: t.Name, Description: description, Schema: schemaOf(reflect.TypeFor[In]()).encoded}
	}
	t.Prepare = func(env *Env, args string) (*Call, error) {
		checked, err := CheckArgs(schemaOf(reflect.TypeFor[In]()).Schema, args)
		if err != nil {
			return nil, err
		}
		var in In
		if err := jsonx.Unmarshal(checked, &in); err != nil {
			return nil, err
		}
		return prepare(env, in)
	}
	return &t
}

type inputSchema struct {
	*jsonschema.Schema
	encoded jsonx.Raw
}

// schemas caches by type, since features define their tools anew for each session.
var schemas sync.Map

func schemaOf(input reflect.Type) inputSchema {
	cached, ok := schemas.Load(input)
	if !ok {
		reflector := jsonschema.Reflector{DoNotReference: true, Anonymous: true}
		s := reflector.ReflectFromType(input)
		s.Version = ""
		cached, _ = schemas.LoadOrStore(input, inputSchema{s, jsonx.Append(nil, s)})
	}
	return cached.(inputSchema)
}
