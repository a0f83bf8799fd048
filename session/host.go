// Package session runs conversations. Each session has one mailbox that takes
// its inputs, one runner that turns them into model requests and tool calls,
// one log, and one ordered stream of events that says nothing of any protocol.
// Features join through Extension.
//
// It may import session/compact, session/permission, session/store, tools, providers and internal.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/secret"
	"maki/internal/text"
	"maki/providers/registry"
	"maki/session/permission"
	"maki/session/store"
	"maki/tools/workspace"
	"maki/tools/workspace/ssh"
)

// Host owns the sessions of a process. It is safe for concurrent use, but calls
// that name the same session should be made in turn.
type Host struct {
	Dirs     config.Dirs
	Settings config.Settings
	Secrets  *secret.Set
	Log      *zap.Logger
	Waits    Waits
	Scripts  Scripts // Optional.

	ctx         context.Context
	extensions  []Extension
	registry    *registry.Registry
	store       store.Store
	connections ssh.Pool
	isolated    string // See Isolate.

	mu   sync.Mutex
	open map[string]*Session
}

// NewHost returns a Host whose work is cancelled when ctx ends.
func NewHost(ctx context.Context, dirs config.Dirs, settings config.Settings, secrets *secret.Set, log *zap.Logger, extensions ...Extension) *Host {
	return &Host{
		Dirs:       dirs,
		Settings:   settings,
		Secrets:    secrets,
		Log:        log,
		Waits:      Waits{Hold: 10 * time.Minute, Question: time.Minute},
		ctx:        ctx,
		extensions: append([]Extension{workspaceTools, builtins}, extensions...),
		registry:   registry.New(ctx, dirs, secrets, log),
		store:      store.Store{Dir: dirs.Own("sessions"), Secrets: secrets},
		open:       map[string]*Session{},
	}
}

// Setup is how a front end wants a session opened.
type Setup struct {
	ID        string // Optional for a new session.
	Dir       string // Optional for a saved one.
	ExtraDirs []string
	Client    Client
	Buffers   workspace.Buffers  // Optional.
	Forms     Forms              // Optional.
	Wake      config.Wake        // What suits the client, unless the user has chosen.
	Servers   []config.MCPServer // The client's MCP servers.
	Offline   bool               // It is only looked at, and must not connect to an SSH host.
	Model     string             // In place of the flag's.
	Rules     []permission.Rule  // What an isolated session may do.

	SystemPrompt, AppendSystemPrompt string
}

// InvalidError is a request that cannot be met as it stands.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalid returns an InvalidError.
func Invalid(format string, args ...any) error { return InvalidError(fmt.Sprintf(format, args...)) }

// New starts a session. Like Load, it does nothing slow: see Session.Warm.
func (h *Host) New(setup Setup) (*Session, error) {
	if setup.ID == "" {
		setup.ID = store.NewID()
	}
	s, err := h.build(setup)
	if err != nil {
		return nil, err
	}
	s.ensureModel()
	if c := s.config.Load(); !c.provisional() {
		err = c.catalog.Check(s.ModelSpec())
	}
	if err == nil {
		s.log, err = h.store.Create(setup.ID, s.Dir())
	}
	if err != nil {
		s.release()
		return nil, err
	}
	h.adopt(s)
	return s, nil
}

// Load opens a saved session, and replays it to the client if asked to. If it
// is open already, it is closed first.
func (h *Host) Load(setup Setup, replay bool) (*Session, error) {
	if s, err := h.Get(setup.ID); err == nil {
		if setup.Dir, err = settleDir(s.log.Header, setup.Dir); err != nil {
			return nil, err
		}
		if err := h.close(setup.ID, Replaced); err != nil {
			return nil, err
		}
	}
	log, err := h.store.Open(setup.ID)
	if err != nil {
		return nil, err
	}
	var s *Session
	if setup.Dir, err = settleDir(log.Header, setup.Dir); err == nil {
		s, err = h.build(setup)
	}
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	s.log = log
	if err := s.resume(replay); err != nil {
		s.release()
		return nil, errors.Join(err, log.Close())
	}
	h.adopt(s)
	return s, nil
}

