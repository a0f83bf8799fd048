// Package wire has the messages of the Agent Client Protocol, version 1, as far
// as Maki reads or writes them. The names are the specification's.
//
// It may import internal.
package wire

import "maki/internal/jsonx"

// Version is the protocol version.
const Version = 1

// Empty is an object with no members: a plain capability, or a plain success.
type Empty struct{}

// Implementation names a client or an agent.
type Implementation struct {
	Name    string `json:"name"`
	Title   string `json:"title,omitzero"`
	Version string `json:"version"`
}

// InitializeRequest opens a connection.
type InitializeRequest struct {
	ProtocolVersion    *int               `json:"protocolVersion"`
	ClientCapabilities ClientCapabilities `json:"clientCapabilities"`
	ClientInfo         Implementation     `json:"clientInfo"`
}

// ClientCapabilities is what a client can do.
type ClientCapabilities struct {
	FS struct {
		ReadTextFile  Flag `json:"readTextFile"`
		WriteTextFile Flag `json:"writeTextFile"`
	} `json:"fs"`
	Auth struct {
		Terminal Flag `json:"terminal"`
	} `json:"auth"`
	Elicitation struct {
		Form Flag `json:"form"`
	} `json:"elicitation"`
	Session struct {
		Notices Flag `json:"notices"`
	} `json:"session"`
	Meta struct {
		TerminalOutput      Flag `json:"terminal_output"`
		TerminalOutputDelta Flag `json:"terminal_output_delta"`
		TerminalAuth        Flag `json:"terminal-auth"`
		JetBrains           struct {
			Air Flag `json:"air"`
		} `json:"jetbrains"`
	} `json:"_meta"`
}

// Flag is a capability, which is declared by true or by an object.
type Flag bool

// UnmarshalJSON implements json.Unmarshaler.
func (f *Flag) UnmarshalJSON(data []byte) error {
	*f = data[0] == 't' || data[0] == '{'
	return nil
}

// InitializeResponse says what the agent can do.
type InitializeResponse struct {
	ProtocolVersion   int               `json:"protocolVersion"`
	AgentCapabilities AgentCapabilities `json:"agentCapabilities"`
	AuthMethods       []AuthMethod      `json:"authMethods"`
	AgentInfo         Implementation    `json:"agentInfo"`
	Meta              InitializeMeta    `json:"_meta"`
}

// AgentCapabilities has a member for each optional part of the protocol that Maki serves.
type AgentCapabilities struct {
	LoadSession bool `json:"loadSession"`
	Prompt      struct {
		Image           bool `json:"image"`
		EmbeddedContext bool `json:"embeddedContext"`
	} `json:"promptCapabilities"`
	MCP struct {
		HTTP bool `json:"http"`
		SSE  bool `json:"sse"`
	} `json:"mcpCapabilities"`
	Session struct {
		List                  Empty `json:"list"`
		Resume                Empty `json:"resume"`
		Close                 Empty `json:"close"`
		Delete                Empty `json:"delete"`
		Title                 Empty `json:"title"`
		AdditionalDirectories Empty `json:"additionalDirectories"`
		SystemPrompt          struct {
			Mode struct {
				Override Empty `json:"override"`
			} `json:"mode"`
		} `json:"systemPrompt"`
	} `json:"sessionCapabilities"`
	Auth struct {
		Status Empty `json:"status"`
		Logout Empty `json:"logout"`
	} `json:"auth"`
}

// AuthMethod is a way to log in.
type AuthMethod struct {
	Type        string   `json:"type,omitzero"`
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Args        []string `json:"args,omitzero"`
	Meta        struct {
		TerminalAuth *TerminalAuth `json:"terminal-auth"`
	} `json:"_meta,omitzero"`
}

