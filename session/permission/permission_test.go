package permission

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"maki/internal/config"
	"maki/internal/text"
	"maki/tools"
	"maki/tools/workspace"
)

const usualRules = `
[bash]
allow = ["echo *", "cd *", "find *", "go test *", "cat *", "git *", "tee *", "xargs *", "grep *", "cp *"]
deny = ["rm *", "git push *"]
`

type bench struct {
	*Policy
	root string
}

func newBench(t testing.TB, rules string, session ...Rule) bench {
	t.Helper()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	project := filepath.Join(root, "proj")
	for _, dir := range []string{"proj/sub", "proj/deep/er", "proj/repo/.git", "proj2", "home/keys"} {
		_ = os.MkdirAll(filepath.Join(root, dir), 0o755)
	}
	for _, file := range []string{"proj/.env", "proj/deep/er/.env", "proj/repo/.git/.env", "proj/repo/a", "proj2/old", "home/keys/k"} {
		_ = os.WriteFile(filepath.Join(root, file), nil, 0o600)
	}
	if err := errors.Join(os.Symlink("../proj2", project+"/link"), os.Symlink("../../repo/a", project+"/deep/er/to.env"),
		os.Symlink("../proj2/new", project+"/dangling"), os.Symlink(".env", project+"/innocent")); err != nil {
		t.Fatal(err)
	}
	file, err := Parse(config.File{Path: "rules", Text: rules})
	if err != nil {
		t.Fatal(err)
	}
	places := Places{Dir: project, Project: project, Roots: []string{project}, Keys: []string{root + "/home/keys"}, Spill: root + "/spill"}
	return bench{New(workspace.NewLocal(root+"/home", nil), places, file, session), root}
}

func (b bench) path(name string) workspace.Path {
	path, _ := b.workspace.Resolve(b.places.Dir, name)
	return path
}

func (b bench) runIn(dir, command string) Verdict {
	return b.Judge("bash", []tools.Need{{Action: tools.Execute, Command: command, Path: b.path(dir)}})
}

func (b bench) run(command string) Verdict { return b.runIn(".", command) }

func (b bench) touch(tool, name string, below ...string) Verdict {
	action := tools.Read
	if tool == "write" || tool == "edit" {
		action = tools.Write
	}
	return b.Judge(tool, []tools.Need{{Action: action, Path: b.path(name), Below: below}})
}

var names = map[Decision]string{Allow: "allow", Ask: "ask", Deny: "deny"}

