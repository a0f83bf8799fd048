package acp

import (
	"slices"
	"strings"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/internal/config"
	"maki/session"
	"maki/session/goal"
)

const goalMethod = "_session/goal"

var goalActions = []string{"set", "pause", "resume", "clear"}

// showsLateUpdates are the clients that are known to display work between prompts.
var showsLateUpdates = []string{"zed", "vscode-acp-client", "agent-shell"}

// wake is how this client should get the turns that reports start.
func (a *agent) wake() config.Wake {
	if !a.Drain && slices.Contains(showsLateUpdates, strings.ToLower(a.client.ClientInfo.Name)) {
		return config.WakePush
	}
	return config.WakeHold
}

func (a *agent) extensions() (meta wire.InitializeMeta) {
	meta.Goal = &wire.GoalCapability{Version: 1, ControlMethod: goalMethod, Actions: goalActions}
	meta.Steering.Supported = true
	if a.client.ClientCapabilities.Meta.JetBrains.Air {
		meta.JetBrains.Air.Goal = meta.Goal
	}
	return meta
}

func goalState(g *goal.Goal) *wire.Goal {
	if g == nil {
		return nil
	}
	return &wire.Goal{
		Objective: g.Objective, Status: string(g.Status), Summary: g.Summary,
		CreatedAt: g.Created.UnixMilli(), UpdatedAt: g.Updated.UnixMilli(), ControlMethod: goalMethod,
	}
}

// goalChanged sends the goal when more than its spend has changed.
func (t *thread) goalChanged(g *goal.Goal) {
	state, last := goalState(g), t.goal
	if t.goal = state; state != nil && last != nil && state.Status == last.Status && state.CreatedAt == last.CreatedAt && state.Objective == last.Objective {
		return
	}
	meta := &wire.InfoMeta{Goal: state}
	if t.can.Meta.JetBrains.Air { // It has its own key, and its own set of statuses.
		meta.JetBrains = new(wire.Air[*wire.Goal])
		if state != nil {
			air := *state
			if g.Limited {
				air.Status = "limited"
			} else if g.Status == goal.Interrupted {
				air.Status = string(goal.Paused)
			}
			meta.JetBrains.Air.Goal = &air
		}
	}
	send(t, wire.InfoUpdate{Update: "session_info_update", Meta: meta})
}

// unprompted returns the callback of work that no prompt waits for, and a
// function that waits for that work where a script must.
func (a *agent) unprompted(t *thread) (done func(session.Outcome), wait func()) {
	s, ended := t.session, make(chan struct{})
	return func(outcome session.Outcome) {
		s.ShowFailure(outcome.Err)
		close(ended)
	}, func() { a.drain(ended) }
}

// controlGoal answers at once. If no prompt is open, the goal runs without one.
func (a *agent) controlGoal(_ rpc.Request, p wire.GoalRequest) (any, error) {
	t, err := a.thread(p.SessionRequest)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(goalActions, p.Action) {
		return nil, session.Invalid("unknown action %q: use %s", p.Action, strings.Join(goalActions, ", "))
	}
	args := p.Action
	if p.Action == "set" {
		args = "-- " + p.Objective // It is only an objective, whatever it begins with.
	}
	done, wait := a.unprompted(t)
	started, err := t.session.Invoke("goal", args, done)
	if started {
		wait()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return wire.InfoMeta{Goal: t.goal}, err
}

func (a *agent) steer(_ rpc.Request, p wire.SteeringRequest) (any, error) {
	t, blocks, err := a.promptOf(p.PromptRequest)
	if err != nil {
		return nil, err
	}
	done, wait := a.unprompted(t)
	if t.session.IsCommand(blocks) && (a.busy(t) || p.Meta.Steering.IdleBehavior != "promptRequired") {
		t.session.Prompt(blocks, done)
		wait()
		return wire.SteeringResponse{Outcome: "injected"}, nil
	}
	if p.Meta.Steering.IdleBehavior == "promptRequired" {
		done = nil
	}
	switch joined, err := t.session.Steer(blocks, done); {
	case err != nil:
		return nil, err
	case joined:
		return wire.SteeringResponse{Outcome: "injected"}, nil
	case done == nil:
		return wire.SteeringResponse{Outcome: "promptRequired"}, nil
	}
	wait()
	return wire.SteeringResponse{Outcome: "startedNewTurn"}, nil
}
