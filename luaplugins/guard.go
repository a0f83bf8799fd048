package luaplugins

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/pathx"
	"maki/luaplugins/pack"
	"maki/providers/modelsdev"
	"maki/tools/workspace"
)

// guard is the places that maki.fs keeps out of, whatever a plugin's grants. Its
// paths are real, and in lower case, since some file systems ignore case.
type guard struct {
	local    *workspace.Local
	secret   []string // Keys and approvals.
	deciding []string // What decides which code runs, and with which grants.
	sessions string
}

// deciders are the names in the config folder, or a project's .maki, that no plugin may write.
var deciders = []string{
	config.InitFile, config.ManifestFile, config.ModulesDir, config.PermissionsFile, config.MCPFile, config.EnvFile,
	pack.LockFile, pack.AddedFile,
}

func newGuard(dirs config.Dirs) guard {
	g := guard{local: workspace.NewLocal(dirs.Home, nil)}
	real := func(paths ...string) (found []string) {
		for _, path := range paths {
			resolved, _ := g.local.Resolve("", path) // One that cannot be resolved cannot be opened.
			parent, _ := g.local.Resolve("", filepath.Dir(path))
			found = append(found, strings.ToLower(resolved.Real), strings.ToLower(filepath.Join(parent.Real, filepath.Base(path))))
		}
		return found
	}
	g.secret = real(dirs.Guarded()...)
	g.sessions = real(dirs.Own())[0]
	g.deciding = real(
		dirs.Own(), filepath.Join(dirs.Data, "site"), filepath.Join(dirs.Cache, "pack"), filepath.Join(dirs.Cache, "acp"),
		filepath.Join(dirs.Cache, modelsdev.FileName), // It says where keys are sent.
	)
	for _, name := range deciders {
		g.deciding = append(g.deciding, real(filepath.Join(dirs.Config, name))...)
	}
	for _, p := range (pack.Store{Dirs: dirs}).Placed() { // Its folder may be a link to anywhere.
		for _, name := range []string{config.ManifestFile, "plugin", config.ModulesDir} {
			g.deciding = append(g.deciding, real(filepath.Join(p.Dir, name))...)
		}
	}
	return g
}

// access is a way of touching a path.
type access int

const (
	reading   access = iota
	writing          // Through a link, if it is one.
	replacing        // The name itself, and all that is under it.
)

// objection returns why a real path may not be touched, if it may not.
func (g guard) objection(o *owner, path string, how access) string {
	path = strings.ToLower(path)
	segments := strings.Split(filepath.ToSlash(path), "/")
	inProject := "" // The name in a project's .maki that the path is under, or "." for that folder itself.
	if i := slices.Index(segments, ".maki"); i == len(segments)-1 {
		inProject = "."
	} else if i >= 0 {
		inProject = segments[i+1]
	}
	holds := func(place string) bool { return how == replacing && pathx.Within(path, place) }
	switch {
	case pathx.WithinAny(g.secret, path), inProject == config.EnvFile, slices.ContainsFunc(g.secret, holds):
		return "it holds keys or approvals"
	case len(segments) > 3 && segments[1] == "proc" && strings.Trim(segments[2], "0123456789") == "":
		return "it shows a process's secrets"
	case how == reading && pathx.Within(g.sessions, path) && !o.Grants.Has(pack.SessionRead):
		return "it holds sessions, and 'session_read' is not granted for this plugin"
	case how != reading && (pathx.WithinAny(g.deciding, path) || slices.Contains(deciders, inProject)),
		slices.ContainsFunc(g.deciding, holds), how == replacing && inProject == ".":
		return "it decides what may run"
	}
	return ""
}

// reach returns the real path of a name, if the caller may touch it.
func (c *call) reach(name string, how access) (string, error) {
	g, path := c.rt.guarded(), c.resolveIn(c.dir(), name)
	if name == "" {
		return "", errors.New("the path is empty")
	}
	last := ""
	if base := filepath.Base(path); how == replacing && base != ".." && base != "." {
		path, last = strings.TrimSuffix(strings.TrimRight(path, `/\`), base), base
	}
	resolved, err := g.local.Resolve("", path)
	if err != nil {
		return "", err
	}
	real := filepath.Join(resolved.Real, last)
	if reason := g.objection(c.o, real, how); reason != "" {
		return "", fmt.Errorf("permission denied: no plugin may touch %s, as %s", name, reason)
	}
	return real, nil
}
