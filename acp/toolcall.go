package acp

import (
	"context"
	"math"
	"strconv"

	"maki/acp/wire"
	"maki/internal/text"
	"maki/session"
	"maki/tools"
	"maki/tools/output"
)

// liveCall is what an unfinished call has shown.
type liveCall struct {
	terminal bool // The client displays it in a terminal.
	printed  bool
	tail     string // Of its output, for a client with no terminal.
}

// shownTail is how much of a running command's output a client with no terminal sees.
const shownTail = 4 << 10

func blockContent(block wire.ContentBlock) wire.ToolCallContent {
	return wire.ToolCallContent{Type: "content", Content: &block}
}

func diffContent(d *tools.Diff) wire.ToolCallContent {
	return wire.ToolCallContent{Type: "diff", Diff: &wire.Diff{Path: d.Path, OldText: d.Old, NewText: d.New}}
}

func terminalContent(id string) []wire.ToolCallContent {
	return []wire.ToolCallContent{{Type: "terminal", TerminalID: id}}
}

func (t *thread) hasTerminal(e session.CallStarted) bool {
	return e.Dir != "" && bool(t.can.Meta.TerminalOutput || t.can.Meta.TerminalOutputDelta)
}

func (t *thread) describe(e session.CallStarted) wire.ToolCall {
	call := wire.ToolCall{ToolCallID: e.ID, Status: "pending", Title: e.Title, Name: e.Name, Kind: string(e.Kind), RawInput: e.Input}
	for _, l := range e.Locations {
		call.Locations = append(call.Locations, wire.Location{Path: l.Path, Line: min(l.Line, math.MaxInt32)})
	}
	if t.hasTerminal(e) {
		call.Content = terminalContent(e.ID)
	}
	return call
}

func (t *thread) startCall(e session.CallStarted) {
	call := t.describe(e)
	call.Update = "tool_call"
	if t.calls[e.ID] = (&liveCall{terminal: t.hasTerminal(e)}); t.hasTerminal(e) {
		call.Meta.Info = &wire.Terminal{TerminalID: e.ID, Cwd: e.Dir}
	}
	send(t, call)
}

func (t *thread) callOutput(e session.CallOutput) {
	live := t.calls[e.ID]
	update := wire.ToolCall{Update: "tool_call_update", ToolCallID: e.ID, Status: "in_progress"}
	switch data := (&wire.Terminal{TerminalID: e.ID, Data: e.Text}); {
	case !live.terminal:
		live.tail = text.Tail(live.tail+e.Text, shownTail)
		update.Content = []wire.ToolCallContent{blockContent(wire.Text(text.Fence(output.Redraw([]byte(live.tail)))))}
	case bool(t.can.Meta.TerminalOutput):
		update.Meta.Output = data
	default:
		update.Meta.OutputDelta = data
	}
	live.printed = true
	send(t, update)
}

func (t *thread) endCall(e session.CallEnded) {
	update := wire.ToolCall{Update: "tool_call_update", ToolCallID: e.ID, Status: "completed"}
	if e.Failed {
		update.Status = "failed"
	}
	switch live := t.calls[e.ID]; {
	case live.terminal:
		if !live.printed { // It was replayed, or refused.
			t.callOutput(session.CallOutput{ID: e.ID, Text: e.Text + "\n"})
		}
		update.Content, update.RawOutput, update.Meta.Exit = terminalContent(e.ID), e.Text, &wire.Terminal{TerminalID: e.ID}
		if e.Exit != nil {
			update.Meta.Exit.ExitCode, update.Meta.Exit.Signal = &e.Exit.Code, signalName(e.Exit.Signal)
		}
	case e.Diff != nil:
		update.Content = []wire.ToolCallContent{diffContent(e.Diff)}
		update.Locations = []wire.Location{{Path: e.Diff.Path, Line: e.Diff.Line}}
	case e.Image != nil:
		update.Content = []wire.ToolCallContent{blockContent(contentOf(session.Block{Image: e.Image}))}
	default:
		update.Content = []wire.ToolCallContent{blockContent(wire.Text(text.Fence(e.Text)))}
	}
	delete(t.calls, e.ID)
	send(t, update)
}

// signalName knows the signals whose numbers are the same on every system.
func signalName(n int) string {
	names := []string{0: "", 1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM"}
	if n == 0 || n < len(names) && names[n] != "" {
		return names[n]
	}
	return strconv.Itoa(n)
}

var optionKinds = map[session.Choice]string{
	session.AllowOnce: "allow_once", session.AllowAlways: "allow_always",
	session.RejectOnce: "reject_once", session.RejectAlways: "reject_always",
}

// Ask implements session.Client. Anything but an option that was offered is no answer.
func (t *thread) Ask(ctx context.Context, q session.Question) session.Choice {
	if t.drain {
		return session.Unanswered
	}
	req := wire.PermissionRequest{SessionRequest: wire.SessionRequest{SessionID: t.id}, ToolCall: t.describe(q.Call)}
	if q.Diff != nil {
		req.ToolCall.Content = append(req.ToolCall.Content, diffContent(q.Diff))
	}
	if q.Detail != "" {
		req.ToolCall.Content = append(req.ToolCall.Content, blockContent(wire.Text(q.Detail)))
	}
	for _, o := range q.Options {
		req.Options = append(req.Options, wire.PermissionOption{OptionID: optionKinds[o.Choice], Name: o.Label, Kind: optionKinds[o.Choice]})
	}
	var resp wire.PermissionResponse
	if t.call(ctx, "session/request_permission", req, &resp) == nil && resp.Outcome.Outcome == "selected" {
		for _, o := range q.Options {
			if optionKinds[o.Choice] == resp.Outcome.OptionID {
				return o.Choice
			}
		}
	}
	return session.Unanswered
}
