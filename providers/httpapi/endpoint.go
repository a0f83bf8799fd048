// Package httpapi is the HTTP that all wires share: keys, time limits, event
// streams, and the sorting of failures.
//
// It may import providers and internal.
package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"maki/internal/jsonx"
	"maki/providers"
)

const (
	// These apply where no limit is given. A local model may read a long prompt in silence.
	defaultConnect, defaultIdle, defaultTotal = 10 * time.Second, 5 * time.Minute, time.Hour
	// maxEvent bounds one event of a stream, or one whole answer.
	maxEvent = 32 << 20
)

// NewClient returns the client for model services. It follows a redirect only
// within the origin, so a key cannot be carried elsewhere.
func NewClient(connectTimeout time.Duration) *http.Client {
	connectTimeout = cmp.Or(connectTimeout, defaultConnect)
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 16,
			IdleConnTimeout:     90 * time.Second,
			ReadBufferSize:      32 << 10,
			WriteBufferSize:     32 << 10,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if first := via[0].URL; len(via) > 3 || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Endpoint is one provider's address and credentials.
type Endpoint struct {
	Client    *http.Client
	Name      string // The provider's, for errors.
	BaseURL   string
	Header    http.Header
	Keys      []string // Tried in turn when one is refused.
	KeyHeader string   // Empty for a bearer token.
	// Idle and Total limit a reply's silence and its whole time. Zero is the default.
	Idle, Total time.Duration

	key     atomic.Int64 // The index of the key in use.
	refused sync.Map     // The optional fields that a model has refused, by refusal.
}

// Credentials returns the headers that a request carries, the key among them.
func (e *Endpoint) Credentials() http.Header { return e.header(int(e.key.Load())) }

func (e *Endpoint) header(key int) http.Header {
	header := http.Header{}
	switch {
	case len(e.Keys) == 0:
	case e.KeyHeader != "":
		header.Set(e.KeyHeader, e.Keys[key])
	default:
		header.Set("Authorization", "Bearer "+e.Keys[key])
	}
	maps.Copy(header, e.Header)
	return header
}

// Get decodes the JSON at path into v.
func (e *Endpoint) Get(ctx context.Context, path string, v any) error {
	return e.fetch(ctx, http.MethodGet, e.BaseURL, path, nil, v)
}

// GetRoot is Get for a path that lies beside /v1 and not under it.
func (e *Endpoint) GetRoot(ctx context.Context, path string, v any) error {
	return e.fetch(ctx, http.MethodGet, strings.TrimSuffix(e.BaseURL, "/v1"), path, nil, v)
}

// Post sends question to path and decodes the answer into v.
func (e *Endpoint) Post(ctx context.Context, path string, question, v any) error {
	return e.fetch(ctx, http.MethodPost, e.BaseURL, path, [][]byte{jsonx.Append(nil, question)}, v)
}

func (e *Endpoint) fetch(ctx context.Context, method, base, path string, body [][]byte, v any) error {
	resp, err := e.do(ctx, method, base+path, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxEvent))
	if err != nil {
		return e.networkFailure(ctx, err)
	}
	if err := jsonx.Unmarshal(data, v); err != nil {
		return e.Fail(providers.Rejected, "unreadable answer from "+path+": "+jsonx.Explain(err))
	}
	return nil
}

// do sends a request whose body is in pieces, and returns only a success.
func (e *Endpoint) do(ctx context.Context, method, url string, body [][]byte) (*http.Response, error) {
	for tried := 1; ; tried++ {
		key := e.key.Load()
		req, err := e.request(ctx, method, url, body, int(key))
		if err != nil {
			return nil, e.Fail(providers.Rejected, "bad base URL: "+err.Error())
		}
		resp, err := e.Client.Do(req)
		if err != nil {
			return nil, e.networkFailure(ctx, err)
		}
		if resp.StatusCode/100 == 2 {
			return resp, nil
		}
		failure := e.statusFailure(resp)
		refused := failure.Cause == providers.Credentials ||
			slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, resp.StatusCode)
		if !refused || tried >= len(e.Keys) {
			return nil, failure
		}
		e.key.CompareAndSwap(key, (key+1)%int64(len(e.Keys)))
	}
}

func (e *Endpoint) request(ctx context.Context, method, url string, body [][]byte, key int) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, errors.Unwrap(err) // Without the URL, which may hold a password.
	}
	if req.Header = e.header(key); body != nil {
		req.Header.Set("Content-Type", cmp.Or(req.Header.Get("Content-Type"), "application/json"))
		req.GetBody = func() (io.ReadCloser, error) {
			readers := make([]io.Reader, len(body))
			for i, piece := range body {
				readers[i] = bytes.NewReader(piece)
			}
			return io.NopCloser(io.MultiReader(readers...)), nil
		}
		req.Body, _ = req.GetBody()
		for _, piece := range body {
			req.ContentLength += int64(len(piece))
		}
	}
	return req, nil
}
