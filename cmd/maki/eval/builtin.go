package eval

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"maki/internal/config"
)

//go:embed suites
var suites embed.FS

// BuiltIn returns the names of the suites that come with Maki.
func BuiltIn() []string { return []string{"basic", "tool_calling", "long_context", "memory", "coding"} }

// Open returns a built-in suite, or else that of a file.
func Open(name string) (*Suite, error) {
	if name == "long_context" {
		return longContext(), nil
	}
	if slices.Contains(BuiltIn(), name) {
		data, err := suites.ReadFile("suites/" + name + ".toml")
		if err != nil {
			return nil, err
		}
		return Parse(config.File{Path: name, Text: string(data)})
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, &config.Error{Source: name, Err: fmt.Errorf("there is no such file, and the built-in suites are %s", strings.Join(BuiltIn(), ", "))}
	}
	f, err := config.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return Parse(f)
}
