package session

import (
	"cmp"
	"errors"
	"slices"

	"maki/providers"
)

const retriesBeforeFallback = 2

func unavailable(err error) bool {
	failure, ok := errors.AsType[*providers.Error](err)
	return ok && failure.Unavailable()
}

// retries is the user's policy, cut short if another model stands by.
func (t *turn) retries(standby bool) providers.Retries {
	retries := t.catalog.Retries()
	if standby {
		retries.Most = min(retries.Most, retriesBeforeFallback)
	}
	return retries
}

// chooseModels lists the turn's model and those of its fallbacks that can be used.
func (t *turn) chooseModels() error {
	_, chosen, err := t.catalog.Connect(t.ctx, t.picked.Model, nil)
	t.models = []string{chosen.Spec()}
	if err != nil {
		return err
	}
	for _, spec := range t.catalog.Fallbacks() {
		if fault := t.catalog.FallbackFault(t.ctx, spec); fault != "" {
			t.warnOnce(fault)
			continue
		}
		if spec := t.catalog.Describe(spec).Spec(); !slices.Contains(t.models, spec) {
			t.models = append(t.models, spec)
		}
	}
	return nil
}

// use makes the next request one for a model, in an epoch that suits it.
func (t *turn) use(spec string) error {
	if spec == t.using {
		return nil
	}
	// Only a server whose window is ours to choose asks for this.
	size := func() int {
		return providers.Estimate(providers.Text(t.framing().around(t.instructions, t.guide))) + providers.EstimateTools(t.toolSpecs()) +
			providers.EstimateMessages(t.state.conversation.Messages()) + providers.Estimate(t.mailbox.peek(t.run)...)
	}
	provider, model, err := t.catalog.Connect(t.ctx, spec, size)
	if err != nil {
		return err
	}
	t.using, t.provider, t.model = spec, provider, model
	t.request.Model, t.request.Effort = model, model.Thinking.Snap(t.picked.Effort)
	t.model.Window = min(model.Window, cmp.Or(t.learnt[spec], model.Window)) // The request keeps the one that it has always asked for.
	return t.enterEpoch(false)
}

// ask gets the next reply from the first of some models that is available.
// Once any text has been shown, the reply stays with the model that wrote it.
func (t *turn) ask(models []string) ([]providers.Part, providers.Finish, error) {
	for i := 0; ; i++ {
		var a attempt
		standby := i+1 < len(models)
		err := t.use(models[i])
		if err == nil && i > 0 {
			err = t.clearRequest(t.ctx, t.request.Model)
		}
		if err == nil {
			err = t.tryFitted(&a, standby)
		}
		if failure, _ := errors.AsType[*providers.Error](err); unavailable(err) && len(models) > 1 {
			t.catalog.Rest(models[i], failure.RetryAfter)
		}
		if unavailable(err) && standby && !a.shown {
			t.warn("%v. Falling back to %s.", err, models[i+1])
			continue
		}
		if err == nil && models[i] != cmp.Or(t.answering, t.models[0]) {
			t.answering = models[i]
			t.show(Notice{Text: "Answered by " + t.model.Spec() + "."})
		}
		if err == nil {
			t.run.model = t.models[0]
		}
		return a.calls, a.finish, advise(err)
	}
}
