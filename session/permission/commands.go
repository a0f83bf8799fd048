package permission

import (
	"slices"
	"strings"

	"maki/internal/text"
	"maki/session/permission/shell"
	"maki/tools"
)

// script judges a command line: each command in it, and each file that it touches in plain sight.
func (p *Policy) script(tool string, need tools.Need) Verdict {
	line := strings.TrimSpace(need.Command)
	if r, denied := p.find(tool, tools.Execute, true, func(r Rule) bool { return r.Pattern == line }); denied {
		return deniedBy(r)
	}
	script := shell.Analyze(need.Command)
	_, vouched := p.find(tool, tools.Execute, false, func(r Rule) bool { return r.Pattern == line && r.Exact || r.coversAll() })

	v := allowed
	for _, c := range script.Commands {
		v = v.and(p.command(tool, c, vouched)).and(p.arguments(tool, c, need.Path, vouched))
	}
	if script.Doubt != "" && !vouched {
		v = v.and(p.unruled(tool, Verdict{Reason: "rules cannot vouch for it, as " + script.Doubt, wholeLine: true}))
	}
	if v.Decision == Ask && !v.once && v.wholeLine {
		files := slices.DeleteFunc(v.Grants, func(r Rule) bool { return r.Tool == "bash" })
		v.Grants = append([]Rule{{Tool: "bash", Pattern: line, Exact: true}}, files...)
	}
	if need.AlwaysAsk && p.Level != Yolo {
		v = v.and(Verdict{Decision: Ask, Reason: "the command would go on running in the background", once: true})
	}

	if p.Exposure("read", need.Path) != tools.Open {
		v = v.and(p.file("read", tools.Read, need.Path))
	}
	for _, r := range script.Redirects {
		action := tools.Read
		if r.Write {
			action = tools.Write
		}
		if file, err := p.workspace.Resolve(need.Path.Real, r.Path); err != nil {
			v = v.and(Verdict{Decision: Deny, Reason: err.Error()})
		} else {
			v = v.and(p.file(families[action][0], action, file))
		}
	}
	if len(v.Bans) != 1 || script.Doubt != "" { // Of several things, the user may object to only one.
		v.Bans = []Rule{{Tool: "bash", Pattern: line, Exact: true, Deny: true}}
	}
	return v
}

func (p *Policy) command(tool string, c shell.Command, vouched bool) Verdict {
	readings := c.Readings()
	if r, denied := p.find(tool, tools.Execute, true, func(r Rule) bool { return slices.ContainsFunc(readings, r.matchesText) }); denied {
		return deniedBy(r)
	}
	v := allowed
	// Even --yolo asks where a deny rule might be hiding behind an expansion.
	if known, open := c.Known(); open {
		if r, might := p.find(tool, tools.Execute, true, func(r Rule) bool { return strings.HasPrefix(r.Pattern, known) }); might {
			v = Verdict{Decision: Ask, Reason: "part of it is computed, and might be what the rule " + text.Code(r.Pattern) + " denies", once: true}
		}
	}
	if vouched || c.Wraps || len(c.Words) == 0 {
		return v
	}
	written := c.String()
	if _, ok := p.find(tool, tools.Execute, false, func(r Rule) bool {
		// An exact rule is for a whole line: the same words with other input may run other code.
		if r.Exact || c.Risk != "" && r.Pattern != written && !strings.Contains(r.Pattern, " "+c.Risk) {
			return false
		}
		return r.matchesText(written) || c.Source != "" && r.matchesText(c.Source)
	}); ok {
		return v
	}
	ask := Verdict{
		Grants:    []Rule{{Tool: "bash", Pattern: c.Pattern()}},
		Bans:      []Rule{{Tool: "bash", Pattern: written, Exact: true, Deny: true}},
		wholeLine: c.Pattern() == "",
	}
	if c.Risk != "" {
		ask.Reason = c.Name() + " can run or write other things with " + text.Code(text.Line(c.Risk, 80))
	}
	return v.and(p.unruled(tool, ask))
}
