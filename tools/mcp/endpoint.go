package mcp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/config"
	"maki/internal/retry"
)

// maxResumes is how often a broken stream is taken up again. The pauses grow, and a call waits through them.
const maxResumes = 2

// endpoint is a server at a URL. The user chose it, so it may be a private one.
type endpoint struct {
	url     *url.URL
	headers map[string]string
	sse     bool
	http    *http.Transport

	life context.Context // Of all its requests.
	end  context.CancelFunc
}

func newEndpoint(c config.MCPServer, sse bool) (*endpoint, error) {
	u, err := url.Parse(c.URL)
	if err != nil {
		return nil, errors.Unwrap(err) // Without the URL, which may hold a key.
	}
	e := &endpoint{url: u, headers: c.Headers, sse: sse, http: http.DefaultTransport.(*http.Transport).Clone()}
	if c.CAFile != "" {
		f, err := config.ReadFile(c.CAFile)
		if err != nil {
			return nil, err
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(f.Text)) {
			return nil, fmt.Errorf("ca_file %s is missing, or holds no PEM certificate", c.CAFile)
		}
		e.http.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	e.life, e.end = context.WithCancel(context.Background())
	return e, nil
}

func (e *endpoint) Connect(context.Context) (sdk.Connection, error) {
	client := &http.Client{Transport: e}
	if e.sse {
		return (&sdk.SSEClientTransport{Endpoint: e.url.String(), HTTPClient: client}).Connect(e.life)
	}
	return (&sdk.StreamableClientTransport{Endpoint: e.url.String(), HTTPClient: client, MaxRetries: maxResumes}).Connect(e.life)
}

func (e *endpoint) release() {
	e.end()
	e.http.CloseIdleConnections()
}

func (e *endpoint) cause() error { return nil }

// RoundTrip adds the user's headers, which go to this origin and no other.
func (e *endpoint) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != e.url.Scheme || !strings.EqualFold(req.URL.Host, e.url.Host) {
		return nil, fmt.Errorf("it redirects to %s://%s; if that is right, make it the url", req.URL.Scheme, req.URL.Host)
	}
	ctx, cancel := context.WithCancel(req.Context())
	unhook := context.AfterFunc(e.life, cancel)
	finish := func() { unhook(); cancel() }
	req = req.Clone(ctx)
	for name, value := range e.headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	resp, err := e.http.RoundTrip(req)
	if err == nil {
		if err = e.judge(req, resp); err != nil {
			_ = resp.Body.Close()
		}
	}
	if err != nil {
		finish()
		return nil, err
	}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") { // The SDK bounds only events.
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	resp.Body = body{resp.Body, finish}
	return resp, nil
}

// judge returns an error for a status that the SDK would report only as text.
func (e *endpoint) judge(req *http.Request, resp *http.Response) error {
	switch status := resp.StatusCode; {
	case status < 400, req.Method != http.MethodPost && !e.sse:
		return nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w; give it a valid token in headers, since Maki has no OAuth", retry.Status(resp))
	case status >= 500, status == http.StatusTooManyRequests:
		return retry.Status(resp)
	case req.Header.Get("Mcp-Protocol-Version") == "": // The handshake, which another transport may pass.
		return refusal{retry.Status(resp)}
	case req.Header.Get("Mcp-Session-Id") != "" && (status == http.StatusNotFound || status == http.StatusBadRequest):
		// It has forgotten the session. The protocol has a bare 404 for that, which is all that the SDK takes.
		_ = resp.Body.Close()
		resp.StatusCode, resp.Body = http.StatusNotFound, http.NoBody
	}
	return nil
}

type body struct {
	io.ReadCloser
	finish func()
}

func (b body) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
