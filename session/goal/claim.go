package goal

import (
	"context"

	"maki/session"
)

// Claim is work that was done in a session without a goal.
type Claim struct {
	Objective string
	Summary   string // What the model said of it.
	Changes   string
}

// Judge asks the goals' reviewer, a model or with "" the session's, whether a
// requirement holds. An answer that cannot be read is no pass.
func (c Claim) Judge(ctx context.Context, s *session.Session, model, requirement string) (pass bool, answer string, err error) {
	g := &Goal{Terms: Terms{ID: newID("goal"), Objective: c.Objective}}
	answer, err = s.Consult(session.BetweenRuns(ctx), model, judgePrompt, (&keeper{s: s}).evidence(g, requirement, c.Summary, c.Changes))
	pass, _ = verdict(answer)
	return pass && err == nil, answer, err
}
