package custom

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"maki/internal/frontmatter"
	"maki/internal/pathx"
	"maki/internal/text"
	"maki/session"
	"maki/tools"
	"maki/tools/workspace"
)

const (
	maxDepth = 3 // Of subfolders, which also ends a loop of links.
	maxName  = 100

	users, projects = "user:", "project:"
)

// header is what is known of a command without reading it again.
type header struct {
	file                    string
	name, description, hint string
	err                     error
}

// shelf is the commands that come from files.
type shelf struct {
	s     *session.Session
	cache frontmatter.Cache[header]

	scanning sync.Mutex // So that an older scan never replaces a newer.

	mu       sync.Mutex
	commands []session.Command
}

// files returns the commands' files, the weakest first, and what each one's name begins with.
func (sh *shelf) files() (files []string, namespaces map[string]string) {
	namespaces = map[string]string{}
	var walk func(dir, namespace string, depth int)
	walk = func(dir, namespace string, depth int) {
		entries, err := os.ReadDir(dir)
		if err == nil {
			err = sh.admits(dir, namespace)
		}
		if errors.Is(err, fs.ErrPermission) {
			sh.s.Warn("Some commands were not loaded: " + err.Error() + ".")
			return
		}
		for _, entry := range entries {
			switch path := filepath.Join(dir, entry.Name()); {
			case entry.Name()[0] == '.', namespaces[path] != "": // A project in the home folder has the user's own.
			case strings.EqualFold(filepath.Ext(path), ".md") && !entry.IsDir():
				files = append(files, path)
				namespaces[path] = namespace
			case !entry.Type().IsRegular() && depth < maxDepth:
				walk(path, namespace+entry.Name()+":", depth+1)
			case entry.IsDir():
				sh.s.Warn(fmt.Sprintf("The commands in %s were not loaded: it is more than %d folders deep.", path, maxDepth))
			}
		}
	}
	dirs := sh.s.Host().Dirs
	walk(filepath.Join(dirs.Config, "commands"), users, 0)
	walk(filepath.Join(dirs.Home, ".claude", "commands"), users, 0)
	project, _ := sh.s.Project()
	for _, dir := range project.Folders(sh.s.RealDir(), ".maki/commands", ".claude/commands") {
		walk(dir, projects, 0)
	}
	return files, namespaces
}

// scan finds the commands, and reports whether there are any.
func (sh *shelf) scan() bool {
	sh.scanning.Lock()
	defer sh.scanning.Unlock()
	files, namespaces := sh.files()
	var warnings []string
	byName := map[string]session.Command{}
	for _, h := range sh.cache.Load(files) {
		namespace := namespaces[h.file]
		name := strings.Join(strings.Fields(namespace+h.name), "-")
		if err := cmp.Or(sh.admits(h.file, namespace), h.err); err != nil {
			warnings = append(warnings, fmt.Sprintf("The command %s was not loaded: %v.", text.Code("/"+name), err))
			continue
		}
		run := func(inv *session.Invocation) (string, error) {
			d, err := frontmatter.Read(h.file) // It may have been edited since.
			if err = cmp.Or(sh.admits(h.file, namespace), err); err != nil {
				return "", session.Invalid("%v", err)
			}
			return send(inv, d.Body)
		}
		byName[strings.ToLower(name)] = session.Command{Name: name, Description: h.description, Hint: h.hint, Run: run}
	}
	if warnings != nil {
		sh.s.Warn(text.Some(warnings, 20))
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.commands = slices.SortedFunc(maps.Values(byName), func(a, b session.Command) int { return strings.Compare(a.Name, b.Name) })
	return len(byName) > 0
}

// admits refuses a project's file that is a link to one of the user's secrets.
// Commands need no trust, so a cloned project could otherwise have it sent.
func (sh *shelf) admits(file, namespace string) error {
	if !strings.HasPrefix(namespace, projects) {
		return nil
	}
	real, err := filepath.EvalSymlinks(file)
	project, trusted := sh.s.Project()
	if err != nil || real == file || trusted {
		return nil // Reading it will say what is wrong.
	}
	if !pathx.Within(project.Root, real) || sh.s.Env().Exposure("read", workspace.Path{Abs: file, Real: real}) < tools.Foreign {
		return fmt.Errorf("%w: %s is a link to a secret or out of the project, which is not trusted", fs.ErrPermission, file)
	}
	return nil
}

func digest(file string, d frontmatter.Document, err error) header {
	h := header{file: file, name: strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), err: err}
	if err == nil && d.Body == "" {
		h.err = fmt.Errorf("%s: it has no prompt", file)
	}
	if h.err != nil {
		return h
	}
	h.hint = text.Line(cmp.Or(d.Fields["argument-hint"], "[arguments]"), 200)
	h.name = text.Line(cmp.Or(strings.TrimPrefix(d.Fields["name"], "/"), h.name), maxName)
	h.description = d.Summary(200)
	return h
}
