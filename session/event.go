package session

import (
	"context"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/session/permission"
	"maki/tools"
)

// Client is a session's front end: an editor, or a script.
type Client interface {
	// Event is called for one event at a time, in order, and may block to slow
	// the session down. It must not call the session.
	Event(Event)
	// Ask puts a question to the user. It must return when ctx ends.
	Ask(ctx context.Context, q Question) Choice
}

// Event is something that a session shows. A replay consists of the same
// events, except that text comes whole and those marked live do not come.
type Event interface{ event() }

// UserMessage is a prompt, as the session took it in.
type UserMessage struct {
	ID     string  `json:"id"`
	Blocks []Block `json:"blocks"`
}

// Text is a piece of a message from the model, or from Maki itself.
type Text struct {
	MessageID string
	Text      string
	Thought   bool
	Own       bool // Maki wrote it, and it is whole.
	Answer    bool // It is the answer to a slash command.
}

// Replied ends a model's reply. Its calls have yet to start.
type Replied struct {
	MessageID string
	Model     string
	Parts     []providers.Part
	Usage     providers.Usage
}

// Notice is a passing remark for the user. Live, but for those of reports.
type Notice struct {
	Text    string
	Warning bool
	Report  bool // It is one of background work.
}

// CallStarted announces a tool call, before anything else about it.
type CallStarted struct {
	ID   string     `json:"id"`
	Name string     `json:"name"`
	Kind tools.Kind `json:"kind"`
	tools.View
	Input jsonx.Raw `json:"-"` // The reply that made the call has it.
	Own   bool      `json:"-"` // Maki made the call, not the model.
}

// CallRunning says that a call is permitted and under way. Live.
type CallRunning struct{ ID string }

// CallOutput is more of what a running command prints. Live.
type CallOutput struct{ ID, Text string }

// CallEnded comes exactly once for each CallStarted.
type CallEnded struct {
	ID string `json:"id"`
	tools.Result
	Own bool `json:"-"` // Maki made the call, not the model.

	// Live only.
	Refused     bool   `json:"-"` // It never ran: it was denied, or its arguments were wrong.
	Fingerprint uint64 `json:"-"` // The same for the same call with the same result.
}

// PlanChanged carries the whole plan.
type PlanChanged struct{ Todos []tools.Todo }

// UsageChanged follows each request, a load and a change of model. Live.
type UsageChanged struct {
	Context, Window int // In tokens, as of the latest request.
	Spent           providers.Usage
}

// TitleChanged carries the session's title.
type TitleChanged struct{ Title string }

// OptionsChanged carries the options after any of them has changed. Live.
type OptionsChanged struct {
	Options
	// Set only if somebody has made a choice.
	PreviousModel string
	PreviousLevel permission.Level
}

// CommandsChanged carries the slash commands after they have changed. Live.
type CommandsChanged struct{ Commands []Command }

// TurnStarted comes before a turn's first request. Live.
type TurnStarted struct{ Text string } // The prompt, if there is one.

// TurnEnded comes exactly once for each TurnStarted. Live.
type TurnEnded struct {
	Outcome
	Run      context.Context
	Dropped  bool // A feature kept the prompt from the model.
	Requests int
	Spent    providers.Usage
}

// Asking says that a question to the user has opened, or closed. Live.
type Asking struct{ Open bool }

// Compacting comes before a compaction that the user has not asked for. Live.
type Compacting struct{ Context, Window int }

// Compacted follows any compaction. Live.
type Compacted struct {
	Before, After, Window int
	Summary               string
}

func (CommandsChanged) event() {}
func (TurnStarted) event()     {}
func (TurnEnded) event()       {}
func (Asking) event()          {}
func (Compacting) event()      {}
func (Compacted) event()       {}
func (UserMessage) event()     {}
func (Text) event()            {}
func (Replied) event()         {}
func (Notice) event()          {}
func (CallStarted) event()     {}
func (CallRunning) event()     {}
func (CallOutput) event()      {}
func (CallEnded) event()       {}
func (PlanChanged) event()     {}
func (UsageChanged) event()    {}
func (TitleChanged) event()    {}
func (OptionsChanged) event()  {}

// Question asks whether a call that has been announced may run.
type Question struct {
	Call    CallStarted
	Diff    *tools.Diff
	Detail  string // In Markdown.
	Options []Option
	// Waiver says how the question could be spared, for a client that cannot put it.
	Waiver string
}

// Option is an answer that the user can give.
type Option struct {
	Choice Choice
	Label  string
}

// Choice is the answer to a Question.
type Choice int

// The choices.
const (
	Unanswered Choice = iota // Nobody could answer, or nobody did.
	AllowOnce
	AllowAlways
	RejectOnce
	RejectAlways
)

// Allows reports whether the answer is a yes.
func (c Choice) Allows() bool { return c == AllowOnce || c == AllowAlways }