// settleDir returns the folder for a saved session. That is its own, unless the project has moved.
func settleDir(saved store.Header, asked string) (string, error) {
	if _, err := os.Stat(saved.Dir); asked != "" && err == nil && !SameDir(saved.Dir, asked) {
		return "", Invalid("session %q belongs to the folder %s, not %s", saved.ID, saved.Dir, asked)
	}
	return cmp.Or(asked, saved.Dir), nil
}

// SameDir reports whether two paths name one folder.
func SameDir(a, b string) bool {
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func (h *Host) adopt(s *Session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open[s.ID] = s
}

// Get returns an open session.
func (h *Host) Get(id string) (*Session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.open[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("session %.140q %w among the open ones", id, store.ErrNotFound)
}

// Close cancels a session's work, waits until that is saved, and ends what it started.
func (h *Host) Close(id string) error { return h.close(id, Closed) }

func (h *Host) close(id string, why Ending) error {
	s, err := h.Get(id)
	if err != nil {
		return err
	}
	h.mu.Lock()
	delete(h.open, id)
	h.mu.Unlock()
	return s.close(why)
}

// Sessions returns the open sessions, by id.
func (h *Host) Sessions() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.open), func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
}

// CloseAll closes every open session.
func (h *Host) CloseAll() {
	var closing sync.WaitGroup
	for _, s := range h.Sessions() {
		closing.Go(func() {
			if err := h.close(s.ID, Shutdown); err != nil {
				h.Log.Error("close session", zap.String("session", s.ID), zap.Error(err))
			}
		})
	}
	closing.Wait()
}

// Delete closes a session and removes all that is stored of it.
func (h *Host) Delete(id string) error {
	_ = h.Close(id) // It need not be open, and what it could not save is no longer wanted.
	if err := h.store.Delete(id); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(h.spillDir(id)), os.RemoveAll(h.keptDir(id)), os.RemoveAll(h.planPath(id)))
}

func (h *Host) spillDir(id string) string { return h.records().Own("output", id) }
func (h *Host) keptDir(id string) string  { return h.records().Kept(id) }
func (h *Host) planPath(id string) string { return filepath.Join(h.records().State, "plans", id+".md") }

// SetTitle renames a session, open or not, and returns the title as stored.
func (h *Host) SetTitle(id, title string) (string, error) {
	title = text.Line(h.Secrets.Mask(title), store.MaxTitle)
	if title == "" {
		return "", Invalid("the title is empty")
	}
	if s, err := h.Get(id); err == nil {
		return title, s.setTitle(title, true)
	}
	log, err := h.store.Open(id)
	if err != nil {
		return "", err
	}
	if err = log.Append(jsonx.Append(nil, record{Title: title})); err == nil {
		err = errors.Join(log.SetTitle(title), log.Sync())
	}
	return title, errors.Join(err, log.Close())
}

// List yields saved sessions, newest first, from after a given one. With a
// folder, it yields only that folder's.
func (h *Host) List(dir string, after store.Info) iter.Seq[store.Info] {
	return func(yield func(store.Info) bool) {
		same := map[string]bool{}
		for info := range h.store.List(after) {
			if _, known := same[info.Dir]; !known {
				same[info.Dir] = dir == "" || SameDir(dir, info.Dir)
			}
			if same[info.Dir] && !yield(info) {
				return
			}
		}
	}
}

// Export writes a session's log.
func (h *Host) Export(id string, to io.Writer) error { return h.store.Export(id, to) }

// Saved returns the header of a session, which may be open, here or elsewhere.
func (h *Host) Saved(id string) (store.Header, error) { return h.store.Header(id) }
