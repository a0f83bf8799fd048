package goal

import (
	"maps"
	"slices"
	"sync"

	"maki/session"
)

// remembered is how many distinct calls are kept, to tell a new one from a repeat.
const remembered = 256

// tally follows the session's calls while a goal runs. It has a lock of its
// own, because it listens from inside the session's.
type tally struct {
	mu         sync.Mutex
	on         bool
	names      map[string]string // Of the calls under way.
	recent     []uint64
	progressed bool
	refusals   int
	written    map[string]bool // By the file tools, ignored files too.
}

func (t *tally) watch(on bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.on, t.names, t.recent, t.progressed, t.refusals = on, map[string]string{}, nil, false, 0
}

func (t *tally) forgetWritten() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = map[string]bool{}
}

func (t *tally) listen(e session.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.on {
		return
	}
	switch e := e.(type) {
	case session.CallStarted:
		t.names[e.ID] = e.Name
	case session.CallEnded:
		own := t.names[e.ID] == getName || t.names[e.ID] == updateName
		delete(t.names, e.ID)
		if e.Diff != nil && t.written != nil {
			t.written[e.Diff.Path] = true
		}
		if e.Refused || own && e.Failed {
			t.refusals++
		} else if !own {
			t.refusals = 0
		}
		if !e.Refused && !own && !slices.Contains(t.recent, e.Print) {
			t.progressed, t.recent = true, append(t.recent[max(0, len(t.recent)-remembered+1):], e.Print)
		}
	}
}

// endTurn reports whether any call of the turn told the model something new.
func (t *tally) endTurn() (progressed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	progressed, t.progressed = t.progressed, false
	return progressed
}

// refusedRunning is how many calls in a row have done nothing.
func (t *tally) refusedRunning() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refusals
}

func (t *tally) writtenFiles() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.written))
}
