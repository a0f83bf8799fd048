// Package procgroup runs a command together with all that it starts, so that
// they can be ended as one, and so that they end if this process is killed.
//
// It may import no other package of Maki.
package procgroup

import (
	"os/exec"
	"time"
)

// grace is how long a group may take to end by itself once asked to.
const grace = time.Second

// Group is a started command and its descendants. Its owner must call Stop.
type Group struct {
	os osGroup
}

// Start starts cmd with no controlling terminal. The caller waits for cmd.
func Start(cmd *exec.Cmd) (*Group, error) {
	g := new(Group)
	if err := g.os.start(cmd); err != nil {
		return nil, err
	}
	return g, nil
}

// Alive reports whether any member is still running.
func (g *Group) Alive() bool { return g.os.alive() }

// Kill ends the members at once. Stop must still be called.
func (g *Group) Kill() { g.os.end(true) }

// Stop asks the members to end, kills those that do not, and frees the group.
// It must be called once.
func (g *Group) Stop() {
	defer g.os.release()
	for _, force := range []bool{false, true} {
		if !g.Alive() {
			return
		}
		g.os.end(force)
		deadline := time.Now().Add(grace)
		for pause := 200 * time.Microsecond; g.Alive() && time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
			time.Sleep(pause)
		}
	}
}
