package pack

import (
	"math/rand/v2"
	"strings"
	"testing"

	"maki/internal/config"
)

// TestNoWideningReachesNoMore checks the approval rule against the rule that enforces it.
func TestNoWideningReachesNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 7))
	hosts := strings.Fields("a.test b.a.test c.b.a.test xa.test A.TEST. ::1")
	request := func() Request {
		r := Request{Grants: Net}
		for range random.IntN(4) {
			r.Hosts = append(r.Hosts, []string{"", "*."}[random.IntN(2)]+hosts[random.IntN(5)]+[]string{"", ":443", ":80"}[random.IntN(3)])
		}
		return r
	}
	narrower := 0
	for range 5000 {
		asked, given := request(), request()
		if asked.Beyond(given) != nil {
			continue
		}
		narrower++
		for _, host := range hosts {
			for _, port := range []int{80, 443, 8000} {
				if asked.Reaches(host, port) && !given.Reaches(host, port) {
					t.Fatalf("%v needs no approval beyond %v, yet reaches %s:%d", asked.Hosts, given.Hosts, host, port)
				}
			}
		}
	}
	if narrower < 100 {
		t.Errorf("only %d cases were narrower", narrower)
	}
}

func TestMistakesInAManifest(t *testing.T) {
	for source, want := range map[string]string{
		"[permissions]\nrun = 'no'":       "permissions.run must be true or false",
		"[permissions]\nfs_wirte = false": "permissions.fs_wirte is unknown; did you mean fs_write?",
		"run = false":                     "run must come after the line [permissions]",
		"permissions = ['run']":           "permissions must be a table: [permissions]",
		"providers = 'acme'":              "providers must be a list of strings",
	} {
		r, err := ParseManifest(config.File{Path: "plugin.toml", Text: source}, true, true)
		if err == nil || err.Error() != "plugin.toml: "+want || r.Grants != 0 {
			t.Errorf("%q grants %v (%v), want the error %q", source, r.Grants.Names(), err, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add("min_maki_version = '0.7.0'\nproviders = ['a']\n[permissions]\nrun = true\nnet_hosts = []\n")
	f.Add("[permissions]\nrun = 'true'\n")
	f.Add("min_maki_version = 1\npermissions = 2")
	f.Fuzz(func(t *testing.T, source string) {
		r, err := ParseManifest(config.File{Text: source}, true, false)
		if r.Grants != 0 && (err != nil || !strings.Contains(source, "true")) {
			t.Fatalf("%q grants %v (%v)", source, r.Grants.Names(), err)
		}
	})
}

func TestNames(t *testing.T) {
	for src, want := range map[string]string{
		"https://example.invalid/a/b.git/": "b", "git@example.invalid:b.nvim": "b.nvim", "ssh://git@example.invalid/b": "b", "/a/b/.git": "b",
		"https://token@example.invalid/b": "", "ssh://git:secret@example.invalid/b": "", "--upload-pack=x": "", "/a/..": "",
	} {
		if spec, err := (Spec{Src: src}).Complete(); err == nil && spec.Name != want || err != nil && want != "" {
			t.Errorf("%s: got %q (%v), want %q", src, spec.Name, err, want)
		}
	}
}
