package session

import (
	"context"
	"path/filepath"
	"slices"

	"maki/internal/config"
	"maki/internal/text"
	"maki/tools"
)

// trustAnswer is an answer about a project that holds for this session only.
type trustAnswer struct {
	digest  string
	skills  bool // The project had some.
	trusted bool
}

// judgeTrust works out whether c's project takes effect, and whether to ask.
func (s *Session) judgeTrust(c *configuration) {
	s.mu.Lock()
	answer := s.answered
	s.mu.Unlock()
	h, p := s.host, c.project
	answered := answer.digest == p.Digest() && (answer.skills || p.SkillDirs == nil)
	c.saved = p.Trust(h.Dirs)
	c.trusted = c.saved == config.Trusted || h.Settings.Trust || answered && answer.trusted
	c.needsTrust = !c.trusted && (p.SkillDirs != nil || slices.ContainsFunc(p.Files(), func(f config.File) bool {
		return filepath.Base(f.Path) != config.PermissionsFile || c.projectOnly.Grants()
	}))
	if !c.needsTrust || c.saved == config.Distrusted {
		return
	}
	rules := h.profile(nil).Setup.Trust
	c.trusted = rules.Covers(h.Dirs, p.Root)
	c.needsTrust = !c.trusted
	c.awaitsTrust = !c.trusted && !answered && rules.Prompt
}

func (s *Session) askTrust(ctx context.Context, c *configuration) error {
	q := Question{Detail: DescribeProject(c.project, c.saved), Options: []Option{
		{AllowAlways, "Trust this project"}, {AllowOnce, "Trust for this session"},
		{RejectOnce, "Not now"}, {RejectAlways, "Never trust this project"},
	}}
	q.Call.Name, q.Call.Title = "trust", "Trust the Maki configuration of "+c.project.Root+"?"
	for _, f := range c.project.Files() {
		q.Call.Locations = append(q.Call.Locations, tools.Location{Path: f.Path})
	}
	choice, err := s.Confirm(ctx, q, "Trusted.", "Not trusted.")
	if choice == AllowAlways || choice == RejectAlways {
		if err := c.project.Decide(s.host.Dirs, choice.Allows()); err != nil {
			s.warnOnce("The answer holds for this session only, as it could not be saved: " + err.Error())
		}
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	s.mu.Lock()
	s.answered = trustAnswer{c.project.Digest(), c.project.SkillDirs != nil, choice.Allows()}
	s.mu.Unlock()
	if err := s.Configure(); err != nil || !choice.Allows() {
		return err
	}
	s.Warm()
	return nil
}

// DescribeProject says, in Markdown, what trusting a project would put into effect.
func DescribeProject(p *config.Project, saved config.Trust) string {
	const maxShown = 12
	out := "A trusted project can run commands unasked and send your code and keys to another server."
	if saved == config.Changed {
		out = "Its files have changed since you trusted it. " + out
	}
	for _, dir := range p.SkillDirs {
		out += "\n\n" + text.Code(dir) + " holds skills, which instruct the model."
	}
	for i, f := range p.Files() {
		out += "\n\n" + text.Code(f.Path)
		if i >= maxShown {
			continue
		}
		body := text.Head(f.Text, 4<<10)
		if filepath.Base(f.Path) == config.EnvFile { // Its values may be secret.
			env, err := config.NewEnv(f)
			body = env.Describe()
			if err != nil {
				body = err.Error()
			}
		} else if len(body) < len(f.Text) {
			body += "\n[There is more: open the file.]"
		}
		out += "\n" + text.Fence(body)
	}
	return out
}
