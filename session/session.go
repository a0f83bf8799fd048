package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"maki/internal/jsonx"
	"maki/internal/text"
	"maki/session/permission"
	"maki/session/store"
	"maki/tools"
	"maki/tools/workspace"
)

// Session is one conversation.
type Session struct {
	// Fixed once it is open.
	ID         string
	host       *Host
	opened     Setup
	logger     *zap.Logger
	env        *tools.Env
	roots      []workspace.Path // The working directory first.
	extensions []Feature
	log        *store.Log // Nil if it is not saved.
	parent     *Subagent  // Set if this is a subagent's session.
	promptID   PromptID
	audience   tools.Audience

	ctx        context.Context // Ends when it closes.
	cancel     context.CancelFunc
	background sync.WaitGroup
	ending     sync.RWMutex // Guards stopped, so that nothing joins background as it is waited for.
	stopped    bool

	mailbox mailbox
	census  census
	config  atomic.Pointer[configuration]
	kit     atomic.Pointer[kit]
	policy  *atomic.Pointer[permission.Policy] // Shared with its subagents.
	dirty   atomic.Bool                        // The log has records that are not yet durable.

	warmed atomic.Bool

	// Each keeps two of a kind of work from overlapping.
	configuring, refreshing, syncing sync.Mutex
	readying, asking                 chan struct{}

	// mu orders the log, the state and the events as one. The runner alone
	// changes the conversation, and so may read it without mu.
	mu           sync.Mutex
	state        state
	defaultModel string
	answered     trustAnswer
	warnings     []string // For the next turn.
	warned       map[string]bool
	apart        map[string]bool // Open calls that no run owns.
	window       int             // Of the model in use, or 0.
	learnt       map[string]int  // Windows that servers have stated, by model.
	compactAsked *compactRequest
	streaming    bool
	deferred     []Notice // Until the streaming ends.
	expectations []*expectation
	lastReport   time.Time
	updated      time.Time
}

func (h *Host) blank(setup Setup) *Session {
	return &Session{
		ID:       setup.ID,
		host:     h,
		opened:   setup,
		logger:   h.Log.WithLazy(zap.String("session", setup.ID)),
		promptID: SystemPrompt,
		audience: tools.Main,
		policy:   new(atomic.Pointer[permission.Policy]),
		readying: make(chan struct{}, 1),
		asking:   make(chan struct{}, 1),
		state:    newState(),
		warned:   map[string]bool{},
		apart:    map[string]bool{},
		learnt:   map[string]int{},
	}
}

func (h *Host) build(setup Setup) (*Session, error) {
	s := h.blank(setup)
	s.ctx, s.cancel = context.WithCancel(h.ctx)
	if err := s.openWorkspace(setup); err != nil {
		s.cancel()
		return nil, err
	}
	for _, extension := range h.extensions {
		s.extensions = append(s.extensions, extension(s))
	}
	s.Refresh()
	return s, nil
}

// resume takes up a saved session: first its log, and then what its features saved.
func (s *Session) resume(replay bool) error {
	if err := s.restore(replay); err != nil {
		return err
	}
	s.settleModel()
	for _, f := range s.features() {
		if f.Open == nil {
			continue
		}
		if err := f.Open(); err != nil {
			return err
		}
	}
	return nil
}

// restore rebuilds the session from its log.
func (s *Session) restore(replay bool) error {
	show := func(Event) {}
	if replay {
		show = s.opened.Client.Event
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	damaged, err := s.log.Scan(func(line []byte) bool {
		var r record
		ok := jsonx.Unmarshal(line, &r) == nil
		if ok {
			s.applyLocked(r, false, show)
		}
		return ok
	})
	if err != nil {
		return err
	}
	s.refreshPolicyLocked()
	// A full disk must not keep the history from being read. The next turn tries again.
	if err := s.endCallsLocked(interrupted, show); err != nil {
		s.showLocked(Notice{Text: err.Error(), Warning: true})
	}
	if damaged > 0 {
		s.logger.Warn("damaged records", zap.Int("count", damaged))
		s.showLocked(Notice{Text: fmt.Sprintf("Skipped %s in this session's file. The rest was loaded.", text.Count(damaged, "damaged record")), Warning: true})
	}
	s.showUsageLocked()
	return nil
}

// endCallsLocked gives a saved result to every call that has none.
func (s *Session) endCallsLocked(reason string, show func(Event)) error {
	open := slices.DeleteFunc(slices.Sorted(maps.Keys(s.state.showing)), func(id string) bool { return s.apart[id] })
	for _, call := range s.state.calls {
		if call.result == nil && !s.state.showing[call.CallID] {
			open = append(open, call.CallID)
		}
	}
	for _, id := range open {
		r := record{Result: &CallEnded{ID: id, Result: tools.Result{Text: reason, Failed: true}}}
		if err := s.saveLocked(r); err != nil {
			return err
		}
		s.applyLocked(r, true, show)
	}
	return nil
}

// Warm starts, in the background, the slow work that opening a session puts off.
func (s *Session) Warm() {
	s.warmed.Store(true)
	s.discover()
	for _, f := range s.extensions {
		if f.Warm != nil && !s.Settings().Disabled[f.Name] {
			s.Go(f.Warm)
		}
	}
}

func (s *Session) discover() {
	s.Go(func(ctx context.Context) { s.Catalog().Discover(ctx, s.ModelSpec(), false, s.showOptions) })
}

func (s *Session) showOptions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.showLocked(OptionsChanged{Options: s.optionsLocked()})
		s.showUsageLocked()
	}
}

func (s *Session) setTitle(title string, replace bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.title != "" && !replace || s.log == nil {
		return nil
	}
	if err := s.log.SetTitle(title); err != nil {
		return err
	}
	return s.commitLocked(record{Title: title})
}

func (s *Session) close(why Ending) error {
	s.Cancel()
	s.mailbox.await()
	for _, f := range s.extensions {
		if f.Close != nil {
			f.Close(why)
		}
	}
	s.release()
	return errors.Join(s.sync(), s.log.Close())
}

// release ends the session's goroutines and processes.
func (s *Session) release() {
	s.stop()
	s.env.Workspace.Close()
}

func (s *Session) stop() {
	s.cancel()
	s.ending.Lock()
	s.stopped = true
	s.ending.Unlock()
	s.background.Wait()
}
