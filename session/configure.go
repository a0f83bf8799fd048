package session

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/text"
	"maki/providers/registry"
	"maki/session/permission"
	"maki/tools"
)

// configuration is the user's and the project's files as they were last read.
// They are read again for each prompt, so a new deny rule needs no restart.
type configuration struct {
	project     *config.Project
	saved       config.Trust
	needsTrust  bool // Something in the project is inert.
	awaitsTrust bool // And the user has yet to be asked.
	catalog     *registry.Catalog
	rules       permission.File
	projectOnly permission.File
	places      permission.Places
	warnings    []string
}

// trustAnswer is an answer about a project that holds for this session only.
type trustAnswer struct {
	digest  string
	trusted bool
}

func (s *Session) configure() (err error) {
	h, c := s.host, new(configuration)
	if c.project, err = config.OpenProject(h.Dirs, s.env.Dir.Real); err != nil {
		return err
	}
	userFile, err := config.ReadFile(filepath.Join(h.Dirs.Config, config.PermissionsFile))
	if err != nil {
		return err
	}
	user, err := permission.Parse(userFile)
	if err != nil {
		return err
	}
	if c.projectOnly, err = permission.Parse(c.project.File(config.PermissionsFile)); err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	c.saved = c.project.Trust(h.Dirs)
	answered := s.answered.digest == c.project.Digest()
	trusted := c.saved == config.Trusted || h.Settings.Trust || answered && s.answered.trusted
	c.needsTrust = !trusted && slices.ContainsFunc(c.project.Files(), func(f config.File) bool {
		return filepath.Base(f.Path) != config.PermissionsFile || c.projectOnly.Grants()
	})
	c.awaitsTrust = c.needsTrust && !answered && c.saved != config.Distrusted

	c.rules = c.projectOnly.Under(user, trusted)
	var inEffect *config.Project
	if trusted {
		inEffect = c.project
	}
	if c.catalog, c.warnings, err = h.catalog(inEffect); err != nil {
		return err
	}
	if last := s.setup.Load(); last != nil && last.project.Digest() == c.project.Digest() {
		c.places = last.places
	} else {
		c.places = s.places(c.project)
	}
	s.setup.Store(c)
	s.refreshPolicyLocked()
	return nil
}

func (s *Session) places(project *config.Project) permission.Places {
	real := func(paths ...string) []string {
		for i, path := range paths {
			if found, err := s.env.Workspace.Resolve("", path); err == nil {
				paths[i] = found.Real
			}
		}
		return paths
	}
	dirs := s.host.Dirs
	own := []string{dirs.Config, dirs.Data, dirs.State, filepath.Join(dirs.Config, config.PermissionsFile)}
	for _, f := range project.Files() {
		own = append(own, f.Path) // It may be a link to anywhere.
	}
	return permission.Places{
		Dir: s.env.Dir.Real, Project: project.Root, Roots: s.realRoots(),
		Own:   real(own...),
		Keys:  real(dirs.Keys(), dirs.Trust(), filepath.Join(dirs.Config, config.EnvFile), filepath.Join(dirs.Config, "providers.toml")),
		Spill: real(s.env.SpillDir)[0], Plan: real(s.host.planPath(s.ID))[0],
	}
}

func (s *Session) refreshPolicyLocked() {
	c, chosen := s.setup.Load(), s.chosenLocked()
	policy := permission.New(s.env.Workspace, c.places, c.rules, s.state.rules)
	policy.Level, policy.PlanMode = chosen.Level, chosen.Mode == PlanMode
	s.policy.Store(policy)
}

// upstreamTools may have rules in a permissions.toml that upstream Maki shares.
var upstreamTools = strings.Fields("batch code_execution edit_lines index insert_lines memory question skill task " +
	"task_message task_stop view_image webfetch websearch")