var commands = map[Decision][]string{
	Allow: {
		"echo", "echo 'a;b'", `echo "a && rm b"`, "echo rm a", "go test ./... 2>&1", "go test >/dev/null", "go  'test' .", "echo $HOME ${X:-y}",
		"echo a > f", "cd sub && echo a > ../f", "(cd ..); echo a > f", "echo a | cat && echo b; echo c # rm x", "CI=1 go test", "timeout 5 go test",
		"time go test", "find . -name '*.go'", "cat <<'E'\n$(rm a)\nE", "for f in a b; do echo $f; done", "git grep -c x", "cat *env", "echo .env",
		"if echo a; then echo b; fi", "git commit -m push", "git -C x log push", "git log -- .git", "grep -r x sub", "grep x a", "cat $PWD/a ../proj2/a",
		`echo a > "$PWD/f"`, "timeout --foreground --signal=9 5 go test", "echo a > '~'/f",
		"grep -r x repo", "grep -r repo/a x", "cat .git/config", "cat '.e*'", "cat .[x][y]*", "cd $D; cat a",
	},
	Ask: {
		"make", "echo a && make", "echo a; make", "echo a & make", "echo a | make", "echo a\nmake", "echo a || make", "echoes", "./echo a", "go testx",
		`echo "$(make)"`, "echo `make`", "cat <(make)", "echo $(echo a)", "cat <<E\n$(make)\nE", "echo ${x:=$(make)}", "echo $((x))", "echo ${x@P}",
		"cd .. && echo a > f", "cd ..; echo a >> f", "cd && echo a > f", "echo a > ../proj2/f", "echo a > link/f", "echo a > link/../f", "echo a > dangling",
		"echo a &> ~/f", "echo a >& /f", "echo a > $F", "cd $D && echo a > f", "{ cd ..; }; echo a > f", "cd sub || echo a > ../f", "cat < ../proj2/f",
		"for i in 1 2; do cd ..; done", "echo a > .git/hooks/x", "echo a | tee .maki/permissions.toml", "echo a > /dev/tcp/h/1",
		`find . -exec make \;`, "find . -delete", "find . -e'x'ec echo {} +", "find . $X", "find . -{exec,a}", "go test -exec=make", "git -c core.pager=make log",
		"git log --output=/x", "git rebase -x make", "PATH=. echo a", "PATH=.; echo a", "export PATH=.", "env LD_PRELOAD=x go test", "env make", "sudo echo a",
		"echo a | xargs make", "echo() { make; }; echo", "echo 'a", "$X a", "r? a", "git $X", "echo 'rm a' | sh", "bash -c 'echo a'",
		"cat .env", "cat innocent", "cat .e*", "cd sub && cat ../.env", "cat < .env", "/tmp/timeout 5 go test",
		"cat $PWD/.env", "cat */../.env", "cat {.env,a}", "cat .[!x]nv", "for f in .env; do cat $f; done", "grep -r x .", "grep -rn x", "cp a $PWD/.git/hooks/b",
		"echo a > $HOME/f", "echo a > $PWD.old", "echo a > ~bob/f",
		"cd $D; cat .env", "grep -r x deep", "go test .git/hooks/a", "cat ~/keys/k", "grep -r x ~", "git --git-dir .git -c core.pager=make log",
		"cat .[[:alpha:]]nv", "cat .[![:digit:]]nv", "cat .[x[=e=]]nv", "cat .[e-]nv",
	},
	Deny: {
		"rm", "cd x && rm y 2>&1", "X=1 rm a", "env rm a", "env -i X=1 rm a", "bash -c 'rm a'", `sh -ec "cd x; rm a"`, "bash -o pipefail -c 'rm a'", "/bin/rm a",
		`r\m a`, `"r"m a`, "'rm' a", "command rm a", "sudo -u x rm a", "sudo --user x rm a", "timeout -s 9 5 rm a", "nice -n 5 nohup rm a", "exec rm a",
		"eval 'rm a'", `eval "rm $x"`, "echo $(rm a)", "echo `rm a`", "cat <(rm a)", "(rm a)", "{ rm a; }", "! rm a", "if true; then rm a; fi",
		"while rm a; do :; done", "case x in x) rm a;; esac", "f() { rm a; }", "X=$(rm a)", "echo > $(rm a)", "echo a | xargs rm", "xargs -I{} rm {}",
		`find . -exec rm {} \;`, "bash <<< 'rm a'", "sh <<E\nrm a\nE", "trap 'rm a' EXIT", "env -S 'rm a'", "rm a\necho 'b", "time rm a", "r\\\nm a",
		"git push", "git -C x push origin", "git --no-pager push", "[[ -n $(rm a) ]]", "busybox rm a",
		"env - rm a", "bash -s x <<E\nrm $PWD/a\nE", ". /dev/stdin <<< 'rm a'", `git -c alias.x="!rm a" x`, "$HOME/bin/rm a",
	},
}

func TestCommands(t *testing.T) {
	b := newBench(t, usualRules)
	for want, list := range commands {
		for _, command := range list {
			if got := b.run(command); got.Decision != want {
				t.Errorf("%q: %s (%s), want %s", command, names[got.Decision], got.Reason, names[want])
			}
		}
	}
}

func TestYoloStillObeysDenyRules(t *testing.T) {
	b := newBench(t, usualRules)
	b.Level = Yolo
	for _, command := range commands[Deny] {
		if b.run(command).Decision != Deny {
			t.Errorf("%q is not denied", command)
		}
	}
	for command, want := range map[string]Decision{
		"make $(nproc) $X > ../f": Allow, "cat .env": Allow, "$HOME/go/bin/lint": Allow, `"$PWD/x.sh"`: Allow, "bash --version": Allow, "ls | xargs --no-run-if-empty wc": Allow, "env -C . true": Allow,
		"make .git/a": Allow, "sed --in-place p .git/config": Ask,
		"echo rm a | bash -s x": Ask, "source <(echo rm a)": Ask, "echo a | tee .git/hooks/b": Ask, "echo a > $(pwd)/.maki/b": Ask,
		"X=rm; $X a": Ask, "git $X": Ask, `$'\x72m' a`: Ask, "{rm,a}": Ask, "echo cm0gYQ== | base64 -d | sh": Ask,
	} {
		if got := b.run(command).Decision; got != want {
			t.Errorf("%q: %s, want %s", command, names[got], names[want])
		}
	}
}

