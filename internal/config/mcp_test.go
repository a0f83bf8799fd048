package config

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func resolved(files ...string) (map[string]MCPServer, MCP) {
	var all []File
	for _, source := range files {
		all = append(all, File{"/config/mcp.toml", source})
	}
	m, servers := ParseMCP(all...), map[string]MCPServer{}
	for _, s := range m.Servers {
		servers[s.Name] = s.Resolve("/home", func(name string) string { return map[string]string{"SET": "a ${SET} $1"}[name] })
	}
	return servers, m
}

func TestMCPEntries(t *testing.T) {
	servers, m := resolved(`
defer_tools = 3
[mcp.a]
url = "https://overridden.test"
[mcp.b]
url = " https://b.test/mcp "
ca_file = "ca.pem"
headers = { X-Key = "${SET}" }
oauth = { client_id = "accepted" }
enabled = false
`, `
[mcp.a]
command = ["~/bin/a", "$SET", "${1}", "${UNSET:-x}"]
timeout = 5
always_load = true
[mcp.a.environment]
V = "<${SET}>"
`)
	want := map[string]MCPServer{
		"a": {Command: []string{"/home/bin/a", "$SET", "${1}", "x"}, Environment: map[string]string{"V": "<a ${SET} $1>"}, Timeout: 5 * time.Millisecond, AlwaysLoad: true},
		"b": {URL: "https://b.test/mcp", CAFile: "/config/ca.pem", Headers: map[string]string{"X-Key": "a ${SET} $1"}, Timeout: 30 * time.Second, Disabled: true},
	}
	for name, s := range want {
		if s.Name, s.Source = name, "/config/mcp.toml"; !reflect.DeepEqual(servers[name], s) {
			t.Errorf("got  %+v\nwant %+v", servers[name], s)
		}
	}
	if m.DeferTools != 3 || m.Warnings != nil {
		t.Errorf("got %+v", m)
	}
}

func TestABrokenMCPEntryCostsOnlyItself(t *testing.T) {
	for entry, want := range map[string]string{
		``:                                     "either a command or a url",
		`command = "npx server"`:               "must be an array",
		`command = [""]`:                       "command is empty",
		`command = ["a", 1]`:                   "command.1 must be a string",
		`comand = ["a"]`:                       `unknown key "comand"`,
		`command = ["${UNSET}"]`:               "UNSET is not set",
		`url = "localhost:80"`:                 "must begin with http",
		"url = 'http://a'\ncommand = ['a']":    "either a command or a url",
		"url = 'http://a'\ntimeout = 0":        "from 1 to 300000",
		"url = 'http://a'\ntimeout = '5s'":     "timeout must be a whole number",
		"url = 'http://a'\nenabled = 'no'":     "enabled must be true or false",
		"url = 'http://a'\nurl = 'http://b'":   "line 5: ",
		`url = "http://unclosed`:               "line 4: ",
		"command = ['a']\n[mcp.bad]\ntimeout=": "line 5: ",
	} {
		servers, m := resolved("[mcp.first]\ncommand = ['a']\n[mcp.bad]\n" + entry + "\n[mcp.last]\ncommand = [\n'b',\n]\n[mcp.first.environment]\nA = 'b'")
		if !strings.Contains(servers["bad"].Fault, want) {
			t.Errorf("%s: got the fault %q, want %q", entry, servers["bad"].Fault, want)
		}
		if servers["first"].Environment["A"] != "b" || len(servers["last"].Command) != 1 || servers["first"].Fault+servers["last"].Fault != "" || m.Warnings != nil {
			t.Errorf("%s: the rest became %+v", entry, m)
		}
	}
}

func TestMCPFaultsOutsideAnEntry(t *testing.T) {
	for top, want := range map[string]string{"defer_tools = -1": "defer_tools must be", "[mcpServers.x]": `unknown key "mcpServers"`, "\noops": "mcp.toml:2: "} {
		servers, m := resolved(top + "\n[mcp.a]\ncommand = ['a']")
		if len(servers["a"].Command) != 1 || len(m.Warnings) != 1 || !strings.Contains(m.Warnings[0].Error(), want) {
			t.Errorf("%s: got %+v", top, m)
		}
	}
}

func FuzzParseMCP(f *testing.F) {
	f.Add("defer_tools = 1\n[mcp.a]\ncommand = ['${A:-b}']\ntimeout = nan\n[mcp.'b'\nurl = 1979-05-27")
	f.Fuzz(func(t *testing.T, source string) {
		servers, _ := resolved(source)
		for _, s := range servers {
			if s.Fault == "" && (s.Timeout <= 0 || s.URL == "" && s.Command[0] == "") {
				t.Errorf("%+v passed", s)
			}
		}
	})
}
