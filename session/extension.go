package session

import (
	"context"
	"time"

	"maki/providers"
	"maki/tools"
)

// Extension adds a feature to a session as it opens. It must be quick, and must
// not use the session until one of the feature's functions is called.
type Extension func(*Session) Feature

// Feature is all that can be added to a session. Every field is optional. Of
// tools or commands with one name, the first registered stays.
type Feature struct {
	// Name lets the user turn it off, with plugins.<name>.enabled = false. Each
	// built-in tool and command can be turned off by its own name too.
	Name     string
	Tools    []*tools.Tool
	Commands []Command
	// Late returns the tools and commands that come and go. It must be quick. It
	// is asked as the session opens, after Ready, and at each Session.Refresh.
	Late func() ([]*tools.Tool, []Command)

	// Open is called once a saved session has been read, to take up what was saved.
	Open func() error
	// Warm starts what is slow, in the background. Its context ends with the
	// session. It is called again whenever the model or the project's trust changes.
	Warm func(context.Context)
	// Ready waits for what the feature needs, and may ask the user. It is called
	// before each turn, and before a slash command is given up as unknown. Warm
	// need not have been called.
	Ready func(context.Context) error
	// Close is called after the last run, before background work is ended.
	Close func(Ending)
	// Examine checks what the feature depends on, after Ready, for `maki doctor`.
	Examine func(context.Context) []Finding
	// Listen gets each live event, under the same contract as Client.Event.
	Listen func(Event)

	// Frame may change the system prompt. A different outcome starts a new epoch.
	Frame func(*Prompt)
	// Guide returns text for the system prompt, before each turn. If it changes
	// within an epoch, the model gets the new text as a note.
	Guide func(ctx context.Context, prompt PromptID) string

	// The runner calls the rest, with the context of its run.

	// Drive is called between turns, and whenever a waiting run has news.
	Drive func(context.Context, Pending) Drive
	// BeforeRequest is called before every model request, a subagent's too, and may call Halt.
	BeforeRequest func(context.Context, providers.Model)
	// Brief returns what the model should be told at this step, if anything.
	Brief func(context.Context) string
	// Anchor returns what the model must still have, word for word, after a compaction.
	Anchor func() string
	// AfterRun is called before a run's prompts are answered.
	AfterRun func(context.Context, Outcome)

	Filters
}

// Filters may change what passes through a session and its subagents.
type Filters struct {
	// Admit gets each message from the user. An error drops it, and says why.
	Admit func(context.Context, []Block) ([]Block, error)
	// Rewrite gets a call before it is checked. An error refuses it.
	Rewrite func(context.Context, *Use) error
	// Decide may answer a permission prompt in the user's place, once.
	Decide func(ctx context.Context, u *Use, needs []tools.Need) (choice Choice, guidance string)
	// Running hears of a call that has been permitted, just before it runs.
	Running func(*Use, *tools.Call)
	// Review gets the result of a call that ran.
	Review func(context.Context, *Use, *tools.Result)
	// Prolong gets a turn that is about to end, and may return a message that continues it.
	Prolong func(ctx context.Context, lastReply string, requests int) string
	// Compact gets a compaction before it begins.
	Compact func(context.Context, *CompactionPlan)
	// Collapse may change which tool results a compaction shrinks.
	Collapse func(ctx context.Context, results []OldResult, budget int)
}

// Ending is why a session closes.
type Ending string

// The endings.
const (
	Closed   Ending = "closed"   // The client is done with it.
	Replaced Ending = "replaced" // It is being loaded again.
	Shutdown Ending = "shutdown" // The process is ending.
)

// Pending is what a run has before it, between turns.
type Pending struct {
	Prompt   bool     // The user has sent a message.
	Report   bool     // A report that wakes has come.
	Expected []string // The work that may yet send one.
}

// Drive is what a feature wants of a run. The zero Drive is nothing.
type Drive struct {
	Go    bool      // Take a turn now.
	Until time.Time // Stay open until then.
}

// Bang follows the name of a command that is to ask nothing.
const Bang = "!"

// Command is a slash command, which Maki answers without the model.
type Command struct {
	Name, Description string
	Hint              string // What to type after the name, if anything.
	Plugin            string // Empty for Maki's own.
	Bang              bool   // Its name may end in one, which then comes first in its arguments.
	// Takes, if set, says whether arguments are for it. If not, the line is a message for the model.
	Takes func(args string) bool
	// Run returns the answer, if any, in Markdown, or an InvalidError for the user's
	// mistake. It must be quick, and may be called while a turn is under way.
	Run func(*Invocation) (string, error)
}
