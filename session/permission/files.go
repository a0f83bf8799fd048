package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/pathx"
	"maki/tools"
	"maki/tools/workspace"
)

// file judges reading or writing one path.
func (p *Policy) file(tool string, action tools.Action, path workspace.Path) Verdict {
	if r, denied := p.denies(tool, action, path); denied {
		return deniedBy(r)
	}
	head := families[action][0]
	ask := Verdict{Decision: Ask, Bans: []Rule{{Tool: head, Pattern: path.Real, Exact: true, Deny: true}}}
	switch {
	case path.Real == p.places.Plan, action == tools.Read && pathx.Within(p.places.Spill, path.Real):
		return allowed
	case action == tools.Write && p.PlanMode && p.places.Plan == "":
		return Verdict{Decision: Deny, Reason: "plan mode changes no file"}
	case action == tools.Write && p.PlanMode:
		return Verdict{Decision: Deny, Reason: "plan mode changes no file but the plan, " + p.places.Plan}
	case pathx.WithinAny(p.places.Keys, path.Real):
		return ask.Insist("Maki keeps keys or approvals there")
	case action == tools.Write && p.governs(path):
		return ask.Insist("that file decides what may run")
	}

	secret := secretName(path.Abs) || secretName(path.Real)
	if _, ok := p.find(tool, action, false, func(r Rule) bool {
		// A rule for a whole folder was not written with its secrets in mind.
		return r.matchesPath(path.Real) && (!secret || r.coversAll() || !strings.HasSuffix(r.Pattern, "/**"))
	}); ok {
		return allowed
	}
	if p.defaults[tool] == 0 && slices.Contains(families[action], tool) {
		tool = head
	}
	inside, dotfile := pathx.WithinAny(p.places.Roots, path.Real), p.dotfile(path)
	if inside && !secret && !dotfile && p.defaults[tool] <= Allow && (action == tools.Read || p.Level != Careful) {
		return allowed
	}
	switch {
	case secret:
		ask.Reason = "that file may hold secrets"
	case dotfile:
		ask.Reason = "hidden files in the home folder may hold secrets, or run at login"
	case !inside:
		ask.Reason = path.Real + " is outside the session's folders"
	}
	ask.Grants = []Rule{p.grant(head, path.Real, secret)}
	return p.unruled(tool, ask)
}

// below judges what goes with a folder. Whatever allows the folder allows that, unless it is denied or guarded.
func (p *Policy) below(tool string, need tools.Need) Verdict {
	v := allowed
	for _, name := range need.Below {
		path := workspace.Path{Abs: filepath.Join(need.Path.Abs, name), Real: filepath.Join(need.Path.Real, name)}
		if r, denied := p.denies(tool, need.Action, path); denied {
			return deniedBy(r)
		}
		if !v.Personal && (pathx.WithinAny(p.places.Keys, path.Real) || p.governs(path)) {
			v = v.Insist(path.Real + " decides what may run, or holds keys")
		}
	}
	return v
}

func (p *Policy) denies(tool string, action tools.Action, path workspace.Path) (Rule, bool) {
	match := func(r Rule) bool { return r.matchesPath(path.Real) || r.matchesPath(path.Abs) }
	r, denied := p.find(tool, action, true, match)
	if !denied && action == tools.Write { // An edit can probe what a file holds.
		return p.find("", tools.Read, true, match)
	}
	return r, denied
}

// grant is the rule that "always" saves for a path: its folder, unless that is
// too much to give away.
func (p *Policy) grant(tool, real string, secret bool) Rule {
	dir := filepath.Dir(real)
	if info, err := p.workspace.Stat(real); err == nil && info.IsDir() {
		dir = real
	}
	if secret || pathx.Within(dir, p.home()) || strings.Contains(dir, "*") {
		return Rule{Tool: tool, Pattern: real, Exact: true}
	}
	return Rule{Tool: tool, Pattern: filepath.ToSlash(dir) + "/**"}
}

// governs reports whether changing a file could approve or run something later.
func (p *Policy) governs(path workspace.Path) bool {
	special := func(segment string) bool {
		return slices.Contains([]string{".maki", ".git", ".githooks", ".husky"}, strings.ToLower(segment))
	}
	below := pathx.Short(p.places.Project, path.Real) + string(filepath.Separator) + pathx.Short(p.places.Project, path.Abs)
	return pathx.WithinAny(p.places.Own, path.Real) || slices.ContainsFunc(strings.Split(below, string(filepath.Separator)), special)
}

// dotfile reports whether a path is among the home folder's hidden files, and is
// in the session's folders only because they take in the whole home folder.
func (p *Policy) dotfile(path workspace.Path) bool {
	const hidden = string(filepath.Separator) + "."
	return slices.ContainsFunc([]string{path.Real, path.Abs}, func(name string) bool {
		nearer := func(root string) bool { return pathx.Within(root, name) && !pathx.Within(root, p.home()) }
		return strings.Contains(name, hidden) && strings.HasPrefix(name, strings.TrimSuffix(p.home(), hidden[:1])+hidden) &&
			pathx.WithinAny(p.places.Roots, name) && !slices.ContainsFunc(p.places.Roots, nearer)
	})
}

// credentialFiles are named alike wherever they are.
var credentialFiles = []string{".envrc", ".netrc", ".pgpass", ".git-credentials", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}

// secretName reports whether a file is named as .env files and other stores of credentials are.
func secretName(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if kind, ok := strings.CutPrefix(name, ".env."); ok {
		return !slices.Contains([]string{"example", "sample", "template", "dist"}, kind[strings.LastIndexByte(kind, '.')+1:])
	}
	return strings.HasSuffix(name, ".env") || slices.Contains(credentialFiles, name)
}

// Exposure says what a tool may reveal, unasked, of a file that it comes across.
func (p *Policy) Exposure(tool string, path workspace.Path) tools.Exposure {
	if p.isRemote(path) {
		return p.exposureAbroad(tool, path)
	}
	if _, denied := p.denies(tool, tools.Read, path); denied {
		return tools.Hidden
	}
	// What Maki reads by name, such as the user's skills, is not something that it has come across.
	dotfile := p.dotfile(path)
	guarded := secretName(path.Abs) || secretName(path.Real) || pathx.WithinAny(p.places.Keys, path.Real) || dotfile && tool != "read"
	if guarded && p.file(tool, tools.Read, path).Decision != Allow {
		return tools.NameOnly
	}
	if dotfile || !pathx.WithinAny(p.places.Roots, path.Real) {
		return tools.Foreign
	}
	return tools.Open
}
