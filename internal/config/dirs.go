// Package config finds and reads what users configure: Maki's folders, the
// environment, settings, and a project's .maki folder with the trust it needs.
//
// It may import internal/atomicfile, internal/jsonx, internal/secret and internal/text.
package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Dirs are the folders that Maki shares with upstream Maki.
type Dirs struct {
	Home, Config, Data, State, Cache, Logs string
	// Shadowed is a config folder that exists, but that ~/.maki replaces.
	Shadowed string
}

// FindDirs follows the XDG variables, unless ~/.maki exists and replaces them.
func FindDirs() (Dirs, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Dirs{}, fmt.Errorf("find Maki's folders: %w", err)
	}
	xdg := func(name, fallback string) string {
		if dir := os.Getenv(name); filepath.IsAbs(dir) {
			return filepath.Join(dir, "maki")
		}
		return filepath.Join(home, fallback, "maki")
	}
	d := Dirs{
		Home:   home,
		Config: xdg("XDG_CONFIG_HOME", ".config"),
		Data:   xdg("XDG_DATA_HOME", ".local/share"),
		State:  xdg("XDG_STATE_HOME", ".local/state"),
		Cache:  xdg("XDG_CACHE_HOME", ".cache"),
		Logs:   filepath.Join(home, ".local", "logs", "maki"),
	}
	legacy := filepath.Join(home, ".maki")
	info, err := os.Stat(legacy)
	if err != nil || !info.IsDir() {
		return d, nil //nolint:nilerr // Most users have none.
	}
	replaced := Dirs{Home: home, Config: legacy, Data: legacy, State: legacy, Cache: legacy, Logs: legacy}
	if other, err := os.Stat(d.Config); err == nil && !os.SameFile(info, other) {
		replaced.Shadowed = d.Config
	}
	return replaced, nil
}

// Own returns a path in the part of the state folder that upstream never uses.
func (d Dirs) Own(elem ...string) string {
	return filepath.Join(append([]string{d.State, "acp"}, elem...)...)
}

// Keys is the folder of saved provider keys.
func (d Dirs) Keys() string { return filepath.Join(d.State, "auth") }

// ServeKeyVariable holds the key of maki serve, for a server and for its clients.
const ServeKeyVariable = "MAKI_API_KEY"

// ServeKey is the file of the key that maki serve makes for itself.
func (d Dirs) ServeKey() string { return filepath.Join(d.Keys(), "serve.key") }

// Kept is the folder of what features keep for each session, such as copies of its files.
func (d Dirs) Kept(session ...string) string { return d.Own(append([]string{"kept"}, session...)...) }

// Approvals is the file of the packages that the user has approved.
func (d Dirs) Approvals() string { return filepath.Join(d.Data, "site", "pack-approvals.json") }

// Guarded returns the places that hold keys and the user's decisions.
func (d Dirs) Guarded() []string {
	return []string{d.Keys(), d.Trust(), d.Approvals(), d.Kept(), filepath.Join(d.Config, EnvFile), filepath.Join(d.Config, ProvidersFile)}
}

// Expand replaces the ~ that begins a path.
func (d Dirs) Expand(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return d.Home + path[1:]
	}
	return path
}

// matches applies a user's glob to a real path.
func (d Dirs) matches(glob, path string) bool {
	base, wild := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(d.Expand(glob))))
	if real, err := filepath.EvalSymlinks(base); err == nil {
		base = filepath.ToSlash(real)
	}
	return filepath.IsAbs(base) && doublestar.MatchUnvalidated(strings.TrimSuffix(base, "/")+"/"+wild, filepath.ToSlash(path))
}

// Trust is the folder of trust decisions.
func (d Dirs) Trust() string { return d.Own("trust") }
