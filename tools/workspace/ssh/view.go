package ssh

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/pathx"
	"maki/tools/workspace"
)

// View is the whole host as a command sees it: by its own paths, and through
// links. It is for the permission gate, and shows no file's content.
type View struct {
	w    *Workspace
	site *site
}

// View returns the host, and the path that the root has on it.
func (w *Workspace) View() (_ View, root string, err error) {
	if w.host.known() == nil {
		if _, err := w.connect(w.context()); err != nil {
			return View{}, "", err
		}
	}
	site := w.host.known()
	return View{w, site}, filepath.FromSlash(site.root), nil
}

// Resolve finds name from dir. A link that cannot be read is taken for none, as on this machine.
func (v View) Resolve(dir, name string) (workspace.Path, error) {
	const maxLinks = 40
	if name = filepath.ToSlash(name); name == "~" || strings.HasPrefix(name, "~/") {
		name = v.site.home + name[1:]
	} else if !path.IsAbs(name) {
		name = filepath.ToSlash(dir) + "/" + name
	}
	rest := strings.Split(name, "/")
	for range maxLinks + 1 { // The last round finds no link.
		// Every step is asked about at once, as if none before it were a link.
		steps, at := make([]string, len(rest)), "/"
		for i, segment := range rest {
			at = path.Join(at, segment)
			steps[i] = at
		}
		targets := make([]string, len(steps))
		each(len(steps), 32, func(i int) {
			if !pathx.Within(steps[i], v.site.root) {
				targets[i], _ = look(v, func(l *link) (string, error) { return l.sftp.ReadLink(steps[i]) })
			}
		})
		i := slices.IndexFunc(targets, func(target string) bool { return target != "" })
		if i < 0 {
			if strings.Contains(name+"/", "/../") { // After a link, cleaning would name another file.
				name = at
			}
			return workspace.Path{Abs: filepath.Clean(name), Real: filepath.FromSlash(at)}, nil
		}
		if !path.IsAbs(targets[i]) {
			targets[i] = path.Dir(steps[i]) + "/" + targets[i]
		}
		rest = append(strings.Split(targets[i], "/"), rest[i+1:]...)
	}
	return workspace.Path{}, fmt.Errorf("%s: too many symbolic links", name)
}

func look[T any](v View, work func(*link) (T, error)) (T, error) {
	ctx := v.w.context()
	return retry(ctx, v.w, func(l *link) (T, error) { return request(ctx, v.w, l, func() (T, error) { return work(l) }, nil) })
}

// Stat follows links.
func (v View) Stat(file string) (fs.FileInfo, error) {
	return look(v, func(l *link) (fs.FileInfo, error) { return l.sftp.Stat(filepath.ToSlash(file)) })
}

// ReadDir lists a folder.
func (v View) ReadDir(dir string) ([]fs.DirEntry, error) {
	return retry(v.w.context(), v.w, func(l *link) ([]fs.DirEntry, error) { return v.w.readDir(l, filepath.ToSlash(dir)) })
}

// Tree returns a ReadDir for top and the folders below it, after one round trip.
// Of a huge tree it knows only a part.
func (v View) Tree(top string) func(dir string) ([]fs.DirEntry, error) {
	const script = "dump=:\ncd -- %s && start=. && set -- && %s | head -c 4000000"
	s, err := retry(v.w.context(), v.w, func(l *link) (*survey, error) {
		s := &survey{link: l, start: "."}
		s.reset()
		_, err := v.w.ask(v.w.context(), l, fmt.Sprintf(script, quote(filepath.ToSlash(top)), s.find()), s)
		return s, err
	})
	if err != nil {
		return v.ReadDir
	}
	return func(dir string) ([]fs.DirEntry, error) { return s.entries(filepath.ToSlash(pathx.Short(top, dir))) }
}
