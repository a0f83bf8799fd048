// Package goal keeps a session working until an objective is met. The model
// only reports; this package decides every stop.
//
// A goal runs inside one run of the session, and so inside one prompt. It holds
// that run's context as its fence: once the run is cancelled or over, the goal
// is no longer running, and nothing but the user's command can give it another.
//
// It may import session, tools, providers and internal.
package goal

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"maki/providers"
	"maki/session"
	"maki/tools"
)

// Status is the state of a goal.
type Status string

// Interrupted is never saved: it is an Active goal that is not running.
const (
	Active      Status = "active"
	Interrupted Status = "interrupted"
	Paused      Status = "paused"
	Blocked     Status = "blocked"
	Complete    Status = "complete"
)

// Terms are what the user asked for. The model cannot change them.
type Terms struct {
	ID        string    `json:"id"`
	Objective string    `json:"objective"`
	Checks    []string  `json:"checks,omitempty"`
	Requires  []string  `json:"requires,omitempty"`
	Judge     string    `json:"judge,omitzero"`
	Limits    Spend     `json:"limits,omitzero"` // Zero for none.
	Created   time.Time `json:"created"`
}

// Progress is how a goal stands. It is saved far more often than its Terms.
type Progress struct {
	ExecutionID string    `json:"execution_id"`
	Status      Status    `json:"status"`
	Summary     string    `json:"summary,omitzero"` // Why it is not active.
	Limited     bool      `json:"limited,omitzero"` // A limit paused it.
	Spent       Spend     `json:"spent"`
	Updated     time.Time `json:"updated"`
}

// Goal is a session's goal.
type Goal struct {
	Terms
	Progress
}

// Changed is the event of a new goal or status, or of a continuation.
type Changed struct {
	session.FeatureEvent
	Goal *Goal // Nil if there is none.
}

// The keys of what is saved with the session.
const (
	termsKey    = "goal"
	progressKey = "goal.progress"
)

// Silences are the lengths of silence from its monitors after which a waiting
// goal gives the model a turn. After the last, it pauses.
var Silences = []time.Duration{10 * time.Minute, 30 * time.Minute, 90 * time.Minute}

// keeper is the feature in one session.
type keeper struct {
	s     *session.Session
	tally tally

	mu    sync.Mutex // Held while the session is called, so a listener must not take it.
	goal  *Goal
	note  string // For the model, at its next step.
	stint *stint
	// surveyed is the goal whose starting files have been recorded.
	surveyed string
}

// stint is the goal's time in one run. It outlasts the goal's being active by
// the rest of that turn, whose spend is still the goal's.
type stint struct {
	fence   context.Context
	running bool
	fresh   bool // It has had no turn.
	resumed bool
	inTurn  bool
	checkIn bool // This turn is for a silence.

	// Once it is not running: how many more requests it may make, for a closing
	// answer, and the count of the user's messages then.
	closing, prompts int

	countedAt time.Time       // Spend has been counted up to this time,
	counted   providers.Usage // and this total of the session's.

	idleTurns   int
	silentSince time.Time // Zero unless it waits for a report.
	checkIns    int
}

// Extension adds goals to a session.
func Extension(s *session.Session) session.Feature {
	k := &keeper{s: s}
	return session.Feature{
		Name:  "goal",
		Tools: []*tools.Tool{getTool(k), updateTool(k)},
		Commands: []session.Command{{
			Name: "goal", Description: "Work until an objective is met; show, pause, resume or clear the goal",
			Hint: `[--check "command"] [--max-turns N] objective | pause | resume | clear`, Run: k.command,
		}},
		Listen: k.tally.listen, Open: k.open, Drive: k.drive, Brief: k.brief, Anchor: k.anchor, BeforeRequest: k.beforeRequest, AfterRun: k.afterRun,
	}
}

func newID(kind string) string { return kind + "-" + strings.ToLower(rand.Text()[:12]) }

func (k *keeper) open() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var g Goal
	var progress map[string]Progress // By goal, since a kill may come between the two records.
	if err := cmp.Or(k.s.Saved(termsKey, &g.Terms), k.s.Saved(progressKey, &progress)); err != nil || g.ID == "" {
		return err
	}
	g.Progress = cmp.Or(progress[g.ID], Progress{ExecutionID: newID("execution"), Status: Active, Updated: g.Created})
	k.goal = &g
	k.tally.forgetWritten()
	if g.Spent.Tokens > 0 {
		k.surveyed = g.ID
	}
	if g.Status == Active {
		k.note = stoppedNote(Interrupted)
	}
	k.publish()
	return nil
}

// running reports whether the goal may take more turns.
func (k *keeper) running() bool {
	return k.stint != nil && k.stint.running && k.stint.fence.Err() == nil
}

// within reports whether the goal's stint is in the run of ctx.
func (k *keeper) within(ctx context.Context) bool {
	return k.stint != nil && session.SameRun(k.stint.fence, ctx)
}

// current returns the goal as it stands, or nil.
func (k *keeper) current() *Goal {
	if k.goal == nil {
		return nil
	}
	k.count()
	g := *k.goal
	if g.Status == Active && !k.running() {
		g.Status = Interrupted
	}
	return &g
}

// count brings the goal's spend up to date.
func (k *keeper) count() {
	st := k.stint
	if st == nil {
		return
	}
	now, total := time.Now(), k.s.Spent()
	k.goal.Spent.add(total.Minus(st.counted))
	k.goal.Spent.Seconds += now.Sub(st.countedAt).Seconds()
	st.countedAt, st.counted = now, total
}

func (k *keeper) save() error {
	k.count()
	k.goal.Updated = time.Now().UTC()
	return k.s.Save(progressKey, map[string]Progress{k.goal.ID: k.goal.Progress})
}

// publish shows the goal in the plan and as an event.
func (k *keeper) publish() {
	g := k.current()
	k.s.SetHeadline(g.headline())
	k.s.Show(Changed{Goal: g})
}

// checkpoint saves and shows the goal. On a full disk the turn fails by itself.
func (k *keeper) checkpoint() {
	k.s.ShowFailure(k.save())
	k.publish()
}

// settle ends the goal's activity, and tells the user. The turn under way goes on.
func (k *keeper) settle(status Status, summary, message string) {
	if k.goal.Status, k.goal.Summary, k.note = status, summary, ""; k.stint != nil {
		k.stint.running, k.stint.closing, k.stint.prompts = false, closingRequests, k.tally.promptCount()
	}
	k.checkpoint()
	k.s.Tell(message)
}

// stop is settle for a stop that the model did not choose: no further request is made.
func (k *keeper) stop(status Status, reason, advice string) {
	if k.stint != nil {
		k.s.Halt(k.stint.fence)
	}
	k.settle(status, reason, "Goal "+string(status)+": "+reason+" "+advice)
	if k.note = stoppedNote(status); k.stint != nil {
		k.stint.closing = -1 // It is halted, so any further request is for the user.
	}
}

const resumeAdvice = "Send `/goal resume` to go on."
