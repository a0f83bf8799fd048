// Package custom turns Markdown files into slash commands that become prompts.
package custom

import (
	"cmp"
	"context"
	_ "embed"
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
	placeholder = "$ARGUMENTS"
	maxDepth    = 3 // Of subfolders, which also ends a loop of links.
	maxName     = 100
)

var (
	//go:embed init.md
	initPrompt string
	//go:embed review.md
	reviewPrompt string
)

// header is what is known of a command without reading it again.
type header struct {
	file                    string
	name, description, hint string
	err                     error
}

type shelf struct {
	s     *session.Session
	cache frontmatter.Cache[header]

	scanning sync.Mutex // So that an older scan never replaces a newer.

	mu       sync.Mutex
	commands []session.Command
}

// Extension adds /init, /review and the commands of the user and the project to a session.
func Extension(s *session.Session) session.Feature {
	bundled := func(prompt string) func(*session.Invocation) (string, error) {
		return func(inv *session.Invocation) (string, error) { return send(inv, strings.TrimSpace(prompt)) }
	}
	feature := session.Feature{Name: "commands", Commands: []session.Command{
		{Name: "init", Description: "Write or improve the project's AGENTS.md", Hint: "[what to stress]", Run: bundled(initPrompt)},
		{Name: "review", Description: "Review changes for defects", Hint: "[branch | commit | files]", Run: bundled(reviewPrompt)},
	}}
	if s.Host().Settings.NoCommands {
		return feature
	}
	sh := &shelf{s: s, cache: frontmatter.Cache[header]{Digest: digest}}
	feature.Ready = func(context.Context) error { sh.scan(); return nil }
	feature.Warm = func(context.Context) {
		if sh.scan() {
			s.Refresh()
		}
	}
	feature.Late = func() ([]*tools.Tool, []session.Command) {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		return nil, sh.commands
	}
	return feature
}

// send gives the model a template with the arguments in it, as they were typed.
func send(inv *session.Invocation, template string) (string, error) {
	prompt := strings.ReplaceAll(template, placeholder, inv.Args)
	if inv.Args != "" && !strings.Contains(template, placeholder) {
		prompt += "\n\n" + inv.Args
	}
	if strings.TrimSpace(prompt) == "" {
		return "", session.Invalid("this command needs some text after its name.")
	}
	return "", inv.Send(session.Block{Text: prompt})
}

// scan finds the commands, and reports whether there are any. Of two with one name, the last stays.
func (sh *shelf) scan() bool {
	sh.scanning.Lock()
	defer sh.scanning.Unlock()
	var files []string
	namespaces := map[string]string{} // By file.
	var walk func(dir, namespace string, depth int)
	walk = func(dir, namespace string, depth int) {
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrPermission) {
			sh.s.Warn("Some commands were not loaded: " + err.Error() + ".")
		}
		for _, entry := range entries {
			switch path := filepath.Join(dir, entry.Name()); {
			case entry.Name()[0] == '.':
			case strings.EqualFold(filepath.Ext(path), ".md") && !entry.IsDir():
				if namespaces[path] == "" { // A project in the home folder has the user's own.
					files, namespaces[path] = append(files, path), namespace
				}
			case !entry.Type().IsRegular() && depth < maxDepth && sh.admits(path, namespace) == nil:
				walk(path, namespace+entry.Name()+":", depth+1)
			}
		}
	}
	dirs := sh.s.Host().Dirs
	project, _ := sh.s.Project()
	for _, dir := range []string{filepath.Join(dirs.Config, "commands"), filepath.Join(dirs.Home, ".claude", "commands")} {
		walk(dir, "user:", 0)
	}
	for _, dir := range project.Folders(sh.s.RealDir(), ".maki/commands", ".claude/commands") {
		walk(dir, "project:", 0)
	}

	var warnings []string
	byName := map[string]session.Command{}
	for _, h := range sh.cache.Load(files) {
		namespace := namespaces[h.file]
		name := strings.Join(strings.Fields(namespace+h.name), "-")
		if err := cmp.Or(sh.admits(h.file, namespace), h.err); err != nil {
			warnings = append(warnings, fmt.Sprintf("The command %s was not loaded: %v.", text.Code("/"+name), err))
			continue
		}
		byName[strings.ToLower(name)] = session.Command{Name: name, Description: h.description, Hint: h.hint, Run: func(inv *session.Invocation) (string, error) {
			d, err := frontmatter.Read(h.file) // It may have been edited since.
			if err = cmp.Or(sh.admits(h.file, namespace), err); err != nil {
				return "", session.Invalid("%v", err)
			}
			return send(inv, d.Body)
		}}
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
	if !strings.HasPrefix(namespace, "project:") {
		return nil
	}
	real, err := filepath.EvalSymlinks(file)
	if project, trusted := sh.s.Project(); err != nil || real == file || trusted {
		return nil // Reading it will say what is wrong.
	} else if !pathx.Within(project.Root, real) || sh.s.Env().Exposure("read", workspace.Path{Abs: file, Real: real}) < tools.Foreign {
		return fmt.Errorf("%s is a link to a secret or out of the project, which is not trusted", file)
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
	h.name, h.description = text.Line(cmp.Or(strings.TrimPrefix(d.Fields["name"], "/"), h.name), maxName), d.Summary(200)
	return h
}
