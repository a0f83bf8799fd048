package search

import (
	"context"
	"io/fs"
	"slices"
	"strings"
)

// Surveyor is an FS on another machine, where a walk that asked folder by folder
// would be slow. That machine only lists and narrows. What matches, and what is
// ignored, is decided here as for any other tree.
type Surveyor interface {
	Survey(ctx context.Context, root string, want Want) (Survey, error)
}

// Want is what a search needs of a survey.
type Want struct {
	Names string // If set, files whose names do not match it, as find(1) matches, may be left out.
	Times bool   // Entries must have their size and time.
	// A line that matches holds one of Literals, unless that is nil. With Fold, the case of ASCII does not count.
	Literals []string
	Fold     bool
}

// Survey is a tree as it was at one moment. It opens only ignore files.
type Survey interface {
	FS
	// MayMatch is false of a file that has none of the literals.
	MayMatch(path string) bool
	// Fetch gets files together. In them, a line that has no literal, and is not so many before or after one that has, may be blank.
	Fetch(paths []string, before, after int) (Opener, error)
}

// Names returns a pattern for find(1) that the name of every file in a glob matches, or "".
func Names(glob string) string {
	if strings.HasPrefix(glob, "!") || strings.Contains(glob, ",") && !strings.Contains(glob, "{") {
		return ""
	}
	// What follows the last bracket, brace or wildcard is plain in every dialect.
	special := strings.LastIndexAny(glob, `/*?[]{}\`)
	switch suffix := glob[special+1:]; {
	case suffix == "":
		return ""
	case special < 0:
		return suffix
	default:
		return "*" + suffix
	}
}

// survey returns the tree as it must be walked, and its Survey if it is on another machine.
func (t Tree) survey(ctx context.Context, want Want) (_ Tree, s Survey, err error) {
	if far, ok := t.FS.(Surveyor); ok {
		want.Names = t.Names
		s, err = far.Survey(ctx, t.Root, want)
		t.FS = s
	}
	return t, s, err
}

// want returns the literals of a pattern as another machine's grep can take them.
func (p *Pattern) want() Want {
	want := Want{Fold: p.fold}
	longest := func(text, separators string) string {
		pieces := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })
		return slices.MaxFunc(append(pieces, ""), func(a, b string) int { return len(a) - len(b) })
	}
	for _, n := range p.needles {
		literal := longest(string(n.text), "\x00\n")
		if literal == "" {
			return Want{}
		}
		// Two letters outside ASCII fold to k and s.
		if piece := longest(literal, "ks"); p.fold && len(piece) >= 4 {
			literal = piece
		} else if p.fold && piece != literal {
			want.Literals = append(want.Literals, "\u212A", "\u017F")
		}
		want.Literals = append(want.Literals, literal)
	}
	return want
}

// grepSurvey is Grep for a tree on another machine, whose files come a batch at a time.
func (t Tree) grepSurvey(ctx context.Context, survey Survey, q Query) (found Found, err error) {
	var paths []string
	var passed []Gaps
	t.files(ctx, q.Filter, &found.Gaps, func(path string) bool {
		if survey.MayMatch(path) {
			paths, passed = append(paths, path), append(passed, found.Gaps)
		}
		return true
	})
	var batches []*batch
	s := &scanner{ctx: ctx, Query: q, finder: finder{Pattern: q.Pattern}}
	for size, total := 128, 0; len(paths) > 0 && total <= q.Limit; size = min(2*size, 512) {
		n := min(size, len(paths))
		b := &batch{paths: paths[:n], passed: passed[:n]}
		files, err := survey.Fetch(b.paths, q.Before, q.After)
		if err != nil {
			return Found{}, err
		}
		batches, paths, passed = append(batches, b), paths[n:], passed[n:]
		total += s.scanAll(files, b)
	}
	found.collect(batches, q)
	return found, ctx.Err()
}

// files visits the regular files of a tree, whose root may be one.
func (t Tree) files(ctx context.Context, filter Filter, gaps *Gaps, visit func(path string) (more bool)) {
	if info, err := t.FS.Stat(t.Root); err == nil && info.Mode().IsRegular() {
		visit(t.Root)
		return
	}
	t.walk(ctx, filter, gaps, func(path string, entry fs.DirEntry) bool { return !entry.Type().IsRegular() || visit(path) })
}
