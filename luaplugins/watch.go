package luaplugins

import (
	"context"
	"strings"
	"time"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/session"
	"maki/session/permission"
)

const eventReference = `Listeners run in order, and a turn waits up to three seconds for each. Every event's data has ` + "`session_id`" + `. A starred field needs ` + "`session_read`" + `.

| Event | Data |
|---|---|
| TurnStart | text* |
| TurnComplete | message*, context_size, context_window; for each reply of the model, before its tools |
| ToolStart | tool_id, tool |
| ToolDone | tool_id, tool, is_error, bytes; if it ran, duration_ms, input* |
| TurnEnd | reason (finished, max_tokens, max_turns, cancelled, dropped), usage, cost, list_cost, context_size, context_window, num_turns |
| TurnError | message; in place of TurnEnd |
| SessionEnd | reason (delete, replaced, reload, shutdown, completed), deadline_ms |
| SessionFocusChanged | previous_session_id; when a session opens, or another is prompted |
| SessionStatusChanged | status (working, needs_input, idle), title, focused |
| SessionTitleChanged | title, focused |
| ModelChanged | model, previous_spec |
| AutoCompacting | context_size, context_window |
| CompactionDone | context_size_before, context_size_after, context_window, summary* |
| PlanReady | path |

A turn that gives way to one that a command has asked for ends as ` + "`finished`" + `. Upstream's other events can be listened for, and never fire.`

var hostEvents = strings.Fields(`TurnStart TurnComplete ToolStart ToolDone TurnEnd TurnError SessionEnd SessionReset SessionFocusChanged
	SessionStatusChanged SessionTitleChanged SessionCwdChanged ModelChanged AutoCompacting CompactionDone PlanReady`)

// watcher is what a seat remembers of its session's events.
type watcher struct {
	calls  map[string]*watchedCall
	inTurn bool
}

type watchedCall struct {
	name  string
	input jsonx.Raw
	began time.Time
}

type (
	toolData struct {
		ID   string `lua:"tool_id"`
		Tool string `lua:"tool"`
	}
	contextData struct {
		Size   int `lua:"context_size"`
		Window int `lua:"context_window"`
	}
	titleData struct {
		Status  string `lua:"status,omitzero"`
		Title   string `lua:"title"`
		Focused bool   `lua:"focused"`
	}
	usageData struct {
		Input      int `lua:"input_tokens"`
		Output     int `lua:"output_tokens"`
		CacheWrite int `lua:"cache_creation_input_tokens"`
		CacheRead  int `lua:"cache_read_input_tokens"`
	}
)

func usageOf(u providers.Usage) usageData {
	return usageData{u.Input, u.Output, u.CacheWrite, u.CacheRead}
}

func (st *seat) context() contextData {
	status := st.s.Status()
	return contextData{status.Context, status.Window}
}

func fixed(data any) func() any { return func() any { return data } }

// listen turns the session's events into Lua's.
func (st *seat) listen(e session.Event) {
	rt, w := st.rt.Load(), &st.watch
	switch e := e.(type) {
	case session.TurnStarted:
		w.inTurn = true
		st.setStatus(rt, "working")
		st.fire(rt, event{name: "TurnStart", private: []string{"text"}, data: fixed(struct {
			Text string `lua:"text"`
		}{e.Text})})
	case session.Replied:
		st.fire(rt, event{name: "TurnComplete", private: []string{"message"}, data: func() any {
			return struct {
				Message message `lua:"message"`
				contextData
			}{messagesOf(providers.Message{Role: providers.Assistant, Parts: e.Parts})[0], st.context()}
		}})
	case session.CallStarted, session.CallRunning, session.CallEnded:
		st.watchCall(rt, e)
	case session.TurnEnded:
		w.inTurn = false
		st.endTurn(rt, e)
		st.setStatus(rt, "idle")
	case session.Asking:
		switch {
		case e.Open:
			st.setStatus(rt, "needs_input")
		case w.inTurn:
			st.setStatus(rt, "working")
		default:
			st.setStatus(rt, "idle")
		}
	case session.TitleChanged:
		st.fire(rt, event{name: "SessionTitleChanged", data: func() any { return titleData{"", e.Title, st.focused()} }})
	case session.OptionsChanged:
		st.watchOptions(rt, e)
	case session.Compacting:
		st.fire(rt, event{name: "AutoCompacting", data: fixed(contextData{e.Context, e.Window})})
	case session.Compacted:
		st.fire(rt, event{name: "CompactionDone", private: []string{"summary"}, data: fixed(struct {
			Before  int    `lua:"context_size_before"`
			After   int    `lua:"context_size_after"`
			Window  int    `lua:"context_window"`
			Summary string `lua:"summary"`
		}{e.Before, e.After, e.Window, e.Summary})})
	}
}

