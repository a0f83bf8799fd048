package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The files of a .maki folder, and of the config folder.
const (
	PermissionsFile = "permissions.toml"
	EnvFile         = ".env"
	InitFile        = "init.lua"
)

// gatedFiles are the files of a .maki folder that take effect only when trusted.
var gatedFiles = []string{PermissionsFile, EnvFile, InitFile}

// Project is a folder's .maki configuration. Its files are read once, so what
// the user trusts is what takes effect.
type Project struct {
	Root  string // The git checkout, or else the folder itself.
	files map[string]File
}

// OpenProject reads the project that dir belongs to.
func OpenProject(dirs Dirs, dir string) (*Project, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	home, _ := filepath.EvalSymlinks(dirs.Home)
	p := &Project{Root: projectRoot(dir, home), files: map[string]File{}}
	if _, err := os.Stat(p.Dir()); p.Root == home || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return p, nil // ~/.maki is the user's own configuration.
	}
	for _, name := range gatedFiles {
		if p.files[name], err = ReadFile(filepath.Join(p.Dir(), name)); err != nil {
			return nil, err
		}
	}
	return p, nil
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

// Dir is the project's .maki folder.
func (p *Project) Dir() string { return filepath.Join(p.Root, ".maki") }

// File returns one of the project's files, trusted or not.
func (p *Project) File(name string) File {
	return File{Path: filepath.Join(p.Dir(), name), Text: p.files[name].Text}
}

// Files returns the files that the project has, of those that need trust.
func (p *Project) Files() (files []File) {
	for _, name := range gatedFiles {
		if f := p.File(name); f.Text != "" {
			files = append(files, f)
		}
	}
	return files
}

// Digest identifies the content that a trust decision covers.
func (p *Project) Digest() string {
	sum := sha256.New()
	for _, f := range p.Files() {
		fmt.Fprintf(sum, "%s %d\n%s", filepath.Base(f.Path), len(f.Text), f.Text)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
