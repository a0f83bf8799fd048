package config

import "cmp"

// Setup is what maki.setup takes. The lua tags are its keys; min is the least
// that a number may be, and oneof lists the values of a string.
type Setup struct {
	Yolo     bool   `lua:"always_yolo"`
	Thinking Effort `lua:"always_thinking"`

	Agent        Agent        `lua:"agent"`
	Provider     Models       `lua:"provider"`
	Net          Net          `lua:"net"`
	Trust        TrustRules   `lua:"trust"`
	Instructions Instructions `lua:"instructions"`
	Plugins      Plugins      `lua:"plugins"`

	// Upstream's, which mean nothing here.
	Fast      Ignored `lua:"always_fast"`
	Workflow  Ignored `lua:"always_workflow"`
	Storage   Ignored `lua:"storage"`
	UI        Ignored `lua:"ui"`
	Telemetry Ignored `lua:"telemetry"`

	// Disabled holds each name for which plugins.<name>.enabled is false.
	Disabled map[string]bool
}

// Ignored takes any value.
type Ignored struct{}

// Effort is how hard a model should think, as a word. In Lua it may also be a
// boolean or a number of tokens.
type Effort string

// Share is a part of a model's window. In Lua it is "20%" or a number of tokens.
type Share struct{ Percent, Tokens int }

// DefaultBufferPercent is the share of a window that is kept free for a reply.
const DefaultBufferPercent = 20

// Of returns the share in tokens, or 0 if it is unset.
func (s Share) Of(window int) int { return cmp.Or(s.Tokens, window*s.Percent/100) }

// Output bounds what one call returns. A zero field leaves it to the wider setting.
type Output struct {
	MaxBytes int `lua:"max_output_bytes" min:"1024"`
	MaxLines int `lua:"max_output_lines" min:"10"`
}

// Over fills what o leaves unset from the wider setting.
func (o Output) Over(wider Output) Output {
	return Output{MaxBytes: cmp.Or(o.MaxBytes, wider.MaxBytes), MaxLines: cmp.Or(o.MaxLines, wider.MaxLines)}
}

// Agent is the agent table.
type Agent struct {
	Output
	MaxTurns           int      `lua:"max_turns" min:"1"`
	Wake               Wake     `lua:"wake" oneof:"auto push hold next-prompt"`
	AllowedTools       []string `lua:"allowed_tools"`
	DisallowedTools    []string `lua:"disallowed_tools"`
	SystemPrompt       string   `lua:"system_prompt"`
	AppendSystemPrompt string   `lua:"append_system_prompt"`
	StaleReadCheck     bool     `lua:"stale_read_check"`

	CompactionBuffer       Share  `lua:"compaction_buffer"`
	CompactionInstructions string `lua:"compaction_instructions"`
	AfterCompaction        string `lua:"post_compaction_instructions"`

	// Upstream's, which only plugins read.
	MaxContinuations int    `lua:"max_continuation_turns"`
	MaxTurnOutput    int    `lua:"max_turn_output"`
	RTK              bool   `lua:"rtk"`
	Shell            string `lua:"shell"`
}

// Models is the provider table.
type Models struct {
	Default  string   `lua:"default_model"`
	Allowed  []string `lua:"allowed_models"`
	Excluded []string `lua:"excluded_models"`
	Fallback []string `lua:"fallback"`

	// A time limit of 0 is the wire's own.
	ConnectSeconds int `lua:"connect_timeout_secs" min:"0"`
	IdleSeconds    int `lua:"low_speed_timeout_secs" min:"0"`
	TotalSeconds   int `lua:"stream_timeout_secs" min:"0"`

	MaxRetries        int `lua:"max_retries" min:"0"`
	RetryBaseMS       int `lua:"retry_base_ms" min:"0"`
	RetryMaxMS        int `lua:"retry_max_ms" min:"0"`
	RetryAfterSeconds int `lua:"max_retry_after_secs" min:"0"`
	TimeoutRetries    int `lua:"max_timeout_retries" min:"0"` // Upstream's; MaxRetries covers timeouts too.

	OllamaWindow    int `lua:"ollama_num_ctx" min:"0"`
	OllamaMaxWindow int `lua:"ollama_max_ctx" min:"0"`
}

// Net is the net table.
type Net struct {
	AllowedPrivateHosts []string `lua:"allowed_private_hosts"`
}

// TrustRules is the trust table, which only the user's own init.lua may have.
type TrustRules struct {
	Paths  []string `lua:"paths"`
	Prompt bool     `lua:"prompt"`
}

// Instructions is the instructions table, which only the user's own init.lua may have.
type Instructions struct {
	Files     []string `lua:"files"`
	Overrides []struct {
		Path   string   `lua:"path"`
		Remote string   `lua:"remote"`
		Files  []string `lua:"files"`
	} `lua:"overrides"`
}

// DefaultSetup returns the settings of a user who has set none.
func DefaultSetup() Setup {
	return Setup{
		Agent: Agent{
			Output:         Output{MaxBytes: 50 << 10, MaxLines: 2000},
			StaleReadCheck: true, MaxContinuations: 3, MaxTurnOutput: 32 << 10, RTK: true, Shell: "auto",
		},
		Provider: Models{MaxRetries: 5, RetryBaseMS: 500, RetryMaxMS: 30_000, RetryAfterSeconds: 30},
		Trust:    TrustRules{Prompt: true},
		Plugins:  defaultPlugins(),
	}
}
