package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// reading words a script: each command, with ? for one that is unknown, ~ before one that only wraps
// another, and @folders where it may run elsewhere than at the start; then its files, and its doubt.
func reading(s Script) string {
	var parts []string
	for _, c := range s.Commands {
		part := c.String()
		switch {
		case len(c.Words) == 0:
			part = "?"
		case c.Dirs == nil:
			part += " @?"
		case !slices.Equal(c.Dirs, []string{"."}):
			part += " @" + strings.Join(c.Dirs, ",")
		}
		if c.Wraps {
			part = "~" + c.Name()
		}
		parts = append(parts, part)
	}
	for _, r := range s.Redirects {
		parts = append(parts, map[bool]string{true: "> ", false: "< "}[r.Write]+r.Path)
	}
	if s.Doubt != "" {
		parts = append(parts, "# "+s.Doubt)
	}
	return strings.Join(parts, " | ")
}

func TestAnalyze(t *testing.T) {
	const (
		computedName = "? | # the name of a command is computed"
		expression   = "# it evaluates an expression"
		fromInput    = " | ? | # it runs a script from its input"
		renames      = " | ? | # it changes what a name runs"
		guessed      = " | # what a wrapper runs cannot be told from its options"
	)
	for _, c := range [][2]string{
		// Words.
		{`a '' 'b c' "d\e\$" \f g\`, `a '' 'b c' 'd\e$' f 'g\'`}, {`a "$x" {b,c} "$HOME"/d`, `a "$x" {b,c} "$HOME"/d`},
		{"$x a", computedName}, {"r? a", computedName}, {`r?"m"x`, computedName}, {`$x'y'`, computedName}, {"$x{a}", computedName}, {`$'\x61'`, computedName},
		{"./$HOME", computedName}, {`a {b,"c"}`, `a {b,"c"}`}, {"$x; echo $(a)", "? | a @? | echo $(a) @? | # the name of a command is computed"},
		{`'\a'`, `'\a'`}, {"$'a'", "a"}, {"[ a ]", "[ a ]"}, {`a > "b"~/c`, "a | > ./b~/c"}, {`a > ""~/c`, "a | > ././~/c"},

		// Variables and expressions.
		{"a=1 my_var=2 b", "b"}, {"https_proxy=x a", "https_proxy=x a"}, {"npm_config_x=1 a", "npm_config_x=1 a"}, {"export A=1 b", "export A=1 b"},
		{"a[1]=2", expression}, {"a=(1)", expression}, {"((a))", expression}, {"[[ a ]]", expression},
		{"a ${!b}", "a ${!b} | " + expression}, {"a ${b[1]}", "a ${b[1]} | " + expression}, {"a ${b:c}", "a ${b:c} | " + expression},
		{"for PATH in .; do a; done", "a | # its loop sets a variable that programs may read"},
		{"for ((;;)); do a; done", "a | # its loop sets a variable that programs may read"},
		{"f() { a; }", "a | # it defines a function"}, {"alias a=b", "alias a=b" + renames}, {"hash -p a b", "hash -p a b" + renames}, {"enable a", "enable a" + renames},

		// Redirections.
		{"a <b >c 2>&1 3>&-", "a | < ./b | > ./c"}, {"a >b*", "a | # it redirects to a file whose name is computed"},
		{"a {fd}>b", "a | > ./b | # its redirection sets a variable"},

		// Folders.
		{"cd -- d && a", "cd -- d | a @./d"}, {"pushd d && a", "pushd d | a @./d"}, {"popd; a", "popd | a @?"}, {"source; a", "source | a @?"},
		{"cd - && a", "cd - | a @?"}, {"pushd +1 && a", "pushd +1 | a @?"}, {"cd d* && a", "cd d* | a @?"}, {"cd d e && a", "cd d e | a @?"},
		{"cd d/.. && a", "cd d/.. | a @.,./d/.."}, {"cd ~/.. && a", "cd ~/.. | a @~/.."}, {"cd $d; cd /e; a", "cd $d | cd /e @? | a @?"},
		{"b && cd d && a", "b | cd d | a @./d"}, {"b || cd d && a", "b | cd d | a @.,./d"}, {"! cd d && a", "cd d | a @.,./d"}, {"{ cd d; } && a", "cd d | a @.,./d"},
		{"if b; then cd d; fi && a", "b | cd d | a @.,./d | # it changes folder inside a loop or branch"}, {"eval cd d && a", "eval cd d | cd d | a @.,./d"},
		{"env -C d a", "~env | a @?"}, {"env --chdir=d a", "~env | a @?"}, {"env -i a", "~env | a"}, {"sudo --close-from=3 a", "sudo --close-from=3 a | a"},

		// Wrappers.
		{"env", "env"}, {"env -i", "env -i"}, {"env -u", "env -u"}, {"env A=1", "env A=1"}, {"timeout 5", "timeout 5"}, {"command -v a", "command -v a"},
		{"command -p a", "~command | a"}, {"env -v a", "~env | a"}, {"env CI=1 A=1 a", "~env | A=1 a"}, {"xargs a", "xargs a | a $INPUT"},
		{"env -Sa=b c", "env -Sa=b c | ? | c @?" + guessed}, {"env '--split-string=a b'", "env '--split-string=a b' | ? | --split-string=a b @?" + guessed},
		{"env -S 'a b'", "env -S 'a b' | ? | a b @?" + guessed}, {"timeout 5 -v a", "timeout 5 -v a | ? | 5 -v a @? | a @?" + guessed},
		{"timeout $t a", "timeout $t a | ? | ? | a @?" + guessed}, {"nice -n$n a", "nice -n$n a | ? | a @?" + guessed},
		{"watch -n 5 a", "watch -n 5 a | a"}, {"eval a -b 5", "eval a -b 5 | a -b 5"}, {`eval "a $b"`, `eval "a $b" | ? | a $b @? | # it runs text that is computed`},
		{"trap INT", "trap INT"}, {"git a=!b alias.c=d", "git a=!b alias.c=d"},
		{strings.Repeat("env -Z; ", maxDepth) + "sh -c a", "env -Z | ? | " + strings.Repeat("env -Z @? | ? | ", maxDepth-1) + "sh -c a @? | a @?" + guessed},
		{`find -exec a \; -ok b {} + -print`, "find -exec a ';' -ok b {} + -print | a @? | b {} @?"}, {`find -exec \;`, "find -exec ';'"},
		{"fd -x a", "fd -x a | a @?"}, {"ls -x a", "ls -x a"},

		// Other shells.
		{"sh f", "sh f"}, {"sh -e f", "sh -e f"}, {"sh --posix f", "sh --posix f"}, {"sh --norc f", "sh --norc f"}, {". f", ". f"},
		{"sh -c -e a", "sh -c -e a | a"}, {"sh -c +x -o errexit a", "sh -c +x -o errexit a | a"}, {"su --command a", "su --command a | a"}, {"sh -c 'a'; bc", "sh -c a | a | bc"},
		{"sh -c", "sh -c" + fromInput}, {"sh -e", "sh -e" + fromInput}, {"sh -", "sh -" + fromInput}, {"sh - f", "sh - f" + fromInput}, {"sh /dev/stdin", "sh /dev/stdin" + fromInput}, {"sh $f", "sh $f" + fromInput},
	} {
		if got := reading(Analyze(c[0])); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestLimitsEndInDoubt(t *testing.T) {
	const deep = "it is nested too deeply to follow"
	nested := func(n int) string { return strings.Repeat("( ", n) + "a" + strings.Repeat(" )", n) }
	folders := func(n int) (line string) {
		for i := range n {
			line += fmt.Sprintf("cd /%d; ", i)
		}
		return line + "a >b"
	}
	for _, c := range [][2]string{
		{nested(maxNesting), ""}, {nested(maxNesting + 1), deep}, {strings.Repeat("(a);", maxNesting+1), ""},
		{strings.Repeat("eval ", maxDepth-1) + "a", ""}, {strings.Repeat("eval ", maxDepth) + "a", deep}, {strings.Repeat("eval a;", maxDepth+1), ""},
		{strings.Repeat("a;", maxCommands), ""}, {strings.Repeat("a;", 2*maxCommands), "it has too many commands to follow"},
		{folders(maxDirs - 1), ""}, {folders(maxDirs), "it redirects after changing to a folder that cannot be known"},
	} {
		if s := Analyze(c[0]); s.Doubt != c[1] || len(s.Commands) > maxCommands+2 {
			t.Errorf("%.40s: %d commands, and the doubt %q", c[0], len(s.Commands), s.Doubt)
		}
	}
}

func first(line string) Command { return Analyze(line).Commands[0] }

func TestRisk(t *testing.T) {
	for line, want := range map[string]string{
		"sort -ro f": "-o", "sort --out=f": "--output", "git log --outp": "--output", "git log --ex": "", "git log --oneline": "", "sort --stable -r": "", "sort --zero-terminated": "",
		"rg --host": "", "go test -cover": "", "zip -TTx": "", "tar -": "",
		"printf $f": "$f", "printf %s $a": "", "test $a": "", "[ $a ]": "",
		"awk '{print}'": "", "awk $p": "its program", `awk '{system("a")}'`: "its program", `awk '{print > "f"}'`: "its program",
		"git log -c": "", "git log rebase -x": "", "git --no-pager rebase -x a": "-x", "git -C d rebase -x a": "-x", "git -C -C rebase -x a": "-x",
		"git --git-dir d -c a=b log": "-c", "git --work-tree d rebase -x a": "-x", "git --git-dir=d log -c": "",
	} {
		if got := first(line).Risk; got != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}

func TestTraits(t *testing.T) {
	for line, want := range map[string]string{
		"wc f": "reads", "sort -o f": "", "sed -i p f": "writes", "sed --in-place=.bak p f": "writes", "sed -n p f": "", "make -i": "",
		"grep x": "reads", "grep --recursive x": "reads hidden", "rg x": "reads tree", "rg -uu x": "reads hidden", "rg --hidden x": "reads hidden",
	} {
		c := first(line)
		recurses, hidden := c.Searches()
		var got []string
		for i, has := range []bool{c.ReadsOnly(), c.Writes(), recurses && !hidden, recurses && hidden} {
			if has {
				got = append(got, []string{"reads", "writes", "tree", "hidden"}[i])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}
