package outline

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/text"
)

type folder struct {
	folders map[string]*folder
	files   []string
	total   int // Files in it and below.
}

// Folder returns the structure of a tree, given the paths of its files: each
// folder with its count of files, as deep as a short listing allows.
func Folder(files []string) string {
	const maxLines = 200
	root := new(folder)
	for _, file := range files {
		root.add(strings.Split(filepath.ToSlash(file), "/"))
	}
	best := root.lines(nil, "", 0)
	for depth := 1; ; depth++ {
		deeper := root.lines(nil, "", depth)
		if len(deeper) > maxLines || len(deeper) == len(best) {
			return strings.Join(best, "")
		}
		best = deeper
	}
}

func (f *folder) add(segments []string) {
	for ; len(segments) > 1; segments = segments[1:] {
		if f.total++; f.folders == nil {
			f.folders = map[string]*folder{}
		}
		if f.folders[segments[0]] == nil {
			f.folders[segments[0]] = new(folder)
		}
		f = f.folders[segments[0]]
	}
	f.files, f.total = append(f.files, segments[0]), f.total+1
}

// lines appends a line for each folder, with depth levels below it, and then one for the files.
func (f *folder) lines(out []string, indent string, depth int) []string {
	const maxFiles = 40
	for _, name := range slices.Sorted(maps.Keys(f.folders)) {
		sub := f.folders[name]
		for len(sub.files) == 0 && len(sub.folders) == 1 { // Such as src/main/java.
			only := slices.Collect(maps.Keys(sub.folders))[0]
			name, sub = name+"/"+only, sub.folders[only]
		}
		if out = append(out, fmt.Sprintf("%s%s/ (%s)\n", indent, text.Line(name, 1000), text.Count(sub.total, "file"))); depth > 0 {
			out = sub.lines(out, indent+"  ", depth-1)
		}
	}
	if len(f.files) == 0 {
		return out
	}
	names := strings.Join(f.files[:min(len(f.files), maxFiles)], ", ")
	if len(f.files) > maxFiles {
		names += fmt.Sprintf(", and %d more", len(f.files)-maxFiles)
	}
	return append(out, indent+strings.ReplaceAll(names, "\n", " ")+"\n")
}
