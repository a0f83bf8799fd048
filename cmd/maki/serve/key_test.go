package serve

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"maki/internal/atomicfile"
	"maki/internal/config"
)

// A server that went on would have a key other than the one that its user meant.
func TestAKeyThatCannotBeReadIsAnError(t *testing.T) {
	t.Setenv(config.ServeKeyVariable, "")
	if err := os.Unsetenv(config.ServeKeyVariable); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ file, text, want string }{
		{config.EnvFile, config.ServeKeyVariable + `="a\nb"`, "control character"}, {config.EnvFile, config.ServeKeyVariable + `="a`, "quotes closed"},
		{"auth/serve.key", "a\nb\n", "control character"}, {"auth/serve.key/a", "", "serve.key"},
	} {
		dir := t.TempDir()
		if err := atomicfile.WritePrivate(filepath.Join(dir, c.file), []byte(c.text)); err != nil {
			t.Fatal(err)
		}
		if _, err := findKey(config.Dirs{Home: dir, Config: dir, State: dir}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q in %s: %v", c.text, c.file, err)
		}
	}
}
