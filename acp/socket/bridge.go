package socket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"maki/acp/rpc"
	"maki/internal/jsonx"
	"maki/internal/lines"
	"maki/internal/netguard"
	"maki/internal/text"
	"maki/session"
)

const (
	dialTimeout = 15 * time.Second
	// lastAnswers is how long the server gets, once the input has ended, to answer what it was sent.
	lastAnswers = 10 * time.Second
)

// A server handles requests in order, so when it has refused this one, it has
// answered all before it but prompts, whose work is to go on.
const (
	lastID      = `"id":"maki-bridge-end"`
	lastRequest = `{"jsonrpc":"2.0",` + lastID + `,"method":"_bridge/end"}`
)

// Bridge relays between an editor's lines and a server, until the input or ctx
// ends. It is an error for the connection to end first.
func Bridge(ctx context.Context, address, key string, in io.Reader, out io.Writer) error {
	c, err := dial(ctx, address, key)
	if err != nil {
		return err
	}
	defer c.Close("the editor has gone")
	ended := make(chan error, 2)
	go func() { ended <- c.relayTo(out) }()
	go func() {
		err := c.relayFrom(in)
		if err == nil {
			time.Sleep(lastAnswers)
		}
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return nil
	case err := <-ended:
		return err
	}
}

func (c *Conn) relayFrom(in io.Reader) error {
	for reader := lines.NewReader(in, rpc.MaxMessage); ; {
		line, size, err := reader.Next()
		if err != nil {
			line = []byte(lastRequest)
		} else if size > rpc.MaxMessage {
			return fmt.Errorf("a message is too large: the limit is %d MiB", rpc.MaxMessage>>20)
		}
		if _, unsent := c.Write(bytes.TrimSpace(line)); unsent != nil || err != nil {
			return nil // If the connection has ended, reading from it tells why.
		}
	}
}

func (c *Conn) relayTo(out io.Writer) error {
	for {
		line, err := c.next()
		closed, saidWhy := errors.AsType[websocket.CloseError](err)
		switch {
		case closed.Code == websocket.StatusMessageTooBig:
			return errors.New("the server closed the connection, as a message was larger than its --max-body-mb")
		case saidWhy:
			return fmt.Errorf("the server closed the connection: %s", cmp.Or(text.Line(closed.Reason, 200), closed.Code.String()))
		case err != nil:
			return fmt.Errorf("the connection to the server was lost; its sessions go on, and can be loaded again: %w", err)
		case bytes.Contains(text.Head(line, 64), []byte(lastID)):
			return nil
		}
		if _, err := out.Write(line); err != nil {
			return nil // The editor has gone.
		}
	}
}

func dial(ctx context.Context, address, key string) (*Conn, error) {
	u, err := endpoint(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	ws, resp, err := websocket.Dial(ctx, u.String(), &websocket.DialOptions{ //nolint:bodyclose // The library does.
		HTTPHeader: http.Header{"Authorization": {"Bearer " + key}},
		// The key is for this address alone.
		HTTPClient: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	})
	if errors.Is(err, websocket.ErrBadStatus) {
		var refusal struct {
			Error string `json:"error"`
		}
		body, _ := io.ReadAll(resp.Body)
		_ = jsonx.Unmarshal(body, &refusal) // A proxy's page is not worth showing.
		return nil, fmt.Errorf("%s answered %s: %s", u.Host, resp.Status, cmp.Or(text.Line(refusal.Error, 300), "it does not serve ACP at "+u.Path))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", u.Host, netguard.WithoutURL(err))
	}
	// The bridge sends no pings: while its editor is slow to read, it could not hear the answers.
	return newConn(ws, Limits{Message: -1, Stall: time.Minute}), nil
}

// endpoint checks a server's address, and gives it the usual path if it has none.
func endpoint(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"ws", "wss", "http", "https"}, u.Scheme) {
		return nil, session.Invalid("--connect needs a URL such as ws://127.0.0.1:8100/acp or wss://host/acp")
	}
	switch {
	case u.User != nil:
		return nil, session.Invalid("--connect takes no user or key in its URL")
	case !netguard.PlainlyLocal(u) && (u.Scheme == "ws" || u.Scheme == "http"):
		return nil, session.Invalid("%s:// would send the key to %s unencrypted; use wss://, or a tunnel to 127.0.0.1", u.Scheme, u.Hostname())
	case u.Path == "" || u.Path == "/":
		u.Path = "/acp"
	}
	return u, nil
}
