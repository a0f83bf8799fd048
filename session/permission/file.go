package permission

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/jsonx"
)

// Decision is what becomes of a call. A greater one is stricter.
type Decision int

// The zero Decision is no decision.
const (
	Allow Decision = iota + 1
	Ask
	Deny
)

// File is the content of a permissions.toml.
type File struct {
	Rules    []Rule
	Defaults map[string]Decision // By tool; "" for all.
}

// Parse reads a permissions.toml.
func Parse(f config.File) (File, error) {
	var top map[string]any // Its keys are the names of tools.
	if err := f.DecodeTOML(&top); err != nil {
		return File{}, err
	}
	p := parser{source: f, File: File{Defaults: map[string]Decision{}}}
	for _, name := range slices.Sorted(maps.Keys(top)) {
		switch table, isTable := top[name].(map[string]any); {
		case name == "default":
			p.setDefault("", top[name])
		case !isTable:
			p.fail("unknown key %q; rules go under a tool's name, as in [bash]", name)
		case name == "mcp":
			for server, table := range table {
				if table, ok := table.(map[string]any); ok {
					p.table("mcp."+server, table)
				}
			}
		default:
			p.table(ToolName(name), table)
		}
	}
	return p.File, p.err
}

type parser struct {
	File
	source config.File
	err    error
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = p.source.Errorf(format, args...)
	}
}

func (p *parser) table(tool string, table map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if key == "default" {
			p.setDefault(tool, table[key])
			continue
		}
		if key != "allow" && key != "deny" {
			p.fail("[%s] has an unknown key %q; use allow, deny or default", tool, key)
		}
		patterns, ok := table[key].([]any)
		if all, isBool := table[key].(bool); all {
			patterns, ok = []any{"*"}, true
		} else if isBool {
			continue
		}
		for _, item := range patterns {
			pattern, _ := item.(string)
			pattern = strings.TrimSpace(pattern)
			ok = ok && pattern != ""
			p.Rules = append(p.Rules, Rule{Tool: tool, Pattern: pattern, Deny: key == "deny", source: p.source.Path})
		}
		if !ok {
			p.fail(`[%s] %s must be true or a list of patterns, as in ["go test *"]`, tool, key)
		}
	}
}

func (p *parser) setDefault(tool string, value any) {
	word, _ := value.(string)
	decision := map[string]Decision{"allow": Allow, "prompt": Ask, "deny": Deny}[strings.ToLower(strings.TrimSpace(word))]
	if p.Defaults[tool] = decision; decision == 0 {
		p.fail(`default is %s; use "prompt", "allow" or "deny"`, jsonx.Append(nil, value))
	}
}

// ToolName turns a name as Claude Code writes it, such as TodoWrite, into Maki's.
func ToolName(name string) string {
	var out strings.Builder
	name = strings.TrimSpace(name)
	for i, c := range name {
		if i > 0 && 'A' <= c && c <= 'Z' && 'a' <= name[i-1] && name[i-1] <= 'z' {
			out.WriteByte('_')
		}
		out.WriteRune(c)
	}
	name = strings.ToLower(out.String())
	if joined := strings.ReplaceAll(name, "_", ""); slices.Contains([]string{"multiedit", "webfetch", "websearch"}, joined) {
		return joined
	}
	return name
}

// Grants reports whether the file could allow anything that would otherwise be asked or denied.
func (f File) Grants() bool {
	return slices.ContainsFunc(f.Rules, func(r Rule) bool { return !r.Deny }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(f.Defaults)), func(d Decision) bool { return d != Deny })
}

// Under returns the rules of a project's file together with the user's own.
// An untrusted project can only deny, and none can allow by default.
func (f File) Under(user File, trusted bool) File {
	merged := File{Rules: slices.Clone(user.Rules), Defaults: maps.Clone(user.Defaults)}
	for _, r := range f.Rules {
		if trusted || r.Deny {
			merged.Rules = append(merged.Rules, r)
		}
	}
	for tool, d := range f.Defaults {
		if d == Deny || trusted && d == Ask {
			merged.Defaults[tool] = d
		}
	}
	return merged
}

// AddDeny returns the text of a permissions.toml with one more deny rule, and
// with its comments and layout as they were.
func AddDeny(f config.File, r Rule) (string, error) {
	quoted := string(jsonx.Append(nil, r.Pattern)) // A JSON string is a TOML string.
	newline := "\n"
	if strings.Contains(f.Text, "\r\n") {
		newline = "\r\n"
	}
	line := "deny = [" + quoted + "]" + newline

	header := regexp.MustCompile(`(?m)^[ \t]*\[[ \t]*` + regexp.QuoteMeta(r.Tool) + `[ \t]*\].*\n`)
	if f.Text != "" && !strings.HasSuffix(f.Text, "\n") {
		f.Text += newline
	}
	candidates := []string{f.Text + "[" + r.Tool + "]" + newline + line}
	if at := header.FindStringIndex(f.Text); at != nil {
		head, tail := f.Text[:at[1]], f.Text[at[1]:]
		candidates = []string{head + line + tail}
		if list := regexp.MustCompile(`(?m)^[ \t]*deny[ \t]*=[ \t]*\[`).FindStringIndex(tail); list != nil {
			candidates = append(candidates, head+tail[:list[1]]+quoted+", "+tail[list[1]:])
		}
	}
	for _, f.Text = range candidates {
		parsed, err := Parse(f)
		if err == nil && slices.ContainsFunc(parsed.Rules, func(p Rule) bool { return p.Deny && p.Tool == r.Tool && p.Pattern == r.Pattern }) {
			return f.Text, nil
		}
	}
	return "", errors.New("the file's layout leaves no safe place for the rule")
}
