package config

import (
	"os"
	"path/filepath"
	"strings"

	"maki/internal/text"
)

// For returns the user's further instruction files for a project: those of the
// first override that matches it, or else the usual ones.
func (in Instructions) For(dirs Dirs, p *Project) (paths []string) {
	files := in.Files
	for _, o := range in.Overrides {
		if (o.Path == "" || dirs.matches(o.Path, p.Root)) && (o.Remote == "" || p.hasRemote(o.Remote)) {
			files = o.Files
			break
		}
	}
	for _, name := range files {
		name = dirs.Expand(name)
		if !filepath.IsAbs(name) {
			name = filepath.Join(dirs.Config, name)
		}
		paths = append(paths, name)
	}
	return paths
}

// hasRemote reports whether a pattern matches part of the URL of one of the checkout's remotes.
func (p *Project) hasRemote(pattern string) bool {
	settings, _ := os.ReadFile(filepath.Join(p.Root, ".git", "config"))
	for line := range strings.Lines(string(settings)) {
		key, url, _ := strings.Cut(line, "=")
		spellings := strings.ReplaceAll(url, ":", "/") + " " + url // So that host/owner matches git@host:owner.
		if strings.TrimSpace(key) == "url" && text.Wildcard("*"+pattern+"*", spellings) {
			return true
		}
	}
	return false
}
