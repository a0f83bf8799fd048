package permission

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"maki/internal/pathx"
	"maki/tools"
	"maki/tools/workspace"
)

// remote is a workspace on another machine. What is needed there is judged by
// the same rules, against that machine's own paths and files.
type remote struct {
	standIn string // For its root, in the workspace's paths.
	reach   func() (Files, string, error)

	mu     sync.Mutex
	policy *Policy // Made when first needed, since that takes a connection.
}

// Extend has the policy judge the paths under standIn as another machine's.
// Reach returns that machine, and the path that standIn has there.
func (p *Policy) Extend(standIn string, reach func() (_ Files, root string, _ error)) {
	p.remote = &remote{standIn: standIn, reach: reach}
}

func (p *Policy) isRemote(path workspace.Path) bool {
	return p.remote != nil && pathx.Within(p.remote.standIn, path.Real)
}

// abroad returns the other machine's policy, and a path as it is there.
func (p *Policy) abroad(path workspace.Path) (Policy, workspace.Path, error) {
	r := p.remote
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.policy == nil {
		files, root, err := r.reach()
		if err != nil {
			return Policy{}, path, err
		}
		file := File{Rules: slices.Clone(p.rules), Defaults: maps.Clone(p.defaults)}
		for i, rule := range file.Rules {
			file.Rules[i].Tool = twin(rule.Tool)
		}
		for tool, decision := range p.defaults {
			if tool != twin(tool) {
				file.Defaults[twin(tool)] = decision
			}
		}
		r.policy = New(files, Places{Dir: root, Project: root, Roots: []string{root}}, file, nil)
	}
	there := *r.policy
	there.Level, there.PlanMode = p.Level, p.PlanMode
	real := filepath.Join(there.places.Dir, path.Real[len(r.standIn):])
	return there, workspace.Path{Abs: real, Real: real}, nil
}

// twin returns bash for ssh_bash.
func twin(tool string) string {
	if local, ok := strings.CutPrefix(tool, tools.RemotePrefix); ok && inFamily(local) {
		return local
	}
	return tool
}

func (p *Policy) judgeAbroad(tool string, need tools.Need) Verdict {
	there, path, err := p.abroad(need.Path)
	if err != nil {
		return Verdict{Decision: Deny, Reason: err.Error()}
	}
	need.Path = path
	return there.Judge(twin(tool), []tools.Need{need})
}

func (p *Policy) exposureAbroad(tool string, path workspace.Path) tools.Exposure {
	there, path, err := p.abroad(path)
	if err != nil {
		return tools.Hidden
	}
	return there.Exposure(tool, path)
}
