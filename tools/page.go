package tools

import (
	"fmt"
	"strings"

	"maki/internal/config"
	"maki/internal/text"
	"maki/tools/search"
)

// page is a tool's output, which stops growing at the limits.
type page struct {
	config.Output
	strings.Builder
	lines int
}

// add appends a line, and reports whether there was room. There is for part of the first.
func (p *page) add(pieces ...string) bool {
	const footerBytes = 300
	room := p.MaxBytes - min(footerBytes, p.MaxBytes/2) - p.Len() - 1
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	switch {
	case p.lines == 0 && size > room:
		pieces = []string{text.Head(strings.Join(pieces, ""), max(0, room)), "… [line truncated]"}
	case size > room || p.lines >= p.MaxLines:
		return false
	}
	if p.lines > 0 {
		p.WriteByte('\n')
	}
	p.lines++
	for _, piece := range pieces {
		p.WriteString(piece)
	}
	return true
}

// note appends a remark, for which there is always room.
func (p *page) note(format string, args ...any) {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
	fmt.Fprintf(p, "["+format+"]", args...)
}

// addAll adds as many of some lines as fit.
func (p *page) addAll(lines string) {
	left := strings.Count(lines, "\n")
	for line := range strings.Lines(lines) {
		if !p.add(strings.TrimSuffix(line, "\n")) {
			p.note("Truncated: %s not shown.", text.Count(left, "more line"))
			return
		}
		left--
	}
}

// found ends the output of a search with what it passed over.
func (p *page) found(gaps search.Gaps, t target) Result {
	if p.Len() == 0 {
		p.add("No files found")
	}
	if gaps.Ignored > 0 {
		p.note("Ignore rules such as .gitignore hid %s. To search an ignored folder, pass it as path.", text.Count(gaps.Ignored, "path"))
	}
	if gaps.Withheld > 0 {
		p.note("Skipped %s that may be secret or that permission rules deny.", text.Count(gaps.Withheld, "file"))
	}
	if gaps.Unreadable > 0 {
		p.note("Could not read %s.", text.Count(gaps.Unreadable, "path"))
	}
	return Result{Text: p.String() + t.note}
}
