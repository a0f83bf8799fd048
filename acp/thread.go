package acp

import (
	"context"
	"crypto/rand"
	"reflect"
	"sync"
	"time"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/session"
	"maki/session/goal"
	"maki/tools"
)

// thread is a session as one connection shows it. It turns the session's
// events into updates, for live work and replay alike.
type thread struct {
	id    string
	conn  *rpc.Conn
	can   wire.ClientCapabilities
	drain bool
	known chan struct{} // Closed once the request that opens it is answered.
	// othersSpeak reports whether a prompt that comes now must be another client's.
	othersSpeak func() bool

	// The read loop alone uses these.
	session  *session.Session
	greeting *time.Timer

	mu      sync.Mutex // Events come one at a time, but the greeting does not wait for them.
	mode    session.Mode
	options []wire.ConfigOption
	goal    *wire.Goal
	calls   map[string]*liveCall
	last    session.Text // The latest text, if nothing has been shown since.
}

func newThread(a *agent, id string) *thread {
	t := &thread{id: id, conn: a.conn, can: a.client.ClientCapabilities, drain: a.Drain, known: make(chan struct{}), calls: map[string]*liveCall{}}
	t.othersSpeak = func() bool { return a.Guest != nil && !a.busy(t) }
	return t
}

func (t *thread) replaying() bool {
	select {
	case <-t.known:
		return false
	default:
		return true
	}
}

// call makes a request of the client, once that knows the session.
func (t *thread) call(ctx context.Context, method string, params, result any) error {
	select {
	case <-t.known:
	case <-ctx.Done():
	}
	return t.conn.Call(ctx, method, params, result)
}

func send[U any](t *thread, update U) {
	t.conn.Notify("session/update", wire.Notification[U]{SessionID: t.id, Update: update})
}

// greetAgain is when the commands are sent a second time. Zed drops an update
// that comes too close behind the answer to session/new.
const greetAgain = 100 * time.Millisecond

func (t *thread) greet(first []wire.ConfigOption) {
	t.sendCommands()
	s := t.session
	t.greeting = time.AfterFunc(greetAgain, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.commandsChanged(s.Commands())
		if !reflect.DeepEqual(first, t.options) {
			send(t, wire.ConfigUpdate{Update: "config_option_update", ConfigOptions: t.options})
		}
	})
}

func (t *thread) stopGreeting() {
	if t.greeting != nil {
		t.greeting.Stop()
		t.greeting = nil
	}
}

// beginPrompt is told whether the prompt's answer will start a new stretch of text.
func (t *thread) beginPrompt(fresh bool) {
	if t.greeting != nil { // By now the client surely knows the session.
		t.stopGreeting()
		t.sendCommands()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if fresh {
		t.last = session.Text{}
	}
}

// sendCommands reads the list under the lock, so that it cannot follow a newer one.
func (t *thread) sendCommands() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.commandsChanged(t.session.Commands())
}

func (t *thread) commandsChanged(commands []session.Command) {
	update := wire.Commands{Update: "available_commands_update", AvailableCommands: []wire.Command{}}
	for _, c := range commands {
		command := wire.Command{Name: c.Name, Description: c.Description}
		command.Input.Hint = c.Hint
		update.AvailableCommands = append(update.AvailableCommands, command)
	}
	send(t, update)
}

// Event implements session.Client.
func (t *thread) Event(e session.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := e.(type) {
	case session.UserMessage:
		t.userMessage(e)
	case session.Text:
		t.text(e)
	case session.Notice:
		t.notice(e)
	case session.CallStarted:
		t.last = session.Text{}
		t.startCall(e)
	case session.CallRunning:
		send(t, wire.ToolCall{Update: "tool_call_update", ToolCallID: e.ID, Status: "in_progress"})
	case session.CallOutput:
		t.callOutput(e)
	case session.CallEnded:
		t.endCall(e)
	case session.PlanChanged:
		send(t, wire.Plan{Update: "plan", Entries: planEntries(e.Todos)})
	case session.UsageChanged:
		usage := wire.Usage{Update: "usage_update", Used: e.Context, Size: e.Window}
		if e.Spent.Priced {
			usage.Cost = &wire.Cost{Amount: e.Spent.Cost, Currency: "USD"}
		}
		send(t, usage)
	case session.TitleChanged:
		send(t, wire.InfoUpdate{Update: "session_info_update", Title: e.Title})
	case goal.Changed:
		t.goalChanged(e.Goal)
	case session.CommandsChanged:
		t.commandsChanged(e.Commands)
	case session.OptionsChanged:
		t.optionsChanged(e.Options)
	}
}

// userMessage shows a prompt, unless this client has just sent it.
func (t *thread) userMessage(e session.UserMessage) {
	if !t.replaying() && !t.othersSpeak() {
		return
	}
	t.last = session.Text{}
	for _, block := range e.Blocks {
		send(t, wire.Chunk{Update: "user_message_chunk", Content: contentOf(block), MessageID: e.ID})
	}
}

func (t *thread) text(e session.Text) {
	if e.Thought {
		send(t, wire.Chunk{Update: "agent_thought_chunk", Content: wire.Text(e.Text), MessageID: e.MessageID})
		return
	}
	// Many clients run messages together, so Maki's own are set apart from their neighbours.
	if t.last.Own {
		send(t, wire.Chunk{Update: "agent_message_chunk", Content: wire.Text("\n\n"), MessageID: t.last.MessageID})
	} else if e.Own && t.last.MessageID != "" {
		e.Text = "\n\n" + e.Text
	}
	send(t, wire.Chunk{Update: "agent_message_chunk", Content: wire.Text(e.Text), MessageID: e.MessageID})
	t.last = session.Text{MessageID: e.MessageID, Own: e.Own}
}

func (t *thread) notice(e session.Notice) {
	if !t.can.Session.Notices {
		t.text(session.Text{MessageID: "notice-" + rand.Text()[:12], Text: "> " + e.Text, Own: true})
		return
	}
	severity := "info"
	if e.Warning {
		severity = "warning"
	}
	send(t, wire.Notice{Update: "notice", Severity: severity, Title: e.Text})
}

func (t *thread) optionsChanged(o session.Options) {
	if o.Mode != t.mode {
		t.mode = o.Mode
		send(t, wire.ModeUpdate{Update: "current_mode_update", CurrentModeID: string(o.Mode)})
	}
	if options := configOptions(o); !reflect.DeepEqual(options, t.options) {
		t.options = options
		send(t, wire.ConfigUpdate{Update: "config_option_update", ConfigOptions: options})
	}
}

func planEntries(todos []tools.Todo) []wire.PlanEntry {
	entries := make([]wire.PlanEntry, len(todos))
	for i, todo := range todos {
		entries[i] = wire.PlanEntry{Content: todo.Content, Priority: todo.Priority, Status: todo.Status}
		if todo.Status == "cancelled" { // The protocol has no such status.
			entries[i].Content, entries[i].Status = todo.Content+" (cancelled)", "completed"
		}
	}
	return entries
}