func TestAlwaysSavesANarrowRuleThatWorks(t *testing.T) {
	b := newBench(t, "")
	for command, want := range map[string]string{
		"git log -3": "git log *", "git": "git", "git -C x log": "git -C x log", "ls -la": "ls *", "npm run build -- x": "npm run build *",
		"python3 -c 'print(1)'": "python3 -c 'print(1)'", "python -m pytest -x": "python -m pytest *", "rm -rf build": "rm -rf build", "rm x*": "rm x*",
		"cd x && go vet ./...": "cd *|go vet *", "X=1 make a": "X=1 make a", "echo $(date)": "echo $(date)", "sudo ls": "sudo ls",
		"python3 - <<E\n1\nE": "python3 - <<E\n1\nE", "python3 -": "python3 -", "cat a": "cat *",
		"find . -delete": "find . -delete", "timeout 9 cargo test": "cargo test *",
		"curl a b": "curl a b", "mkdir a b": "mkdir *", "$PWD/x a b": "$PWD/x a b", "make $T": "make $T", "make a*": "make a*", "make -m a": "make -m a",
	} {
		var got []string
		grants := b.run(command).Grants
		for _, r := range grants {
			got = append(got, r.Pattern)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q saves %q, want %q", command, got, want)
		}
		after := newBench(t, "", grants...)
		if after.run(command).Decision != Allow || slices.ContainsFunc([]string{"rm x", "git push", "python3 - <<E\n2\nE", "cat ../proj2"},
			func(other string) bool { return after.run(other).Decision != Ask }) {
			t.Errorf("the rules for %q do not cover just it", command)
		}
	}
}

func TestDeniedFilesStayDeniedToCommands(t *testing.T) {
	b := newBench(t, "bash.allow = true\nread.deny = ['sub/**']")
	for command, want := range map[string]Decision{"cat $PWD/sub": Deny, "cat s*": Deny, "grep -r x .": Ask, "rg x": Ask, "rg x ../proj2": Allow} {
		if got := b.run(command).Decision; got != want {
			t.Errorf("%q: %s, want %s", command, names[got], names[want])
		}
	}
}

func TestRejectingAChainBansOnlyTheChain(t *testing.T) {
	b := newBench(t, "", newBench(t, "").run("git status && git push").Bans...)
	if b.run("git status && git push").Decision != Deny || b.run("git status").Decision != Ask {
		t.Errorf("the rules are %v", b.Rules())
	}
}

