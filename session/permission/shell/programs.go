package shell

import (
	"slices"
	"strings"
)

func oneOf(name, list string) bool { return slices.Contains(strings.Fields(list), name) }

// harmlessVar reports whether setting a variable cannot make a program run
// other code. By convention, programs read none in lower case but the proxies.
func harmlessVar(name string) bool {
	if name == strings.ToLower(name) {
		return !strings.Contains(name, "_") || !strings.HasSuffix(name, "_proxy") && !strings.HasPrefix(name, "npm_")
	}
	return oneOf(name, "CI NO_COLOR FORCE_COLOR TERM TZ LANG LC_ALL COLUMNS DEBUG CGO_ENABLED GOOS GOARCH GOMAXPROCS "+
		"RUST_BACKTRACE RUST_LOG NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE")
}

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	flags, valued string // Its short options without a value, and with one.
	operands      int    // Arguments before the command.
	transparent   bool   // It adds nothing worth a rule of its own.
}

var wrappers = map[string]wrapper{
	"builtin": {transparent: true},
	"command": {flags: "p", transparent: true},
	"env":     {flags: "i0v", valued: "uC", transparent: true},
	"exec":    {flags: "cl", valued: "a", transparent: true},
	"nice":    {flags: "0123456789", valued: "n", transparent: true},
	"stdbuf":  {valued: "ioe", transparent: true},
	"time":    {flags: "pv", valued: "f", transparent: true},
	"timeout": {flags: "v", valued: "sk", operands: 1, transparent: true},
	"busybox": {},
	"chroot":  {operands: 1},
	"doas":    {flags: "n", valued: "u"},
	"flock":   {flags: "sxeno", valued: "wE", operands: 1},
	"ionice":  {flags: "t", valued: "cn"},
	"nohup":   {},
	"setsid":  {flags: "cfw"},
	"strace":  {flags: "fc", valued: "eos"},
	"sudo":    {flags: "AbEHnPS", valued: "ugp"},
	"taskset": {flags: "c", operands: 1},
	"unshare": {flags: "fmnprU"},
	"xargs":   {flags: "0rtpx", valued: "adEILnPs"},
}

// bareOptions are the wrappers' long options that take no value.
const bareOptions = "-- - --foreground --preserve-status --verbose --no-run-if-empty --null --ignore-environment --preserve-env --non-interactive --fork --wait"

// riskyOptions are those with which an everyday program runs another or writes a file.
var riskyOptions = map[string]string{
	"find":   "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls",
	"fd":     "-x -X --exec --exec-batch",
	"rg":     "--pre --hostname-bin",
	"sort":   "-o --output --compress-program",
	"tar":    "-I -F --to-command --use-compress-program --checkpoint-action --rsh-command --info-script --new-volume-script",
	"rsync":  "-e --rsh --rsync-path",
	"zip":    "-TT --unzip-command",
	"tree":   "-o",
	"man":    "-P -H --pager --html",
	"make":   "-E --eval",
	"printf": "-v",
	"test":   "-v",
	"[":      "-v",
	"cargo":  "--config",
	"npm":    "--script-shell --node-options",
	"go":     "-exec -toolexec -vettool -ldflags -overlay -o -outputdir --exec --toolexec --vettool --ldflags --overlay --o",
	"git":    "--config-env --exec-path --exec --upload-pack --receive-pack --output --ext-diff --extcmd --open-files-in-pager --template",
}

// riskyGitOptions are risky only for some subcommands. The first is before any.
var riskyGitOptions = map[string]string{
	"": "-c", "clone": "-c -u --config", "grep": "-O", "rebase": "-x", "difftool": "-x", "bisect": "run", "submodule": "foreach",
}

// valuedGitOptions come before the subcommand, and take the next word, which must not pass for it.
const valuedGitOptions = "-C --git-dir --work-tree --namespace --super-prefix --attr-source --shallow-file"