// reconfigure reads the configuration anew, asks about an untrusted project,
// and warns of what will have no effect.
func (s *Session) reconfigure(ctx context.Context) error {
	s.setup.Load().catalog.LoadCached(ctx) // It names variables that hold keys.
	defer s.ensureModel()
	if err := s.configure(); err != nil {
		return err
	}
	if c := s.setup.Load(); c.awaitsTrust {
		if err := s.askTrust(ctx, c); err != nil {
			return err
		}
	}
	s.mu.Lock()
	c, warnings := s.setup.Load(), s.warnings
	s.warnings = nil
	s.mu.Unlock()
	for _, warning := range append(warnings, c.warnings...) {
		s.warnOnce(warning)
	}
	if c.needsTrust && c.saved != config.Distrusted && ctx.Err() == nil {
		s.warnOnce(fmt.Sprintf("%s is not trusted, so only its deny rules apply. Run `maki trust` in the project to trust it.", c.project.Dir()))
	}
	if !c.needsTrust && slices.Contains(slices.Collect(maps.Values(c.projectOnly.Defaults)), permission.Allow) {
		s.warnOnce(`A project cannot set default = "allow", so that line of its permissions.toml has no effect.`)
	}
	for _, r := range c.rules.Rules {
		known := slices.ContainsFunc(s.features, func(f Feature) bool { return findTool(f.Tools, r.Tool) != nil })
		if !known && !slices.Contains(upstreamTools, r.Tool) && !strings.HasPrefix(r.Tool, "mcp.") {
			s.warnOnce(fmt.Sprintf("%s has rules for [%s], but there is no such tool.", r.Source(), r.Tool))
		}
	}
	return nil
}

func (s *Session) askTrust(ctx context.Context, c *configuration) error {
	call := CallStarted{ID: "trust-" + newMessageID(), Name: "trust", Kind: tools.Other}
	call.Title = "Trust the Maki configuration of " + c.project.Root + "?"
	for _, f := range c.project.Files() {
		call.Locations = append(call.Locations, tools.Location{Path: f.Path})
	}
	if err := s.commit(record{Call: &call}); err != nil {
		return err
	}
	choice := s.ask(ctx, Question{Call: call, Detail: DescribeProject(c.project, c.saved), Options: []Option{
		{AllowAlways, "Trust this project"}, {AllowOnce, "Trust for this session"},
		{RejectOnce, "Not now"}, {RejectAlways, "Never trust this project"},
	}})
	trusted := choice == AllowOnce || choice == AllowAlways
	result := tools.Result{Text: "Not trusted.", Failed: true}
	if trusted {
		result = tools.Result{Text: "Trusted."}
	}
	if choice == AllowAlways || choice == RejectAlways {
		if err := c.project.Decide(s.host.Dirs, trusted); err != nil {
			s.warnOnce("The answer holds for this session only, as it could not be saved: " + err.Error())
		}
	}
	if err := s.commit(record{Result: &CallEnded{ID: call.ID, Result: result}}); err != nil || ctx.Err() != nil {
		return err
	}
	s.mu.Lock()
	s.answered = trustAnswer{c.project.Digest(), trusted}
	s.mu.Unlock()
	if err := s.configure(); err != nil || !trusted {
		return err
	}
	s.mu.Lock()
	if s.state.epoch.Key == "" { // The project may name a default of its own.
		s.defaultModel = ""
	}
	s.mu.Unlock()
	s.ensureModel()
	s.showOptions()
	s.Warm()
	return nil
}

// DescribeProject says, in Markdown, what trusting a project would put into effect.
func DescribeProject(p *config.Project, saved config.Trust) string {
	out := "A trusted project can run commands unasked and send your code and keys to another server."
	if saved == config.Changed {
		out = "Its files have changed since you trusted it. " + out
	}
	for _, f := range p.Files() {
		body := text.Head(f.Text, 4<<10)
		if filepath.Base(f.Path) == config.EnvFile { // Its values may be secret.
			env, err := config.NewEnv(f)
			if body = env.Describe(); err != nil {
				body = err.Error()
			}
		} else if len(body) < len(f.Text) {
			body += "\n[There is more: open the file.]"
		}
		out += "\n\n" + text.Code(f.Path) + "\n" + text.Fence(body)
	}
	return out
}
