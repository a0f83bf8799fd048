package hub

import (
	"slices"

	"maki/internal/text"
	"maki/session"
	"maki/session/goal"
)

// keptOutput is how much of a running command's output a late client is shown.
const keptOutput = 16 << 10

// live is what a session has shown that its log does not hold, and that still stands.
type live struct {
	plan, usage, goal session.Event
	inTurn            bool
	draftID           string // The reply that is being streamed,
	draft             []piece
	calls             []*openCall
}

// piece is a stretch of text or of thought.
type piece struct {
	thought bool
	text    []byte
}

type openCall struct {
	session.CallStarted
	running bool
	output  string
}

func (l *live) note(e session.Event) {
	switch e := e.(type) {
	case session.PlanChanged:
		l.plan = e
	case session.UsageChanged:
		l.usage = e
	case goal.Changed:
		l.goal = e
	case session.Text:
		l.noteText(e)
	case session.Replied:
		l.draft = nil
	case session.TurnStarted:
		l.inTurn = true
	case session.TurnEnded:
		l.inTurn, l.draft = false, nil
	case session.CallStarted:
		l.calls = append(l.calls, &openCall{CallStarted: e})
	case session.CallRunning:
		l.call(e.ID).running = true
	case session.CallOutput:
		call := l.call(e.ID)
		call.output = text.Tail(call.output+e.Text, keptOutput)
	case session.CallEnded:
		l.calls = slices.DeleteFunc(l.calls, func(c *openCall) bool { return c.ID == e.ID })
	}
}

func (l *live) noteText(e session.Text) {
	if e.Own || !l.inTurn { // It is in the log already.
		return
	}
	if e.MessageID != l.draftID {
		l.draftID, l.draft = e.MessageID, nil
	}
	if l.draft == nil || l.draft[len(l.draft)-1].thought != e.Thought {
		l.draft = append(l.draft, piece{thought: e.Thought})
	}
	last := &l.draft[len(l.draft)-1]
	last.text = append(last.text, e.Text...)
}

func (l *live) call(id string) *openCall {
	if i := slices.IndexFunc(l.calls, func(c *openCall) bool { return c.ID == id }); i >= 0 {
		return l.calls[i]
	}
	return new(openCall)
}

// catchUp brings one client up to the present.
type catchUp struct {
	client session.Client
	shown  map[string]bool // The messages and calls that the replay has had.
}

func (c catchUp) replay(e session.Event) {
	switch e := e.(type) {
	case session.Text:
		c.shown[e.MessageID] = true
	case session.CallStarted:
		c.shown[e.ID] = true
	}
	c.client.Event(e)
}

// finish shows what is under way, so that the events to come make sense.
func (c catchUp) finish(l *live) {
	for _, call := range l.calls {
		if !c.shown[call.ID] {
			c.client.Event(call.CallStarted)
		}
		if call.running {
			c.client.Event(session.CallRunning{ID: call.ID})
		}
		if call.output != "" {
			c.client.Event(session.CallOutput{ID: call.ID, Text: call.output})
		}
	}
	for _, e := range []session.Event{l.plan, l.usage, l.goal} {
		if e != nil {
			c.client.Event(e)
		}
	}
	if !c.shown[l.draftID] {
		for _, p := range l.draft {
			c.client.Event(session.Text{MessageID: l.draftID, Text: string(p.text), Thought: p.thought})
		}
	}
}
