package config

// Settings are the user's choices for every session of a process.
type Settings struct {
	Model              string
	Fallback           []string
	Yolo               bool // Allow, unasked, what no rule denies.
	Trust              bool // Trust every project, for this process only.
	MaxTurns           int  // Model requests in one turn; 0 for no limit.
	AllowedTools       []string
	DisallowedTools    []string
	SystemPrompt       string
	AppendSystemPrompt string
	Wake               Wake // Empty to suit the client.
}

// Wake is how a report that wakes gets its turn when no turn is under way.
type Wake string

// The ways of waking.
const (
	WakePush       Wake = "push"        // Between prompts.
	WakeHold       Wake = "hold"        // By keeping the prompt open.
	WakeNextPrompt Wake = "next-prompt" // Not at all: it waits for the user.
)
