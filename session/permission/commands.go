package permission

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/session/permission/shell"
	"maki/tools"
	"maki/tools/workspace"
)

// script judges a command line: each command in it, and each file that it touches in plain sight.
func (p *Policy) script(tool string, need tools.Need) Verdict {
	line := strings.TrimSpace(need.Command)
	if r, denied := p.find(tool, tools.Execute, true, func(r Rule) bool { return r.Pattern == line }); denied {
		return deniedBy(r)
	}
	script := shell.Analyze(need.Command)
	whole := Verdict{
		Decision: Ask,
		Grants:   []Rule{{Tool: "bash", Pattern: line, Exact: true}},
		Bans:     []Rule{{Tool: "bash", Pattern: line, Exact: true, Deny: true}},
	}
	_, vouched := p.find(tool, tools.Execute, false, func(r Rule) bool { return r.Pattern == line && r.Exact || r.coversAll() })

	v := allowed
	for _, c := range script.Commands {
		v = v.and(p.command(tool, c, vouched)).and(p.arguments(c, need.Path))
	}
	if script.Doubt != "" && !vouched {
		whole.Reason = "rules cannot vouch for it, as " + script.Doubt
		v = v.and(p.unruled(tool, whole))
	}
	if v.Decision == Ask && !v.once && script.Doubt != "" {
		v.Grants, v.Bans = whole.Grants, whole.Bans
	}
	if need.AlwaysAsk && p.Level != Yolo {
		v = v.and(Verdict{Decision: Ask, Reason: "the command would go on running in the background", once: true})
	}
	if v.Decision == Ask && v.Bans == nil {
		v.Bans = whole.Bans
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
		if c.Risk != "" && r.Pattern != written && !strings.Contains(r.Pattern, " "+c.Risk) {
			return false
		}
		return r.matchesText(written) || c.Source != "" && r.matchesText(c.Source)
	}); ok {
		return v
	}
	ask := Verdict{
		Grants: []Rule{{Tool: "bash", Pattern: cmp.Or(c.Pattern(), written), Exact: c.Pattern() == ""}},
		Bans:   []Rule{{Tool: "bash", Pattern: written, Exact: true, Deny: true}},
	}
	if c.Risk != "" {
		ask.Reason = c.Name() + " can run or write other things with " + text.Code(text.Line(c.Risk, 80))
	}
	return v.and(p.unruled(tool, ask))
}

// arguments keeps a permitted command, such as cat, from being a way round the
// rules for the files that it names.
func (p *Policy) arguments(c shell.Command, dir workspace.Path) Verdict {
	v := allowed
	if len(c.Words) == 0 || c.Inert() || c.Wraps {
		return v
	}
	dirs := c.Dirs
	if dirs == nil {
		dirs = []string{"."}
	}
	for _, word := range c.Words[1:] {
		if word.Dynamic || word.Text == "" || len(word.Text) > 1024 {
			continue
		}
		for _, name := range word.From(dirs) {
			for _, file := range p.expand(dir.Real, name, word.Glob) {
				if _, err := p.workspace.Stat(file.Real); err == nil && p.Exposure("", file) < tools.Foreign {
					v = v.and(p.file("read", tools.Read, file))
				} else if p.Level != Yolo && c.Name() != "git" && !c.ReadsOnly() && p.governs(file) {
					v = v.and(Verdict{Decision: Ask, Reason: "it names a file that decides what may run", once: true})
				}
			}
		}
	}
	return v
}

// expand returns the file that a word names, or those that the glob in its last segment does.
func (p *Policy) expand(dir, name string, glob bool) (files []workspace.Path) {
	names := []string{name}
	if folder, pattern := path.Split(name); glob {
		found, _ := p.workspace.Resolve(dir, folder)
		entries, _ := p.workspace.ReadDir(found.Real)
		for _, entry := range entries {
			if ok, _ := path.Match(pattern, entry.Name()); ok && (entry.Name()[0] != '.' || pattern[0] == '.') {
				names = append(names, folder+entry.Name())
			}
		}
	}
	for _, name := range names {
		if file, err := p.workspace.Resolve(dir, name); err == nil {
			files = append(files, file)
		}
	}
	return files
}
