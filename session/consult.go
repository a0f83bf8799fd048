package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"maki/providers"
)

// Model returns a usable model, or with "" the session's. It may wait briefly for the provider's listing.
func (s *Session) Model(spec string) (providers.Model, error) {
	ctx, cancel := context.WithTimeout(s.ctx, 3*time.Second)
	defer cancel()
	_, model, err := s.Catalog().Connect(ctx, cmp.Or(spec, s.ModelSpec()), nil)
	return model, err
}

// ModelOfTier returns the session's model or, for a lower tier than its own, one of that tier from its provider.
func (s *Session) ModelOfTier(tier providers.Tier) string {
	own := s.Catalog().Describe(s.ModelSpec())
	if !tier.Valid() || slices.Index(providers.Tiers, tier) >= slices.Index(providers.Tiers, own.Rank()) {
		return own.Spec()
	}
	return s.Catalog().OfTier(own.Spec(), tier)
}

// Consult asks a model, or with "" the session's, one question apart from the
// conversation and without tools, within a run. What it costs counts as the session's.
func (s *Session) Consult(ctx context.Context, spec, system, question string) (string, error) {
	answer, _, err := s.consult(ctx, spec, s.Catalog().Retries(), system, question)
	return answer, advise(err)
}

func (s *Session) consult(
	ctx context.Context, spec string, retries providers.Retries, system, question string,
) (answer string, finish providers.Finish, err error) {
	req := providers.Request{Conversation: new(providers.Conversation), Effort: providers.Adaptive}
	req.Conversation.Begin(system)
	req.Conversation.Append(providers.Message{Role: providers.User, Parts: []providers.Part{providers.Text(question)}})
	provider, model, err := s.Catalog().Connect(ctx, cmp.Or(spec, s.ModelSpec()), req.Conversation.Tokens)
	if err = cmp.Or(err, s.clearRequest(ctx, model)); err != nil {
		return "", finish, err
	}
	req.Model = model.Leaving(req.Conversation.Tokens())
	err = s.retry(ctx, model, func() providers.Retries { return retries }, func() error {
		draft := providers.NewDraft(func(providers.Kind, string) {})
		failure := provider.Stream(ctx, req, draft)
		answer, finish = providers.Join(draft.Parts(), providers.TextPart, ""), draft.Finish
		s.mu.Lock()
		defer s.mu.Unlock()
		defer s.showUsageLocked()
		return cmp.Or(s.commitLocked(record{Spent: &spentRecord{model.Spec(), draft.Charge(req)}}), failure)
	})
	return answer, finish, err
}