// TerminalAuth is the older form of a terminal login.
type TerminalAuth struct {
	Label   string   `json:"label"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// AuthenticateRequest picks an AuthMethod.
type AuthenticateRequest struct {
	MethodID string `json:"methodId"`
}

// AuthStatus answers auth/status, and is the body of auth/status_update.
type AuthStatus struct {
	State    string        `json:"state"`
	Accounts []AuthAccount `json:"accounts,omitempty"`
}

// AuthAccount is a set of credentials.
type AuthAccount struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Active      bool   `json:"active"`
}

// SessionRequest is the part that all requests about a session share.
type SessionRequest struct {
	SessionID string `json:"sessionId"`
}

// SetupRequest is session/new, session/load or session/resume.
type SetupRequest struct {
	SessionRequest
	Cwd                   string      `json:"cwd"`
	AdditionalDirectories []string    `json:"additionalDirectories"`
	MCPServers            []jsonx.Raw `json:"mcpServers"` // Each is decoded alone, as an MCPServer.
	SystemPrompt          *struct {
		Mode    string         `json:"mode"`
		Content []ContentBlock `json:"content"`
	} `json:"systemPrompt"`
	Meta SessionRequest `json:"_meta"`
}

// SetupResponse answers a SetupRequest.
type SetupResponse struct {
	SessionID     string         `json:"sessionId,omitzero"`
	Modes         Modes          `json:"modes"`
	ConfigOptions []ConfigOption `json:"configOptions"`
}

// Modes is the older way of offering the mode.
type Modes struct {
	CurrentModeID  string `json:"currentModeId"`
	AvailableModes []Mode `json:"availableModes"`
}

// Mode is one of Modes.
type Mode struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// ConfigOption is a dropdown.
type ConfigOption struct {
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	Category     string   `json:"category,omitzero"`
	Type         string   `json:"type"`
	CurrentValue string   `json:"currentValue"`
	Options      []Select `json:"options"`
}

// Select is a value of a ConfigOption, or a group of them.
type Select struct {
	Value       string   `json:"value,omitzero"`
	Group       string   `json:"group,omitzero"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitzero"`
	Options     []Select `json:"options,omitzero"`
}

// SetModeRequest is session/set_mode.
type SetModeRequest struct {
	SessionRequest
	ModeID string `json:"modeId"`
}

// SetConfigOptionRequest is session/set_config_option.
type SetConfigOptionRequest struct {
	SessionRequest
	ConfigID string `json:"configId"`
	Value    string `json:"value"`
}

// ConfigOptions answers a SetConfigOptionRequest.
type ConfigOptions struct {
	ConfigOptions []ConfigOption `json:"configOptions"`
}

// ListRequest is session/list.
type ListRequest struct {
	Cwd    string `json:"cwd"`
	Cursor string `json:"cursor"`
}

// ListResponse is a page of sessions.
type ListResponse struct {
	Sessions   []SessionInfo `json:"sessions"`
	NextCursor string        `json:"nextCursor,omitzero"`
}

// SessionInfo is an entry of a ListResponse.
type SessionInfo struct {
	SessionID             string   `json:"sessionId"`
	Cwd                   string   `json:"cwd"`
	AdditionalDirectories []string `json:"additionalDirectories,omitempty"`
	Title                 string   `json:"title,omitzero"`
	UpdatedAt             string   `json:"updatedAt"`
}

// SetTitleRequest is session/set_title.
type SetTitleRequest struct {
	SessionRequest
	Title string `json:"title"`
}

// SetTitleResponse has the title as it was stored.
type SetTitleResponse struct {
	Title string `json:"title"`
}

// PromptRequest is session/prompt.
type PromptRequest struct {
	SessionRequest
	Prompt []ContentBlock `json:"prompt"`
}

// PromptResponse ends a turn.
type PromptResponse struct {
	StopReason string `json:"stopReason"`
}

// ContentBlock is a piece of a message. Its Type says which members it has.
type ContentBlock struct {
	Type     string    `json:"type"`
	Text     *string   `json:"text,omitzero"`
	Data     string    `json:"data,omitzero"`
	MimeType string    `json:"mimeType,omitzero"`
	URI      string    `json:"uri,omitzero"`
	Name     string    `json:"name,omitzero"`
	Resource *Resource `json:"resource,omitzero"`
}

// Resource is a file or the like, with its content as text or in base64.
type Resource struct {
	URI      string  `json:"uri"`
	Text     *string `json:"text,omitzero"`
	Blob     string  `json:"blob,omitzero"`
	MimeType string  `json:"mimeType,omitzero"`
}

// Text returns a block of text.
func Text(text string) ContentBlock { return ContentBlock{Type: "text", Text: &text} }

// PermissionRequest is session/request_permission.
type PermissionRequest struct {
	SessionRequest
	ToolCall ToolCall           `json:"toolCall"`
	Options  []PermissionOption `json:"options"`
}

// PermissionOption is an answer to a PermissionRequest.
type PermissionOption struct {
	OptionID string `json:"optionId"`
	Name     string `json:"name"`
	Kind     string `json:"kind"`
}

// PermissionResponse is the user's answer.
type PermissionResponse struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId"`
	} `json:"outcome"`
}

// FileRequest is fs/read_text_file or, with content, fs/write_text_file.
type FileRequest struct {
	SessionRequest
	Path    string  `json:"path"`
	Content *string `json:"content,omitzero"`
}

// FileResponse answers fs/read_text_file.
type FileResponse struct {
	Content *string `json:"content"`
}

// Raw is JSON that passes through unread.
type Raw = jsonx.Raw
