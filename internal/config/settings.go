package config

// Settings are the user's choices for every session of a process.
type Settings struct {
	Model              string
	Yolo               bool // Allow, unasked, what no rule denies.
	Trust              bool // Trust every project, for this process only.
	MaxTurns           int  // Model requests in one turn; 0 for no limit.
	AllowedTools       []string
	DisallowedTools    []string
	SystemPrompt       string
	AppendSystemPrompt string
}
