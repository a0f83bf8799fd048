package session

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"maki/internal/config"
	"maki/providers/registry"
	"maki/session/permission"
)

// Scripts runs the user's Lua for a Host.
type Scripts interface {
	// Profile returns what the user's init.lua sets, under that of a trusted
	// project, which may be nil. It runs them only if they have changed.
	Profile(project *config.Project) *Profile
	// Settle waits until all has loaded that a command outside any project wants
	// of a catalog. It returns what the user should be told.
	Settle(context.Context, *registry.Catalog) (warnings []string)
}

// Profile is what the user's Lua has set up so far. It does not change.
type Profile struct {
	Source    any // For its maker to know it by.
	Setup     config.Setup
	Providers []*registry.Plugin
	Rules     []permission.Rule
	Levels    []Level
	// Pending says that packages have yet to load, and may bring providers.
	Pending bool
	// Err says why the settings cannot be relied on. No turn begins while it stands.
	Err error
}

var plainProfile = &Profile{Setup: config.DefaultSetup()}

// configuration is the user's and the project's files as they were last read.
// They are read again for each prompt, so a new deny rule needs no restart.
type configuration struct {
	project     *config.Project
	saved       config.Trust
	trusted     bool
	needsTrust  bool // Something in the project is inert.
	awaitsTrust bool // And the user has yet to be asked.
	profile     *Profile
	settings    *config.Setup // The profile's, under the flags.
	catalog     *registry.Catalog
	rules       permission.File
	projectOnly permission.File
	places      permission.Places
}

// provisional reports whether something that is still to come may supply the model.
func (c *configuration) provisional() bool {
	return c.awaitsTrust || c.profile.Pending || c.profile.Err != nil
}

func (h *Host) profile(project *config.Project) *Profile {
	if h.Scripts == nil {
		return plainProfile
	}
	return h.Scripts.Profile(project)
}

// Catalog returns the providers as the user has set them up, outside any project.
func (h *Host) Catalog() (*registry.Catalog, error) {
	c := new(configuration)
	var warnings []string
	err := h.load(c, nil)
	if err == nil && h.Scripts != nil {
		warnings = h.Scripts.Settle(h.ctx, c.catalog)
		err = h.load(c, nil)
	}
	if err != nil {
		return nil, err
	}
	c.catalog.Warnings = append(warnings, c.catalog.Warnings...)
	return c.catalog, c.profile.Err
}

// Check reports what would keep a session outside any project from starting, as
// far as that is known without the network and before packages have loaded.
func (h *Host) Check() error {
	c := new(configuration)
	if err := h.load(c, nil); err != nil {
		return err
	}
	if c.profile.Err != nil || c.profile.Pending || h.Settings.Model == "" {
		return c.profile.Err
	}
	return c.catalog.Check(h.Settings.Model)
}

// ChildEnv is the environment for a process that belongs to no session. The profile may be nil.
func (h *Host) ChildEnv(env config.Env, profile *Profile) []string {
	profile = cmp.Or(profile, plainProfile)
	catalog, err := h.registry.Open(env, profile.Setup.Provider, profile.Providers)
	if err != nil { // There is no telling which variables hold keys.
		return []string{"PATH=" + env.Get("PATH"), "HOME=" + h.Dirs.Home}
	}
	return catalog.ChildEnv()
}

// load fills in the settings and providers. The project, if any, must be trusted.
func (h *Host) load(c *configuration, project *config.Project) error {
	env, err := config.ReadEnv(h.Dirs, project)
	if err != nil {
		return err
	}
	c.profile = h.profile(project)
	c.settings = h.Settings.Over(c.profile.Setup)
	c.catalog, err = h.registry.Open(env, c.settings.Provider, c.profile.Providers)
	return err
}

// Configure reads the configuration anew, as each prompt does.
func (s *Session) Configure() (err error) {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	h, c := s.host, new(configuration)
	if c.project, err = config.OpenProject(h.Dirs, s.RealDir()); err != nil {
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
	s.judgeTrust(c)
	var inEffect *config.Project
	if c.trusted {
		inEffect = c.project
	}
	if err := h.load(c, inEffect); err != nil {
		return err
	}
	c.rules = c.projectOnly.Under(user, c.trusted)
	c.rules.Rules = append(c.rules.Rules, c.profile.Rules...)
	s.confine(c)
	last := s.config.Load()
	if last != nil && last.project.Digest() == c.project.Digest() {
		c.places = last.places
	} else {
		c.places = s.places(c.project)
	}

	s.mu.Lock()
	s.config.Store(c)
	s.refreshPolicyLocked()
	s.mu.Unlock()
	if last != nil && (last.profile != c.profile || last.trusted != c.trusted) {
		s.settleModel()
		s.showOptions()
		if !slices.Equal(last.profile.Providers, c.profile.Providers) && s.warmed.Load() {
			s.discover()
		}
	}
	return nil
}

// reconfigure reads the configuration anew, and asks about an untrusted project.
func (s *Session) reconfigure(ctx context.Context) error {
	s.Catalog().LoadCached(ctx) // It names variables that hold keys.
	if err := s.Configure(); err != nil {
		return err
	}
	if c := s.config.Load(); c.awaitsTrust {
		return s.askTrust(ctx, c)
	}
	return nil
}

// Settings are those of maki.setup, under the flags.
func (s *Session) Settings() *config.Setup { return s.config.Load().settings }

// Profile is what the user's Lua had set up when the configuration was last read.
func (s *Session) Profile() *Profile { return s.config.Load().profile }

// Project returns the session's project, and whether it is trusted.
func (s *Session) Project() (_ *config.Project, trusted bool) {
	c := s.config.Load()
	return c.project, c.trusted
}

// Catalog is the session's providers, and its environment.
func (s *Session) Catalog() *registry.Catalog { return s.config.Load().catalog }

// ChildEnv is the environment for a process: the session's, less its secrets.
func (s *Session) ChildEnv() []string { return s.Catalog().ChildEnv() }
