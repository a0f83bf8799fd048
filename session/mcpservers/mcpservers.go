// Package mcpservers keeps a session's MCP servers running as its editor and
// its mcp.toml files name them, and offers their tools and prompts.
//
// It may import session, tools and internal.
package mcpservers

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"maki/internal/config"
	"maki/session"
	"maki/tools/mcp"
)

// patience is how long a prompt waits for servers that have just been started.
const patience = 3 * time.Second

// member is one of a session's servers.
type member struct {
	config config.MCPServer
	server *mcp.Server // Nil if it is disabled, or its entry has a fault.
	stop   func()
	// awaited is closed once it has connected or failed, or a prompt has given up on that.
	awaited <-chan struct{}
	giveUp  func()
	settled <-chan struct{} // The same, whoever gives up.
}

type fleet struct {
	s       *session.Session
	version string

	syncing sync.Mutex // So that an older reading of the files never replaces a newer.

	mu         sync.Mutex
	members    []*member // By name. It is replaced, never changed.
	deferTools int
	loaded     []string // The tools that a search has found.
}

// Extension returns what adds MCP to a session. Servers are told Maki's version.
func Extension(version string) session.Extension {
	return func(s *session.Session) session.Feature {
		f := &fleet{s: s, version: version}
		return session.Feature{
			Name:     "mcp",
			Commands: []session.Command{{Name: "mcp", Description: "Show the MCP servers", Hint: "[restart [server]]", Run: f.command}},
			Open:     func() error { return s.Saved(loadedKey, &f.loaded) },
			Warm:     func(context.Context) { f.sync(nil) },
			Ready:    f.ready, Late: f.offer, Guide: f.guide, Examine: f.examine,
		}
	}
}

func (f *fleet) all() []*member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.members
}

// read returns the user's servers, under the project's, under the editor's.
func (f *fleet) read() config.MCP {
	host := f.s.Host()
	own, err := config.ReadFile(filepath.Join(host.Dirs.Config, config.MCPFile))
	files := []config.File{own}
	if project, trusted := f.s.Project(); trusted {
		files = append(files, project.File(config.MCPFile))
	}
	wanted := config.ParseMCP(files...)
	if err != nil {
		wanted.Warnings = append(wanted.Warnings, err)
	}
	for _, c := range f.s.Servers() {
		wanted.Servers = append(slices.DeleteFunc(wanted.Servers, func(other config.MCPServer) bool { return other.Name == c.Name }), c)
	}
	slices.SortFunc(wanted.Servers, func(a, b config.MCPServer) int { return strings.Compare(a.Name, b.Name) })
	for i, c := range wanted.Servers {
		wanted.Servers[i] = mcp.Resolve(c, host.Dirs.Home, f.s.Catalog().Env.Get, host.Secrets)
	}
	return wanted
}

// sync starts the servers that are new, changed or to be restarted, and stops those that are gone.
func (f *fleet) sync(restart func(*member) bool) {
	f.syncing.Lock()
	defer f.syncing.Unlock()
	wanted := f.read()
	for _, err := range wanted.Warnings {
		f.s.Warn(err.Error())
	}
	var members []*member
	for _, m := range f.all() {
		same := func(c config.MCPServer) bool { return reflect.DeepEqual(c, m.config) }
		if i := slices.IndexFunc(wanted.Servers, same); i >= 0 && (restart == nil || !restart(m)) {
			members = append(members, m)
			wanted.Servers = slices.Delete(wanted.Servers, i, i+1)
		} else if m.server != nil {
			m.stop()
		}
	}
	for _, c := range wanted.Servers {
		members = append(members, f.start(c, members))
	}
	slices.SortFunc(members, func(a, b *member) int { return strings.Compare(a.config.Name, b.config.Name) })
	f.mu.Lock()
	f.members, f.deferTools = members, wanted.DeferTools
	f.mu.Unlock()
	if len(wanted.Servers) > 0 { // One may have connected before it was listed.
		f.s.Refresh()
	}
}

func (f *fleet) start(c config.MCPServer, others []*member) *member {
	if c.Disabled || c.Fault != "" {
		return &member{config: c}
	}
	prefix := mcp.Prefix(c.Name, func(prefix string) bool {
		return slices.ContainsFunc(others, func(m *member) bool { return m.server != nil && m.server.Prefix == prefix })
	})
	life, stop := context.WithCancel(context.Background())
	connecting, settle := context.WithCancel(life)
	waiting, giveUp := context.WithCancel(connecting)
	stopped := make(chan struct{})
	m := &member{config: c, stop: func() { stop(); <-stopped }, awaited: waiting.Done(), giveUp: giveUp, settled: connecting.Done()}
	m.server = mcp.NewServer(c, prefix, mcp.Host{
		Version: f.version, Dir: f.s.Dir(), Secrets: f.s.Host().Secrets,
		Environ: func() []string {
			// The cached catalog names more variables that hold keys, and no prompt may have read it yet.
			f.s.Catalog().LoadCached(life)
			_ = f.s.Configure() // A prompt reports its faults.
			return f.s.ChildEnv()
		},
		Changed: func() { f.s.Refresh(); settle() },
	})
	f.s.StandBy(func(ctx context.Context) {
		defer close(stopped)
		defer context.AfterFunc(ctx, stop)()
		m.server.Run(life)
	})
	return m
}

// await waits for the servers that nothing has waited for yet.
func (f *fleet) await(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, m := range f.all() {
		if m.server == nil {
			continue
		}
		select {
		case <-m.awaited:
		case <-limited.Done():
			if ctx.Err() != nil {
				return ctx.Err()
			}
			m.giveUp()
		}
	}
	return nil
}

func (f *fleet) ready(ctx context.Context) error {
	f.sync(nil)
	if len(f.all()) == 0 {
		return nil
	}
	if err := f.await(ctx); err != nil {
		return err
	}
	for _, m := range f.all() {
		if state, well := m.state(); !well {
			f.s.Warn(fmt.Sprintf("The MCP server %s %s", m.title(), state))
		}
	}
	return nil
}
