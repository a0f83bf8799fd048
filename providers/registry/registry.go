// Package registry finds the user's providers: the built-in ones, those of
// providers.toml and of the Models.dev catalog, their keys, and their models.
//
// It may import providers, providers/anthropic, providers/chat, providers/gemini,
// providers/httpapi, providers/modelsdev, providers/ollama, providers/responses and internal.
package registry

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"maki/internal/config"
	"maki/internal/secret"
	"maki/providers"
	"maki/providers/httpapi"
	"maki/providers/modelsdev"
)

// Registry holds what the sessions of a process share: connections, listings,
// and which models have failed.
type Registry struct {
	ctx     context.Context // Ends the lookups in flight.
	dirs    config.Dirs
	secrets *secret.Set
	log     *zap.Logger

	index        lookup[*modelsdev.Index] // From the cache,
	fresh        lookup[struct{}]         // and replaced by this.
	triedCatalog atomic.Bool

	mu       sync.Mutex
	clients  map[int]*http.Client // By their limit on connecting.
	services map[string]*service  // By all that defines them.
	resting  map[string]time.Time // Models that go last until then.
}

// New returns a Registry whose background work ends with ctx.
func New(ctx context.Context, dirs config.Dirs, secrets *secret.Set, log *zap.Logger) *Registry {
	return &Registry{
		ctx: ctx, dirs: dirs, secrets: secrets, log: log,
		clients: map[int]*http.Client{}, services: map[string]*service{}, resting: map[string]time.Time{},
	}
}

// Open reads providers.toml and returns the providers as env and settings have them.
func (r *Registry) Open(env config.Env, settings config.Models, plugins []*Plugin) (*Catalog, error) {
	f, err := config.ReadFile(filepath.Join(r.dirs.Config, config.ProvidersFile))
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(f, plugins)
	if err != nil {
		return nil, err
	}
	c := &Catalog{Env: env, settings: settings, registry: r, file: f, entries: entries}
	c.secretVars, c.Warnings = c.learnSecrets(), c.pluginWarnings()
	return c, nil
}

// service is a provider at one address with one set of credentials.
type service struct {
	providers.Provider
	listing lookup[[]providers.Model]
	details sync.Map // A model's id to its *lookup[providers.Model].
	windows sync.Map // A model's id to the window chosen for it.
}

func (s *service) detail(id string) *lookup[providers.Model] {
	l, ok := s.details.Load(id)
	if !ok {
		l, _ = s.details.LoadOrStore(id, new(lookup[providers.Model]))
	}
	return l.(*lookup[providers.Model])
}

func (r *Registry) client(settings config.Models) *http.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients[settings.ConnectSeconds] == nil {
		client := httpapi.NewClient(time.Duration(settings.ConnectSeconds) * time.Second)
		context.AfterFunc(r.ctx, client.CloseIdleConnections)
		r.clients[settings.ConnectSeconds] = client
	}
	return r.clients[settings.ConnectSeconds]
}

func (r *Registry) service(e *entry, settings config.Models, base string, chosen bool, keys []string, header http.Header) *service {
	id := fmt.Sprint(e.slug, e.wire, base, chosen, keys, header, settings.ConnectSeconds, settings.IdleSeconds, settings.TotalSeconds)
	if e.topP != nil {
		id += fmt.Sprint(" ", *e.topP)
	}
	client := r.client(settings)
	r.mu.Lock()
	defer r.mu.Unlock()
	services, speak := r.services, e.speak
	if p := e.plugin; p != nil {
		if p.services == nil {
			p.services = map[string]*service{}
		}
		services = p.services
		speak = func(endpoint *httpapi.Endpoint) providers.Provider { return p.Serve(endpoint, chosen, e.speak) }
	}
	if services[id] == nil {
		services[id] = &service{Provider: speak(&httpapi.Endpoint{
			Client: client, Name: e.slug, BaseURL: base, Header: header, Keys: keys,
			Idle: time.Duration(settings.IdleSeconds) * time.Second, Total: time.Duration(settings.TotalSeconds) * time.Second,
		})}
	}
	return services[id]
}
