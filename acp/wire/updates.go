package wire

// Notification is session/update, with one of the updates below.
type Notification[U any] struct {
	SessionID string `json:"sessionId"`
	Update    U      `json:"update"`
}

// Chunk is user_message_chunk, agent_message_chunk or agent_thought_chunk.
type Chunk struct {
	Update    string       `json:"sessionUpdate"`
	Content   ContentBlock `json:"content"`
	MessageID string       `json:"messageId"`
}

// ToolCall is tool_call or tool_call_update, or the call in a PermissionRequest.
type ToolCall struct {
	Update     string            `json:"sessionUpdate,omitzero"`
	ToolCallID string            `json:"toolCallId"`
	Status     string            `json:"status"` // Always sent: some clients take its absence for success.
	Title      string            `json:"title,omitzero"`
	Name       string            `json:"name,omitzero"`
	Kind       string            `json:"kind,omitzero"`
	Content    []ToolCallContent `json:"content,omitzero"`
	Locations  []Location        `json:"locations,omitempty"`
	RawInput   Raw               `json:"rawInput,omitzero"`
	RawOutput  string            `json:"rawOutput,omitzero"`
	Meta       TerminalMeta      `json:"_meta,omitzero"`
}

// ToolCallContent is a block, a diff or a terminal, as its Type says.
type ToolCallContent struct {
	Type    string        `json:"type"`
	Content *ContentBlock `json:"content,omitzero"`
	*Diff
	TerminalID string `json:"terminalId,omitzero"`
}

// Diff is a change to a file.
type Diff struct {
	Path    string  `json:"path"`
	OldText *string `json:"oldText"` // Null for a new file.
	NewText string  `json:"newText"`
}

// Location is a place that an editor can follow the agent to.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitzero"`
}

// TerminalMeta drives a terminal that the client only displays: Zed's extension.
type TerminalMeta struct {
	Info        *Terminal `json:"terminal_info,omitzero"`
	Output      *Terminal `json:"terminal_output,omitzero"`
	OutputDelta *Terminal `json:"terminal_output_delta,omitzero"`
	Exit        *Terminal `json:"terminal_exit,omitzero"`
}

// Terminal is a member of TerminalMeta.
type Terminal struct {
	TerminalID string `json:"terminal_id"`
	Cwd        string `json:"cwd,omitzero"`
	Data       string `json:"data,omitzero"`
	ExitCode   *int   `json:"exit_code,omitzero"`
	Signal     string `json:"signal,omitzero"`
}

// Plan is the plan update.
type Plan struct {
	Update  string      `json:"sessionUpdate"`
	Entries []PlanEntry `json:"entries"`
}

// PlanEntry is a task of a Plan.
type PlanEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

// Commands is available_commands_update.
type Commands struct {
	Update            string    `json:"sessionUpdate"`
	AvailableCommands []Command `json:"availableCommands"`
}

// Command is a slash command.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input,omitzero"`
}

// ModeUpdate is current_mode_update.
type ModeUpdate struct {
	Update        string `json:"sessionUpdate"`
	CurrentModeID string `json:"currentModeId"`
}

// ConfigUpdate is config_option_update.
type ConfigUpdate struct {
	Update        string         `json:"sessionUpdate"`
	ConfigOptions []ConfigOption `json:"configOptions"`
}

// InfoUpdate is session_info_update.
type InfoUpdate struct {
	Update string    `json:"sessionUpdate"`
	Title  string    `json:"title,omitzero"`
	Meta   *InfoMeta `json:"_meta,omitzero"`
}

// Usage is usage_update.
type Usage struct {
	Update string `json:"sessionUpdate"`
	Used   int    `json:"used"`
	Size   int    `json:"size"`
	Cost   *Cost  `json:"cost,omitzero"`
}

// Cost is what a session has cost so far.
type Cost struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

// Notice is the notice update.
type Notice struct {
	Update   string `json:"sessionUpdate"`
	Severity string `json:"severity"`
	Title    string `json:"title"`
}
