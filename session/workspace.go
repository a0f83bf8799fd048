package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"maki/internal/config"
	"maki/internal/pathx"
	"maki/session/permission"
	"maki/tools"
	"maki/tools/workspace"
)

// openWorkspace gives a session its folders, and its tools their world.
func (s *Session) openWorkspace(setup Setup) error {
	h := s.host
	local := workspace.NewLocal(h.Dirs.Home, s.ChildEnv)
	for _, dir := range append([]string{setup.Dir}, setup.ExtraDirs...) {
		if !filepath.IsAbs(dir) {
			return Invalid("the folder %q must be an absolute path", dir)
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return Invalid("%s is not a folder that exists", dir)
		}
		root, err := local.Resolve("", dir)
		if err != nil {
			return err
		}
		s.roots = append(s.roots, root)
	}
	s.env = &tools.Env{
		Workspace:    local,
		Dir:          s.roots[0],
		Secrets:      h.Secrets,
		SpillDir:     h.spillDir(s.ID),
		Settings:     s.Settings,
		GlobalIgnore: h.globalIgnore(),
		Exposure:     func(tool string, path workspace.Path) tools.Exposure { return s.policy.Load().Exposure(tool, path) },
	}
	if setup.Buffers != nil {
		inRoots := func(real string) bool { return pathx.WithinAny(s.realRoots(), real) }
		s.env.Workspace = workspace.NewEditor(local, setup.Buffers, inRoots)
	}
	if err := s.Configure(); err != nil {
		return err
	}
	s.env.ProjectRoot = s.config.Load().project.Root
	return s.moveToHost()
}

func (h *Host) globalIgnore() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(h.Dirs.Home, ".config")), "git", "ignore")
}

// LocalEnv returns a folder of this machine as the user's own commands see it: with no session, and no rules.
func (h *Host) LocalEnv(dir string) (*tools.Env, error) {
	local, profile := workspace.NewLocal(h.Dirs.Home, os.Environ), h.profile(nil)
	root, err := local.Resolve("", dir)
	return &tools.Env{
		Workspace: local, Dir: root, Secrets: h.Secrets, GlobalIgnore: h.globalIgnore(),
		Settings: func() *config.Setup { return &profile.Setup },
		Exposure: func(string, workspace.Path) tools.Exposure { return tools.Open },
	}, cmp.Or(err, profile.Err)
}

// disk is this machine, wherever the workspace is.
func (s *Session) disk() *workspace.Local { return workspace.NewLocal(s.host.Dirs.Home, s.ChildEnv) }

// workspaceTools is the feature of the tools that work on files and run commands.
func workspaceTools(s *Session) Feature {
	unmoved := s.guardWorkspace()
	f := Feature{
		Late:  func() ([]*tools.Tool, []Command) { return s.env.Builtins(), nil },
		Ready: func(context.Context) error { return unmoved() },
	}
	if w := s.remote(); w != nil {
		f.Name = remoteFeature
		f.Ready = func(ctx context.Context) error {
			err := unmoved()
			if err == nil {
				s.reachHost(ctx)
			}
			return err
		}
		f.Examine = func(ctx context.Context) []Finding {
			if err := w.Connect(ctx); err != nil {
				return []Finding{{"ssh", "Maki " + err.Error() + ".", "Check the MAKI_SSH_ variables, and that `ssh` and `sftp` get you in with the same settings."}}
			}
			system, root := w.Platform()
			return []Finding{{Area: "ssh", Text: fmt.Sprintf("The workspace is %s on %s, which runs %s.", root, w.Host(), system)}}
		}
		f.AfterRun = func(context.Context, Outcome) { w.Obey(s.ctx) }
	}
	return f
}

func (s *Session) realRoots() []string {
	roots := make([]string, len(s.roots))
	for i, root := range s.roots {
		roots[i] = root.Real
	}
	return roots
}

// Dir is the session's folder on this machine.
func (s *Session) Dir() string { return s.roots[0].Abs }

// RealDir is Dir with links followed.
func (s *Session) RealDir() string { return s.roots[0].Real }

// ExtraDirs are the session's other folders.
func (s *Session) ExtraDirs() (dirs []string) {
	for _, root := range s.roots[1:] {
		dirs = append(dirs, root.Abs)
	}
	return dirs
}

// whereabouts tells the model where it works.
func (s *Session) whereabouts() string {
	if w := s.remote(); w != nil {
		return remoteWhereabouts(w)
	}
	place := fmt.Sprintf("Working directory: %q", s.Dir())
	for _, dir := range s.ExtraDirs() {
		place += fmt.Sprintf("\nAlso in the workspace: %q", dir)
	}
	return place + fmt.Sprintf("\nPlatform: %s. Shell: %s.", runtime.GOOS, s.env.Workspace.Shell())
}

func (s *Session) places(project *config.Project) permission.Places {
	real, dirs := workspace.RealPaths(), s.host.Dirs
	places := permission.Places{
		Dir: s.RealDir(), Project: project.Root, Roots: s.realRoots(), Spill: real(s.env.SpillDir), Plan: real(s.PlanPath()),
	}
	for _, path := range []string{dirs.Config, dirs.Data, dirs.State, filepath.Join(dirs.Config, config.PermissionsFile)} {
		places.Own = append(places.Own, real(path))
	}
	for _, f := range project.Files() { // It may be a link to anywhere.
		places.Own = append(places.Own, real(f.Path))
	}
	for _, path := range dirs.Guarded() {
		places.Keys = append(places.Keys, real(path))
	}
	return places
}

func (s *Session) refreshPolicyLocked() {
	c, chosen := s.config.Load(), s.chosenLocked()
	policy := permission.New(s.disk(), c.places, c.rules, s.state.rules)
	s.extendPolicy(policy)
	policy.Level, policy.PlanMode = chosen.Level, chosen.Mode == PlanMode
	s.policy.Store(policy)
}
