package mcp

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/secret"
)

func TestNamesAreValidAndUnique(t *testing.T) {
	random, valid := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	pieces := []string{"a", "_", "__", ".", " ", "é", "1", "-", strings.Repeat("x", 30)}
	name := func() (s string) {
		for range 1 + random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	prefixes, owners := map[string]bool{}, map[string][2]string{}
	for range 200 {
		prefix := Prefix(name(), func(prefix string) bool { return prefixes[prefix] })
		prefixes[prefix] = true
		for range 200 {
			owner := [2]string{prefix, name()}
			got := toolName(owner[0], owner[1])
			if other, taken := owners[got]; taken && other != owner || !valid.MatchString(got) {
				t.Fatalf("%q is the name of %q and %q", got, owner, other)
			}
			owners[got] = owner
		}
	}
}

var weather = Prompt{Name: "s:p", arguments: []*sdk.PromptArgument{{Name: "city", Required: true}, {Name: "note"}}}

func TestPromptArguments(t *testing.T) {
	for typed, want := range map[string]map[string]string{
		`Oslo`:                       {"city": "Oslo"},
		`"San José" it's  "a=b" $x`:  {"city": "San José", "note": `it's  "a=b" $x`},
		`note='a b' city=Oslo`:       {"city": "Oslo", "note": "a b"},
		"note=n New\nYork":           {"city": "New\nYork", "note": "n"},
		`"unclosed http://a.test?q=`: {"city": `"unclosed`, "note": "http://a.test?q="},
		`note=n`:                     nil,
	} {
		if got, extra, err := weather.Bind(typed); !maps.Equal(got, want) || extra != "" || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q, %q, %v", typed, got, extra, err)
		}
	}
	if _, extra, _ := (Prompt{}).Bind(`be  "brief"`); extra != `be  "brief"` {
		t.Errorf("got the extra %q", extra)
	}
}

func FuzzBind(f *testing.F) {
	f.Add(`city="a b"c 'd`)
	f.Fuzz(func(t *testing.T, typed string) {
		if _, extra, _ := (Prompt{}).Bind(typed); extra != strings.TrimSpace(typed) {
			t.Errorf("got the extra %q", extra)
		}
		if values, _, err := weather.Bind(typed); err == nil && len(values) == 0 {
			t.Error("a required argument is missing")
		}
	})
}

func TestSchemasBecomePlainObjects(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","required":null,"anyOf":[{"properties":{"a":{}}},7],"properties":{"b":{}}}`: `{"properties":{"a":{},"b":{}},"type":"object"}`,
	} {
		var listed any
		if err := jsonx.Unmarshal([]byte(given), &listed); err != nil || string(schemaOf(listed)) != want {
			t.Errorf("%s: got %s, %v", given, schemaOf(listed), err)
		}
	}
}

func TestSecretsOfAnEntry(t *testing.T) {
	var secrets secret.Set
	Resolve(config.MCPServer{
		Command:     []string{"x", "--api-key", "secret-number-1", "--token=secret-number-2", "pg://u:secret-number-3@db", "--dir", "plain-words-here"},
		Environment: map[string]string{"A_TOKEN": "secret-number-4", "SSH_AUTH_SOCK": "/plain/words/here", "MODE": "plain-words-here"},
		Headers:     map[string]string{"X-Custom": "Bearer secret-number-5", "User-Agent": "plain-words-here"},
		URL:         "https://a.test/?apiKey=secret-number-6&mode=plain-words-here",
	}, "", nil, &secrets)
	for _, n := range "123456" {
		if value := "secret-number-" + string(n); secrets.Mask(value) == value {
			t.Errorf("%s is not masked", value)
		}
	}
	if plain := "plain-words-here /plain/words/here"; secrets.Mask(plain) != plain {
		t.Errorf("got %s", secrets.Mask(plain))
	}
}