func TestFiles(t *testing.T) {
	for _, c := range []struct {
		rules, tool, path string
		want              Decision
	}{
		{"", "read", "a", Allow}, {"", "write", "sub/../new/a", Allow}, {"", "read", ".env.example", Allow}, {"", "read", ".git/config", Allow},
		{"", "read", "../proj2/a", Ask}, {"", "write", "link/a", Ask}, {"", "write", "dangling", Ask}, {"", "grep", "~", Ask},
		{"", "read", "sub/.env.local", Ask}, {"", "read", "innocent", Ask}, {"", "write", "sub/.GIT/hooks/a", Ask},
		{"default = 'deny'", "read", "a", Allow}, {"default = 'deny'", "read", "../a", Deny}, {"default = 'allow'", "write", "../a", Allow},
		{"edit.default = 'prompt'", "edit", "a", Ask}, {"edit.default = 'prompt'", "write", "a", Allow},
		{"read.allow = ['../proj2/**']", "grep", "link/x", Allow}, {"read.allow = ['../proj2/**']", "read", "../proj2/.env", Ask},
		{"read.allow = ['../pro/**']", "read", "../proj2/a", Ask}, {"read.allow = ['../pro*']", "read", "../proj2/a", Allow},
		{"read.allow = ['../proj2/**']", "write", "../proj2/a", Ask}, {"read.allow = ['.env']", "read", ".env", Allow},
		{"write.allow = ['~/**']", "edit", "~/a", Allow}, {"write.deny = true", "write", "a", Deny}, {"write.deny = true", "edit", "a", Allow},
		{"Write.deny = ['sub/**']", "edit", "sub/a", Deny}, {"write.deny = ['sub']", "write", "sub/a", Deny}, {"write.deny = ['sub']", "write", "subway", Allow},
		{"read.deny = ['*.pem']", "read", "sub/a.pem", Deny}, {"read.deny = ['**/keys/*']", "grep", "../x/keys/a", Deny}, {"read.deny = ['.env']", "read", "innocent", Deny},
		{"read.deny = ['link/**']", "read", "../proj2/a", Deny}, {"todo_write.deny = true", "todo_write", "a", Deny},
		{"", "read", ".envrc", Ask}, {"", "read", "deep/er/to.env", Ask}, {"", "read", "../spill/a", Allow}, {"", "write", "../spill/a", Ask},
		{"read.allow = true", "read", ".env", Allow}, {"read.allow = ['**']", "read", "../a", Allow}, {"read.allow = ['/**']", "read", "../a", Allow},
		{"read.allow = true", "write", "../a", Ask}, {"grep.allow = ['../a']", "grep", "../a", Allow}, {"grep.allow = ['../a']", "read", "../a", Ask},
		{"read.allow = ['../proj2']", "read", "../proj2/a", Ask}, {"read.allow = ['../pro*']", "read", "../a", Ask}, {"read.allow = ['*.pem']", "read", "../a.pem", Ask},
		{"read.deny = ['sub/*/a']", "read", "sub/b/a", Deny}, {"read.deny = ['*/er/**']", "read", "deep/er/a", Deny}, {"read.deny = ['link/*.pem']", "read", "../proj2/a.pem", Deny},
		{"read.deny = ['innocent']", "read", "sub/../innocent", Deny}, {"read.deny = ['inno*']", "read", "innocent", Deny}, {"write.deny = ['a']", "read", "a", Allow},
		{"read.deny = ['a']", "write", "a", Deny}, {"edit.default = 'allow'", "edit", "a", Allow},
		{"write.default = 'prompt'", "edit", "a", Ask}, {"read.default = 'deny'", "grep", "a", Deny}, {"write.default = 'deny'\nedit.default = 'allow'", "edit", "a", Allow},
		{"read.default = 'deny'", "skill", "a", Allow}, {"", "read", "sub/id_rsa", Ask}, {"", "read", "sub/id_rsa.pub", Allow}, {"", "read", ".netrc", Ask},
	} {
		if got := newBench(t, c.rules).touch(c.tool, c.path); got.Decision != c.want {
			t.Errorf("%s %s under %q: %s, want %s", c.tool, c.path, c.rules, names[got.Decision], names[c.want])
		}
	}
}

func TestASessionInTheHomeFolderAsksAboutItsHiddenFiles(t *testing.T) {
	b := newBench(t, "bash.allow = ['grep *']")
	home := b.path("~").Real
	if err := errors.Join(os.WriteFile(home+"/.token", nil, 0o600), os.Symlink("stowed", home+"/.profile"), os.RemoveAll(home+"/keys")); err != nil {
		t.Fatal(err)
	}
	for _, root := range []string{home, b.root, "/"} {
		b.places.Roots = []string{root, home + "/.config/editor"}
		for name, want := range map[string]Decision{
			"~/.bashrc": Ask, "~/.ssh/authorized_keys": Ask, "~/.config/a": Ask, "~/.profile": Ask,
			"~": Allow, "~/a": Allow, "~/src/.gitignore": Allow, "~/.config/editor/.a": Allow,
		} {
			read, write, shown := b.touch("read", name).Decision, b.touch("write", name).Decision, b.Exposure("grep", b.path(name)) == tools.Open
			if read != want || write != want || shown != (want == Allow) {
				t.Errorf("%s in %s: read %s, write %s, shown by grep %v; want %s", name, root, names[read], names[write], shown, names[want])
			}
		}
		if b.run("grep -r x ~").Decision != Ask || b.Exposure("read", b.path("~/.claude/skills/a")) != tools.Foreign {
			t.Errorf("in %s, a command may search them unasked, or the user's skills are withheld", root)
		}
	}
}

