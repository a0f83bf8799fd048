package goal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"maki/internal/text"
	"maki/providers"
	"maki/session"
)

const (
	maxIdleTurns    = 3
	maxRefusals     = 10
	maxStaleCalls   = 30
	closingRequests = 3
)

// drive is called between turns, and decides whether there is another.
func (k *keeper) drive(ctx context.Context, pending session.Pending) session.Drive {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.within(ctx) || ctx.Err() != nil {
		return session.Drive{}
	}
	st, waiting := k.stint, len(pending.Expected) > 0
	if st.inTurn {
		st.inTurn = false
		if k.tally.endTurn() {
			st.idleTurns = 0
		} else if !st.checkIn {
			st.idleTurns++
		}
		st.checkIn = false
	}
	switch {
	case !st.running:
		k.s.Conclude(ctx) // The prompt is not held for monitors that the goal has left behind.
		k.endStint()
		return session.Drive{}
	case st.fresh && !st.resumed:
		return session.Drive{Go: true}
	case pending.Prompt && !st.fresh:
		st.silentSince, st.checkIns, st.idleTurns = time.Time{}, 0, 0
		return session.Drive{Go: true}
	case st.idleTurns >= maxIdleTurns:
		k.stop(Paused, fmt.Sprintf("no progress in %d turns running (no tool call, or only calls that failed or were repeated with the same results).", maxIdleTurns), resumeAdvice)
		return session.Drive{}
	case waiting && !pending.Report && !st.fresh:
		return k.wait(pending.Expected)
	}
	st.silentSince, st.checkIns = time.Time{}, 0
	return k.proceed("")
}

// proceed starts a continuation, if the limits allow one.
func (k *keeper) proceed(remark string) session.Drive {
	if !k.withinLimits(true) {
		return session.Drive{}
	}
	k.goal.Spent.Turns++
	k.note = continuationNote(k.goal, remark)
	return session.Drive{Go: true}
}

// wait makes no request until a report comes, or the silence has grown too long.
func (k *keeper) wait(expected []string) session.Drive {
	st, names := k.stint, strings.Join(expected, ", ")
	if st.silentSince.IsZero() {
		st.silentSince = time.Now()
		k.checkpoint()
		k.s.Tell("The goal is waiting for " + names + ".")
	}
	if st.checkIns == len(Silences) {
		k.stop(Paused, fmt.Sprintf("no report from %s in %s.", names, text.Duration(Silences[st.checkIns-1])), resumeAdvice)
		return session.Drive{}
	}
	silence := Silences[st.checkIns]
	until := st.silentSince.Add(silence)
	if !time.Now().Before(until) {
		st.checkIns, st.checkIn = st.checkIns+1, true
		return k.proceed(fmt.Sprintf("There has been no report from %s for %s. Decide whether to go on waiting (end your turn), "+
			"to look into it, or to stop the monitor.", names, text.Duration(silence)))
	}
	if !k.withinLimits(false) {
		return session.Drive{}
	}
	if limit := k.goal.Limits.Seconds; limit > 0 && limit-k.goal.Spent.Seconds < time.Until(until).Seconds() {
		until = time.Now().Add(seconds(limit - k.goal.Spent.Seconds))
	}
	return session.Drive{Until: until}
}

// withinLimits pauses the goal if it has reached a limit.
func (k *keeper) withinLimits(newTurn bool) bool {
	k.count()
	reached, raise := k.goal.Spent.reached(k.goal.Limits, newTurn)
	if reached != "" {
		k.goal.Limited = true
		k.stop(Paused, "it has reached its limit of "+reached+".", "Raise it with "+text.Code("/goal resume "+raise)+".")
	}
	return reached == ""
}

func (k *keeper) beforeRequest(ctx context.Context, model providers.Model) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.snapshot(ctx)
	if !k.within(ctx) {
		return
	}
	st := k.stint
	if session.TaskOf(ctx) != "" { // A subagent spends, but takes no turn.
		_ = st.running && k.withinLimits(false)
		return
	}
	if !st.running {
		k.windDown(ctx)
		return
	}
	switch stuck := k.tally.stuck(); {
	case k.goal.Limits.Cost > 0 && model.Price == nil:
		k.stop(Paused, "it has a cost limit, but the price of "+model.Spec()+" is unknown.", "Choose another model. "+resumeAdvice)
	case stuck != "":
		k.stop(Paused, "no progress, as "+stuck+".", resumeAdvice)
	case k.withinLimits(false):
		if st.fresh && k.note == "" { // It was resumed in the middle of a turn.
			k.note = continuationNote(k.goal, "")
		}
		st.fresh, st.inTurn = false, true
		k.checkpoint()
	}
}

// windDown allows a goal that has ended its closing answer, within its limits,
// but not to go on working. Once the user has spoken, the turn is theirs.
func (k *keeper) windDown(ctx context.Context) {
	k.count()
	st := k.stint
	switch reached, _ := k.goal.Spent.reached(k.goal.Limits, false); {
	case st.closing < 0, k.tally.promptCount() > st.prompts:
		k.endStint()
	case st.closing == 0, reached != "":
		k.s.Conclude(ctx)
		k.endStint()
	default:
		st.closing--
	}
}

func (k *keeper) brief(ctx context.Context) (note string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// A goal that has only just been set waits for its first check of the limits.
	if k.stint != nil && k.stint.running && (!k.within(ctx) || k.stint.fresh) {
		return ""
	}
	note, k.note = k.note, ""
	return note
}

func (k *keeper) anchor() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch g := k.current(); {
	case g == nil, g.Status == Complete:
		return ""
	case g.Status == Active:
		return continuationNote(g, "")
	default:
		return g.note("There is a goal, but it is " + string(g.Status) + ". Do not take it up again unless the user asks.")
	}
}

func (k *keeper) afterRun(ctx context.Context, outcome session.Outcome) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.within(ctx) {
		return
	}
	switch {
	case !k.stint.running:
	case outcome.Err != nil:
		k.stop(Blocked, strings.TrimSuffix(text.Line(k.s.Env().Secrets.Mask(outcome.Err.Error()), 1000), ".")+".", resumeAdvice)
	case outcome.Stop == session.Refusal:
		k.stop(Blocked, "the model refused to go on.", resumeAdvice)
	case outcome.Stop == session.MaxRequests:
		k.stop(Paused, "the turn was stopped, for repeating a call or by --max-turns.", resumeAdvice)
	default:
		k.settle(Active, "", "Goal interrupted. "+resumeAdvice)
		k.note = stoppedNote(Interrupted)
	}
	k.endStint()
}

func (k *keeper) endStint() {
	k.checkpoint()
	k.stint = nil
	k.tally.watch(false)
}
