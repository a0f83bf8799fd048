// Package rpc is JSON-RPC 2.0 over lines, on sourcegraph/jsonrpc2.
//
// The library pairs calls with answers. Our stream keeps from it what it would
// mishandle: bad lines, which would end the connection; ids that it cannot
// represent; and payloads, which it would decode and encode several times.
//
// It may import internal.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/zap"

	"maki/internal/jsonx"
)

// Error is a JSON-RPC error.
type Error = jsonrpc2.Error

// The error codes of JSON-RPC, and those that ACP adds.
const (
	CodeParse          = jsonrpc2.CodeParseError
	CodeInvalidRequest = jsonrpc2.CodeInvalidRequest
	CodeNoMethod       = jsonrpc2.CodeMethodNotFound
	CodeInvalidParams  = jsonrpc2.CodeInvalidParams
	CodeInternal       = jsonrpc2.CodeInternalError
	CodeAuthRequired   = -32000
	CodeNotFound       = -32002
	CodeCancelled      = -32800
)

// Errorf returns an Error.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Request is a request or a notification from the peer.
type Request struct {
	ID     jsonx.Raw // Exactly as it was sent; nil for a notification.
	Method string
	Params jsonx.Raw
}

// Conn is a connection. It is safe for concurrent use, and messages go out in
// the order of the calls that send them.
type Conn struct {
	conn   *jsonrpc2.Conn
	stream *stream
	log    *zap.Logger
	lastID atomic.Uint64
}

// NewConn returns a connection that is not yet reading.
func NewConn(in io.Reader, out io.Writer, log *zap.Logger) *Conn {
	return &Conn{stream: newStream(in, out), log: log}
}

type handlerFunc func()

func (f handlerFunc) Handle(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) { f() }

// Start begins to read. Handle is called for one message at a time, in order,
// so it must not wait for an answer from the peer.
func (c *Conn) Start(handle func(Request)) {
	s := c.stream
	c.conn = jsonrpc2.NewConn(context.Background(), s, handlerFunc(func() { handle(s.request) }),
		jsonrpc2.OnRecv(s.attachResult), jsonrpc2.OnSend(s.stage), jsonrpc2.SetLogger(zap.NewStdLog(c.log)))
	close(s.started)
}

// Throttle has reading pause while the peer is far behind in its own. It must come
// before Start, and the output must fail if it stalls, or each could wait for the other.
func (c *Conn) Throttle() { c.stream.throttled = true }

// InputEnded is closed once every message of the input has been handled.
// Sending still works, until Close.
func (c *Conn) InputEnded() <-chan struct{} { return c.stream.inputEnded }

// OutputFailed is closed if the peer stops listening.
func (c *Conn) OutputFailed() <-chan struct{} { return c.stream.out.failed }

// Unblock makes Notify stop waiting for a slow peer, so that shutting down cannot.
func (c *Conn) Unblock() { c.stream.out.unblock() }

// Close waits until all is written or ctx ends, and then ends the connection.
func (c *Conn) Close(ctx context.Context) {
	c.stream.out.flush(ctx)
	_ = c.conn.Close()
}

// Reply answers a request with a result, or with err if that is not nil.
func (c *Conn) Reply(req Request, result any, err *Error) {
	if req.ID == nil {
		return
	}
	id := jsonrpc2.ID{Str: string(req.ID), IsString: true}
	if err != nil {
		c.check(c.conn.ReplyWithError(context.Background(), id, err))
	} else {
		c.check(c.conn.Reply(context.Background(), id, result))
	}
}

// Notify sends a notification. It waits while the peer is far behind in reading.
func (c *Conn) Notify(method string, params any) {
	c.stream.out.awaitRoom()
	c.check(c.conn.Notify(context.Background(), method, params))
}

func (c *Conn) check(err error) {
	if err != nil && !errors.Is(err, jsonrpc2.ErrClosed) {
		c.log.Warn("send", zap.Error(err))
	}
}

// CancelParams are the parameters of $/cancel_request.
type CancelParams struct {
	RequestID jsonx.Raw `json:"requestId"`
}

// Call sends a request and decodes its result. If ctx ends first, the peer is
// told that the answer is no longer wanted.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	id := c.lastID.Add(1)
	var raw jsonx.Raw
	err := c.conn.Call(ctx, method, params, &raw, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
	if err != nil && ctx.Err() != nil {
		c.Notify("$/cancel_request", CancelParams{strconv.AppendUint(nil, id, 10)})
	}
	if err != nil || result == nil {
		return err
	}
	return jsonx.Unmarshal(raw, result)
}
