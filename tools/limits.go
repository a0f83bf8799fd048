package tools

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"maki/internal/config"
	"maki/internal/text"
)

// limits are the settings as they apply to the workspace tools, here or on an SSH host.
type limits struct {
	bash, read, glob, grep, other config.Output
	timeout                       int // Seconds.
	readLine, grepLine            int
	globFiles, grepMatches        int
	write                         int // 0 for no limit.
}

func limitsOf(settings *config.Setup, remote bool) limits {
	p, wider := &settings.Plugins, settings.Agent.Output
	within := func(own config.Output) config.Output {
		return config.Output{MaxBytes: cmp.Or(own.MaxBytes, wider.MaxBytes), MaxLines: cmp.Or(own.MaxLines, wider.MaxLines)}
	}
	l := limits{
		timeout:  p.Bash.TimeoutSeconds,
		readLine: cmp.Or(p.Read.MaxLineBytes, 2000), grepLine: cmp.Or(p.Grep.MaxLineBytes, 500),
		globFiles: cmp.Or(p.Glob.Limit, 100), grepMatches: cmp.Or(p.Grep.Limit, 100),
	}
	if !remote {
		l.bash, l.read, l.glob, l.grep, l.other = within(p.Bash.Output), within(p.Read.Output), within(p.Glob.Output), within(p.Grep.Output), wider
		return l
	}
	all := config.Output{MaxBytes: p.SSH.MaxOutputBytes, MaxLines: p.SSH.MaxOutputLines}
	l.bash, l.read, l.glob, l.grep, l.other = all, all, all, all, all
	l.timeout, l.read.MaxBytes, l.write = p.SSH.CommandSeconds, p.SSH.MaxReadBytes, p.SSH.MaxWriteBytes
	return l
}

func (e *Env) limits() limits { return limitsOf(e.Settings(), e.Remote() != nil) }

func (l limits) timeoutOf(seconds int) time.Duration {
	const longest = 24 * 60 * 60
	return time.Duration(min(cmp.Or(seconds, l.timeout), longest)) * time.Second
}

// admit refuses a call that brings too much new text.
func (l limits) admit(size int) error {
	if l.write > 0 && size > l.write {
		return fmt.Errorf("the new text has %d bytes, and max_write_bytes lets one call carry %d; nothing was written. Send it in parts, with append or further edits", size, l.write)
	}
	return nil
}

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
	if p.lines++; p.lines > 1 {
		p.WriteByte('\n')
	}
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