// command records c and what it runs in turn, and returns where it leaves the
// shell if it succeeds. Input is its here-document, if any.
func (a *analyzer) command(c Command, input *Word) []string {
	if len(a.Commands) > maxCommands {
		if len(a.Commands[len(a.Commands)-1].Words) > 0 {
			a.unknown("it has too many commands to follow")
		}
		return nil
	}
	if first := c.Words[0]; first.Dynamic || first.Glob {
		a.unknown("the name of a command is computed")
		return nil
	}
	name, args, at := c.Name(), c.Words[1:], len(a.Commands)
	c.Risk = risk(name, args)
	a.Commands = append(a.Commands, c)
	if w, ok := wrappers[name]; ok {
		dirs, ran := a.unwrap(c, w, input)
		a.Commands[at].Wraps = ran && w.transparent && name == c.Words[0].Text
		return dirs
	}
	switch {
	case name == "cd", name == "pushd":
		return changeDir(args, c.Dirs)
	case name == "source", name == ".":
		if len(args) > 0 && (strings.HasPrefix(args[0].Text, "/dev/") || strings.HasPrefix(args[0].Text, "<(")) {
			a.interpreter(nil, input, c.Dirs)
		}
		return nil
	case name == "popd":
		return nil
	case name == "git":
		for _, arg := range args {
			if _, script, ok := strings.Cut(arg.Text, "=!"); ok && strings.HasPrefix(arg.Text, "alias.") {
				a.script(script, nil)
			}
		}
	case name == "eval", name == "watch":
		return a.inline(slices.DeleteFunc(slices.Clone(args), func(w Word) bool { return name == "watch" && (isOption(w) || isNumber(w)) }), c.Dirs)
	case name == "trap" && len(args) > 1:
		a.inline(args[:1], nil)
	case name == "alias", name == "hash", name == "enable":
		a.unknown("it changes what a name runs")
	case oneOf(name, "sh bash dash zsh ksh ash su script"):
		a.interpreter(args, input, c.Dirs)
	case name == "find", name == "fd":
		a.findExec(args)
	}
	return c.Dirs
}

func isNumber(w Word) bool { return strings.Trim(w.Text, "0123456789.") == "" }

func risk(name string, args []Word) string {
	options := riskyOptions[name]
	if name == "git" {
		options += " " + riskyGitOptions[""]
	}
	subcommand, isValue := false, false
	for i, arg := range args {
		if options != "" && arg.Dynamic && name != "test" && name != "[" && (name != "printf" || i == 0) {
			return arg.Text
		}
		given, _, _ := strings.Cut(arg.Text, "=")
		for option := range strings.FieldsSeq(options) {
			short := len(option) == 2 && !oneOf(name, "go find test [ printf") && isOption(arg) && given[1] != '-' && strings.Contains(given, option[1:])
			abbreviated := len(given) > 4 && strings.HasPrefix(given, "--") && strings.HasPrefix(option, given) && oneOf(name, "git tar sort")
			if given == option || short || abbreviated {
				return option
			}
		}
		if name == "git" && !subcommand && !isOption(arg) && !isValue {
			subcommand, options = true, riskyOptions[name]+" "+riskyGitOptions[arg.Text]
		}
		isValue = !isValue && oneOf(arg.Text, valuedGitOptions)
		if oneOf(name, "awk gawk mawk") && (arg.Dynamic || strings.Contains(arg.Text, "system") || strings.ContainsAny(arg.Text, "|>")) {
			return "its program"
		}
	}
	return ""
}

