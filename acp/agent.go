// Package acp serves the Agent Client Protocol: requests in, session calls out;
// session events in, updates out. Only it knows the wire.
//
// It may import acp/rpc, acp/wire, session, tools, providers and internal.
package acp

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"go.uber.org/zap"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/providers"
	"maki/session"
	"maki/session/hub"
	"maki/session/store"
)

// Options are the settings of a connection.
type Options struct {
	Version string
	// Drain runs each request to its end before reading the next. Nobody is taken
	// to be listening, so nothing is asked.
	Drain bool
	// Guest, if set, makes it one connection of many, from a client that may be on
	// another machine. Its sessions outlive it.
	Guest *hub.Guest
}

// keeper is where a connection's sessions are: in the host itself, or with a guest of its hub.
type keeper interface {
	New(session.Setup) (*session.Session, error)
	Load(setup session.Setup, replay bool) (*session.Session, error)
	Get(id string) (*session.Session, error)
	List(dir string, after store.Info) iter.Seq[store.Info]
	SetTitle(id, title string) (string, error)
	Delete(id string) error
	Close(id string) error
	CloseAll()
}

// agent serves one connection. Requests are handled on its read loop, in order.
// Only a prompt is answered later, so a cancel can never overtake it.
type agent struct {
	Options
	host     *session.Host
	sessions keeper
	conn     *rpc.Conn

	// The read loop alone uses these.
	client  wire.InitializeRequest
	threads map[string]*thread

	mu      sync.Mutex
	prompts map[string]*thread // Those in flight, by request id.
}

// lastWrite is how long a peer gets to read the last messages after a signal.
const lastWrite = 2 * time.Second

// Serve runs until the input ends, the peer stops reading, or ctx ends. It then
// answers what it has read and, unless it is a guest, cancels and saves all
// turns, and ends their processes.
func Serve(ctx context.Context, host *session.Host, in io.Reader, out io.Writer, options Options) {
	// A read of standard input cannot be interrupted, but one of this pipe can.
	input, feed := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(feed, in, make([]byte, 4<<10)) // A server has one for each connection.
		feed.CloseWithError(err)
	}()
	a := &agent{Options: options, host: host, sessions: host, conn: rpc.NewConn(input, out, host.Log), threads: map[string]*thread{}, prompts: map[string]*thread{}}
	if a.Guest != nil {
		a.sessions = a.Guest
		a.conn.Throttle()
	}
	a.conn.Start(a.dispatch)
	select {
	case <-a.conn.InputEnded():
	case <-a.conn.OutputFailed():
	case <-ctx.Done():
	}
	a.conn.Unblock()
	_ = feed.CloseWithError(io.ErrClosedPipe) // Unlike EOF, this drops half a line.
	<-a.conn.InputEnded()
	for _, t := range a.threads {
		t.stopGreeting()
	}
	a.sessions.CloseAll()

	writing, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWrite, giveUp) })()
	a.conn.Close(writing)
}

// errLater is returned by a handler that sends its own answer.
var errLater = errors.New("answered later")

type handler func(*agent, rpc.Request) (any, error)

// method adapts a handler whose parameters are a P.
func method[P any](handle func(*agent, rpc.Request, P) (any, error)) handler {
	return func(a *agent, req rpc.Request) (any, error) {
		var params P
		if req.Params != nil {
			if err := jsonx.Unmarshal(req.Params, &params); err != nil {
				return nil, session.Invalid("bad params for %s: %s", req.Method, jsonx.Explain(err))
			}
		}
		return handle(a, req, params)
	}
}

var methods = map[string]handler{
	"initialize":                method((*agent).initialize),
	"authenticate":              method((*agent).authenticate),
	"auth/status":               method((*agent).authStatus),
	"logout":                    method((*agent).logout),
	"session/new":               method((*agent).newSession),
	"session/load":              method((*agent).loadSession),
	"session/resume":            method((*agent).loadSession),
	"session/list":              method((*agent).listSessions),
	"session/close":             method((*agent).closeSession),
	"session/delete":            method((*agent).deleteSession),
	"session/set_title":         method((*agent).setTitle),
	"session/set_mode":          method((*agent).setMode),
	"session/set_config_option": method((*agent).setConfigOption),
	"session/prompt":            method((*agent).prompt),
	"session/cancel":            method((*agent).cancel),
	"_session/steering":         method((*agent).steer),
	goalMethod:                  method((*agent).controlGoal),
	"$/cancel_request":          method((*agent).cancelRequest),
}

func (a *agent) dispatch(req rpc.Request) {
	defer func() {
		if cause := recover(); cause != nil {
			a.host.Log.Error("panic", zap.String("method", req.Method), zap.Any("cause", cause), zap.StackSkip("stack", 1))
			a.reply(req, nil, errors.New("a defect in Maki failed this request; the log has the details"))
		}
	}()
	a.host.Log.Debug("request", zap.String("method", req.Method))
	handle := methods[req.Method]
	if handle == nil {
		a.reply(req, nil, rpc.Errorf(rpc.CodeNoMethod, "unknown method %.100q", req.Method))
	} else if result, err := handle(a, req); !errors.Is(err, errLater) {
		a.reply(req, result, err)
	}
}

// reply answers a request. It is the one place where an error gets its code.
func (a *agent) reply(req rpc.Request, result any, err error) {
	if err == nil {
		a.conn.Reply(req, result, nil)
		return
	}
	failure := &rpc.Error{Code: rpc.CodeInternal, Message: a.host.Secrets.Mask(err.Error())}
	_, invalid := errors.AsType[session.InvalidError](err)
	_, misconfigured := errors.AsType[*config.Error](err)
	switch coded, hasCode := errors.AsType[*rpc.Error](err); {
	case hasCode:
		failure = coded
	case invalid, misconfigured, errors.Is(err, store.ErrBadID), errors.Is(err, store.ErrExists):
		failure.Code = rpc.CodeInvalidParams
	case errors.Is(err, store.ErrNotFound):
		failure.Code = rpc.CodeNotFound
		failure.Message += "; find its id with session/list and open it with session/load, or call session/new"
	case providers.Credentials.Is(err):
		failure.Code = rpc.CodeAuthRequired
	}
	a.host.Log.Info("request failed", zap.String("method", req.Method), zap.Int64("code", failure.Code), zap.String("error", failure.Message))
	a.conn.Reply(req, nil, failure)
}

func (a *agent) initialize(_ rpc.Request, p wire.InitializeRequest) (any, error) {
	if p.ProtocolVersion == nil {
		return nil, session.Invalid("protocolVersion is required; send %d", wire.Version)
	}
	a.client = p
	r := wire.InitializeResponse{
		ProtocolVersion: wire.Version,
		AuthMethods:     a.authMethods(),
		Meta:            a.extensions(),
		AgentInfo:       wire.Implementation{Name: "maki", Title: "Maki", Version: a.Version},
	}
	can := &r.AgentCapabilities
	can.LoadSession, can.Prompt.Image, can.Prompt.EmbeddedContext = true, true, true
	can.MCP.HTTP, can.MCP.SSE = true, true
	return r, nil
}
