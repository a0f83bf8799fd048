package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/retry"
	"maki/internal/text"
)

const (
	maxMessage = 16 << 20
	// handshakeVersion is the last revision that begins with initialize. It is tried
	// first, since older servers may hang or exit on the request that begins newer ones.
	handshakeVersion = "2025-11-25"
	// grace is how long a server has to end by itself.
	grace = 300 * time.Millisecond
)

// carrier is what a connection runs over: a process, or HTTP.
type carrier interface {
	sdk.Transport
	// release ends it and all its requests, and waits. It may be called again.
	release()
	// cause says why it ended, if it ended by itself.
	cause() error
}

// link is one connection to a server.
type link struct {
	carrier carrier
	session *sdk.ClientSession
	opened  time.Time
	timeout time.Duration
	broken  atomic.Bool   // A request has found it so, perhaps before it is gone.
	gone    chan struct{} // Closed when the connection has ended.
	err     error         // Set before that.
}

// dial tries each way of connecting, for as long as the server answers with a refusal.
func (s *Server) dial(ctx context.Context) (*link, error) {
	l, first := s.dialOnce(ctx, handshakeVersion, s.Config.SSE)
	err := first
	if refused(err) && !s.Config.SSE {
		if l, err = s.dialOnce(ctx, "", false); refused(err) && s.Config.URL != "" {
			l, err = s.dialOnce(ctx, handshakeVersion, true)
		}
	}
	if err != nil {
		return nil, first
	}
	return l, nil
}

// refusal is an error that a server sent.
type refusal struct{ error }

func refused(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

func (s *Server) dialOnce(ctx context.Context, version string, sse bool) (_ *link, err error) {
	l := &link{opened: time.Now(), timeout: s.Config.Timeout, gone: make(chan struct{})}
	if s.Config.URL != "" {
		l.carrier, err = newEndpoint(s.Config, sse)
	} else {
		l.carrier, err = startProcess(s.Config, s.host)
	}
	if err != nil {
		return nil, err
	}
	markStale := func() {
		select {
		case s.stale <- struct{}{}:
		default:
		}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "maki", Title: "Maki", Version: s.host.Version}, &sdk.ClientOptions{
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { markStale() },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { markStale() },
	})
	root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.host.Dir), "/")}
	client.AddRoots(&sdk.Root{URI: root.String(), Name: filepath.Base(s.host.Dir)}) //nolint:staticcheck // Deprecated, but servers still ask.
	l.session, err = request(ctx, l, func(ctx context.Context) (*sdk.ClientSession, error) {
		return client.Connect(ctx, l.carrier, &sdk.ClientSessionOptions{ProtocolVersion: version})
	})
	if err != nil {
		l.carrier.release()
		return nil, err
	}
	go func() {
		l.err = l.session.Wait()
		close(l.gone)
	}()
	return l, nil
}

func (l *link) isDead() bool {
	select {
	case <-l.gone:
		return true
	default:
		return l.broken.Load()
	}
}

// cause says why a connection that is gone has ended.
func (l *link) cause() error {
	return cmp.Or(l.carrier.cause(), l.err, errors.New("it closed the connection"))
}

func (l *link) close() {
	go l.session.Close() //nolint:errcheck // It only takes leave, which a stuck server would never let it finish.
	select {
	case <-l.gone:
	case <-time.After(grace):
	}
	l.carrier.release()
	<-l.gone
}

// request runs do within the server's timeout, and words its failure. It does not
// wait for a do that is stuck, as in writing to a server that does not read:
// releasing the carrier ends that.
func request[T any](ctx context.Context, l *link, do func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	limited, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	finished := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if p := recover(); p != nil { // The SDK trusts a list to hold no null.
				o.err = fmt.Errorf("its answer is malformed (%v)", p)
			}
			finished <- o
		}()
		o.result, o.err = do(limited)
	}()
	var o outcome
	select {
	case o = <-finished:
	case <-limited.Done():
		o.err = limited.Err()
	}
	switch {
	case o.err == nil:
	case ctx.Err() != nil:
		o.err = ctx.Err()
	case limited.Err() != nil:
		o.err = fmt.Errorf("timed out: no answer within %s", text.Duration(l.timeout))
	default:
		o.err = l.explain(o.err)
	}
	return o.result, o.err
}

// explain takes the SDK's wrapping off an error, and marks one that may pass.
func (l *link) explain(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok { // Its URL may hold a key.
		return retry.Network(failure.Err)
	}
	if errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, io.EOF) {
		l.broken.Store(true)
		return &retry.Transient{Err: cmp.Or(l.carrier.cause(), errors.New("the connection was lost"))}
	}
	if sent, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return refusal{errors.New(text.Head(sent.Message, maxDescription))}
	}
	return &retry.Transient{Err: err} // Such as a stream that ended early.
}
