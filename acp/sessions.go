package acp

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/session"
	"maki/session/store"
)

// pageSize is the number of sessions in a page of session/list.
const pageSize = 200

var errNoSessionID = session.Invalid("sessionId is required; use the one that session/new returned")

func (a *agent) thread(p wire.SessionRequest) (*thread, error) {
	if p.SessionID == "" {
		return nil, errNoSessionID
	}
	t := a.threads[p.SessionID]
	if t == nil {
		return nil, fmt.Errorf("session %.140q %w among the open ones", p.SessionID, store.ErrNotFound)
	}
	s, err := a.sessions.Get(p.SessionID)
	if err != nil {
		return nil, err
	}
	if s != t.session { // It has been out of memory.
		t.session = s
		s.Warm()
	}
	return t, nil
}

func (a *agent) setup(id string, p wire.SetupRequest) (*thread, session.Setup, error) {
	t := newThread(a, id)
	setup := session.Setup{ID: id, Dir: p.Cwd, ExtraDirs: p.AdditionalDirectories, Client: t, Wake: a.wake(), Servers: mcpServers(p.MCPServers)}
	if fs := a.client.ClientCapabilities.FS; bool(fs.ReadTextFile || fs.WriteTextFile) && !a.Drain {
		setup.Buffers = t
	}
	if bool(a.client.ClientCapabilities.Elicitation.Form) && !a.Drain {
		setup.Forms = t
	}
	if p.Cwd == "" {
		return nil, setup, session.Invalid("cwd is required: the absolute path of the session's folder")
	}
	if p.SystemPrompt == nil {
		return t, setup, nil
	}
	var texts []string
	for _, block := range p.SystemPrompt.Content {
		if block.Type != "text" || block.Text == nil {
			return nil, setup, session.Invalid("systemPrompt takes only text blocks")
		}
		texts = append(texts, *block.Text)
	}
	switch prompt := strings.Join(texts, "\n\n"); {
	case strings.TrimSpace(prompt) == "":
		return nil, setup, session.Invalid("systemPrompt is empty; leave it out instead")
	case p.SystemPrompt.Mode == "append":
		setup.AppendSystemPrompt = prompt
	case p.SystemPrompt.Mode == "override":
		setup.SystemPrompt = prompt
	default:
		return nil, setup, session.Invalid("unknown systemPrompt mode %q: use append or override", p.SystemPrompt.Mode)
	}
	return t, setup, nil
}

func (a *agent) newSession(req rpc.Request, p wire.SetupRequest) (any, error) {
	id := p.Meta.SessionID
	if id == "" {
		id = store.NewID()
	}
	t, setup, err := a.setup(id, p)
	if err == nil {
		t.session, err = a.sessions.New(setup)
	}
	if err != nil {
		return nil, err
	}
	return nil, a.opened(req, t, wire.SetupResponse{SessionID: id})
}

func (a *agent) loadSession(req rpc.Request, p wire.SetupRequest) (any, error) {
	if p.SessionID == "" {
		return nil, errNoSessionID
	}
	t, setup, err := a.setup(p.SessionID, p)
	if err != nil {
		return nil, err
	}
	a.forget(p.SessionID)
	if t.session, err = a.sessions.Load(setup, req.Method == "session/load"); err != nil {
		return nil, err
	}
	return nil, a.opened(req, t, wire.SetupResponse{})
}

// opened answers a setup request, and only then sends what a client would
// drop for a session that it does not yet know.
func (a *agent) opened(req rpc.Request, t *thread, r wire.SetupResponse) error {
	a.threads[t.id] = t
	// The session cannot be asked under the lock, so a change that comes meanwhile wins.
	t.mu.Lock()
	t.options = nil
	t.mu.Unlock()
	options := t.session.Options()
	t.mu.Lock()
	if t.options == nil {
		t.mode, t.options = options.Mode, configOptions(options)
	}
	r.Modes, r.ConfigOptions = modes(t.mode), t.options
	a.reply(req, r, nil)
	close(t.known)
	t.mu.Unlock()
	t.greet(r.ConfigOptions)
	runtime.Gosched() // The answer is written before packages take every core.
	t.session.Warm()
	a.host.Log.Info("session open", zap.String("session", t.id), zap.String("client", a.client.ClientInfo.Name), zap.String("model", options.Model.Spec()))
	return errLater
}

// forget stops what the connection does for a session on its own.
func (a *agent) forget(id string) {
	if t := a.threads[id]; t != nil {
		t.stopGreeting()
	}
}

func (a *agent) closeSession(_ rpc.Request, p wire.SessionRequest) (any, error) {
	if _, err := a.thread(p); err != nil {
		return nil, err
	}
	a.forget(p.SessionID)
	delete(a.threads, p.SessionID)
	return wire.Empty{}, a.sessions.Close(p.SessionID)
}

func (a *agent) deleteSession(_ rpc.Request, p wire.SessionRequest) (any, error) {
	if p.SessionID == "" {
		return nil, errNoSessionID
	}
	a.forget(p.SessionID)
	delete(a.threads, p.SessionID)
	return wire.Empty{}, a.sessions.Delete(p.SessionID)
}

func (a *agent) setTitle(_ rpc.Request, p wire.SetTitleRequest) (any, error) {
	if p.SessionID == "" {
		return nil, errNoSessionID
	}
	title, err := a.sessions.SetTitle(p.SessionID, p.Title)
	return wire.SetTitleResponse{Title: title}, err
}

func (a *agent) listSessions(_ rpc.Request, p wire.ListRequest) (any, error) {
	if p.Cwd != "" && !filepath.IsAbs(p.Cwd) {
		return nil, session.Invalid("cwd must be an absolute path")
	}
	var after store.Info
	if p.Cursor != "" {
		stamp, id, _ := strings.Cut(p.Cursor, ":")
		nanos, err := strconv.ParseInt(stamp, 10, 64)
		if after.ID, after.Updated = id, time.Unix(0, nanos); err != nil || id == "" {
			return nil, session.Invalid("the cursor is not one that session/list returned")
		}
	}
	r := wire.ListResponse{Sessions: []wire.SessionInfo{}}
	for info := range a.sessions.List(p.Cwd, after) {
		if info.Dir == "" { // Its header is damaged, and the protocol needs a folder.
			continue
		}
		if len(r.Sessions) == pageSize {
			r.NextCursor = fmt.Sprintf("%d:%s", after.Updated.UnixNano(), after.ID)
			break
		}
		entry := wire.SessionInfo{SessionID: info.ID, Cwd: info.Dir, Title: info.Title, UpdatedAt: info.Updated.UTC().Format("2006-01-02T15:04:05.000Z")}
		if s, err := a.host.Get(info.ID); err == nil {
			entry.AdditionalDirectories = s.ExtraDirs()
		}
		r.Sessions, after = append(r.Sessions, entry), info
	}
	return r, nil
}
