// Package skill offers the model skills: folders with a SKILL.md, which it
// knows by a catalog and loads when a task calls for one. Nothing in a skill is
// ever run, and nothing in it grants a permission.
//
// It may import session, tools, providers and internal.
package skill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"maki/internal/frontmatter"
	"maki/internal/text"
	"maki/session"
	"maki/tools"
)

const (
	fileName = "SKILL.md"
	// The format's own limits.
	maxName, maxDescription = 64, 1024
)

// skill is what is known of one without loading it.
type skill struct {
	name, description string // The name is empty if it cannot be used.
	file              string
	unlisted          bool // It is loaded only when the user names it.
	warning           string
}

type library struct {
	s     *session.Session
	cache frontmatter.Cache[skill]

	scanning sync.Mutex // So that an older scan never replaces a newer.

	mu     sync.Mutex
	skills []skill // In order of precedence.
}

// Extension adds skills to a session.
func Extension(s *session.Session) session.Feature {
	l := &library{s: s, cache: frontmatter.Cache[skill]{Digest: digest}}
	offered := []*tools.Tool{l.tool()}
	return session.Feature{
		Name:  "skill",
		Warm:  func(context.Context) { l.scan() },
		Ready: func(context.Context) error { l.scan(); return nil },
		Late: func() ([]*tools.Tool, []session.Command) {
			if len(l.all()) == 0 {
				return nil, nil
			}
			return offered, nil
		},
		Guide: func(_ context.Context, prompt session.PromptID) string {
			if len(l.all()) == 0 || !slices.Contains(s.Tools(prompt.Audience()), offered[0]) {
				return ""
			}
			return catalog(l.all())
		},
	}
}

func (l *library) all() []skill {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.skills
}

// folders returns those that the config names, then the project's, then the user's.
func (l *library) folders() (folders []string) {
	dirs := l.s.Host().Dirs
	project, trusted := l.s.Project()
	for _, name := range l.s.Settings().Plugins.Skill.Paths {
		path := dirs.Expand(strings.TrimSpace(name))
		if !filepath.IsAbs(path) {
			if trusted {
				folders = append(folders, filepath.Join(project.Root, path))
			}
			folders = append(folders, filepath.Join(dirs.Config, path))
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			folders = append(folders, path)
		} else {
			l.s.Warn(fmt.Sprintf("plugins.skill.paths names %s, which is not a folder.", text.Code(name)))
		}
	}
	if trusted {
		folders = append(folders, project.SkillDirs...)
	}
	folders = append(folders, filepath.Join(dirs.Config, "skills"))
	for _, dir := range []string{".agents", ".claude", ".config/opencode"} {
		folders = append(folders, filepath.Join(dirs.Home, dir, "skills"))
	}
	return folders
}

// files returns where a SKILL.md may be, in order of precedence.
func (l *library) files() (files []string) {
	for _, folder := range l.folders() {
		entries, err := os.ReadDir(folder)
		if errors.Is(err, fs.ErrPermission) {
			l.s.Warn("Some skills were not loaded: " + err.Error() + ".")
		}
		for _, entry := range entries {
			if entry.Name() == fileName { // The folder is itself a skill.
				files = append(files, filepath.Join(folder, fileName))
			} else if !entry.Type().IsRegular() && entry.Name()[0] != '.' {
				files = append(files, filepath.Join(folder, entry.Name(), fileName))
			}
		}
	}
	return files
}

// scan finds the skills. Of two with one name, the first stays.
func (l *library) scan() {
	l.scanning.Lock()
	defer l.scanning.Unlock()
	files := l.files()
	var skills []skill
	var warnings []string
	taken, absent := map[string]bool{"": true}, map[string]bool{}
	for _, file := range files {
		absent[file] = true
	}
	for _, found := range l.cache.Load(files) {
		delete(absent, found.file)
		if found.warning != "" {
			warnings = append(warnings, found.warning)
		}
		if !taken[found.name] {
			taken[found.name] = true
			skills = append(skills, found)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(absent)) {
		misnamed := filepath.Join(filepath.Dir(file), strings.ToLower(fileName))
		if _, err := os.Stat(misnamed); err == nil {
			warnings = append(warnings, fmt.Sprintf("A skill was not loaded: %s must be named %s.", misnamed, fileName))
		}
	}
	if warnings != nil {
		l.s.Warn(text.Some(warnings, 20))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.skills = skills
}

func digest(file string, d frontmatter.Document, err error) skill {
	folder := filepath.Base(filepath.Dir(file))
	name := cmp.Or(d.Fields["name"], folder)
	switch {
	case err != nil:
	case d.Body == "":
		err = fmt.Errorf("%s: it has no instructions", file)
	case name != text.Line(name, 4*maxName) || utf8.RuneCountInString(name) > maxName:
		err = fmt.Errorf("%s: its name must be one line of at most %d characters", file, maxName)
	}
	if err != nil {
		return skill{file: file, warning: fmt.Sprintf("The skill %s was not loaded: %v.", text.Code(folder), err)}
	}
	found := skill{
		name: strings.Clone(name), description: strings.Clone(d.Summary(maxDescription)), // Not to keep what was read.
		file: file, unlisted: strings.EqualFold(d.Fields["disable-model-invocation"], "true"),
	}
	if d.Fields["description"] == "" {
		found.warning = fmt.Sprintf("The skill %s has no description in %s, so its first line stands in.", text.Code(name), file)
	}
	return found
}
