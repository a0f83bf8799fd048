package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/pathx"
	"maki/internal/text"
	"maki/providers"
	"maki/session/permission"
	"maki/session/store"
	"maki/tools"
	"maki/tools/workspace"
)

// Session is one conversation.
type Session struct {
	// Fixed once it is open.
	ID       string
	host     *Host
	client   Client
	logger   *zap.Logger
	env      *tools.Env
	roots    []workspace.Path // The working directory first.
	prompts  struct{ replace, extra string }
	features []Feature
	tools    []*tools.Tool
	log      *store.Log
	wake     config.Wake

	ctx        context.Context // Ends when it closes.
	cancel     context.CancelFunc
	background sync.WaitGroup

	mailbox mailbox
	setup   atomic.Pointer[configuration]
	policy  atomic.Pointer[permission.Policy]
	asking  sync.Mutex // Held while a question is open.
	syncing sync.Mutex
	dirty   atomic.Bool // The log has records that are not yet durable.

	// mu orders the log, the state and the events as one. The runner alone
	// changes the conversation, and so may read it without mu.
	mu           sync.Mutex
	state        state
	defaultModel string
	answered     trustAnswer
	warnings     []string // For the next turn.
	warned       map[string]bool
	window       int            // Of the model in use, or 0.
	learnt       map[string]int // Windows that servers have stated, by model.
	compactAsked *compactRequest
	streaming    bool
	deferred     []Notice // Until the streaming ends.
	expectations []*expectation
	lastReport   time.Time
}

func (h *Host) build(setup Setup) (*Session, error) {
	s := &Session{
		ID: setup.ID, host: h, client: setup.Client, logger: h.Log.WithLazy(zap.String("session", setup.ID)),
		state:  state{callIDs: map[string]bool{}, showing: map[string]bool{}, saved: map[string]jsonx.Raw{}, spentOn: map[string]providers.Usage{}},
		wake:   cmp.Or(h.Settings.Wake, setup.Wake, config.WakeHold),
		warned: map[string]bool{}, learnt: map[string]int{},
	}
	s.prompts.replace = cmp.Or(setup.SystemPrompt, h.Settings.SystemPrompt)
	s.prompts.extra = strings.TrimSpace(h.Settings.AppendSystemPrompt + "\n\n" + setup.AppendSystemPrompt)

	local := workspace.NewLocal(h.Dirs.Home, func() []string { return s.setup.Load().catalog.ChildEnv() })
	for _, dir := range append([]string{setup.Dir}, setup.ExtraDirs...) {
		if !filepath.IsAbs(dir) {
			return nil, Invalid("the folder %q must be an absolute path", dir)
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, Invalid("%s is not a folder that exists", dir)
		}
		root, err := local.Resolve("", dir)
		if err != nil {
			return nil, err
		}
		s.roots = append(s.roots, root)
	}
	s.env = &tools.Env{
		Workspace: local, Dir: s.roots[0], Secrets: h.Secrets, SpillDir: h.spillDir(s.ID),
		GlobalIgnore: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(h.Dirs.Home, ".config")), "git", "ignore"),
		Exposure:     func(tool string, path workspace.Path) tools.Exposure { return s.policy.Load().Exposure(tool, path) },
	}
	if setup.Buffers != nil {
		s.env.Workspace = workspace.NewEditor(local, setup.Buffers, func(real string) bool { return pathx.WithinAny(s.realRoots(), real) })
	}
	if err := s.configure(); err != nil {
		return nil, err
	}
	s.env.ProjectRoot = s.setup.Load().project.Root
	s.ctx, s.cancel = context.WithCancel(h.ctx)
	if err := s.extend(); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *Session) realRoots() []string {
	roots := make([]string, len(s.roots))
	for i, root := range s.roots {
		roots[i] = root.Real
	}
	return roots
}

// Dir is the session's working directory.
func (s *Session) Dir() string { return s.env.Dir.Abs }

// ExtraDirs are the session's other folders.
func (s *Session) ExtraDirs() (dirs []string) {
	for _, root := range s.roots[1:] {
		dirs = append(dirs, root.Abs)
	}
	return dirs
}

// restore rebuilds the session from its log.
func (s *Session) restore(replay bool) error {
	show := func(Event) {}
	if replay {
		show = s.client.Event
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
	if s.host.Settings.Model == "" && s.setup.Load().catalog.Check(s.state.epoch.Chosen) == nil {
		s.defaultModel = s.state.epoch.Chosen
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
	open := slices.Sorted(maps.Keys(s.state.showing))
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
	s.background.Go(func() { s.setup.Load().catalog.Discover(s.ctx, s.modelSpec(), false, s.showOptions) })
}

func (s *Session) showOptions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.showLocked(OptionsChanged{s.optionsLocked()})
		s.showUsageLocked()
	}
}

func (s *Session) setTitle(title string, replace bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.title != "" && !replace {
		return nil
	}
	if err := s.log.SetTitle(title); err != nil {
		return err
	}
	return s.commitLocked(record{Title: title})
}

// Warn has a warning shown at the next turn, when the client is sure to be listening.
func (s *Session) Warn(warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, warning)
}

// warnOnce shows a warning unless this session has shown it already.
func (s *Session) warnOnce(warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.warned[warning] {
		s.warned[warning] = true
		s.showLocked(Notice{Text: warning, Warning: true})
	}
}

func (s *Session) close() error {
	s.Cancel()
	s.release()
	return errors.Join(s.sync(), s.log.Close())
}

// release ends the session's goroutines and processes.
func (s *Session) release() {
	s.cancel()
	s.background.Wait()
	s.env.Workspace.Close()
}
