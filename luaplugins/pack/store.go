package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"maki/internal/config"
	"maki/internal/text"
)

// Store is the packages of one user.
type Store struct {
	Dirs config.Dirs
	// Environ is the environment for git.
	Environ func() []string
}

// Spec says where a package comes from.
type Spec struct {
	Src     string `json:"src"`
	Name    string `json:"-"`
	Version string `json:"version,omitzero"` // A branch, tag or commit. Empty for the default branch.
}

// Package is one on disk.
type Package struct {
	Spec            // Src is empty for one that was placed by hand.
	Dir, Rev string // Rev too.
	Optional bool   // It loads only when asked for.
	Request  Request
	Fault    error // Why its plugin.toml counts for nothing.
}

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,127}$`) })

// Complete checks a spec, and gives it a name if it has none.
func (s Spec) Complete() (Spec, error) {
	s.Src, s.Version = strings.TrimSpace(s.Src), strings.TrimSpace(s.Version)
	if u, err := url.Parse(s.Src); err == nil && u.User != nil {
		if _, hasPassword := u.User.Password(); hasPassword || !strings.Contains(u.Scheme, "ssh") {
			return s, errors.New("a package's URL must not hold credentials; let git's credential helper or SSH supply them")
		}
	}
	if s.Name == "" {
		trimmed := strings.TrimSuffix(strings.TrimRight(strings.TrimSuffix(strings.TrimRight(s.Src, `/\`), ".git"), `/\`), ".git")
		s.Name = trimmed[strings.LastIndexAny(trimmed, `/\:`)+1:]
	}
	switch {
	case s.Src == "" || strings.HasPrefix(s.Src, "-") || strings.HasPrefix(s.Version, "-"):
		return s, errors.New("a package needs a src: the URL or path of a git repository")
	case !validName().MatchString(s.Name):
		return s, fmt.Errorf("%q cannot be a package's name; give it one of letters, digits, -, _ and .", s.Name) //nolint:staticcheck // The stop is one of the characters.
	}
	return s, nil
}

func (s Store) site(elem ...string) string {
	return filepath.Join(append([]string{s.Dirs.Data, "site", "pack"}, elem...)...)
}

// managed is the group that holds checkouts.
const managed = "core"

func folders(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Placed lists the packages that the user has placed by hand, without reading them.
func (s Store) Placed() (all []*Package) {
	for _, group := range folders(s.site()) {
		for _, kind := range []string{"start", "opt"} {
			for _, name := range folders(s.site(group, kind)) {
				if group != managed || !isCommit(name) {
					all = append(all, &Package{Spec: Spec{Name: name}, Dir: s.site(group, kind, name), Optional: kind == "opt"})
				}
			}
		}
	}
	return all
}

// ReadManifest fills in what the package asks for.
func (p *Package) ReadManifest() {
	f, err := config.ReadFile(filepath.Join(p.Dir, config.ManifestFile))
	if p.Fault = err; err == nil {
		p.Request, p.Fault = ParseManifest(f, f.Text != "", false)
	}
}

// Files returns the package's plugin files, in the order in which they run.
func (p *Package) Files() (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(p.Dir, "plugin"))
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && filepath.Ext(name) == ".lua" && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(p.Dir, "plugin", name))
		}
	}
	return paths
}

// Added lists the packages that `maki pack add` has added.
func (s Store) Added() (specs []Spec, err error) {
	added, err := s.added().read()
	for _, name := range slices.Sorted(maps.Keys(added.Packages)) {
		spec := added.Packages[name]
		spec.Name = name
		if spec, err = spec.Complete(); err != nil {
			return nil, &config.Error{Source: s.added().path, Err: err}
		}
		specs = append(specs, spec)
	}
	return specs, err
}

// Add has a package loaded from now on, as maki.pack.add would.
func (s Store) Add(spec Spec) error {
	return s.added().change(func(f *addedFile) { f.Packages = with(f.Packages, spec.Name, spec) })
}

// Installed lists the packages of the lockfile.
func (s Store) Installed() (all []*Package, err error) {
	lock, err := s.lock().read()
	for _, name := range slices.Sorted(maps.Keys(lock.Packages)) {
		if e := lock.Packages[name]; validName().MatchString(name) && isCommit(e.Rev) {
			all = append(all, s.checkout(Spec{Src: e.Src, Name: name}, e.Rev))
		}
	}
	return all, err
}

func (s Store) checkout(spec Spec, rev string) *Package {
	p := &Package{Spec: spec, Rev: rev, Dir: s.site(managed, spec.Name, rev)}
	p.ReadManifest()
	return p
}

// Remove deletes all that is kept of an installed package, its approval too.
func (s Store) Remove(name string) error {
	lock, err := s.lock().read()
	added, _ := s.added().read()
	_, locked := lock.Packages[name]
	if _, isAdded := added.Packages[name]; err != nil || !validName().MatchString(name) || !locked && !isAdded && !exists(s.site(managed, name)) {
		return errors.Join(err, fmt.Errorf("no package named %q is installed", name))
	}
	return errors.Join(
		s.approvals().change(func(f *approvalsFile) { delete(f.Entries, name) }),
		s.added().change(func(f *addedFile) { delete(f.Packages, name) }),
		s.lock().change(func(f *lockFile) { delete(f.Packages, name) }),
		os.RemoveAll(s.site(managed, name)), os.RemoveAll(s.mirror(name)),
	)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Approved returns what the user has given a package from this source, and whether they have approved it at all.
func (s Store) Approved(spec Spec) (given Request, known bool, err error) {
	if spec.Src == "" {
		return given, false, nil
	}
	f, err := s.approvals().read()
	a, known := f.Entries[spec.Name]
	if !known || strings.TrimSpace(a.Src) != spec.Src {
		return given, false, err
	}
	grants, _ := ParseGrants(a.Permissions...) // A later Maki may know more of them.
	return Request{Grants: grants, Hosts: a.Hosts, Providers: a.Providers}, true, nil
}

// Covers reports whether the user has approved all that a package asks.
func (s Store) Covers(p *Package) bool {
	given, known, _ := s.Approved(p.Spec)
	return known && p.Request.Beyond(given) == nil
}

// Describe says, in Markdown, what approving a package would give it.
func (s Store) Describe(p *Package) string {
	out := fmt.Sprintf("%s, from %s at `%.8s`, asks for:\n%s", text.Code(p.Name), text.Code(p.Src), p.Rev, p.Request.Describe())
	if given, known, _ := s.Approved(p.Spec); known && !s.Covers(p) {
		out += "\n\nNew since you approved it: " + text.Line(strings.Join(p.Request.Beyond(given), ", "), 2000) + "."
	}
	return out
}

// Reserved reports whether a name is that of a part of Maki, which no package from git may have.
func Reserved(name string) bool {
	name = strings.ToLower(name)
	return config.IsBuiltIn(name) && name != "maki_ssh" || slices.Contains([]string{"user", "project", config.InitFile, "runinfra", "fireworks-ai"}, name)
}

// Select returns the specs of some names or, without any, all.
func Select(specs []Spec, names []string) ([]Spec, error) {
	for _, name := range names {
		if !slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == name }) {
			return nil, fmt.Errorf("no package from git is named %q; `maki pack list` shows them", name)
		}
	}
	return slices.DeleteFunc(specs, func(s Spec) bool { return len(names) > 0 && !slices.Contains(names, s.Name) }), nil
}

// Approve records that the user gives a package what it asks.
func (s Store) Approve(p *Package) error {
	a := approval{Src: p.Src, Permissions: p.Request.Grants.Names(), Hosts: p.Request.Hosts, Providers: p.Request.Providers}
	return s.approvals().change(func(f *approvalsFile) { f.Entries = with(f.Entries, p.Name, a) })
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
