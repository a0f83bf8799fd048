package luaplugins

import (
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/zap"

	"maki/internal/config"
	"maki/internal/secret"
	"maki/session"
)

func TestAVMStartsOnlyForLua(t *testing.T) {
	for name, wanted := range map[string]func(config.Dirs) error{
		"nothing": nil,
		"init.lua": func(d config.Dirs) error {
			return os.WriteFile(filepath.Join(d.Config, config.InitFile), []byte("x = 1"), 0o600)
		},
		"a bundled": func(d config.Dirs) error {
			return os.WriteFile(filepath.Join(d.Config, config.EnvFile), []byte("FIREWORKS_API_KEY=k"), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, name := range []string{"RUNINFRA_GATEWAY_KEY", "RUNINFRA_API_KEY", "FIREWORKS_API_KEY", "MAKI_SSH_HOST"} {
				t.Setenv(name, "")
			}
			t.Setenv("MAKI_CATALOG_URL", "off")
			home := t.TempDir()
			dirs := config.Dirs{Home: home, Config: home, Data: home, State: home, Cache: home, Logs: home}
			if wanted != nil {
				if err := wanted(dirs); err != nil {
					t.Fatal(err)
				}
			}
			var m Manager
			host := session.NewHost(t.Context(), dirs, config.Settings{Model: "vllm/none"}, new(secret.Set), zap.NewNop(), m.Extension)
			m.Attach(t.Context(), host)
			defer m.Close()
			if _, _, err := host.Preview(session.Setup{Dir: t.TempDir(), Client: nobody{}}, session.SystemPrompt, session.BuildMode); err != nil {
				t.Fatal(err)
			}
			if started := m.runtimeFor(nil).started.Load(); started != (wanted != nil) {
				t.Errorf("started is %v", started)
			}
		})
	}
}
