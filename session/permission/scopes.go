package permission

import (
	"cmp"
	"slices"
	"strings"

	"maki/tools"
)

// scope judges a use that only its tool can describe, such as a URL or the tool of an MCP server.
func (p *Policy) scope(tool string, need tools.Need) Verdict {
	if need.Command != "" {
		lenient := *p // Only what the rules deny is wanted of it.
		lenient.Level = Yolo
		if v := lenient.script(tool, need); v.Decision != Allow {
			return v
		}
	}
	tool = cmp.Or(need.Under, tool)
	find := func(deny bool) int {
		return slices.IndexFunc(p.rules, func(r Rule) bool { return r.Tool == tool && r.Deny == deny && r.matchesScope(need.Scope) })
	}
	if i := find(true); i >= 0 {
		return deniedBy(p.rules[i])
	}
	ask := Verdict{Bans: []Rule{{Tool: tool, Pattern: need.Scope, Exact: true, Deny: true}}, once: need.AlwaysAsk}
	switch {
	case need.AlwaysAsk && p.Level != Yolo && cmp.Or(p.defaults[tool], p.defaults[""]) != Deny:
		ask.Decision = Ask
		return ask
	case !need.AlwaysAsk && find(false) >= 0:
		return allowed
	}
	ask.Grants = []Rule{{Tool: tool, Pattern: cmp.Or(need.Always, need.Scope), Exact: need.Always == ""}}
	return p.unruled(tool, ask)
}

func (r Rule) matchesScope(scope string) bool {
	dir, isTree := strings.CutSuffix(r.Pattern, "/**")
	return r.matchesText(scope) || isTree && !r.Exact && scope == dir
}

// Governs reports whether rules under a name can have an effect though no tool has that name.
func Governs(name string) bool { return inFamily(twin(name)) || strings.HasPrefix(name, "mcp.") }

func inFamily(tool string) bool {
	for _, family := range families {
		if slices.Contains(family, tool) {
			return true
		}
	}
	return false
}

// From returns the rule as one that a source has made.
func (r Rule) From(source string) Rule {
	r.source = source
	return r
}
