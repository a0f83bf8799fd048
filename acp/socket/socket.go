// Package socket carries ACP over WebSocket, one message in each text frame,
// and gives it to the rest of Maki as the lines that standard input has.
//
// It may import acp/rpc, session and internal.
package socket

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// Limits are what a peer must keep to, or be dropped.
type Limits struct {
	Message int64         // The size of the largest that it may send.
	Stall   time.Duration // To take each megabyte that it is sent.
	Silence time.Duration // Between answers to pings.
}

// Conn is a connection, as lines. One Read and one Write may be under way at once.
type Conn struct {
	ws     *websocket.Conn
	limits Limits
	ctx    context.Context // Ends when it closes.
	cancel context.CancelFunc
	unread []byte
}

// Accept upgrades a request. If it fails, it has answered it.
func Accept(w http.ResponseWriter, r *http.Request, limits Limits) (*Conn, error) {
	w.Header().Set("Acp-Connection-Id", rand.Text())
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	return newConn(ws, limits), nil
}

func newConn(ws *websocket.Conn, limits Limits) *Conn {
	ws.SetReadLimit(limits.Message)
	c := &Conn{ws: ws, limits: limits}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if limits.Silence > 0 {
		go c.keepAlive()
	}
	return c
}

// keepAlive finds a peer that has vanished, and keeps a proxy from closing a quiet connection.
func (c *Conn) keepAlive() {
	defer c.cancel()
	for half := c.limits.Silence / 2; ; {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(half):
		}
		ctx, cancel := context.WithTimeout(c.ctx, half)
		err := c.ws.Ping(ctx)
		if cancel(); err != nil {
			return
		}
	}
}

// next returns the next text frame as a line. Binary ones have no meaning in ACP.
func (c *Conn) next() ([]byte, error) {
	for {
		kind, message, err := c.ws.Read(c.ctx)
		if err != nil {
			return nil, err
		}
		if kind == websocket.MessageText {
			// JSON allows a carriage return exactly where it allows a newline.
			return append(bytes.ReplaceAll(message, []byte("\n"), []byte("\r")), '\n'), nil
		}
	}
}

func (c *Conn) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 {
		c.unread = nil // A large message must not be kept through the wait for the next.
		c.unread, err = c.next()
	}
	n = copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, err
}

// Write sends whole lines.
func (c *Conn) Write(lines []byte) (int, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.limits.Stall*time.Duration(max(1, len(lines)>>20)))
	defer cancel()
	for line := range bytes.Lines(lines) {
		if err := c.ws.Write(ctx, websocket.MessageText, bytes.TrimSuffix(line, []byte("\n"))); err != nil {
			return 0, err
		}
	}
	return len(lines), nil
}

// farewell is how long a peer gets to return a goodbye.
const farewell = time.Second

// Close tells the peer why the connection ends, if it is still there.
func (c *Conn) Close(reason string) {
	defer c.cancel()
	defer time.AfterFunc(farewell, c.cancel).Stop()
	_ = c.ws.Close(websocket.StatusGoingAway, reason)
}
