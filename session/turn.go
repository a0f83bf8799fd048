package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/providers"
	"maki/providers/registry"
)

// turn is one exchange with a model: requests, and the calls that they ask
// for, until the model has no more to do.
type turn struct {
	*Session
	run          *run
	ctx          context.Context
	picked       choices // As they were when it began.
	catalog      *registry.Catalog
	equipped     *kit // The one that the epoch was last checked against.
	instructions string
	guide        string
	prompted     bool // The user began it.

	models    []string // The chosen one, then its fallbacks.
	using     string   // Which of them request is for.
	answering string   // Which of them the user has been told of.
	provider  providers.Provider
	model     providers.Model
	request   providers.Request

	requests int
	cut      int    // Replies in a row that were cut off inside a call.
	extended int    // Times in a row that a feature has kept it from ending.
	dropped  bool   // A feature kept its prompt from the model.
	nudged   bool   // The model has been asked again after an empty reply.
	remark   string // For the model, at the next step.
	repeats  repeats
	futile   int            // Compactions in a row that have not made enough room.
	plan     CompactionPlan // Of the compaction under way.
}

// How often in a row a reply may be cut off inside a call, and a feature may prolong a turn.
const maxCutReplies, maxExtensions = 3, 3

func (s *Session) turn(r *run) (stop Stop, err error) {
	t, err := s.beginTurn(r)
	if t == nil {
		return "", err
	}
	spent, requests := s.Spent(), r.requests
	s.show(TurnStarted{Text: providers.Join(s.mailbox.peek(r), providers.TextPart, "\n\n")})
	defer func() {
		ended := TurnEnded{
			Outcome:  Outcome{Stop: stop, Err: err},
			Run:      r.ctx,
			Dropped:  t.dropped,
			Requests: r.requests - requests,
			Spent:    s.Spent().Minus(spent),
		}
		if errors.Is(err, ErrHalted) {
			ended.Outcome = Outcome{Stop: EndTurn}
		}
		if r.ctx.Err() != nil {
			ended.Outcome = Outcome{Stop: Cancelled}
		}
		s.show(ended)
	}()
	if err != nil {
		return "", err
	}
	for ; r.ctx.Err() == nil; t.requests++ {
		if stop, err := t.step(); stop != "" || err != nil {
			return stop, err
		}
	}
	return Cancelled, nil
}

func (s *Session) beginTurn(r *run) (*turn, error) {
	s.mu.Lock()
	err := s.endCallsLocked(interrupted, s.showLocked) // Left by a full disk.
	s.mu.Unlock()
	if r.woken && r.requests == 0 {
		err = cmp.Or(err, s.Say("A background report has woken Maki. Any message but a slash command interrupts it."))
	}
	if err = cmp.Or(err, s.Ready(r.ctx), r.ctx.Err()); err != nil {
		return nil, err
	}
	t := &turn{
		Session:      s,
		run:          r,
		ctx:          r.ctx,
		picked:       s.chosen(),
		catalog:      s.Catalog(),
		instructions: s.instructions(),
		guide:        s.guide(r.ctx, s.promptID),
	}
	t.prompted, _ = s.mailbox.look(r)
	t.request = providers.Request{Conversation: &s.state.conversation, SessionID: s.ID}
	return t, t.chooseModels()
}

// step makes one request and runs its calls. It returns no Stop if the turn goes on.
func (t *turn) step() (Stop, error) {
	models := t.catalog.Healthiest(t.models)
	if err := t.use(models[0]); err != nil {
		return "", err
	}
	if t.equipped != t.kit.Load() {
		if err := t.enterEpoch(false); err != nil {
			return "", err
		}
	}
	if err := t.clearRequest(t.ctx, t.model); err != nil {
		return "", err
	}
	if reason := t.exhausted(); reason != "" {
		return MaxRequests, t.Say(reason)
	}
	limit := t.Settings().Agent.MaxTurns
	t.request.NoCalls = limit > 0 && t.requests >= limit
	if t.request.NoCalls {
		t.remark = "The limit on requests has been reached, and no more tools can be used. Say what is done, and what is left."
	}
	prompts, dropped, err := t.screen(t.ctx, t.run)
	t.dropped = dropped && t.requests == 0
	if err != nil || t.dropped {
		return EndTurn, err
	}
	if err := t.admit(prompts, t.briefing()); err != nil {
		return "", err
	}
	if !t.awaitsReply() { // What called for this turn has been withdrawn.
		return EndTurn, nil
	}
	calls, finish, err := t.ask(models)
	if t.requests == 0 && t.poisoned(finish, err) {
		if err != nil {
			err = fmt.Errorf("%w. Your last message will not be sent again", err)
		}
		err = errors.Join(err, t.commit(record{Withdraw: true}))
	}
	switch {
	case err != nil:
		return "", err
	case t.request.NoCalls:
		return MaxRequests, t.Say(fmt.Sprintf("Stopped after %s, the limit set by --max-turns.", text.Count(limit, "model request")))
	case finish == providers.Refused:
		return Refusal, nil
	case len(calls) == 0:
		return t.endOfReplies(finish)
	}
	t.extended = 0
	if finish == providers.Truncated {
		t.cut++
	} else {
		t.cut = 0
	}
	if err := t.runCalls(calls, t.cut > 0); err != nil || t.cut == maxCutReplies {
		return MaxTokens, err
	}
	return "", nil
}

