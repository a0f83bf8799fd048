package luaplugins

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/secret"
	"maki/internal/text"
)

func (c *call) authPath(slug string) (string, error) {
	if !slices.Contains(c.o.slugs(), slug) || !text.IsName(slug, 128) {
		return "", fmt.Errorf("permission denied: %.80q is not one of this plugin's providers", slug)
	}
	return filepath.Join(c.rt.dirs.Keys(), "plugins", slug+".json"), nil
}

// learnSecrets has the likely secrets of a stored table masked.
func (c *call) learnSecrets(slug string, stored jsonx.Raw) {
	var values map[string]any
	_ = jsonx.Unmarshal(stored, &values) // What is no table has no names to go by.
	for name, value := range values {
		if s, ok := value.(string); ok && (secret.Variable(name) || name == "access" || name == "refresh") {
			c.rt.m.host.Secrets.Add(slug+"."+name, s)
		}
	}
}

func getAuth(c *call, slug string) (jsonx.Raw, error) {
	path, err := c.authPath(slug)
	if err != nil {
		return nil, err
	}
	f, err := config.ReadFile(path)
	c.learnSecrets(slug, jsonx.Raw(f.Text))
	return jsonx.Raw(f.Text), err
}

func setAuth(c *call, slug string, values jsonx.Raw) error {
	path, err := c.authPath(slug)
	if err != nil {
		return err
	}
	c.learnSecrets(slug, values)
	return atomicfile.WritePrivate(path, values)
}

func clearAuth(c *call, slug string) error {
	path, err := c.authPath(slug)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
