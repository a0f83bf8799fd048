package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"maki/internal/jsonx"
	"maki/internal/text"
)

// MCPServer says how to reach an MCP server: by a command, or at a URL.
type MCPServer struct {
	Name   string `json:"-"`
	Source string `json:"-"` // A file's path, or "" for the editor.

	Command     []string          `json:"command"`
	Environment map[string]string `json:"environment"`

	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	CAFile  string            `json:"ca_file"`
	SSE     bool              `json:"-"` // It is known to have only the older HTTP transport.

	Timeout    time.Duration `json:"-"` // Of each request.
	Disabled   bool          `json:"-"`
	AlwaysLoad bool          `json:"always_load"`

	// Fault is why the entry cannot be used. It keeps its name all the same, so
	// that a broken entry is not silently replaced by one that it should override.
	Fault string `json:"-"`
}

// MCP is what mcp.toml files set.
type MCP struct {
	DeferTools int // More tools than this hide behind a search.
	Servers    []MCPServer
	Warnings   []error // About what belongs to no server.
}

var mcpKeys = []string{"command", "environment", "url", "headers", "ca_file", "oauth", "timeout", "enabled", "always_load"}

// ParseMCP reads mcp.toml files. Of servers with one name, the last file's stays.
func ParseMCP(files ...File) MCP {
	m, servers := MCP{DeferTools: 10}, map[string]MCPServer{}
	for _, f := range files {
		if m.decode(f, servers) == nil {
			continue
		}
		// One entry's bad syntax should not cost the others.
		for _, s := range mcpSections(f.Text) {
			err := m.decode(File{f.Path, strings.Join(s.lines, "")}, servers)
			if bad, ok := errors.AsType[*Error](err); ok {
				if bad.Line > 0 {
					bad.Line = s.numbers[min(bad.Line, len(s.numbers))-1]
				}
				if s.name == "" {
					m.Warnings = append(m.Warnings, bad)
				} else {
					servers[s.name] = MCPServer{Name: s.name, Source: f.Path, Fault: fmt.Sprintf("line %d: %v", cmp.Or(bad.Line, s.numbers[0]), bad.Err)}
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		m.Servers = append(m.Servers, servers[name])
	}
	return m
}

// decode takes in a file, unless its syntax is bad.
func (m *MCP) decode(f File, servers map[string]MCPServer) error {
	var top map[string]any
	if err := f.DecodeTOML(&top); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		n, isNumber := top[key].(int64)
		tables, isTable := top[key].(map[string]any)
		switch {
		case key == "defer_tools" && isNumber && n >= 0:
			m.DeferTools = int(n)
		case key == "defer_tools":
			m.Warnings = append(m.Warnings, f.Errorf("defer_tools must be a whole number, 0 or more"))
		case key == "mcp" && isTable:
			for name, table := range tables {
				s := MCPServer{Name: name, Source: f.Path}
				if err := s.decode(table); err != nil {
					s.Fault = err.Error()
				}
				servers[name] = s
			}
		default:
			m.Warnings = append(m.Warnings, f.Errorf("unknown key %q; a server's table is [mcp.<name>]", key))
		}
	}
	return nil
}

func (s *MCPServer) decode(value any) error {
	table, ok := value.(map[string]any)
	if !ok {
		return errors.New("it must be a table, as in [mcp.<name>]")
	}
	s.Disabled = table["enabled"] == false
	if !text.IsName(s.Name, 64) {
		return errors.New("a name may have only letters, digits, - and _, and at most 64")
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(mcpKeys, key) {
			return fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(mcpKeys, ", "))
		}
	}
	if _, ok := table["command"].(string); ok {
		return errors.New(`command must be an array of the program and its arguments, as in ["npx", "-y", "server"]`)
	}
	entry := struct {
		*MCPServer
		Timeout int  `json:"timeout"`
		Enabled bool `json:"enabled"`
	}{MCPServer: s, Timeout: 30_000}
	data, err := jsonx.Marshal(table)
	if err = cmp.Or(err, jsonx.Unmarshal(data, &entry)); err != nil {
		return errors.New(jsonx.Explain(err))
	}
	if entry.Timeout < 1 || entry.Timeout > 300_000 {
		return errors.New("timeout must be from 1 to 300000 milliseconds")
	}
	s.Timeout = time.Duration(entry.Timeout) * time.Millisecond
	return nil
}

// mcpSection is the lines of one server's tables, or with no name those of all else.
type mcpSection struct {
	name    string
	lines   []string
	numbers []int
}

var tableHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*\[+\s*(?:mcp\s*\.\s*["']?([^\]."'\r\n]+)|\w)`)
})

func mcpSections(source string) []*mcpSection {
	current := new(mcpSection)
	sections, byName := []*mcpSection{current}, map[string]*mcpSection{"": current}
	for i, line := range slices.Collect(strings.Lines(source)) {
		if header := tableHeader().FindStringSubmatch(line); header != nil {
			name := strings.TrimSpace(header[1])
			if byName[name] == nil {
				byName[name] = &mcpSection{name: name}
				sections = append(sections, byName[name])
			}
			current = byName[name]
		}
		current.lines = append(current.lines, line)
		current.numbers = append(current.numbers, i+1)
	}
	return sections
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`) })

// Resolve returns the server ready for use, or with a Fault. In a file's entry,
// it replaces each ${VAR} and ${VAR:-default}, and a ~/ that begins a path.
func (s MCPServer) Resolve(home string, lookup func(name string) string) MCPServer {
	if s.Fault != "" {
		return s
	}
	if s.Source != "" { // What an editor sends is final.
		s.expand(home, lookup)
	}
	s.URL = strings.TrimSpace(s.URL)
	switch u, err := url.Parse(s.URL); {
	case s.Fault != "":
	case (len(s.Command) == 0) == (s.URL == ""):
		s.Fault = "it needs either a command or a url"
	case s.URL == "" && s.Command[0] == "":
		s.Fault = "its command is empty"
	case s.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		s.Fault = "its url must begin with http:// or https://, and name a host"
	}
	return s
}

func (s *MCPServer) expand(home string, lookup func(name string) string) {
	fill := func(value string) string {
		return variable().ReplaceAllStringFunc(value, func(use string) string {
			name, fallback, optional := strings.Cut(use[2:len(use)-1], ":-")
			found := lookup(name)
			if found == "" && !optional {
				s.Fault = cmp.Or(s.Fault, "the variable "+name+" is not set")
			}
			return cmp.Or(found, fallback)
		})
	}
	path := func(value string) string {
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			return filepath.Join(home, fill(rest))
		}
		return fill(value)
	}
	s.Command, s.Environment, s.Headers = slices.Clone(s.Command), maps.Clone(s.Environment), maps.Clone(s.Headers)
	for i, word := range s.Command {
		s.Command[i] = path(word)
	}
	for _, table := range []map[string]string{s.Environment, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			table[key] = fill(table[key])
		}
	}
	s.URL, s.CAFile = fill(s.URL), path(s.CAFile)
	if s.CAFile != "" && !filepath.IsAbs(s.CAFile) {
		s.CAFile = filepath.Join(filepath.Dir(s.Source), s.CAFile)
	}
}
