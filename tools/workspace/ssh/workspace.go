// Package ssh is a workspace on another machine, which needs only SFTP and a
// POSIX shell and utilities. File paths are held inside one folder, the root.
//
// Where the root really is cannot be known before connecting, so paths are named
// from a stand-in for it, such as /ssh:build:~/app, which names no local file either.
//
// It may import tools/search, tools/workspace and internal.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"maki/internal/config"
	"maki/internal/pathx"
	"maki/tools/workspace"
)

// StandInPrefix begins the stand-in for every root.
const StandInPrefix = "/ssh:"

// Workspace is one session's use of a host.
type Workspace struct {
	pool     *Pool
	host     *host
	root     string // The stand-in.
	settings func() *config.Setup
	jobs     sync.WaitGroup
	spans    workspace.Spans // By the host's clock.

	mu        sync.Mutex
	turn      context.Context // Bounds the methods that take none.
	leftovers []leftover
}

// Open returns a workspace that has yet to connect.
func (p *Pool) Open(t Target, settings func() *config.Setup) *Workspace {
	root := path.Clean(StandInPrefix + t.Host + ":" + strings.ReplaceAll(t.Folder(), "/..", "/…"))
	return &Workspace{pool: p, host: p.acquire(t), root: filepath.FromSlash(root), settings: settings, turn: context.Background()}
}

// Close implements workspace.Workspace.
func (w *Workspace) Close() {
	w.endLeftovers()
	w.pool.release(w.host)
}

// Target is what it was opened for.
func (w *Workspace) Target() Target { return w.host.Target }

// Host implements workspace.Remote.
func (w *Workspace) Host() string { return w.host.String() }

// Connected implements workspace.Remote.
func (w *Workspace) Connected() bool { return w.host.connected() }

// Root is the folder that holds every path.
func (w *Workspace) Root() workspace.Path { return workspace.Path{Abs: w.root, Real: w.root} }

// Platform names the host's system, and its root. They are "" until it has been reached.
func (w *Workspace) Platform() (system, root string) {
	if site := w.host.known(); site != nil {
		return site.platform, site.root
	}
	return "", ""
}

// Connect connects, unless it is connected. Other methods connect too, but
// for a minute after a refusal, such as of a login, only this one tries again.
func (w *Workspace) Connect(ctx context.Context) error {
	w.host.forget()
	_, err := w.connect(ctx)
	return err
}

// Obey has the methods that take no context give up when ctx ends.
func (w *Workspace) Obey(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turn = ctx
}

func (w *Workspace) context() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.turn
}

func (w *Workspace) connect(ctx context.Context) (*link, error) {
	return w.host.connect(ctx, seconds(w.settings().Plugins.SSH.ConnectSeconds))
}

// patience is how long one request may take.
func (w *Workspace) patience() time.Duration { return seconds(w.settings().Plugins.SSH.CommandSeconds) }

func seconds(n int) time.Duration { return time.Duration(min(n, 24*60*60)) * time.Second }

// retry does work that changes nothing, once more if the connection turns out to have dropped.
func retry[T any](ctx context.Context, w *Workspace, work func(*link) (T, error)) (result T, err error) {
	for range 2 {
		l, connectErr := w.connect(ctx)
		if connectErr != nil {
			return result, connectErr
		}
		if result, err = work(l); !errors.As(err, new(lostError)) {
			break
		}
	}
	return result, err
}

// ask runs a script in the root, on the idle shell or a new one.
func (w *Workspace) ask(ctx context.Context, l *link, script string, out io.Writer) (status int, err error) {
	sh := l.idleShell()
	if sh == nil {
		if sh, err = l.newShell(ctx, w.patience()); err != nil {
			return 0, err
		}
	}
	return w.askOn(ctx, sh, script, out)
}

func (w *Workspace) askOn(ctx context.Context, sh *shell, script string, out io.Writer) (int, error) {
	limited, cancel := context.WithTimeout(ctx, w.patience())
	defer cancel()
	status, err := sh.ask(limited, "cd -- "+quote(sh.link.root)+" || exit\n"+script, out)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		err = fmt.Errorf("the SSH host %s did not finish within %v, the command_timeout_secs", w.host, w.patience())
	case errors.Is(err, io.EOF):
		err = sh.link.ended()
	}
	return status, err
}

// Resolve implements workspace.Workspace. It goes by the name alone: links are
// found, and refused, when the path is used.
func (w *Workspace) Resolve(dir, name string) (workspace.Path, error) {
	const maxName = 4096
	refuse := func(why string) (workspace.Path, error) {
		return workspace.Path{}, fmt.Errorf("the path %.200q is rejected: it %s. Paths on the SSH host are relative to its root, %s, and must stay inside it", name, why, w.host.Folder())
	}
	switch segments := strings.Split(filepath.ToSlash(name), "/"); {
	case strings.ContainsRune(name, 0):
		return refuse("holds a NUL byte")
	case len(name) > maxName:
		return refuse("is too long")
	case name != "" && segments[0] == "", segments[0] == "~":
		return refuse("is absolute")
	case slices.Contains(segments, ".."):
		return refuse("has .. in it")
	}
	full := filepath.Join(dir, name)
	_, err := w.relative(full)
	if err == nil && w.host.known() == nil { // The permission gate will need to know where the root is.
		_, err = w.connect(w.context())
	}
	return workspace.Path{Abs: full, Real: full}, err
}

// relative returns a path from the root, with slashes.
func (w *Workspace) relative(file string) (string, error) {
	if file != filepath.Clean(file) || !pathx.Within(w.root, file) {
		return "", fmt.Errorf("%s is outside the root on the SSH host %s", file, w.host)
	}
	return filepath.ToSlash(pathx.Short(w.root, file)), nil
}

// lineage returns a, a/b and a/b/c for a/b/c.
func lineage(rel string) (paths []string) {
	for ; rel != "."; rel = path.Dir(rel) {
		paths = append(paths, rel)
	}
	slices.Reverse(paths)
	return paths
}

// refuseLinks is a script that fails if there is a link on the way to rel.
func refuseLinks(rel string) (script string) {
	for _, step := range lineage(rel) {
		script += "[ ! -h " + quote("./"+step) + " ] || exit\n"
	}
	return script
}

// each calls work for each index, up to so many at once, so that their round trips overlap.
func each(n, most int, work func(i int)) {
	var running sync.WaitGroup
	next := make(chan int)
	for range min(n, most) {
		running.Go(func() {
			for i := range next {
				work(i)
			}
		})
	}
	for i := range n {
		next <- i
	}
	close(next)
	running.Wait()
}
