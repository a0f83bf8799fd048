package session

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"maki/providers"
	"maki/providers/registry"
	"maki/session/permission"
)

// Mode is what a session is for at the moment.
type Mode string

// In plan mode, the only file that can be written is the plan.
const (
	BuildMode Mode = "build"
	PlanMode  Mode = "plan"
)

// choices are what the user has picked in a session. Empty ones take their defaults.
type choices struct {
	Mode   Mode             `json:"mode,omitzero"`
	Model  string           `json:"model,omitzero"`
	Effort providers.Effort `json:"effort,omitzero"`
	Level  permission.Level `json:"permissions,omitzero"`
}

// Options is what the user can pick, and what is picked.
type Options struct {
	Mode     Mode
	Model    providers.Model
	Effort   providers.Effort
	Level    permission.Level
	Levels   []Level // Those that plugins add.
	Accounts []registry.Account
}

// Level is a permission level that a plugin adds. The gate takes it as the default one.
type Level struct {
	ID                permission.Level
	Name, Description string
}

func (s *Session) chosenLocked() choices {
	c, level := s.state.choices, permission.Normal
	if s.Settings().Yolo {
		level = permission.Yolo
	}
	return choices{
		Mode:   cmp.Or(c.Mode, BuildMode),
		Model:  cmp.Or(c.Model, s.opened.Model, s.host.Settings.Model, s.defaultModel),
		Effort: cmp.Or(c.Effort, providers.Effort(s.Settings().Thinking), providers.Adaptive),
		Level:  cmp.Or(c.Level, level),
	}
}

func (s *Session) chosen() choices {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosenLocked()
}

// ModelSpec names the session's model, as far as that is chosen.
func (s *Session) ModelSpec() string { return s.chosen().Model }

// Options returns the session's options.
func (s *Session) Options() Options {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.optionsLocked()
}

func (s *Session) optionsLocked() Options {
	chosen, catalog := s.chosenLocked(), s.Catalog()
	model := catalog.Describe(chosen.Model)
	if !s.hasLevel(chosen.Level) { // Its plugin is gone.
		chosen.Level = permission.Normal
	}
	return Options{
		Mode:     chosen.Mode,
		Model:    model,
		Effort:   model.Thinking.Snap(chosen.Effort),
		Level:    chosen.Level,
		Levels:   s.Profile().Levels,
		Accounts: catalog.Accounts(model.Provider),
	}
}

func (s *Session) hasLevel(level permission.Level) bool {
	return level == permission.Careful || level == permission.Normal || level == permission.Yolo ||
		slices.ContainsFunc(s.Profile().Levels, func(l Level) bool { return l.ID == level })
}

func (s *Session) showUsageLocked() {
	if s.state.spent.Total() > 0 {
		used := s.state.context
		if used == 0 {
			used = s.state.conversation.Tokens()
		}
		s.showLocked(UsageChanged{Context: used, Window: s.windowLocked(), Spent: s.state.spent})
	}
}

// windowLocked is the window of the model that last answered, until another is chosen.
func (s *Session) windowLocked() int {
	if s.window > 0 {
		return s.window
	}
	return s.Catalog().Describe(s.chosenLocked().Model).Window
}

// settleModel works out the default model again: the one that the session has
// used, if that may still work, or else the one that a new session would get.
func (s *Session) settleModel() {
	s.mu.Lock()
	c := s.config.Load()
	s.defaultModel = s.state.epoch.Chosen
	if !c.provisional() && c.catalog.Check(s.defaultModel) != nil {
		s.defaultModel = ""
	}
	s.mu.Unlock()
	s.ensureModel()
}

// ensureModel finds a model for a session that has been given none.
func (s *Session) ensureModel() {
	if s.ModelSpec() == "" {
		found := s.Catalog().Default(s.ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.defaultModel = found
	}
}

func (s *Session) remember(spec string) {
	if s.host.isolated != "" {
		return
	}
	if err := s.Catalog().Remember(spec); err != nil {
		s.logger.Warn("remember the model", zap.Error(err))
	}
}

func (s *Session) choose(change func(*choices)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, before := s.state.choices, s.chosenLocked()
	change(&c)
	if c == s.state.choices {
		return nil
	}
	if err := s.commitLocked(record{Choices: &c}); err != nil {
		return err
	}
	s.refreshPolicyLocked()
	s.showLocked(OptionsChanged{s.optionsLocked(), s.Catalog().Describe(before.Model).Spec(), before.Level})
	return nil
}

// SetMode takes effect at once, even during a turn.
func (s *Session) SetMode(mode Mode) error {
	if mode != BuildMode && mode != PlanMode {
		return Invalid("unknown mode %q: use %s or %s", mode, BuildMode, PlanMode)
	}
	return s.choose(func(c *choices) { c.Mode = mode })
}

// SetLevel takes effect at once, even during a turn.
func (s *Session) SetLevel(level permission.Level) error {
	if !s.hasLevel(level) {
		return Invalid("unknown permission level %q: use %s, %s or %s", level, permission.Careful, permission.Normal, permission.Yolo)
	}
	return s.choose(func(c *choices) { c.Level = level })
}

// SetEffort takes effect at the next turn.
func (s *Session) SetEffort(effort providers.Effort) error {
	if !effort.Valid() {
		return Invalid("unknown effort %q: use %s, %s or one of %s", effort, providers.Adaptive, providers.Off, providers.Levels)
	}
	return s.choose(func(c *choices) { c.Effort = effort })
}

// SetModel takes effect at the next turn. The model need not be listed. If
// remember is set, it also becomes the default for new sessions.
func (s *Session) SetModel(spec string, remember bool) error {
	if strings.TrimSpace(spec) == "" {
		return Invalid("the model is empty; write it as provider/id")
	}
	if err := s.Configure(); err != nil {
		return err
	}
	catalog := s.Catalog()
	ctx, cancel := context.WithTimeout(s.ctx, 5*time.Second)
	defer cancel()
	catalog.Await(ctx, spec)
	if err := catalog.Check(spec); err != nil && !s.Profile().Pending {
		return err
	}
	spec = catalog.Describe(spec).Spec()
	if err := s.choose(func(c *choices) { c.Model = spec }); err != nil {
		return err
	}
	if remember {
		s.remember(spec)
	}
	s.mu.Lock()
	s.window = 0
	s.showUsageLocked()
	s.mu.Unlock()
	s.Warm()
	return nil
}
