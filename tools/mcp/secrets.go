package mcp

import (
	"net/url"
	"path/filepath"
	"strings"

	"maki/internal/config"
	"maki/internal/secret"
	"maki/internal/text"
)

// Resolve is config.MCPServer.Resolve, and also adds to secrets what the entry
// holds of them: in its variables, headers, arguments and URL.
func Resolve(c config.MCPServer, home string, lookup func(name string) string, secrets *secret.Set) config.MCPServer {
	learn := func(name, value string) string {
		if value := strings.TrimSpace(value); secret.Variable(name) && !filepath.IsAbs(value) && !strings.Contains(value, "://") {
			secrets.Add(name, value)
		} else if u, err := url.Parse(value); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			secrets.Add(name, password)
			for key := range u.Query() {
				if secret.Variable(key) {
					secrets.Add(name, u.Query().Get(key))
				}
			}
		}
		return value
	}
	c = c.Resolve(home, func(name string) string { return learn(name, lookup(name)) })
	label := "MCP_" + strings.ToUpper(safe(c.Name))
	for name, value := range c.Environment {
		learn(name, value)
	}
	for name, value := range c.Headers {
		if words := strings.Fields(value); secret.Header(name) && len(words) > 0 && !filepath.IsAbs(value) {
			secrets.Add(label, words[len(words)-1]) // After a scheme, such as Bearer.
		}
	}
	learn("url", c.URL)
	for i, word := range c.Command {
		if flag, value, ok := strings.Cut(word, "="); ok && text.IsName(flag, maxName) {
			learn(flag, value)
		} else if i > 0 && strings.HasPrefix(c.Command[i-1], "-") && !strings.Contains(c.Command[i-1], "=") && !strings.HasPrefix(word, "-") {
			learn(c.Command[i-1], word)
		} else {
			learn("url", word)
		}
	}
	return c
}
