package memory

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/internal/frontmatter"
	"maki/internal/text"
)

const (
	maxNotes = 100
	maxSize  = 16 << 10
	maxName  = 100
	maxTags  = 10
)

// notebook is a project's notes: a folder of files that the user may edit too.
type notebook struct {
	dir   string
	cache frontmatter.Cache[note]
}

type note struct {
	name, summary string
	tags          []string
}

// writing keeps the sessions of a process from passing maxNotes together.
var writing sync.Mutex

func folder(state, projectRoot string) string {
	hash := fnv.New64a()
	hash.Write([]byte(projectRoot))
	return filepath.Join(state, "projects", fmt.Sprintf("%s-%016x", text.Head(strings.Trim(filepath.Base(projectRoot), `/\`), 100), hash.Sum64()), "memories")
}

// noteName checks a name, and gives it .md if it has no extension.
func noteName(name string) (string, error) {
	name = strings.TrimSpace(name)
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_. ", r)
	}
	if !filepath.IsLocal(name) || len(name) > maxName || strings.Trim(name, ".") != name || strings.ContainsFunc(name, odd) {
		return "", fmt.Errorf("invalid parameter 'path': give a plain file name of at most %d bytes, with no folder, such as build.md", maxName)
	}
	if filepath.Ext(name) == "" {
		name += ".md"
	}
	return name, nil
}

func (b *notebook) list() []note {
	entries, _ := os.ReadDir(b.dir) // There is none until the first note.
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name()[0] != '.' {
			files = append(files, filepath.Join(b.dir, entry.Name()))
		}
	}
	return b.cache.Load(files)
}

// digest takes a file that does not parse for a note all the same.
func digest(file string, d frontmatter.Document, _ error) note {
	return note{filepath.Base(file), d.Summary(80), splitTags(d.Fields["tags"])}
}

func splitTags(list string) []string {
	words := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return strings.ContainsRune(`,[]"'#`, r) })
	for i, word := range words {
		words[i] = text.Line(strings.TrimLeft(word, "- "), 40)
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

func (b *notebook) read(name string) (string, error) {
	f, err := config.ReadFile(filepath.Join(b.dir, name))
	if err == nil && f.Text == "" {
		err = b.missing(name)
	}
	return f.Text, err
}

func (b *notebook) missing(name string) error {
	return fmt.Errorf("there is no note %s. %s", name, describe(b.list()))
}

func (b *notebook) write(name, content string, tags []string) error {
	switch {
	case strings.TrimSpace(content) == "":
		return errors.New("invalid parameter 'content': required to write; to remove a note, use delete")
	case len(content) > maxSize:
		return fmt.Errorf("the note has %d bytes, and the limit is %d; keep only what will matter later", len(content), maxSize)
	case len(tags) > maxTags:
		return fmt.Errorf("the limit is %d tags", maxTags)
	case len(tags) > 0:
		if d, err := frontmatter.Parse(config.File{Text: content}); err == nil && len(d.Fields) == 1 && d.Fields["tags"] != "" {
			content = d.Body // It is a note as read returned it.
		}
		content = "---\ntags: [" + strings.Join(tags, ", ") + "]\n---\n" + content
	}
	writing.Lock()
	defer writing.Unlock()
	if notes := b.list(); len(notes) >= maxNotes && !slices.ContainsFunc(notes, func(n note) bool { return n.name == name }) {
		return fmt.Errorf("the limit is %d notes; delete or merge some first", maxNotes)
	}
	return atomicfile.WritePrivate(filepath.Join(b.dir, name), []byte(content))
}

func (b *notebook) delete(name string) error {
	err := os.Remove(filepath.Join(b.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return b.missing(name)
	}
	return err
}

func (n note) line() string {
	if len(n.tags) == 0 {
		return "- " + n.name + ": " + n.summary
	}
	return "- " + n.name + " [" + strings.Join(n.tags[:min(len(n.tags), maxTags)], ", ") + "]: " + n.summary
}

func lines(notes []note) (all []string) {
	for _, n := range notes {
		all = append(all, n.line())
	}
	return all
}

func describe(notes []note) string {
	if len(notes) == 0 {
		return "There are no notes."
	}
	return text.Count(len(notes), "note") + ":\n" + text.Some(lines(notes), maxNotes)
}
