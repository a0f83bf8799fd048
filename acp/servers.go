package acp

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"maki/acp/wire"
	"maki/internal/config"
	"maki/internal/jsonx"
)

// editorTimeout is longer than mcp.toml's default, since an editor has no way to raise it.
const editorTimeout = 2 * time.Minute

// mcpServers reads the client's servers. A fault in one costs only that one.
func mcpServers(items []jsonx.Raw) (servers []config.MCPServer) {
	table := func(pairs []wire.NameValue) map[string]string {
		values := map[string]string{}
		for _, pair := range pairs {
			values[pair.Name] = pair.Value
		}
		return values
	}
	for i, item := range items {
		var named struct {
			Name string `json:"name"`
		}
		_ = jsonx.Unmarshal(item, &named) // A fault shows below.
		c := config.MCPServer{Name: cmp.Or(named.Name, fmt.Sprintf("server-%d", i+1)), Timeout: editorTimeout}
		if slices.ContainsFunc(servers, func(other config.MCPServer) bool { return other.Name == c.Name }) {
			c.Name += fmt.Sprintf("-%d", i+1)
		}
		var given wire.MCPServer
		switch err := jsonx.Unmarshal(item, &given); {
		case err != nil:
			c.Fault = jsonx.Explain(err)
		case !slices.Contains([]string{"", "stdio", "http", "sse"}, given.Type):
			c.Fault = fmt.Sprintf("its type is %.40q, and Maki has stdio, http and sse", given.Type)
		case given.URL != "":
			c.URL, c.Headers, c.SSE = given.URL, table(given.Headers), given.Type == "sse"
		case given.Command != "":
			c.Command, c.Environment = append([]string{given.Command}, given.Args...), table(given.Env)
		}
		servers = append(servers, c)
	}
	return servers
}
