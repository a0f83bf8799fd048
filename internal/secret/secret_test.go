package secret

import (
	"strings"
	"testing"
)

func TestCredential(t *testing.T) {
	for pair, want := range map[string]string{
		"GH_TOKEN= ghp_0123456789ab\r":                      "ghp_0123456789ab",
		"stripe_key=sk_live_0123456789":                     "sk_live_0123456789",
		"PGPASSWORD=development":                            "",
		"DATABASE_URL=postgres://u:p%40ss@word-12@db:5/a@b": "p%40ss@word-12",
		"QUEUE=redis://:a-long-passw0rd@host":               "a-long-passw0rd",
		"SITE=https://example.test:8443/a:b@c":              "",
		"REMOTE=ssh://git@example.test:22":                  "",
		"SORT_KEY=modification-time":                        "",
		"TLS_KEY=/etc/tls/2026/server.key":                  "",
		"MONKEY=capuchin-number-1":                          "",
		"GH_TOKEN=short1":                                   "",
	} {
		name, value, _ := strings.Cut(pair, "=")
		if got := Credential(name, value); got != want {
			t.Errorf("%q: got %q, want %q", pair, got, want)
		}
	}
}
