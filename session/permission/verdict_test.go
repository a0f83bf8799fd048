package permission

import (
	"errors"
	"os"
	"strings"
	"testing"

	"maki/internal/text"
	"maki/tools"
	"maki/tools/workspace"
)

// expect checks all that the user would see of a verdict: the decision, "personally" if no plugin may answer,
// +each rule that "always allow" saves, with … for its stars, and the reason. In want, * stands for any text.
func (b bench) expect(t *testing.T, v Verdict, want string) {
	t.Helper()
	got := names[v.Decision]
	if v.Personal {
		got += " personally"
	}
	for _, r := range v.Grants {
		got += " +" + r.Tool + " " + strings.NewReplacer("**", "…", "*", "…").Replace(r.Pattern)
	}
	if v.Reason != "" {
		got += ": " + v.Reason
	}
	if got = strings.ReplaceAll(got, b.root, ""); !text.Wildcard(want, got) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestCommandVerdicts(t *testing.T) {
	const outside = " is outside the session's folders"
	for _, c := range []struct{ rules, command, want string }{
		{"", "cat ../proj2/old", "ask +bash cat … +read /proj2/…: /proj2/old" + outside},
		{"bash.allow = ['make']", "cat ../proj2/old", "ask +bash cat … +read /proj2/…: *"},
		{"", "make a ../proj2/old", "ask +bash make a …"}, {"", "cat ../proj2/absent /dev/null; cat b", "ask +bash cat …"}, {"", "wc $F", "ask +bash wc …"},
		{"", "cat $F .env", "ask +bash cat $F .env +read /proj/.env: it prints a file whose name is computed"},
		{"bash.allow = ['cat *']", "cat ../proj2/old", "allow"}, {"", "grep -r x deep", "ask *: it may print the secrets in *"},
		{"bash.allow = ['echo $(echo)', 'echo']", "echo $(echo)", "ask *: rules cannot vouch for it*"}, {"bash.allow = ['grep *']", "grep -r x a repo/a", "allow"},
		{"bash.allow = true", "cat $F", "allow"}, {"bash.default = 'allow'", "cat ../proj2/old", "allow"},
		{"bash.default = 'deny'", "echo $(a)", "deny: no rule allows it*"}, {"bash.allow = ['make']", "make", "allow"},
		{"", "cat <../a >../a", "ask +bash cat … +read /a +write /a: *"}, {"", "echo $(a) >.git/b", "ask personally: *"}, {"", "echo >.git/a >../b", "ask personally: *"},
		{"bash.allow = ['go *']", "go test -exec a", "ask +bash go test -exec a: go can run or write other things with `-exec`"},
		{"bash.allow = ['go test -exec *']", "go test -exec a", "allow"}, {"bash.allow = ['awk $P']", "awk $P", "allow"},
		{`bash.allow = ['make "a"']`, `make "a"`, "allow"}, {"bash.deny = ['rm a', 'rm *']", "rm a; rm b", "deny: the bash rule `rm a` *"},
		{"bash.allow = ['rg *']", "rg x deep/er/../../repo", "allow"}, {"bash.allow = ['rg *']", "rg x repo/.git", "allow"},
		{"bash.allow = ['grep *']\ndefault = 'deny'", "grep -r x repo/.git", "ask: it may print the secrets in `/proj/repo/.git/.env`"},
		{"bash.allow = ['grep *']\nread.deny = ['a']", "grep -r x repo", "ask: it may print `/proj/repo/a`, which a rule denies"},
	} {
		b := newBench(t, c.rules)
		b.expect(t, b.run(c.command), c.want)
	}

	b := newBench(t, usualRules)
	b.expect(t, b.runIn("../proj2", "echo"), "ask +read /proj2/…: /proj2"+outside)
	if err := os.Symlink("loop", b.path("loop").Abs); err != nil {
		t.Fatal(err)
	}
	b.expect(t, b.run("echo > loop"), "deny: *too many symbolic links")

	// A rule that was saved for one line has no wildcards, and covers no other line.
	b = newBench(t, "", Rule{Tool: "bash", Pattern: "*", Exact: true}, Rule{Tool: "bash", Pattern: "rm *", Exact: true, Deny: true})
	b.expect(t, b.run("rm a"), "ask +bash rm a")
	b = newBench(t, "", Rule{Tool: "bash", Pattern: "cat ../proj2/old $F", Exact: true})
	b.expect(t, b.run("cat ../proj2/old $F"), "allow")
}

func TestFileVerdicts(t *testing.T) {
	b := newBench(t, "edit.deny = ['*.pem']\ntodo_write.deny = true")
	b.expect(t, b.Judge("todo_write", nil), "deny: *")
	for name, want := range map[string]string{ // What "always" gives away.
		"../proj2/a": "/proj2/…", "../proj2": "/proj2/…", "~/a": "/home/a", "../proj2/*/a": "/proj2/…/a", "../proj2/.env": "/proj2/.env",
	} {
		v := b.touch("read", name)
		b.expect(t, v, "ask +read "+want+": *")
		after := bench{New(b.workspace, b.places, File{}, v.Grants), b.root}
		b.expect(t, after.touch("read", name), "allow")
		b.expect(t, after.touch("read", "~/b"), "ask *")
	}

	b.expect(t, b.touch("write", "sub", "a"), "allow")
	b.expect(t, b.touch("write", "sub", "a", "b.pem"), "deny: *")
	b.expect(t, b.touch("write", "sub", ".git/a", ".git/b"), "ask personally: /proj/sub/.git/a decides *")
	b.expect(t, b.touch("write", "~", "keys/k"), "ask personally: *")

	b.Level = Careful
	b.expect(t, b.touch("read", "a"), "allow")
	b.expect(t, b.touch("write", "a"), "ask +write /proj/…")
	b.PlanMode = true
	b.expect(t, b.touch("read", "a"), "allow")
	b.expect(t, b.touch("write", "a"), "deny: plan mode changes no file")
	b.places.Plan = b.path("~/plan").Real
	b.expect(t, b.touch("write", "a"), "deny: plan mode changes no file but the plan, /home/plan")
}

func TestExposure(t *testing.T) {
	b := newBench(t, "read.allow = ['.env']\nread.deny = ['sub']")
	for name, want := range map[string]tools.Exposure{
		"a": tools.Open, ".env": tools.Open, "../a": tools.Foreign, "deep/er/to.env": tools.NameOnly, "~/keys/k": tools.NameOnly, "sub/a": tools.Hidden,
	} {
		if got := b.Exposure("grep", b.path(name)); got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestScopes(t *testing.T) {
	const rules = "fetch.allow = ['a/**', 'b']\nfetch.deny = ['a/x']\nmcp.db.allow = ['c']\nbash.deny = ['rm *']\nshut.default = 'deny'\nshut.allow = ['b']"
	for _, c := range []struct {
		level Level
		need  tools.Need
		want  string
	}{
		{Normal, tools.Need{Scope: "a"}, "allow"}, {Normal, tools.Need{Scope: "a/y"}, "allow"}, {Yolo, tools.Need{Scope: "a/x"}, "deny: *`a/x`*"},
		{Normal, tools.Need{Scope: "c"}, "ask +fetch c"}, {Normal, tools.Need{Scope: "c", Always: "c/**"}, "ask +fetch c/…"}, {Normal, tools.Need{Scope: "c", Under: "mcp.db"}, "allow"},
		{Normal, tools.Need{Scope: "b", AlwaysAsk: true}, "ask"}, {Yolo, tools.Need{Scope: "c", AlwaysAsk: true}, "allow"},
		{Normal, tools.Need{Scope: "b", Under: "shut", AlwaysAsk: true}, "deny: *by default"},
		{Normal, tools.Need{Scope: "b", Command: "make"}, "allow"}, {Normal, tools.Need{Scope: "c", Command: "make"}, "ask +fetch c"},
		{Normal, tools.Need{Scope: "b", Command: "make; rm a"}, "deny: *`rm *"},
	} {
		b := newBench(t, rules)
		b.Level, c.need.Action, c.need.Path = c.level, tools.Use, b.path(".")
		b.expect(t, b.Judge("fetch", []tools.Need{c.need}), c.want)
	}
	for rules, want := range map[string]string{"fetch.deny = ['a']": "deny: *", "fetch.allow = ['a']": "allow"} {
		b := newBench(t, rules)
		b.expect(t, b.Judge("fetch", []tools.Need{{Action: tools.Use, Scope: "a"}}), want)
	}
	for name, want := range map[string]bool{"grep": true, "ssh_bash": true, "mcp.db": true, "bsh": false} {
		if Governs(name) != want {
			t.Errorf("%s governs: want %v", name, want)
		}
	}
}

func TestAnotherMachine(t *testing.T) {
	b := newBench(t, "ssh_edit.default = 'deny'\nssh_write.deny = ['b']")
	far := func(name string) workspace.Path { return workspace.Path{Abs: "/far/" + name, Real: "/far/" + name} }
	write := func(tool, name string) Verdict {
		return b.Judge(tool, []tools.Need{{Action: tools.Write, Path: far(name)}})
	}
	down := errors.New("it is down")
	b.Extend("/far", func() (Files, string, error) { return b.workspace, b.root + "/proj2", down })
	b.expect(t, write("ssh_write", "a"), "deny: it is down")
	b.expect(t, b.touch("write", "a"), "allow")
	if got := b.Exposure("ssh_grep", far("a")); got != tools.Hidden {
		t.Errorf("the exposure is %v", got)
	}
	down = nil
	b.expect(t, write("ssh_write", "a"), "allow")
	b.expect(t, write("ssh_edit", "a"), "deny: *by default")
	b.expect(t, write("ssh_edit", "b"), "deny: the write rule *")
}