func (st *seat) setStatus(rt *runtime, status string) {
	st.status.Store(&status)
	st.fire(rt, event{name: "SessionStatusChanged", data: func() any { return titleData{status, st.s.Status().Title, st.focused()} }})
}

func (st *seat) watchCall(rt *runtime, e session.Event) {
	w := &st.watch
	switch e := e.(type) {
	case session.CallStarted:
		if !e.Own && rt.started.Load() {
			w.calls[e.ID] = &watchedCall{name: e.Name, input: e.Input}
			st.fire(rt, event{name: "ToolStart", data: fixed(toolData{e.ID, e.Name})})
		}
	case session.CallRunning:
		if call := w.calls[e.ID]; call != nil {
			call.began = time.Now()
		}
	case session.CallEnded:
		call := w.calls[e.ID]
		if call == nil {
			return
		}
		delete(w.calls, e.ID)
		done := struct {
			toolData
			Failed   bool      `lua:"is_error"`
			Bytes    int       `lua:"bytes"`
			Duration *int64    `lua:"duration_ms"`
			Input    jsonx.Raw `lua:"input"`
		}{toolData: toolData{e.ID, call.name}, Failed: e.Failed, Bytes: len(e.Text)}
		if !call.began.IsZero() {
			done.Duration, done.Input = new(time.Since(call.began).Milliseconds()), call.input
		}
		st.fire(rt, event{name: "ToolDone", private: []string{"input"}, data: fixed(done)})
		if e.Diff != nil && e.Diff.Path == st.s.PlanPath() {
			st.fire(rt, event{name: "PlanReady", data: fixed(struct {
				Path string `lua:"path"`
			}{e.Diff.Path})})
		}
	}
}

func (st *seat) endTurn(rt *runtime, e session.TurnEnded) {
	if e.Err != nil {
		st.fire(rt, event{name: "TurnError", data: fixed(struct {
			Message string `lua:"message"`
		}{st.m.host.Secrets.Mask(e.Err.Error())})})
		return
	}
	reason := "finished"
	switch {
	case e.Dropped:
		reason = "dropped"
	case e.Stop == session.MaxTokens:
		reason = "max_tokens"
	case e.Stop == session.MaxRequests:
		reason = "max_turns"
	case e.Stop == session.Cancelled:
		reason = "cancelled"
	}
	st.fire(rt, event{name: "TurnEnd", endOf: e.Run, data: func() any {
		if reason == "cancelled" && st.overtaken() { // A plugin would take it for a Stop of what it has just begun.
			reason = "finished"
		}
		return struct {
			Reason   string    `lua:"reason"`
			Usage    usageData `lua:"usage"`
			Cost     *float64  `lua:"cost"`
			ListCost *float64  `lua:"list_cost"`
			Requests int       `lua:"num_turns"`
			contextData
		}{reason, usageOf(e.Spent), e.Spent.KnownCost(), e.Spent.KnownCost(), e.Requests, st.context()}
	}})
}

func (st *seat) watchOptions(rt *runtime, e session.OptionsChanged) {
	if spec := e.Model.Spec(); e.PreviousModel != "" && e.PreviousModel != spec {
		st.fire(rt, event{name: "ModelChanged", data: fixed(struct {
			Model    modelState `lua:"model"`
			Previous string     `lua:"previous_spec"`
		}{modelStateOf(e.Options), e.PreviousModel})})
	}
	if e.PreviousLevel == "" || e.PreviousLevel == e.Level {
		return
	}
	for _, id := range []permission.Level{e.PreviousLevel, e.Level} {
		for _, l := range collect(rt, func(o *owner) []level { return o.levels }) {
			if l.ID == id && l.onSelect != nil {
				st.events.push(func() { l.o.callBack(st, l.onSelect, st.s.ID, id == e.Level) })
			}
		}
	}
}

func (st *seat) focused() bool {
	rt := st.rt.Load()
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.focused == st
}

func (st *seat) focus(rt *runtime) {
	rt.mu.Lock()
	previous := rt.focused
	rt.focused = st
	rt.mu.Unlock()
	if previous == st {
		return
	}
	var data struct {
		Previous string `lua:"previous_session_id,omitzero"`
	}
	if previous != nil {
		data.Previous = previous.s.ID
	}
	st.fire(rt, event{name: "SessionFocusChanged", data: fixed(data)})
}

// end tells a runtime that the session is leaving it, and gives it a moment.
func (st *seat) end(rt *runtime, reason string) {
	const deadline = 2 * time.Second
	st.fire(rt, event{name: "SessionEnd", data: fixed(struct {
		Reason   string `lua:"reason"`
		Deadline int64  `lua:"deadline_ms"`
	}{reason, deadline.Milliseconds()})})
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	st.events.flush(ctx)
}
