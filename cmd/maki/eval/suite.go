// Package eval compares models by running the cases of a suite through whole
// sessions.
//
// It may import session, providers and internal.
package eval

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"maki/internal/config"
)

// Suite is a set of cases.
type Suite struct {
	Name, Description string
	Requires          []string // The programs that its checks need.
	Cases             []Case
}

// Case is a task, and what a right answer must pass.
type Case struct {
	Name       string
	Files      map[string]string // By their path in the case's folder.
	SetupTurns []string
	Prompt     string
	Allow      []string // Patterns of the shell commands that the model may run.

	Contains, Checks, Criteria []string
}

// suiteFile is a suite as it is written. Each any is a string or a list of them.
type suiteFile struct {
	Name        string     `toml:"name"`
	Description string     `toml:"description"`
	Requires    any        `toml:"requires"`
	Allow       any        `toml:"allow"`
	Cases       []caseFile `toml:"case"`
}

type caseFile struct {
	Name       string         `toml:"name"`
	Prompt     string         `toml:"prompt"`
	Files      map[string]any `toml:"files"`
	SetupTurns any            `toml:"setup_turns"`
	Allow      any            `toml:"allow"`
	Contains   any            `toml:"contains"`
	Check      any            `toml:"check"`
	Criteria   any            `toml:"criteria"`
}

// Parse reads a suite. Its error is a *config.Error.
func Parse(f config.File) (*Suite, error) {
	// A file that was saved on Windows must give the same prompts, files and scripts.
	f.Text = strings.ReplaceAll(f.Text, "\r\n", "\n")
	var file suiteFile
	if err := f.DecodeTOML(&file); err != nil {
		return nil, err
	}
	var top fields
	suite := &Suite{Name: strings.TrimSpace(file.Name), Description: file.Description, Requires: top.list("requires", file.Requires)}
	allow := top.list("allow", file.Allow)
	switch {
	case top.err != nil:
		return nil, f.Errorf("%w", top.err)
	case len(file.Cases) == 0:
		return nil, f.Errorf("it has no [[case]]")
	case suite.Name == "":
		suite.Name = strings.TrimSuffix(filepath.Base(f.Path), ".toml")
	}
	named := map[string]bool{}
	for i, written := range file.Cases {
		c, err := written.read()
		if err == nil && named[c.Name] {
			err = errors.New("an earlier case has that name")
		}
		if err != nil {
			return nil, &config.Error{Source: f.Path, Line: lineOfCase(f.Text, i), Err: fmt.Errorf("case %q: %w", c.Name, err)}
		}
		named[c.Name], c.Allow = true, append(c.Allow, allow...)
		suite.Cases = append(suite.Cases, c)
	}
	return suite, nil
}

func (w caseFile) read() (Case, error) {
	var f fields
	c := Case{
		Name: strings.TrimSpace(w.Name), Prompt: w.Prompt, Files: map[string]string{},
		SetupTurns: f.list("setup_turns", w.SetupTurns), Allow: f.list("allow", w.Allow),
		Contains: f.list("contains", w.Contains), Checks: f.list("check", w.Check), Criteria: f.list("criteria", w.Criteria),
	}
	f.files(c.Files, "", w.Files)
	switch {
	case f.err != nil:
		return c, f.err
	case c.Name == "":
		return c, errors.New("it needs a name")
	case strings.TrimSpace(c.Prompt) == "":
		return c, errors.New("it needs a prompt")
	case len(c.Contains)+len(c.Checks)+len(c.Criteria) == 0:
		return c, errors.New("it has no check; give it contains, check or criteria")
	}
	return c, nil
}

// fields reads the values whose form TOML's decoder cannot check, and keeps the first fault.
type fields struct{ err error }

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) list(key string, value any) (texts []string) {
	items, isList := value.([]any)
	if !isList && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			f.fail("%s must be a string in quotes, or a list of them", key)
		} else if strings.TrimSpace(text) == "" {
			f.fail("%s has a blank string", key)
		}
		texts = append(texts, text)
	}
	return texts
}

func (f *fields) files(into map[string]string, prefix string, table map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch name := prefix + key; content := table[key].(type) {
		case map[string]any: // To TOML, a.txt without quotes is txt in the table a.
			f.files(into, name+".", content)
		case string:
			if into[name] = content; !filepath.IsLocal(name) || filepath.Clean(name) == "." || strings.HasSuffix(name, "/") {
				f.fail("the file %q must have a path inside the case's folder", name)
			}
		default:
			f.fail("the content of the file %q must be a string", name)
		}
	}
}

// lineOfCase returns the line on which a case begins, or 0.
func lineOfCase(source string, index int) int {
	var p unstable.Parser
	var starts []unstable.Range
	for p.Reset([]byte(source)); p.NextExpression(); {
		e := p.Expression()
		key := e.Key()
		if !key.Next() || !strings.EqualFold(string(key.Node().Data), "case") || !key.IsLast() {
			continue
		}
		if e.Kind != unstable.KeyValue {
			starts = append(starts, key.Node().Raw)
			continue
		}
		for inline := e.Value().Children(); inline.Next(); {
			starts = append(starts, inline.Node().Raw)
		}
	}
	if index >= len(starts) {
		return 0
	}
	return p.Shape(starts[index]).Start.Line
}
