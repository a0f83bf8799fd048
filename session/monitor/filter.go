package monitor

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"maki/internal/luapattern"
	"maki/internal/text"
	"maki/tools/output"
)

const (
	maxReported = 2000 // Bytes of one line.
	// A line longer than window is matched in pieces that overlap.
	window  = 256 << 10
	overlap = 4 << 10
	// matchTimeout bounds a pattern that backtracks, since the command waits meanwhile.
	matchTimeout = time.Second
)

// filter finds the matching lines of one stream, in constant memory.
type filter struct {
	ctx     context.Context
	pattern *luapattern.Pattern
	done    *atomic.Bool // No more lines are wanted.
	report  func(lines []string)
	cleaner *output.Cleaner

	clock   clock
	partial []byte // A line that has not ended.
	cut     bool   // Its start has been dropped.
	matched bool   // It has been reported already.
}

func (f *filter) Write(p []byte) (int, error) {
	if f.done.Load() {
		return len(p), nil
	}
	return f.cleaner.Write(p)
}

// Close takes the last line, which needs no newline.
func (f *filter) Close() {
	f.cleaner.Flush()
	if len(f.partial) > 0 && !f.done.Load() {
		f.add([]byte("\n"))
	}
}

// add takes clean text.
func (f *filter) add(p []byte) {
	var found []string
	if end := bytes.IndexByte(p, '\n'); end >= 0 {
		found = f.tryPartial(found, append(f.partial, p[:end]...), true)
		f.partial, f.cut, f.matched = f.partial[:0], false, false
		p = p[end+1:]
		whole := bytes.LastIndexByte(p, '\n') + 1
		found = f.tryLines(found, p[:whole])
		p = p[whole:]
	}
	f.partial = append(f.partial, p...)
	if len(f.partial) > window {
		found = f.tryPartial(found, f.partial, false)
		f.partial = append(f.partial[:0], text.Tail(f.partial, overlap)...)
		f.cut = true
	}
	if found != nil {
		f.report(found)
	}
}

// tryLines tries whole lines, skipping at once to those that hold the pattern's literal.
func (f *filter) tryLines(found []string, lines []byte) []string {
	literal := []byte(f.pattern.Literal)
	for len(lines) > 0 && len(found) <= maxMatches {
		hit := bytes.Index(lines, literal)
		if hit < 0 {
			break
		}
		var line []byte
		line, lines, _ = bytes.Cut(lines[bytes.LastIndexByte(lines[:hit], '\n')+1:], []byte("\n"))
		if report, ok := f.try(line, true, true); ok {
			found = append(found, report)
		}
	}
	return found
}

func (f *filter) tryPartial(found []string, piece []byte, ended bool) []string {
	if f.matched || !bytes.Contains(piece, []byte(f.pattern.Literal)) {
		return found
	}
	report, ok := f.try(piece, !f.cut, ended)
	if ok {
		f.matched = true
		found = append(found, report)
	}
	return found
}

// try matches a line, or a piece of one, and returns what to report of it.
func (f *filter) try(piece []byte, begins, ends bool) (report string, ok bool) {
	if !begins && f.pattern.AnchorsStart() || !ends && f.pattern.AnchorsEnd() {
		return "", false
	}
	line := output.Redraw(piece)
	f.clock.reset(f.ctx)
	match, err := f.pattern.Find(&f.clock, line, 0)
	if err != nil { // Better a needless report than a missed one.
		return text.Head(line, maxReported) + " [the pattern was too slow on this line, so it is reported unmatched]", f.ctx.Err() == nil
	}
	if match == nil {
		return "", false
	}
	if match.End > maxReported && match.Start > maxReported/4 {
		line, begins = text.Tail(line, len(line)-match.Start+maxReported/4), false
	}
	if len(line) > maxReported || !ends {
		line = text.Head(line, maxReported) + "… [line truncated]"
	}
	if !begins {
		line = "…" + line
	}
	return strings.Clone(line), true
}

// clock is a context whose time starts when it is first asked, which a quick
// match never does. A timer for each line would cost more than the matching.
type clock struct {
	context.Context
	deadline time.Time
}

func (c *clock) reset(ctx context.Context) { *c = clock{Context: ctx} }

func (c *clock) Err() error {
	if c.deadline.IsZero() {
		c.deadline = time.Now().Add(matchTimeout)
	} else if time.Now().After(c.deadline) {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}
