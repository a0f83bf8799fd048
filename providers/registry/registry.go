// Package registry finds the user's providers: the built-in ones, those of
// providers.toml, their keys, and the models that each lists.
package registry

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"maki/internal/config"
	"maki/internal/secret"
	"maki/providers"
	"maki/providers/anthropic"
	"maki/providers/chat"
	"maki/providers/httpapi"
)

const (
	listTimeout = 15 * time.Second
	// listRetry is how long a failed listing stands before it is tried again.
	listRetry = time.Minute
)

// Registry holds what the sessions of a process share: connections and listings.
type Registry struct {
	ctx     context.Context // Ends the listings in flight.
	dirs    config.Dirs
	secrets *secret.Set
	log     *zap.Logger
	client  *http.Client

	mu       sync.Mutex
	services map[string]*service // By all that defines them.
}

// New returns a Registry whose background work ends with ctx.
func New(ctx context.Context, dirs config.Dirs, secrets *secret.Set, log *zap.Logger) *Registry {
	r := &Registry{ctx: ctx, dirs: dirs, secrets: secrets, log: log, client: httpapi.NewClient(0), services: map[string]*service{}}
	context.AfterFunc(ctx, r.client.CloseIdleConnections)
	return r
}

// Open reads providers.toml and returns the providers as env sets them up.
func (r *Registry) Open(env config.Env) (*Catalog, error) {
	f, err := config.ReadFile(filepath.Join(r.dirs.Config, "providers.toml"))
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(f)
	if err != nil {
		return nil, err
	}
	c := &Catalog{registry: r, file: f, env: env, entries: entries, secretVars: map[string]bool{}}
	c.learnSecrets()
	return c, nil
}

// service is a provider at one address with one set of credentials.
type service struct {
	providers.Provider

	mu      sync.Mutex
	listing *listing
}

// listing is one attempt to list models. Its fields are set before done closes.
type listing struct {
	began  time.Time
	done   chan struct{}
	models []providers.Model
	err    error
}

func (r *Registry) service(e *entry, base string, keys []string, header http.Header) *service {
	id := fmt.Sprint(e.slug, e.wire, base, keys, header)
	if e.topP != nil {
		id += fmt.Sprint(*e.topP)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.services[id] == nil {
		endpoint := &httpapi.Endpoint{Client: r.client, Name: e.slug, BaseURL: base, Header: header, Keys: keys}
		s := &service{Provider: &chat.Provider{Endpoint: endpoint, Dialect: e.dialect, TopP: e.topP}}
		if e.wire == anthropicWire {
			endpoint.KeyHeader, s.Provider = "X-Api-Key", &anthropic.Provider{Endpoint: endpoint}
			if header.Get("Anthropic-Version") == "" {
				header.Set("Anthropic-Version", anthropic.Version)
			}
		}
		r.services[id] = s
	}
	return r.services[id]
}

// list returns the service's listing, which it starts if there is none or if
// the last one failed at least retry ago.
func (r *Registry) list(s *service, retry time.Duration) *listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.listing; l != nil && (!l.finished() || l.err == nil || time.Since(l.began) < retry) {
		return l
	}
	l := &listing{began: time.Now(), done: make(chan struct{})}
	s.listing = l
	go func() {
		defer close(l.done)
		ctx, cancel := context.WithTimeout(r.ctx, listTimeout)
		defer cancel()
		if l.models, l.err = s.Models(ctx); l.err != nil && r.ctx.Err() == nil {
			r.log.Warn("list models", zap.Error(l.err))
		}
	}()
	return l
}

// listed returns the models that the service has listed so far.
func (s *service) listed() []providers.Model {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listing == nil || !s.listing.finished() {
		return nil
	}
	return s.listing.models
}

func (l *listing) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// wait returns when the listing ends, ctx does, or patience has passed since it began.
func (l *listing) wait(ctx context.Context, patience time.Duration) {
	if l.finished() {
		return
	}
	select {
	case <-l.done:
	case <-ctx.Done():
	case <-time.After(patience - time.Since(l.began)):
	}
}
