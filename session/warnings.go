package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/session/permission"
)

// Warn has a warning shown, once, as the next turn gets ready, when the client is sure to be listening.
func (s *Session) Warn(warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.warned[warning] && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// warnOnce shows a warning unless this session has shown it already.
func (s *Session) warnOnce(warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.warned[warning] {
		s.warned[warning] = true
		s.showLocked(Notice{Text: s.host.Secrets.Mask(warning), Warning: true})
	}
}

func (s *Session) warn(format string, args ...any) {
	s.show(Notice{Text: s.host.Secrets.Mask(fmt.Sprintf(format, args...)), Warning: true})
}

// ShowFailure tells the user of the error, if any, of work that no prompt waits for.
func (s *Session) ShowFailure(err error) {
	if err != nil {
		s.warn("%v", err)
	}
}

// showWarnings warns of what will have no effect.
func (s *Session) showWarnings(ctx context.Context) {
	s.mu.Lock()
	c, k, warnings := s.config.Load(), s.kit.Load(), s.warnings
	s.warnings = nil
	s.mu.Unlock()
	for _, warning := range slices.Concat(warnings, c.catalog.Warnings, k.clashWarnings()) {
		s.warnOnce(warning)
	}
	if d := s.host.Dirs; d.Shadowed != "" {
		s.warnOnce(fmt.Sprintf("The rules and settings in %s have no effect, as %s exists and replaces it. Keep only one of the two.", d.Shadowed, d.Config))
	}
	if c.needsTrust && c.saved != config.Distrusted && ctx.Err() == nil {
		s.warnOnce(fmt.Sprintf("The project %s is not trusted, so of its Maki files and skills only the deny rules apply. Run `maki trust` there to trust it.", c.project.Root))
	}
	if !c.needsTrust && slices.Contains(slices.Collect(maps.Values(c.projectOnly.Defaults)), permission.Allow) {
		s.warnOnce(`A project cannot set default = "allow", so that line of its permissions.toml has no effect.`)
	}
	for _, r := range c.rules.Rules {
		if !k.knows(r.Tool) && !c.settings.Disabled[r.Tool] && !permission.Governs(r.Tool) {
			s.warnOnce(fmt.Sprintf("%s has rules for [%s], but there is no such tool.", r.Source(), strings.TrimSpace(r.Tool)))
		}
	}
}
