package wire

// MCPServer is an item of SetupRequest.MCPServers. Without a Type it is a command.
type MCPServer struct {
	Type    string      `json:"type"`
	Name    string      `json:"name"`
	Command string      `json:"command"`
	Args    []string    `json:"args"`
	Env     []NameValue `json:"env"`
	URL     string      `json:"url"`
	Headers []NameValue `json:"headers"`
}

// NameValue is a variable or a header.
type NameValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
