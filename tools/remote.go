package tools

import (
	"sync"

	"maki/tools/workspace"
)

// Remote returns the workspace if it is on another machine, or else nil.
func (e *Env) Remote() workspace.Remote {
	remote, _ := e.Workspace.(workspace.Remote)
	return remote
}

// Here returns the Env for work that stays on this machine, as a plugin's does.
func (e *Env) Here() *Env {
	if e.Local == nil {
		return e
	}
	here := e.Local.Fork("")
	here.memory = e
	return here
}

// toolName returns what the model knows a workspace tool as.
func (e *Env) toolName(local string) string {
	if e.Remote() != nil {
		return RemotePrefix + local
	}
	return local
}

// view shows a call. One on another machine names that, and has no location
// that an editor could open.
func (e *Env) view(title string, locations ...Location) View {
	if remote := e.Remote(); remote != nil {
		return View{Title: "[" + remote.Host() + "] " + title}
	}
	return View{Title: title, Locations: locations}
}

// overlap does pieces of work that look at files: in turn on this machine, and
// all at once on another, where each would wait for a round trip.
func (e *Env) overlap(n int, work func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		if e.Remote() != nil {
			running.Go(func() { work(i) })
		} else {
			work(i)
		}
	}
	running.Wait()
}