// unwrap records the command that a wrapper runs, and reports whether there is one.
func (a *analyzer) unwrap(c Command, w wrapper, input *Word) (dirs []string, ran bool) {
	args := c.Words[1:]
	inner := Command{Vars: c.Vars, Dirs: c.Dirs}
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		option := args[0].Text
		rest := strings.TrimLeft(option[1:], w.flags)
		if c.Name() == "env" && (strings.HasPrefix(rest, "C") || strings.HasPrefix(option, "--c")) {
			inner.Dirs = nil
		}
		switch {
		case oneOf(option, bareOptions), strings.HasPrefix(option, "--") && strings.Contains(option, "=") && !strings.HasPrefix(option, "--sp") && !args[0].Dynamic:
		case c.Name() == "command" && strings.Trim(option, "-vV") == "":
			return c.Dirs, false // It only looks the name up.
		case args[0].Dynamic, rest != "" && !strings.Contains(w.valued, rest[:1]):
			a.guess(args)
			return nil, false
		case len(rest) == 1 && len(args) > 1:
			args = args[1:]
		}
		args = args[1:]
	}
	for ; len(args) > 0 && strings.Contains(args[0].Text, "="); args = args[1:] {
		if name, _, _ := strings.Cut(args[0].Text, "="); args[0].Dynamic || !harmlessVar(name) {
			inner.Vars = append(slices.Clip(inner.Vars), args[0].String())
		}
	}
	if len(args) <= w.operands {
		return c.Dirs, false
	}
	if slices.ContainsFunc(c.Words[:len(c.Words)-len(args)+w.operands], func(w Word) bool { return w.Dynamic }) || isOption(args[w.operands]) {
		a.guess(args) // An expansion may be several words, and so the command.
		return nil, false
	}
	if inner.Words = args[w.operands:]; c.Name() == "xargs" {
		inner.Words = append(slices.Clip(inner.Words), Word{Text: "$INPUT", Dynamic: true, Raw: true})
	}
	dirs = a.command(inner, input)
	return union(dirs, c.Dirs), true
}

// guess takes each of a wrapper's arguments in turn for the start of its command.
func (a *analyzer) guess(args []Word) {
	a.unknown("what a wrapper runs cannot be told from its options")
	if a.depth++; a.depth < maxDepth {
		for i, arg := range args[:min(len(args), 16)] {
			if strings.Contains(arg.Text, " ") && !arg.Dynamic {
				a.script(arg.Text, nil)
			} else if !isOption(arg) {
				a.command(Command{Words: args[i:]}, nil)
			}
		}
	}
	a.depth--
}

// inline follows words that are run as a script.
func (a *analyzer) inline(words []Word, dirs []string) []string {
	if slices.ContainsFunc(words, func(w Word) bool { return w.Dynamic }) {
		a.unknown("it runs text that is computed")
		for _, w := range words { // What can be read of it may still be denied.
			a.script(strings.Trim(w.Text, `"'`), nil)
		}
		return nil
	}
	return a.script(join(words, plain), dirs)
}

// interpreter follows the script that another shell is given.
func (a *analyzer) interpreter(args []Word, input *Word, dirs []string) {
	flag := slices.IndexFunc(args, func(w Word) bool {
		return w.Text == "--command" || isOption(w) && w.Text[1] != '-' && strings.Contains(w.Text, "c")
	})
	var operands []Word
	for i := flag + 1; i < len(args); i++ {
		if !isOption(args[i]) && !strings.HasPrefix(args[i].Text, "+") {
			operands = append(operands, args[i])
		} else if strings.HasSuffix(strings.ToLower(args[i].Text), "o") {
			i++ // As in -o pipefail.
		}
	}
	switch {
	case flag >= 0 && len(operands) > 0:
		a.inline(operands[:1], dirs)
	case input != nil:
		a.inline([]Word{*input}, dirs)
	case len(args) == 1 && oneOf(args[0].Text, "--version --help"):
	case len(operands) == 0, operands[0].Dynamic, oneOf(operands[0].Text, "- /dev/stdin"), hasShort(args, "s"):
		a.unknown("it runs a script from its input")
	}
}

// hasShort reports whether any of some one-letter options is given, alone or in a cluster.
func hasShort(args []Word, letters string) bool {
	return slices.ContainsFunc(args, func(w Word) bool { return isOption(w) && w.Text[1] != '-' && strings.ContainsAny(w.Text, letters) })
}

// findExec follows the commands that find runs on each file.
func (a *analyzer) findExec(args []Word) {
	for i := 0; i < len(args); i++ {
		if !oneOf(args[i].Text, "-exec -execdir -ok -okdir -x -X --exec --exec-batch") {
			continue
		}
		from := i + 1
		for i < len(args) && args[i].Text != ";" && args[i].Text != "+" {
			i++
		}
		if from < i {
			a.command(Command{Words: args[from:i]}, nil)
		}
	}
}
