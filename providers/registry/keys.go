package registry

import (
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/secret"
)

// savedKey is the content of <state>/auth/<slug>.json, which upstream shares.
type savedKey struct {
	APIKey string `json:"api_key"`
	Plugin string `json:"plugin,omitzero"` // The one that it was entered for, where that does not own the name.
}

func (r *Registry) keyPath(slug string) string { return filepath.Join(r.dirs.Keys(), slug+".json") }

func (r *Registry) savedKey(slug string) (saved savedKey, err error) {
	f, err := config.ReadFile(r.keyPath(slug))
	if err != nil || f.Text == "" {
		return saved, err
	}
	if jsonx.Unmarshal([]byte(f.Text), &saved) != nil {
		return saved, f.Errorf("unreadable; run `maki auth login %s` to replace it", slug)
	}
	r.addSecrets(varName(slug, "API_KEY"), saved.APIKey)
	return saved, nil
}

// guest names the package that serves a provider without owning its name, if one does.
func (e *entry) guest() string {
	if p := e.plugin; p != nil && !p.Granted && !strings.HasSuffix(p.Owner, config.InitFile) {
		return p.Owner
	}
	return ""
}

// SaveKey stores a provider's key.
func (c *Catalog) SaveKey(slug, key string) error {
	e, err := c.entry(slug)
	if err != nil {
		return err
	}
	return atomicfile.WritePrivate(c.registry.keyPath(slug), jsonx.Append(nil, savedKey{key, e.guest()}))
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

// keyVar returns the first of a provider's variables that is set.
func (c *Catalog) keyVar(e *entry) string {
	if i := slices.IndexFunc(e.keyVars, func(name string) bool { return splitKeys(c.Env.Get(name)) != nil }); i >= 0 {
		return e.keyVars[i]
	}
	return ""
}

func (c *Catalog) keys(e *entry) ([]string, KeySource, error) {
	if name := c.keyVar(e); name != "" {
		return splitKeys(c.Env.Get(name)), FromEnv, nil
	}
	saved, err := c.registry.savedKey(e.slug)
	switch {
	case err != nil:
		return nil, Missing, err
	case splitKeys(saved.APIKey) != nil && (e.guest() == "" || e.guest() == saved.Plugin):
		return splitKeys(saved.APIKey), Saved, nil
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

// addSecrets has a list of keys masked, whole and one by one.
func (r *Registry) addSecrets(name, list string) {
	r.secrets.Add(name, strings.TrimSpace(list))
	for _, key := range splitKeys(list) {
		r.secrets.Add(name, key)
	}
}

// learnSecrets finds every secret that the configuration holds, in use or not,
// so that all are masked. It returns the variables that commands must not inherit.
func (c *Catalog) learnSecrets() (vars map[string]bool) {
	r, vars := c.registry, map[string]bool{}
	variable := func(name string) string {
		vars[name] = true
		for _, value := range c.Env.Values(name) {
			r.addSecrets(name, value)
		}
		return ""
	}
	for _, name := range otherSecretVars {
		variable(name)
	}
	for _, e := range c.entries {
		for _, name := range e.keyVars {
			variable(name)
		}
		r.addSecrets(e.keyVars[0], e.key)
		for name, value := range e.headers {
			if secret.Header(name) && expand(value, variable) == value {
				r.addSecrets(varName(e.slug, "HEADER"), strings.TrimPrefix(value, "Bearer "))
			}
		}
		if base, _ := e.address(c.Env); strings.ContainsAny(base, "@?") {
			if u, err := url.Parse(base); err == nil {
				password, _ := u.User.Password()
				parts := slices.Concat(slices.Collect(maps.Values(u.Query()))...)
				parts = append(parts, u.User.Username(), password)
				r.addSecrets(varName(e.slug, "URL"), strings.Join(parts, ","))
			}
		}
	}
	for _, p := range c.listedProviders() {
		for _, name := range p.Env {
			if strings.HasSuffix(name, "_API_KEY") { // Its others, such as GITHUB_TOKEN, are withheld once they are used as keys.
				r.addSecrets(name, c.Env.Get(name))
			}
		}
	}
	if f, err := config.ReadFile(r.dirs.ServeKey()); err == nil {
		r.addSecrets(config.ServeKeyVariable, f.Text)
	}
	for _, slug := range r.savedSlugs() {
		_, _ = r.savedKey(slug) // A bad file is reported when its provider is used.
	}
	for _, pair := range c.Env.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		r.secrets.AddForeign(name, secret.Credential(name, value))
	}
	return vars
}

func (r *Registry) savedSlugs() (slugs []string) {
	files, _ := os.ReadDir(r.dirs.Keys())
	for _, f := range files {
		if slug, ok := strings.CutSuffix(f.Name(), ".json"); ok && validSlug(slug) {
			slugs = append(slugs, slug)
		}
	}
	return slugs
}

// ChildEnv returns the environment for commands: the session's, less its secrets.
func (c *Catalog) ChildEnv() (environ []string) {
	for _, pair := range c.Env.Environ() {
		if name, value, _ := strings.Cut(pair, "="); !c.secretVars[name] && !c.registry.secrets.Withholds(value) {
			environ = append(environ, pair)
		}
	}
	return environ
}
