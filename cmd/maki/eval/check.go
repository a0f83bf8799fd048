package eval

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
	"mvdan.cc/sh/v3/syntax"

	"maki/internal/text"
	"maki/session/goal"
)

const checkTimeout = 2 * time.Minute

// fault says why an answer does not pass, or returns "". The cheapest checks come first.
func (t trial) fault(ctx context.Context, answer string) (string, error) {
	for _, want := range t.Contains {
		if !strings.Contains(fold(answer), fold(want)) {
			return fmt.Sprintf("the answer does not contain %q", want), nil
		}
	}
	claim := goal.Claim{Objective: t.Prompt, Summary: answer}
	if t.Criteria != nil {
		claim.Changes = t.changes() // Before a check adds its own.
	}
	for _, check := range t.Checks {
		if fault, err := t.check(ctx, check, answer); fault != "" || err != nil {
			return fault, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	for _, criterion := range t.Criteria {
		if pass, verdict, err := claim.Judge(ctx, t.session, t.Judge, criterion); err != nil {
			return "", fmt.Errorf("the judge could not be asked: %w", err)
		} else if !pass {
			return fmt.Sprintf("the judge did not pass %q: %s", criterion, text.Line(verdict, 500)), nil
		}
	}
	return "", nil
}

// fold goes through upper case, since some letters have two lower ones. An accent may be written in two ways too.
func fold(s string) string { return norm.NFC.String(strings.ToLower(strings.ToUpper(s))) }

// check runs a command as the bash tool would, but unasked, and with the answer as its input.
func (t trial) check(ctx context.Context, script, answer string) (fault string, err error) {
	input := filepath.Join(t.stateDir(), "answer")
	if err := os.WriteFile(input, []byte(answer), 0o600); err != nil {
		return "", err
	}
	quoted, err := syntax.Quote(filepath.ToSlash(input), syntax.LangPOSIX)
	if err != nil {
		return "", err
	}
	call, err := t.session.Env().Command("exec <"+quoted+"; "+script, "", checkTimeout)
	if err != nil {
		return "", err
	}
	result, err := call.Run(ctx, func(string) {})
	if err != nil || !result.Failed {
		return "", err
	}
	return "the check failed: " + text.Tail(strings.TrimSpace(result.Text), 500), nil
}

// changes lists, for the judge, how the folder differs from the case's files.
func (t trial) changes() string {
	const most = 100
	var lines []string
	folder, given := os.DirFS(t.session.Dir()), map[string]bool{}
	for name, content := range t.Files {
		name = filepath.ToSlash(filepath.Clean(name))
		given[name] = true
		if info, err := fs.Stat(folder, name); err != nil {
			lines = append(lines, name+": deleted")
		} else if !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
			lines = append(lines, name+": modified")
		} else if now, _ := fs.ReadFile(folder, name); string(now) != content {
			lines = append(lines, name+": modified")
		}
	}
	slices.Sort(lines)
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error { // It returns no error of ours.
		if err == nil && !entry.IsDir() && !given[name] {
			lines = append(lines, name+": added")
		}
		return nil
	})
	return text.Some(lines, most)
}
