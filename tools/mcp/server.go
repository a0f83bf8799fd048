// Package mcp is a client of Model Context Protocol servers. It keeps a
// connection to each, and offers what they list as Maki's own tools.
//
// It may import tools, tools/output, providers and internal.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/config"
	"maki/internal/secret"
	"maki/internal/text"
	"maki/tools"
)

const (
	// maxListed bounds a server's tools, and its prompts, against a list without end.
	maxListed = 5000
	// settled is how long a connection must have lasted to be opened again unasked.
	settled = 10 * time.Second
)

// Host is what servers have of the session that starts them.
type Host struct {
	Version string // Maki's.
	Dir     string // Where commands start, and the root that servers are told of.
	Environ func() []string
	Secrets *secret.Set
	// Changed is called after each change of a server's Status.
	Changed func()
}

// State is how a server stands.
type State int

// A Failed server that was Connected once keeps its tools, and a call starts it again.
const (
	Connecting State = iota
	Connected
	Failed
)

// Status is a server's state, and what it last listed.
type Status struct {
	State        State
	Err          error // Why it Failed.
	Instructions string
	Tools        []*tools.Tool
	Prompts      []Prompt
}

// Server is one MCP server. Run owns its connection, and calls borrow it.
type Server struct {
	Config config.MCPServer
	Prefix string // Of its tools and commands.

	host    Host
	status  atomic.Pointer[Status]
	borrow  chan chan<- loan
	stale   chan struct{} // The server says that a list has changed.
	stopped chan struct{}
}

type loan struct {
	link *link
	err  error
}

// NewServer returns a server that does nothing until it is Run.
func NewServer(c config.MCPServer, prefix string, host Host) *Server {
	s := &Server{Config: c, Prefix: prefix, host: host, borrow: make(chan chan<- loan), stale: make(chan struct{}, 1), stopped: make(chan struct{})}
	s.status.Store(new(Status))
	return s
}

// Status returns the server's status. Its slices must not be changed.
func (s *Server) Status() Status { return *s.status.Load() }

// Run connects, and serves calls until ctx ends. It returns once all that it started has ended.
func (s *Server) Run(ctx context.Context) {
	defer close(s.stopped)
	l, err := s.connect(ctx)
	drop := func() {
		l.close()
		s.fail(ctx, l.cause())
		l = nil
	}
	for {
		var gone chan struct{}
		if l != nil {
			gone = l.gone
		}
		select {
		case <-ctx.Done():
			if l != nil {
				l.close()
			}
			return
		case <-gone:
			if s.Config.URL != "" && time.Since(l.opened) > settled { // Proxies end idle streams, which is no fault.
				l.close()
				l, err = s.connect(ctx)
			} else {
				drop()
			}
		case <-s.stale:
			if l != nil {
				_ = s.list(ctx, l) // The last lists stand.
			}
		case borrower := <-s.borrow:
			if l != nil && l.isDead() {
				drop()
			}
			if l == nil {
				l, err = s.connect(ctx)
			}
			borrower <- loan{l, err}
		}
	}
}

func (s *Server) connect(ctx context.Context) (*link, error) {
	l, err := s.dial(ctx)
	if err == nil {
		if err = s.list(ctx, l); err == nil {
			return l, nil
		}
		l.close()
	}
	s.fail(ctx, err)
	return nil, err
}

func (s *Server) fail(ctx context.Context, err error) {
	status := s.Status()
	if status.State, status.Err = Failed, err; ctx.Err() == nil {
		s.publish(status)
	}
}

func (s *Server) publish(status Status) {
	s.status.Store(&status)
	s.host.Changed()
}

func (s *Server) list(ctx context.Context, l *link) error {
	hello := l.session.InitializeResult()
	status := Status{State: Connected, Instructions: text.Head(hello.Instructions, maxDescription)}
	// Many servers declare less than they have, and some more, so an error counts only for declared tools.
	listed, err := request(ctx, l, func(ctx context.Context) ([]*sdk.Tool, error) { return collect(l.session.Tools(ctx, nil)) })
	if err != nil && (l.isDead() || hello.Capabilities != nil && hello.Capabilities.Tools != nil) {
		return fmt.Errorf("listing its tools: %w", err)
	}
	seen := map[string]bool{}
	for _, t := range listed {
		if t.Name != "" && !seen[t.Name] {
			seen[t.Name], status.Tools = true, append(status.Tools, s.tool(t))
		}
	}
	// Prompt caches compare bytes, and a server's order may change between runs.
	slices.SortFunc(status.Tools, func(a, b *tools.Tool) int { return strings.Compare(a.Name, b.Name) })
	if hello.Capabilities != nil && hello.Capabilities.Prompts != nil {
		prompts, _ := request(ctx, l, func(ctx context.Context) ([]*sdk.Prompt, error) { return collect(l.session.Prompts(ctx, nil)) })
		for _, p := range prompts {
			status.Prompts = append(status.Prompts, s.prompt(p))
		}
	}
	s.publish(status)
	return nil
}

func collect[T any](pages iter.Seq2[*T, error]) (all []*T, _ error) {
	for item, err := range pages {
		switch {
		case err != nil:
			return nil, err
		case len(all) == maxListed:
			return nil, fmt.Errorf("it lists more than %d", maxListed)
		case item != nil:
			all = append(all, item)
		}
	}
	return all, nil
}

// call makes a request on the server's connection, which it opens anew if it has ended.
func call[T any](ctx context.Context, s *Server, do func(context.Context, *sdk.ClientSession) (T, error)) (result T, err error) {
	lent := make(chan loan, 1)
	for borrow := s.borrow; ; borrow = nil {
		select {
		case borrow <- lent:
		case <-ctx.Done():
			return result, ctx.Err()
		case <-s.stopped:
			return result, errors.New("it has been stopped")
		case got := <-lent:
			if got.err != nil {
				return result, got.err
			}
			return request(ctx, got.link, func(ctx context.Context) (T, error) { return do(ctx, got.link.session) })
		}
	}
}