func TestProjectCannotLoosenUnlessTrusted(t *testing.T) {
	parse := func(text string) File {
		f, err := Parse(config.File{Text: text})
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	project, user := parse("default = 'allow'\n[bash]\nallow = ['a']\ndeny = ['b']\ndefault = 'prompt'"), parse("bash.default = 'deny'")
	if f := project.Under(user, false); len(f.Rules) != 1 || !f.Rules[0].Deny || f.Defaults["bash"] != Deny || f.Defaults[""] != 0 {
		t.Errorf("untrusted: %+v", f)
	}
	if f := project.Under(user, true); len(f.Rules) != 2 || f.Defaults["bash"] != Ask || f.Defaults[""] != 0 {
		t.Errorf("trusted: %+v", f)
	}
	if f := user.Under(project, false); f.Defaults["bash"] != Deny {
		t.Errorf("an untrusted default of deny: %+v", f)
	}
	for text, want := range map[string]bool{"bash.deny = true\ndefault = 'deny'": false, "bash.allow = ['a']": true, "default = 'prompt'": true} {
		if parse(text).Grants() != want {
			t.Errorf("%q grants: want %v", text, want)
		}
	}
}

func TestParse(t *testing.T) {
	for source, want := range map[string]string{
		"TodoWrite.deny = true\n' WebFetch '.allow = ['a']\nbash.allow = false": "webfetch a;todo_write *;",
		"mcp.db.deny = ['drop']\nmcp.stray = 1":                                 "mcp.db drop;", "aAzZ.deny = true\nXY.deny = true": "xy *;a_az_z *;",
		"allow = ['a']": `*unknown key "allow"*`, "bash.alow = 1": `*unknown key "alow"*`, "default = 'ask'": `*default is "ask"*`,
		"bash.deny = 'a'": "*must be true or a list*", "bash.deny = [' ', 'a']": "*must be true or a list*",
	} {
		file, err := Parse(config.File{Text: source})
		got := ""
		for _, r := range file.Rules {
			got += r.Tool + " " + r.Pattern + ";"
		}
		if err != nil {
			got = err.Error()
		}
		if got != want && (err == nil || !text.Wildcard(want, got)) {
			t.Errorf("%q: %s, want %s", source, got, want)
		}
	}
}

func TestAddDeny(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "[bash]\ndeny = [\"a \\\"b\\\"\"]\n",
		"[bash] # c\r\n[read]\r\ndeny = []": "[bash] # c\r\ndeny = [\"a \\\"b\\\"\"]\r\n[read]\r\ndeny = []\r\n",
		"bash = {allow = ['x']}\n":          "",
		"[bash]\n":                          "[bash]\ndeny = [\"a \\\"b\\\"\"]\n",
		// The header is in a string, so what is put after it is no rule.
		"read.deny = ['a \"b\"']\nbash.deny = ['x']\nbash.allow = ['a \"b\"', '''\n[bash]\n''']\n": "",
	} {
		if got, _ := AddDeny(config.File{Text: text}, Rule{Tool: "bash", Pattern: `a "b"`}); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// Nothing that follows a denied command can excuse it, and nothing that is
// allowed may let an unknown command after it through.
func FuzzCommands(f *testing.F) {
	for _, list := range commands {
		for _, command := range list {
			f.Add(command)
		}
	}
	b := newBench(f, usualRules)
	f.Fuzz(func(t *testing.T, command string) {
		if b.run("rm a\n"+command).Decision == Allow || b.run("make\n"+command).Decision == Allow {
			t.Errorf("%q excuses the line before it", command)
		}
		if v := b.run(command); v.Decision == Ask && len(v.Bans) == 0 {
			t.Errorf("%q asks, with nothing to reject", command)
		}
	})
}
