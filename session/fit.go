package session

import (
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"sync"

	"maki/providers"
)

// maxFutile is how many compactions in a row may fail to make room.
const maxFutile = 2

// tryFitted is try, with room made first if it is plainly needed, and again if the provider finds it so.
func (t *turn) tryFitted(a *attempt, standby bool) error {
	auto := t.catalog.Env.Get("MAKI_DISABLE_AUTOCOMPACT") != "1"
	if err := t.compactIfDue(auto); err != nil {
		return err
	}
	for tries := 0; ; tries++ {
		t.request.Model.MaxOutput = t.model.Leaving(t.state.size()).MaxOutput
		failure := t.wouldBeCut()
		if failure == nil {
			failure = t.try(a, standby)
		}
		if !tooLarge(failure) || !auto || tries == maxFutile {
			return failure
		}
		t.learnWindow(failure)
		changed, err := t.makeRoom(max(t.state.size(), t.model.Window), true)
		if err != nil {
			return err
		}
		if !changed {
			return failure
		}
	}
}

// compactIfDue serves a waiting /compact and, if auto is set, makes room in a conversation that is over its limit.
func (t *turn) compactIfDue(auto bool) error {
	if asked := t.takeCompactRequest(); asked != nil {
		if err := t.compactOnRequest(asked); err != nil {
			return err
		}
	}
	switch size := t.state.size(); {
	case size <= t.compactionLimit(t.model.Window) || !auto:
		t.futile = 0
	case t.futile < maxFutile:
		t.futile++
		_, err := t.makeRoom(size, false)
		return err
	case size > t.model.Window:
		message := fmt.Sprintf("after compacting twice, the conversation still has %d tokens, and %s takes %d", size, t.model.Spec(), t.model.Window)
		return &providers.Error{Cause: providers.Overflow, Message: message}
	}
	return nil
}

// tooLarge reports whether a request failed because it does not fit the model.
func tooLarge(err error) bool { return providers.Overflow.Is(err) || providers.Budget.Is(err) }

var statedWindow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:maximum context length is|maximum prompt length is|tokens >|context size \(|window is at most) ?(\d+)`)
})

// learnWindow believes a server that names a smaller window than was thought.
func (t *turn) learnWindow(overflow error) {
	const least = 4096 // Below this, nothing but the tools would fit.
	if found := statedWindow().FindStringSubmatch(overflow.Error()); found != nil {
		if n, _ := strconv.Atoi(found[1]); n >= least && n < t.model.Window {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.model.Window, t.window, t.learnt[t.using] = n, n, n
		}
	}
}

// wouldBeCut refuses a request that is larger than the very window that it asks the server for.
func (t *turn) wouldBeCut() error {
	if t.model.MaxWindow == 0 {
		return nil
	}
	if sent := t.state.conversation.TextTokens(!t.request.NoCalls); sent > t.model.Window {
		return t.windowError(fmt.Sprintf("the conversation has about %d tokens, and the window is %d", sent, t.model.Window))
	}
	return nil
}

func (t *turn) windowError(what string) error {
	return &providers.Error{Provider: t.model.Provider, Cause: providers.Overflow,
		Message: what + "; raise the server's window, and set context_window in providers.toml or ollama_num_ctx in init.lua"}
}

// silentCut reports a server that has counted far fewer tokens than it was sent.
func (t *turn) silentCut(used providers.Usage) error {
	const least = 256 // Below this, it is not counting the whole prompt at all.
	counted := used.Sent()
	if !t.model.MayCut || counted < least {
		return nil
	}
	sent := t.state.conversation.TextTokens(!t.request.NoCalls)
	// Dropping old messages leaves the count just under the real window, which is a power of two.
	window := 1 << bits.Len(uint(counted-1))
	halved := counted*2 <= sent
	stoppedAtWindow := counted*6 <= sent*5 && counted*8 >= window*7
	if sent-counted < 1000 || !halved && !stoppedAtWindow {
		return nil
	}
	return t.windowError(fmt.Sprintf("the server cut the prompt: it read %d of about %d tokens, so its window is at most %d", counted, sent, window))
}
