package config

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/secret"
	"maki/internal/text"

	"github.com/subosito/gotenv"
)

// Env is the process's environment over the variables of .env files. It is
// never copied into the process, since each session has its own.
type Env struct {
	files map[string]string
}

// ReadEnv returns the user's environment, with that of a trusted project, which may be nil.
func ReadEnv(dirs Dirs, project *Project) (Env, error) {
	own, err := ReadFile(filepath.Join(dirs.Config, EnvFile))
	if err != nil {
		return Env{}, err
	}
	if project == nil {
		return NewEnv(own)
	}
	return NewEnv(own, project.File(EnvFile))
}

// NewEnv parses .env files. Later ones beat earlier ones.
func NewEnv(files ...File) (Env, error) {
	env := Env{files: map[string]string{}}
	for _, f := range files {
		vars, err := gotenv.Unmarshal(f.Text)
		if err != nil {
			// The library's message quotes the line, which may hold a secret.
			return Env{}, &Error{f.Path, firstBadLine(f.Text), errors.New("expected NAME=value, with any quotes closed")}
		}
		maps.Copy(env.files, vars)
	}
	return env, nil
}

func firstBadLine(source string) int {
	return 1 + slices.IndexFunc(strings.Split(source, "\n"), func(line string) bool {
		_, err := gotenv.Unmarshal(line)
		return err != nil
	})
}

// Get returns a variable without surrounding spaces. A blank one counts as unset.
func (e Env) Get(name string) string {
	if value := strings.TrimSpace(os.Getenv(name)); value != "" {
		return value
	}
	return strings.TrimSpace(e.files[name])
}

// Lookup returns a variable as it is, and whether it is set at all.
func (e Env) Lookup(name string) (string, bool) {
	value, set := os.LookupEnv(name)
	if own, inFile := e.files[name]; inFile && strings.TrimSpace(value) == "" {
		return own, true
	}
	return value, set
}

// Values returns every value that name has, the overridden one too.
func (e Env) Values(name string) []string {
	return []string{os.Getenv(name), e.files[name]}
}

// Describe lists what the files set, without the values that may be secret.
func (e Env) Describe() string {
	var lines []string
	for _, name := range e.names() {
		value := e.files[name]
		if secret.Variable(name) {
			value = "(hidden)"
		} else if u, err := url.Parse(value); err == nil && u.User != nil {
			value = u.Redacted()
		}
		lines = append(lines, name+"="+text.Line(value, 200))
	}
	return strings.Join(lines, "\n")
}

func (e Env) names() []string { return slices.Sorted(maps.Keys(e.files)) }

// Environ returns the variables in the form of os.Environ.
func (e Env) Environ() []string {
	environ := os.Environ()
	for _, name := range e.names() {
		if os.Getenv(name) == "" {
			environ = append(environ, name+"="+e.files[name])
		}
	}
	return environ
}
