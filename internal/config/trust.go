package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/atomicfile"
	"maki/internal/jsonx"
)

// Trust is what the user has said about a project.
type Trust string

// A yes covers the content that the user saw; a no covers the folder.
const (
	Undecided  Trust = "undecided"
	Trusted    Trust = "trusted"
	Changed    Trust = "changed" // Trusted once, but its files are different now.
	Distrusted Trust = "distrusted"
)

// decision is a saved answer. Each project has a file of its own, so processes
// cannot overwrite each other's.
type decision struct {
	Version int    `json:"version"`
	Root    string `json:"root"`
	Trusted bool   `json:"trusted"`
	Digest  string `json:"digest"`
	Skills  bool   `json:"skills,omitzero"` // The project had some.
}

func decisionPath(dirs Dirs, root string) string {
	sum := sha256.Sum256([]byte(root))
	return filepath.Join(dirs.Trust(), hex.EncodeToString(sum[:16])+".json")
}

func readDecision(path string) (d decision, ok bool) {
	data, err := os.ReadFile(path)
	return d, err == nil && jsonx.Unmarshal(data, &d) == nil && d.Version == 1
}

// Trust returns the saved decision about p. An unreadable one counts as none.
func (p *Project) Trust(dirs Dirs) Trust {
	switch d, ok := readDecision(decisionPath(dirs, p.Root)); {
	case !ok:
		return Undecided
	case !d.Trusted:
		return Distrusted
	case d.Digest != p.Digest(), !d.Skills && p.SkillDirs != nil:
		return Changed
	}
	return Trusted
}

// Decide saves the user's answer about p.
func (p *Project) Decide(dirs Dirs, trusted bool) error {
	d := decision{Version: 1, Root: p.Root, Trusted: trusted, Digest: p.Digest(), Skills: p.SkillDirs != nil}
	return atomicfile.WritePrivate(decisionPath(dirs, p.Root), jsonx.Append(nil, d))
}

// Amend changes a file of the project for the user, and keeps the project
// trusted. It refuses unless the files on disk are the trusted ones.
func (p *Project) Amend(dirs Dirs, name string, change func(File) (string, error)) error {
	now, err := OpenProject(dirs, p.Root)
	if err != nil {
		return err
	}
	if now.Trust(dirs) != Trusted {
		return errors.New("the project's files have changed since they were trusted")
	}
	f := now.File(name)
	if f.Text, err = change(f); err != nil {
		return err
	}
	if err := os.MkdirAll(now.Dir(), 0o777); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(f.Path); err == nil {
		f.Path = target
	}
	if err := atomicfile.Write(f.Path, []byte(f.Text), 0o666); err != nil {
		return err
	}
	if now, err = OpenProject(dirs, p.Root); err != nil {
		return err
	}
	now.SkillDirs = p.SkillDirs
	return now.Decide(dirs, true)
}

// Covers reports whether the user's paths trust a project.
func (r TrustRules) Covers(dirs Dirs, root string) bool {
	return slices.ContainsFunc(r.Paths, func(glob string) bool { return dirs.matches(glob, root) })
}

// ForgetTrust removes the decision about root, and reports whether there was one.
func ForgetTrust(dirs Dirs, root string) (bool, error) {
	err := os.Remove(decisionPath(dirs, root))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Decided is a project that the user has answered for.
type Decided struct {
	Root  string
	Trust Trust
}

// Decisions lists the saved decisions, by folder.
func Decisions(dirs Dirs) (all []Decided) {
	entries, _ := os.ReadDir(dirs.Trust())
	for _, entry := range entries {
		d, ok := readDecision(filepath.Join(dirs.Trust(), entry.Name()))
		if !ok {
			continue
		}
		p, err := OpenProject(dirs, d.Root)
		if err != nil || p.Root != d.Root {
			p = &Project{Root: d.Root} // It has moved or gone.
			p.seal()
		}
		all = append(all, Decided{d.Root, p.Trust(dirs)})
	}
	slices.SortFunc(all, func(a, b Decided) int { return strings.Compare(a.Root, b.Root) })
	return all
}
