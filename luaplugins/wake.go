package luaplugins

import (
	"context"
	"slices"
	"sync"
	"time"

	"maki/session"
)

// This file decides which prompt a plugin's wake runs in.

// grace is how long a command or a TurnEnd listener waits for a task that is free to outlive it.
const grace = 2 * time.Second

// host returns the errand whose prompt e speaks in.
func (e *errand) host() *errand {
	if e.patron != nil && e.patron.ctx.Err() == nil {
		return e.patron
	}
	return e
}

// outlive ties to the task some work that goes on after it, and that has callbacks. A tool
// call stays open for it, since it may be what finishes the call. If it may wake the session,
// the prompt is held open for it, as for a monitor. Work that may be brief first gets its grace.
// For other work, the result lets the prompt go before it has ended.
func (c *call) outlive(work *errand, name string, brief bool) (letGo func()) {
	if c.tool != nil {
		c.hold()
		release := sync.OnceFunc(c.release)
		c.tool.atEnd(release)
		context.AfterFunc(work.ctx, release)
	}
	host := c.host()
	wakes := c.o.wakes.Load() && (host.nextRun != nil || c.tool != nil && !c.tool.quiet)
	expect := func() (withdraw func()) {
		withdraw = sync.OnceFunc(host.seat.s.Expect(name))
		context.AfterFunc(work.ctx, withdraw)
		return withdraw
	}
	letGo = func() {}
	switch {
	case brief && c.nextRun != nil:
		work.patron = host
		host.hold()
		go func() {
			defer host.release()
			if pause(work.ctx, grace) == nil && wakes {
				expect()
				host.nextRun()
			}
		}()
	case wakes:
		letGo = expect()
		if host.nextRun != nil { // A command has no run to hold until it asks.
			c.starts = append(c.starts, func() { host.nextRun() })
		}
	}
	return letGo
}

// report sends a session a notice, once the task waits or ends.
func (c *call) report(st *seat, notice session.Report) error {
	host := c.host()
	if st != host.seat || host.nextRun == nil {
		return c.later(func() { st.s.Report(notice) })
	}
	c.due = append(c.due, notice)
	if len(c.due) == 1 { // They go as one, so that the turn has them all.
		c.starts = append(c.starts, func() {
			st.hold(host, c.due)
			c.due = nil
		})
	}
	return nil
}

// heldNotice is a notice for the next turn of a run.
type heldNotice struct {
	session.Report
	from *errand
	run  context.Context
}

// hold keeps an errand's notices for the next turn, if one asks for that turn or they
// must follow one that has. If there is to be no such turn, they wait for the user.
func (st *seat) hold(from *errand, notices []session.Report) {
	st.holding.Lock()
	defer st.holding.Unlock()
	var run context.Context
	if slices.ContainsFunc(notices, func(n session.Report) bool { return n.Wake }) {
		run = from.nextRun()
	} else if i := slices.IndexFunc(st.held, func(n heldNotice) bool { return n.from == from }); i >= 0 {
		run = st.held[i].run
	}
	for i := range notices {
		notices[i].Wake = false
	}
	if run == nil || run.Err() != nil {
		st.s.Report(notices...)
		return
	}
	st.held = append(st.held, mapped(notices, func(n session.Report) heldNotice { return heldNotice{n, from, run} })...)
}

// release gives the session the notices that are held for a run, and reports whether there were any.
func (st *seat) release(ctx context.Context) (found bool) {
	st.events.flush(ctx)
	st.holding.Lock()
	defer st.holding.Unlock()
	var due []session.Report
	st.held = slices.DeleteFunc(st.held, func(n heldNotice) bool {
		mine := session.SameRun(n.run, ctx)
		if !mine && n.run.Err() == nil {
			return false
		}
		due = append(due, n.Report)
		found = found || mine
		return true
	})
	if due != nil {
		st.s.Report(due...)
	}
	return found
}

// overtaken reports whether, as a cancelled run ends, a command has a turn waiting in the next.
func (st *seat) overtaken() bool {
	st.holding.Lock()
	defer st.holding.Unlock()
	return slices.ContainsFunc(st.held, func(n heldNotice) bool { return n.run.Err() == nil })
}

func (st *seat) drive(ctx context.Context, _ session.Pending) session.Drive {
	return session.Drive{Go: st.release(ctx)}
}

func (st *seat) afterRun(ctx context.Context, _ session.Outcome) { st.release(ctx) }
