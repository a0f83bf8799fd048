package shell

import (
	"slices"
	"strings"
)

// Inert reports whether the command does nothing with the files that its arguments name.
func (c Command) Inert() bool {
	return oneOf(c.Name(), "echo printf ls test [ stat cd pwd true false which basename dirname realpath sleep")
}

// ReadsOnly reports whether the command at most reads the files that its arguments name.
func (c Command) ReadsOnly() bool {
	return c.Inert() || c.Risk == "" && (c.Prints() || oneOf(c.Name(), "wc find tree cmp tr du df file"))
}

// Prints reports whether the command shows what is in the files that its arguments name.
func (c Command) Prints() bool {
	return oneOf(c.Name(), "cat head tail grep egrep rg diff sort cut jq nl comm tac")
}

// Writes reports whether the command is one whose job is to change the files that its arguments name.
func (c Command) Writes() bool {
	return oneOf(c.Name(), "tee cp mv ln install chmod truncate") || c.Name() == "sed" && (hasShort(c.Words[1:], "i") || c.has("--in"))
}

// has reports whether a word holds part of a long option, which may be abbreviated or have a value.
func (c Command) has(part string) bool {
	return slices.ContainsFunc(c.Words, func(w Word) bool { return strings.Contains(w.Text, part) })
}

// Searches reports whether the command prints from all the files below a folder, and if from hidden ones too.
func (c Command) Searches() (recurses, hidden bool) {
	if c.Name() == "rg" {
		return true, hasShort(c.Words[1:], "u.") || c.has("--hidden")
	}
	return oneOf(c.Name(), "grep egrep diff") && (hasShort(c.Words[1:], "rR") || c.has("recurs")), true
}

// Pattern returns the rule that "always allow" saves for the command: wide
// enough to cover its kind, but never a whole program that has subcommands or
// does harm. It is "" where only the exact command should be saved.
func (c Command) Pattern() string {
	const (
		anyArguments = "date uname whoami seq mkdir touch gofmt pytest tsc"
		exactOnly    = "rm rmdir mv cp ln dd tee chmod chown kill pkill killall truncate shred curl wget ssh scp rsync nc sed awk " +
			"su eval source . export trap alias watch"
		twoLevels = "run exec x dlx compose tool mod stash remote config submodule worktree pr issue repo container image volume system"
	)
	name := c.Name()
	_, wraps := wrappers[name]
	if len(c.Vars) > 0 || c.Risk != "" || c.Words[0].Raw || wraps || oneOf(name, exactOnly) {
		return ""
	}
	keep := 2
	switch {
	case c.ReadsOnly() || oneOf(name, anyArguments):
		keep = 1
	case len(c.Words) > 1 && (oneOf(c.Words[1].Text, twoLevels) || c.Words[1].Text == "-m" && strings.HasPrefix(name, "python")):
		keep = 3
	}
	if len(c.Words) < keep || slices.ContainsFunc(c.Words[:keep], func(w Word) bool { return w.Dynamic || w.Glob }) ||
		keep > 1 && strings.HasPrefix(c.Words[keep-1].Text, "-") {
		return ""
	}
	return join(c.Words[:keep], Word.String) + " *"
}
