package permission

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/session/permission/shell"
	"maki/tools"
	"maki/tools/workspace"
)

// maxLooked bounds the files that are looked at for one argument.
const maxLooked = 50_000

// arguments keeps a permitted command, such as cat, from being a way round the
// rules for the files that it names. Unless the user has written a rule for it,
// one that only reads is also held to the session's folders.
func (p *Policy) arguments(tool string, c shell.Command, dir workspace.Path, vouched bool) Verdict {
	v := allowed
	if len(c.Words) == 0 || c.Inert() || c.Wraps {
		return v
	}
	_, written := p.find(tool, tools.Execute, false, func(r Rule) bool { return r.source != "" && r.matchesText(c.String()) })
	confined := c.ReadsOnly() && !written && !vouched && p.unruled(tool, Verdict{}).Decision != Allow
	dirs, namesFiles := c.Dirs, false
	if dirs == nil {
		dirs = []string{"."}
	}
	for _, word := range c.Words[1:] {
		if word.Dynamic && c.Prints() && !vouched {
			v = v.and(p.unruled(tool, Verdict{Reason: "it prints a file whose name is computed", wholeLine: true}))
		}
		if word.Dynamic || word.Text == "" || len(word.Text) > 1024 {
			continue
		}
		for _, name := range word.From(dirs) {
			for _, file := range p.expand(dir.Real, name, word.Glob) {
				verdict, exists := p.argument(c, file, confined)
				v, namesFiles = v.and(verdict), namesFiles || exists
			}
		}
	}
	if !namesFiles {
		v = v.and(p.search(c, dir))
	}
	return v
}

func (p *Policy) argument(c shell.Command, file workspace.Path, confined bool) (v Verdict, exists bool) {
	info, err := p.workspace.Stat(file.Real)
	switch exposure := p.Exposure("", file); {
	case err == nil && (exposure < tools.Foreign || exposure == tools.Foreign && confined && (info.IsDir() || info.Mode().IsRegular())):
		return p.file("read", tools.Read, file), true
	case (c.Writes() || p.Level != Yolo && c.Name() != "git" && !c.ReadsOnly()) && p.governs(file):
		return Verdict{Decision: Ask, Reason: "it names a file that decides what may run", once: true}, err == nil
	case err == nil && info.IsDir():
		return p.search(c, file), true
	}
	return allowed, err == nil
}

// treeLister is Files that can list a whole tree for the price of one folder.
type treeLister interface {
	Tree(top string) (readDir func(dir string) ([]fs.DirEntry, error))
}

// search judges a command that prints from all the files below a folder. It only
// asks, even for a denied file, since the command's options may leave that out.
func (p *Policy) search(c shell.Command, dir workspace.Path) Verdict {
	recurses, hidden := c.Searches()
	budget, v, readDir := maxLooked, allowed, p.workspace.ReadDir
	if far, ok := p.workspace.(treeLister); ok && recurses {
		readDir = far.Tree(dir.Real)
	}
	for queue := []workspace.Path{dir}; recurses && len(queue) > 0 && budget > 0 && !v.once; queue = queue[1:] {
		entries, _ := readDir(queue[0].Real)
		for _, entry := range entries {
			name := entry.Name()
			file := workspace.Path{Abs: filepath.Join(queue[0].Abs, name), Real: filepath.Join(queue[0].Real, name)}
			if budget--; name == ".git" || name[0] == '.' && !hidden {
				continue
			}
			switch exposure := p.Exposure("", file); {
			case exposure == tools.Hidden:
				v = v.and(Verdict{Decision: Ask, Reason: "it may print " + text.Code(file.Real) + ", which a rule denies", once: true})
			case entry.IsDir():
				queue = append(queue, file)
			case exposure == tools.NameOnly:
				verdict := p.file("read", tools.Read, file)
				verdict.Decision, verdict.Reason, verdict.Bans = min(verdict.Decision, Ask), "it may print the secrets in "+text.Code(file.Real), nil
				v = v.and(verdict)
			}
		}
	}
	return v
}

// expand returns the file that a word names, and those that it does as a glob.
func (p *Policy) expand(dir, name string, glob bool) (files []workspace.Path) {
	names := []string{name}
	if glob {
		names = append(names, p.glob(dir, "", strings.Split(name, "/"), new(maxLooked))...)
	}
	for _, name := range names {
		if file, err := p.workspace.Resolve(dir, name); err == nil {
			files = append(files, file)
		}
	}
	return files
}

func (p *Policy) glob(dir, prefix string, segments []string, budget *int) (names []string) {
	if len(segments) == 0 {
		return []string{strings.TrimSuffix(prefix, "/")}
	}
	pattern := strings.ReplaceAll(segments[0], "[!", "[^")
	if !strings.ContainsAny(pattern, "*?[") {
		return p.glob(dir, prefix+pattern+"/", segments[1:], budget)
	}
	// A glob that Match cannot read, as with the brackets within [[:alpha:]], may match anything.
	nested := slices.ContainsFunc(strings.Split(pattern, "]"), func(part string) bool { return strings.Count(part, "[") > 1 })
	folder, _ := p.workspace.Resolve(dir, prefix)
	entries, _ := p.workspace.ReadDir(folder.Real)
	for _, entry := range entries {
		ok, err := path.Match(pattern, entry.Name())
		if *budget--; *budget > 0 && (ok || err != nil || nested) && (entry.Name()[0] != '.' || pattern[0] == '.') {
			names = append(names, p.glob(dir, prefix+entry.Name()+"/", segments[1:], budget)...)
		}
	}
	return names
}