// endOfReplies decides what a reply without calls means.
func (t *turn) endOfReplies(finish providers.Finish) (Stop, error) {
	switch empty := t.awaitsReply(); {
	case finish == providers.Truncated:
		return MaxTokens, nil
	case empty && !t.nudged:
		t.nudged, t.remark = true, "Your reply was empty. Go on, or say where things stand."
		return "", nil
	case empty && t.requests == 1 && t.prompted:
		return "", &providers.Error{Provider: t.request.Model.Provider, Message: "the model's reply was empty, twice"}
	case empty: // It has worked, or was only told to go on, and has nothing to add.
		t.show(Notice{Text: "The model ended its turn without a word."})
	case t.wroteCallAsText():
		t.warnOnce("The model wrote a tool call as text, so nothing was run. Its server may lack a parser: " +
			"llama.cpp needs --jinja, and vLLM needs --enable-auto-tool-choice and --tool-call-parser.")
	}
	for _, f := range t.features() {
		if f.Prolong == nil || t.extended >= maxExtensions {
			continue
		}
		t.remark = t.host.Secrets.Mask(f.Prolong(t.ctx, t.lastReply(), t.requests+1))
		if t.remark != "" {
			t.extended++
			return "", nil
		}
	}
	return EndTurn, nil
}

func (t *turn) lastReply() string {
	if t.awaitsReply() {
		return ""
	}
	c := &t.state.conversation
	return providers.Join(c.Message(c.Len()-1).Parts, providers.TextPart, "")
}

// wroteCallAsText reports whether a line of the latest reply opens with a chat template's call markup.
func (t *turn) wroteCallAsText() bool {
	reply := "\n" + t.lastReply()
	return slices.ContainsFunc([]string{"\n<tool_call>", "\n<function=", "\n[TOOL_CALLS]", "\n<|tool_call"}, func(markup string) bool {
		return strings.Contains(reply, markup)
	})
}

// exhausted counts a request, and says why it may not be made, if it may not.
func (t *turn) exhausted() (reason string) {
	t.run.requests++
	switch {
	case t.repeats.stuck():
		return fmt.Sprintf("Stopped: the model made the same call, with the same result, %d times running.", maxRepeats)
	case t.run.woken && (t.run.requests > maxWokenRequests || t.mailbox.countWoken() > maxUnattendedRequests):
		return "Stopped: that is as much as Maki does unprompted. Send a message to go on."
	}
	return ""
}

func (t *turn) awaitsReply() bool {
	c := &t.state.conversation
	return c.Len() > 0 && c.Message(c.Len()-1).Role != providers.Assistant
}

// briefing returns a user record that tells the model what has changed since it was last told.
func (t *turn) briefing() *userRecord {
	r := new(userRecord)
	if mode := t.chosen().Mode; mode != cmp.Or(t.state.toldMode, BuildMode) {
		r.Mode = mode
		r.Notes = append(r.Notes, t.modeNote(mode))
	}
	if now := digest(t.instructions); now != t.state.toldInstructions {
		r.Instructions = now
		r.Notes = append(r.Notes, Note("The instruction files have changed. These replace the earlier ones."+cmp.Or(t.instructions, " There are none now.")))
	}
	if now := digest(t.guide); now != cmp.Or(t.state.toldGuide, digest("")) {
		r.Guide = now
		r.Notes = append(r.Notes, Note("This replaces the guidance at the end of the system prompt.\n"+cmp.Or(t.guide, "There is none now.")))
	}
	for _, f := range t.features() {
		if f.Brief == nil {
			continue
		}
		if note := f.Brief(t.ctx); note != "" {
			r.Notes = append(r.Notes, note)
		}
	}
	if t.remark != "" {
		r.Notes = append(r.Notes, Note(t.remark))
		t.remark = ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r.Reports = len(t.state.reports)
	return r
}
