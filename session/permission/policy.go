// Package permission is the gate that every tool call passes. It only judges:
// asking the user is the session's job.
//
// It may import session/permission/shell, tools and internal.
package permission

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"maki/internal/text"
	"maki/tools"
	"maki/tools/workspace"
)

// Level is how readily a session acts unasked.
type Level string

// Deny rules hold at every level.
const (
	Careful Level = "careful" // Edits in the project ask too.
	Normal  Level = "default"
	Yolo    Level = "yolo"
)

// Places are the real paths that matter to the gate.
type Places struct {
	Dir, Project string   // Relative patterns start at either.
	Roots        []string // The session's folders.
	Own          []string // Maki's own folders: writing there always asks.
	Keys         []string // Where secrets and approvals are kept: reading there always asks.
	Spill        string   // Saved output, which may be read.
	Plan         string   // The one file that plan mode may write.
}

// Files is what the gate may see of a machine, as a workspace has it.
type Files interface {
	Resolve(dir, name string) (workspace.Path, error)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// Policy is the rules in force at one moment. It does not change, so it is
// safe for concurrent use.
type Policy struct {
	Level    Level
	PlanMode bool

	places    Places
	workspace Files
	home      func() string // Its real path, which on another machine may take a request to find.
	remote    *remote
	rules     []Rule
	defaults  map[string]Decision
}

// families are tools that reach the same things, the first standing for all.
var families = map[tools.Action][]string{
	tools.Read:    {"read", "list", "glob", "grep", "index"},
	tools.Write:   {"write", "edit", "multiedit", "move"},
	tools.Execute: {"bash"},
}

// New returns the policy of a file's rules and a session's.
func New(ws Files, places Places, file File, session []Rule) *Policy {
	p := &Policy{Level: Normal, places: places, workspace: ws, defaults: file.Defaults, rules: slices.Concat(file.Rules, session)}
	p.home = sync.OnceValue(func() string {
		home, _ := ws.Resolve("", "~")
		return home.Real
	})
	for i, r := range p.rules {
		if r.Tool != "bash" && !r.Exact && !r.coversAll() {
			p.rules[i].paths = p.absolute(r.Pattern)
		}
	}
	return p
}

// Rules returns the rules in force.
func (p *Policy) Rules() []Rule { return p.rules }

// absolute returns the forms of a file pattern that paths are compared with.
func (p *Policy) absolute(pattern string) (forms []string) {
	pattern = filepath.ToSlash(pattern)
	if strings.HasPrefix(pattern, "**/") {
		return []string{"/" + pattern}
	}
	fixed, wild := pattern, ""
	if star := strings.IndexByte(pattern, '*'); star >= 0 {
		cut := strings.LastIndexByte(pattern[:star], '/') + 1
		fixed, wild = pattern[:cut], pattern[cut:]
	}
	for _, dir := range []string{p.places.Project, p.places.Dir} {
		if found, err := p.workspace.Resolve(dir, fixed); err == nil {
			forms = append(forms, path.Join(filepath.ToSlash(found.Abs), wild), path.Join(filepath.ToSlash(found.Real), wild))
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// Verdict is the gate's answer about a call.
type Verdict struct {
	Decision
	Reason string // Why it asks or denies, where that is not plain.
	// What "always allow" and "always reject" would save. If Grants is empty, the
	// question must be asked every time.
	Grants, Bans []Rule
	// Personal says that only the user may answer, and no plugin.
	Personal bool

	once      bool // No rule may be saved for it.
	wholeLine bool // Only a rule for the exact command line may.
}

var allowed = Verdict{Decision: Allow}

// and returns the verdict on needing both v and w.
func (v Verdict) and(w Verdict) Verdict {
	if v.Decision != Ask || w.Decision != Ask {
		if w.Decision > v.Decision {
			return w
		}
		return v
	}
	v.Reason, v.once, v.wholeLine = cmp.Or(v.Reason, w.Reason), v.once || w.once, v.wholeLine || w.wholeLine
	v.Personal = v.Personal || w.Personal
	if v.Grants, v.Bans = addRules(v.Grants, w.Grants), addRules(v.Bans, w.Bans); v.once {
		v.Grants = nil
	}
	return v
}

// Insist returns the verdict with the user asked, for a reason, unless it denies.
func (v Verdict) Insist(reason string) Verdict {
	return Verdict{Decision: Ask, Reason: reason, Personal: true, once: true}.and(v)
}

func addRules(rules, more []Rule) []Rule {
	for _, r := range more {
		if !slices.ContainsFunc(rules, func(have Rule) bool { return have.Tool == r.Tool && have.Pattern == r.Pattern }) {
			rules = append(rules, r)
		}
	}
	return rules
}

// Judge decides a call of a tool. Every need must pass.
func (p *Policy) Judge(tool string, needs []tools.Need) Verdict {
	for _, r := range p.rules {
		if r.Deny && r.Tool == tool && r.coversAll() {
			return deniedBy(r)
		}
	}
	if len(needs) == 0 && p.defaults[tool] > Allow { // Only the tool's own section can have it asked about.
		needs = []tools.Need{{Action: tools.Use, Scope: "*"}}
	}
	v := allowed
	for _, need := range needs {
		switch {
		case p.isRemote(need.Path):
			v = v.and(p.judgeAbroad(tool, need))
		case need.Action == tools.Execute:
			v = v.and(p.script(tool, need))
		case need.Action == tools.Use:
			v = v.and(p.scope(tool, need))
		default:
			v = v.and(p.file(tool, need.Action, need.Path)).and(p.below(tool, need))
		}
	}
	return v
}

func deniedBy(r Rule) Verdict {
	return Verdict{Decision: Deny, Reason: "the " + r.Tool + " rule " + text.Code(r.Pattern) + " from " + r.Source() + " denies it"}
}

// find returns the first rule that speaks of a tool's action and satisfies match.
//
// A rule about particular files reaches the tool's whole family, or denying
// read would leave grep open. An allow reaches them only from the family's head.
func (p *Policy) find(tool string, action tools.Action, deny bool, match func(Rule) bool) (Rule, bool) {
	family := families[action]
	for _, r := range p.rules {
		reaches := r.Tool == tool || r.Tool == family[0] && (!deny || action == tools.Execute) ||
			deny && !r.coversAll() && slices.Contains(family, r.Tool)
		if r.Deny == deny && reaches && match(r) {
			return r, true
		}
	}
	return Rule{}, false
}

// unruled decides what no rule has. Ask is the verdict if that is to ask.
func (p *Policy) unruled(tool string, ask Verdict) Verdict {
	if p.Level == Yolo {
		return allowed
	}
	switch cmp.Or(p.defaults[tool], p.defaults[""]) {
	case Allow:
		return allowed
	case Deny:
		return Verdict{Decision: Deny, Reason: "no rule allows it, and permissions.toml denies by default"}
	}
	ask.Decision = Ask
	return ask
}
