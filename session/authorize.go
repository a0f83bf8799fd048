package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"maki/internal/config"
	"maki/internal/text"
	"maki/session/permission"
	"maki/tools"
)

// authorize takes a call through the permission gate, asking the user if need
// be. It returns why the call may not run, or an error that must end the turn.
func (s *Session) authorize(ctx context.Context, c *call) (refusal, err error) {
	if c.approved {
		return s.Forbids(c.Name, c.prepared), nil
	}
	judge := func() permission.Verdict {
		verdict := s.policy.Load().Judge(c.Name, c.prepared.Needs)
		if c.use.Ask != "" {
			return verdict.Insist(c.use.Ask)
		}
		return verdict
	}
	verdict := judge()
	for _, f := range s.features() {
		if f.Decide == nil || verdict.Decision != permission.Ask || verdict.Personal {
			continue
		}
		if choice, guidance := f.Decide(ctx, c.use, c.prepared.Needs); choice.Allows() {
			return denial(judge()), nil
		} else if choice != Unanswered {
			return errors.New(join(": ", "permission denied by a plugin", guidance)), nil
		}
	}
	if asking := s.root().asking; verdict.Decision == permission.Ask {
		select {
		case asking <- struct{}{}:
			defer func() { <-asking }()
		case <-ctx.Done():
			return ctx.Err(), nil
		}
		verdict = judge() // The answer to the question before may cover this one.
	}
	if verdict.Decision == permission.Ask {
		if refusal, err = s.askUser(ctx, c, verdict); refusal != nil || err != nil {
			return refusal, err
		}
		verdict = judge() // The user may have turned plan mode on meanwhile.
	}
	return denial(verdict), nil
}

func denial(verdict permission.Verdict) error {
	if verdict.Decision == permission.Deny {
		return errors.New("permission denied: " + verdict.Reason)
	}
	return nil
}

// ask puts a question to the user. With no prompt open, some clients never show it.
func (s *Session) ask(ctx context.Context, q Question) Choice {
	if r := runOf(ctx); r != nil && r.woken {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.host.Waits.Question)
		defer cancel()
	}
	s.show(Asking{Open: true})
	defer s.show(Asking{})
	return s.opened.Client.Ask(ctx, q)
}

// Confirm asks the user about something that is no tool call, and shows it as
// one, whose result is yes or no. Of the question's Call, it needs the name and view.
func (s *Session) Confirm(ctx context.Context, q Question, yes, no string) (Choice, error) {
	if err := s.startApart(&q.Call); err != nil {
		return Unanswered, err
	}
	choice, result := s.ask(ctx, q), tools.Result{Text: no, Failed: true}
	if choice.Allows() {
		result = tools.Result{Text: yes}
	}
	return choice, s.endApart(q.Call.ID, result)
}

func (s *Session) askUser(ctx context.Context, c *call, verdict permission.Verdict) (refusal, err error) {
	q := Question{Call: c.CallStarted, Options: []Option{{AllowOnce, "Allow once"}}}
	if c.prepared.Preview != nil {
		if q.Diff, refusal = c.prepared.Preview(ctx); refusal != nil {
			return refusal, nil
		}
	}
	if verdict.Reason != "" {
		q.Detail = "Maki asks because " + verdict.Reason + "."
	}
	switch {
	case len(verdict.Grants) > 0:
		q.Options = append(q.Options, Option{AllowAlways, s.label("Always allow", verdict.Grants)})
		q.Waiver = "allow it in permissions.toml, or pass --yolo"
	case verdict.Personal || s.policy.Load().Level == permission.Yolo:
		q.Waiver = join("; ", verdict.Reason, "no rule or flag allows it")
	default:
		q.Waiver = join("; ", verdict.Reason, "no rule allows it, though --yolo may")
	}
	q.Options = append(q.Options, Option{RejectOnce, "Reject"})
	if len(verdict.Bans) > 0 {
		q.Options = append(q.Options, Option{RejectAlways, s.label("Always reject", verdict.Bans)})
	}

	rejected := errors.New("permission denied: the user rejected this call")
	switch s.ask(ctx, q) {
	case AllowOnce:
		return nil, nil
	case AllowAlways:
		return nil, s.root().addRules(verdict.Grants)
	case RejectOnce:
		return rejected, nil
	case RejectAlways:
		s.root().banInProject(verdict.Bans)
		return rejected, s.root().addRules(verdict.Bans)
	}
	if verdict.Reason != "" {
		verdict.Reason = " (" + verdict.Reason + ")"
	}
	return fmt.Errorf("permission denied: this call needs the user's approval%s, and none was given", verdict.Reason), nil
}

// label shows exactly the rules that an answer would save.
func (s *Session) label(verb string, rules []permission.Rule) string {
	var patterns []string
	for _, r := range rules {
		pattern := text.Code(text.Line(r.Pattern, 300))
		if r.Tool != "bash" {
			pattern = r.Tool + " " + pattern
		}
		patterns = append(patterns, pattern)
	}
	return s.host.Secrets.Mask(verb + " " + strings.Join(patterns, ", "))
}

func (s *Session) addRules(rules []permission.Rule) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.refreshPolicyLocked()
	return s.commitLocked(record{Rules: rules})
}

// banInProject also writes deny rules to the project's file, if the project is trusted.
func (s *Session) banInProject(rules []permission.Rule) {
	c := s.config.Load()
	if c.saved != config.Trusted {
		return
	}
	err := c.project.Amend(s.host.Dirs, config.PermissionsFile, func(f config.File) (_ string, err error) {
		for _, r := range rules {
			r.Pattern = s.host.Secrets.Mask(r.Pattern)
			if f.Text, err = permission.AddDeny(f, r); err != nil {
				return "", err
			}
		}
		return f.Text, nil
	})
	if err != nil {
		s.warnOnce("The rule holds for this session only, as it could not be added to the project: " + err.Error())
	}
}
