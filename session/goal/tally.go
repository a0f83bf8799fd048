package goal

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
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
	refusals   int // Calls in a row that did nothing,
	stale      int // and that brought nothing new.
	prompts    int
	written    map[string]bool // By the file tools, ignored files too.
}

func (t *tally) watch(on bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.on, t.names, t.recent, t.progressed, t.refusals, t.stale = on, map[string]string{}, nil, false, 0, 0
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
	case session.UserMessage:
		t.stale, t.refusals, t.prompts = 0, 0, t.prompts+1
	case session.Notice:
		if _, news, _ := strings.Cut(e.Text, "]"); e.Report { // Without the label, which may hold an id.
			t.learn(maphash.String(seed, news))
		}
	case session.CallStarted:
		t.names[e.ID] = e.Name
	case session.CallEnded:
		own := t.names[e.ID] == getName || t.names[e.ID] == updateName
		delete(t.names, e.ID)
		if e.Diff != nil && t.written != nil {
			t.written[e.Diff.Path] = true
		}
		if t.stale++; !e.Refused && !own {
			t.learn(e.Fingerprint)
		}
		if e.Refused || own && e.Failed {
			t.refusals++
		} else if !own && !e.Own {
			t.refusals = 0
		}
	}
}

var seed = maphash.MakeSeed()

func (t *tally) learn(news uint64) {
	if !slices.Contains(t.recent, news) {
		t.progressed, t.stale, t.recent = true, 0, append(t.recent[max(0, len(t.recent)-remembered+1):], news)
	}
}

// endTurn reports whether any call of the turn told the model something new.
func (t *tally) endTurn() (progressed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	progressed, t.progressed = t.progressed, false
	return progressed
}

// stuck says how the calls of the turn under way have got nowhere, if they have.
func (t *tally) stuck() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.refusals >= maxRefusals:
		return fmt.Sprintf("the last %d calls were denied, were invalid, or failed to complete it", maxRefusals)
	case t.stale >= maxStaleCalls:
		return fmt.Sprintf("the last %d calls all repeated earlier ones, with the same results", maxStaleCalls)
	}
	return ""
}

// promptCount is how many messages the user has sent.
func (t *tally) promptCount() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.prompts
}

func (t *tally) writtenFiles() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.written))
}
