package registry

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/internal/jsonx"
)

// savedKey is the content of <state>/auth/<slug>.json, which upstream shares.
type savedKey struct {
	APIKey string `json:"api_key"`
}

func (r *Registry) keyPath(slug string) string { return filepath.Join(r.dirs.Keys(), slug+".json") }

func (r *Registry) savedKey(slug string) (string, error) {
	f, err := config.ReadFile(r.keyPath(slug))
	if err != nil || f.Text == "" {
		return "", err
	}
	var saved savedKey
	if jsonx.Unmarshal([]byte(f.Text), &saved) != nil {
		return "", f.Errorf("unreadable; run `maki auth login %s` to replace it", slug)
	}
	r.remember(varName(slug, "API_KEY"), saved.APIKey)
	return strings.TrimSpace(saved.APIKey), nil
}

// SaveKey stores a provider's key.
func (c *Catalog) SaveKey(slug, key string) error {
	if _, err := c.entry(slug); err != nil {
		return err
	}
	return atomicfile.WritePrivate(c.registry.keyPath(slug), jsonx.Append(nil, savedKey{key}))
}

// ForgetKey removes a provider's saved key, and reports whether there was one.
func (c *Catalog) ForgetKey(slug string) (bool, error) {
	if _, err := c.entry(slug); err != nil {
		return false, err
	}
	err := os.Remove(c.registry.keyPath(slug))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// KeySource says where a provider's key comes from.
type KeySource string

// The sources of a key, strongest first, and the two ways of having none.
const (
	FromEnv   KeySource = "env"
	Saved     KeySource = "saved"
	FromFile  KeySource = "providers.toml"
	NotNeeded KeySource = "not needed"
	Missing   KeySource = "missing"
)

func (c *Catalog) keys(e *entry) ([]string, KeySource, error) {
	if keys := splitKeys(c.env.Get(e.keyVar)); keys != nil {
		return keys, FromEnv, nil
	}
	saved, err := c.registry.savedKey(e.slug)
	switch {
	case err != nil:
		return nil, Missing, err
	case splitKeys(saved) != nil:
		return splitKeys(saved), Saved, nil
	case splitKeys(e.key) != nil:
		return splitKeys(e.key), FromFile, nil
	case e.keyOptional:
		return nil, NotNeeded, nil
	}
	return nil, Missing, nil
}

func splitKeys(list string) (keys []string) {
	for key := range strings.SplitSeq(list, ",") {
		if key = strings.TrimSpace(key); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (r *Registry) remember(name, list string) {
	r.secrets.Add(name, strings.TrimSpace(list))
	for _, key := range splitKeys(list) {
		r.secrets.Add(name, key)
	}
}

// learnSecrets finds every secret that the configuration holds, in use or not,
// so that all are masked and none is inherited.
func (c *Catalog) learnSecrets() {
	r := c.registry
	variable := func(name string) string {
		c.secretVars[name] = true
		for _, value := range c.env.Values(name) {
			r.remember(name, value)
		}
		return ""
	}
	for _, name := range otherSecretVars {
		variable(name)
	}
	for _, e := range c.entries {
		variable(e.keyVar)
		r.remember(e.keyVar, e.key)
		for name, value := range e.headers {
			if !secretHeader(name) {
				continue
			}
			if literal := expand(value, variable); literal == value {
				r.remember(varName(e.slug, "HEADER"), strings.TrimPrefix(value, "Bearer "))
			}
		}
		base, _ := e.address(c.env)
		if u, err := url.Parse(base); err == nil {
			password, _ := u.User.Password()
			r.remember(varName(e.slug, "PASSWORD"), password)
		}
	}
	files, _ := os.ReadDir(r.dirs.Keys())
	for _, f := range files {
		if slug, ok := strings.CutSuffix(f.Name(), ".json"); ok && validSlug(slug) {
			_, _ = r.savedKey(slug) // A bad file is reported when its provider is used.
		}
	}
}

// secretHeader reports whether a header may hold a secret. Only those known to
// name the caller do not.
func secretHeader(name string) bool {
	name = strings.ToLower(name)
	for _, plain := range []string{"referer", "title", "agent", "version", "beta", "accept", "type", "user", "project", "name"} {
		if strings.HasSuffix(name, plain) {
			return false
		}
	}
	return true
}

// ChildEnv returns the environment for commands: the session's, less its secrets.
func (c *Catalog) ChildEnv() (environ []string) {
	for _, pair := range c.env.Environ() {
		if name, value, _ := strings.Cut(pair, "="); !c.secretVars[name] && c.registry.secrets.Mask(value) == value {
			environ = append(environ, pair)
		}
	}
	return environ
}
