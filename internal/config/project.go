package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// The files of a .maki folder, and of the config folder.
const (
	PermissionsFile = "permissions.toml"
	EnvFile         = ".env"
	InitFile        = "init.lua"
	ManifestFile    = "plugin.toml"
	MCPFile         = "mcp.toml"
	ProvidersFile   = "providers.toml" // Only in the config folder.
	ModulesDir      = "lua"
)

// gatedFiles take effect only when trusted, as do the modules that init.lua can require.
var gatedFiles = []string{PermissionsFile, EnvFile, InitFile, ManifestFile, MCPFile}

const maxModules = 500

// Project is a folder's .maki configuration. Its files are read once, so what
// the user trusts is what takes effect.
type Project struct {
	Root string // The git checkout, or else the folder itself.
	// SkillDirs are its folders of skills, nearest first. Trust covers their
	// being there, not their content.
	SkillDirs []string

	files  []File
	digest string
}

// OpenProject reads the project that dir belongs to.
func OpenProject(dirs Dirs, dir string) (*Project, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	home, _ := filepath.EvalSymlinks(dirs.Home)
	p := &Project{Root: projectRoot(dir, home)}
	if p.Root != home { // ~/.maki is the user's own configuration.
		p.SkillDirs = p.Folders(dir, ".maki/skills", ".agents/skills", ".claude/skills")
		err = p.read()
	}
	p.seal()
	return p, err
}

func (p *Project) read() error {
	if _, err := os.Stat(p.Dir()); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	names := slices.Clone(gatedFiles)
	err := fs.WalkDir(os.DirFS(p.Dir()), ModulesDir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(name) == ".lua" {
			names = append(names, filepath.FromSlash(name))
		}
		if len(names) > len(gatedFiles)+maxModules {
			return &Error{Source: filepath.Join(p.Dir(), ModulesDir), Err: fmt.Errorf("it holds more than %d modules", maxModules)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		f, err := ReadFile(filepath.Join(p.Dir(), name))
		if err != nil {
			return err
		}
		if f.Text != "" {
			p.files = append(p.files, f)
		}
	}
	return nil
}

func (p *Project) seal() {
	sum := sha256.New()
	for _, f := range p.files {
		fmt.Fprintf(sum, "%s %d\n%s", filepath.ToSlash(f.Path[len(p.Dir())+1:]), len(f.Text), f.Text)
	}
	p.digest = hex.EncodeToString(sum.Sum(nil))
}

func projectRoot(dir, home string) string {
	for up := dir; up != home; up = filepath.Dir(up) {
		if _, err := os.Lstat(filepath.Join(up, ".git")); err == nil {
			return up
		}
		if up == filepath.Dir(up) {
			break
		}
	}
	return dir
}

// Folders returns those of some names that are folders in dir, a real path, or
// above it in the project, nearest first.
func (p *Project) Folders(dir string, names ...string) (found []string) {
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
				found = append(found, filepath.Join(dir, name))
			}
		}
		if len(dir) <= len(p.Root) {
			return found
		}
	}
}

// Dir is the project's .maki folder.
func (p *Project) Dir() string { return filepath.Join(p.Root, ".maki") }

// File returns one of the project's files, trusted or not.
func (p *Project) File(name string) File {
	path := filepath.Join(p.Dir(), name)
	if i := slices.IndexFunc(p.files, func(f File) bool { return f.Path == path }); i >= 0 {
		return p.files[i]
	}
	return File{Path: path}
}

// Files returns the files that the project has, of those that need trust.
func (p *Project) Files() []File { return p.files }

// Digest identifies the content that a trust decision covers.
func (p *Project) Digest() string { return p.digest }
