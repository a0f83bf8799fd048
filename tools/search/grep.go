package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

// Query is a search for lines.
type Query struct {
	Pattern       *Pattern
	Filter        Filter
	Before, After int // Lines of context.
	Limit         int // Matching lines.
	// Show turns a line into what is kept of it.
	Show func(line []byte) string
}

// Line is a matching line, or one near it.
type Line struct {
	Number int
	Text   string
	Match  bool
}

// Matches is what was found in one file.
type Matches struct {
	Path  string
	Lines []Line
}

// Found is the outcome of a Query.
type Found struct {
	Files []Matches // By path.
	More  bool      // The limit left some out.
	Gaps            // With More, only those before the first match that was left out.
}

const (
	batchSize = 32
	chunkSize = 128 << 10
	// maxChunk bounds memory. A longer line is searched in pieces of this size.
	maxChunk = 32 << 20
)

// batch is some consecutive files of a walk, searched by one worker.
type batch struct {
	paths      []string
	passed     []Gaps // What the walk had passed over, at each path.
	hits       []hit
	unreadable int
}

// hit is a file with matches, and what the walk and its batch had passed over by then.
type hit struct {
	Matches
	passed Gaps
}

// Grep searches the tree, whose root may be a single file. The files are
// searched in parallel, but the result is that of searching them in order.
func (t Tree) Grep(ctx context.Context, q Query) (found Found, err error) {
	t, survey, err := t.survey(ctx, q.Pattern.want())
	if err != nil {
		return Found{}, err
	} else if survey != nil {
		return t.grepSurvey(ctx, survey, q)
	}
	var (
		batches []*batch
		queue   = make(chan *batch, 4)
		workers sync.WaitGroup
		total   atomic.Int64
	)
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			s := &scanner{ctx: ctx, Query: q, finder: finder{Pattern: q.Pattern}}
			for b := range queue {
				total.Add(int64(s.scanAll(t.FS, b)))
			}
		})
	}
	next := new(batch)
	send := func() {
		batches = append(batches, next)
		queue <- next
		next = new(batch)
	}
	t.files(ctx, q.Filter, &found.Gaps, func(path string) bool {
		next.paths, next.passed = append(next.paths, path), append(next.passed, found.Gaps)
		if len(next.paths) == batchSize {
			send()
		}
		return total.Load() <= int64(q.Limit)
	})
	send()
	close(queue)
	workers.Wait()
	found.collect(batches, q)
	return found, ctx.Err()
}

// collect keeps the first matches, up to the limit. How far the walk got beyond
// them is a matter of timing, so nothing from there is counted.
func (f *Found) collect(batches []*batch, q Query) {
	room, unreadable := q.Limit, 0
	for _, b := range batches {
		for _, file := range b.hits {
			end := 0 // Of the lines that belong to a match that is kept.
			for i, reach := 0, 0; i < len(file.Lines) && !f.More; i++ {
				if line := file.Lines[i]; line.Match && room == 0 {
					f.More = true
				} else if line.Match {
					room, reach, end = room-1, line.Number+q.After, i+1
				} else if line.Number <= reach {
					end = i + 1
				}
			}
			if end > 0 {
				f.Files = append(f.Files, Matches{file.Path, file.Lines[:end]})
			}
			if f.More {
				f.Gaps = file.passed
				f.Unreadable += unreadable
				return
			}
		}
		unreadable += b.unreadable
	}
	f.Unreadable += unreadable
}

// scanner searches one file after another with the same buffers.
type scanner struct {
	Query
	ctx    context.Context
	finder finder
	buf    []byte

	room  int // Matches still wanted in this batch.
	lines []Line
	after int // Lines of context still owed.
}

func (s *scanner) scanAll(fsys Opener, b *batch) (matches int) {
	s.room = s.Limit + 1 // One more shows that there are more.
	for i, path := range b.paths {
		if s.room == 0 || s.ctx.Err() != nil {
			break
		}
		s.lines, s.after = nil, 0
		in, err := fsys.Open(path)
		if err == nil {
			err = errors.Join(s.scan(in), in.Close())
		}
		if err != nil {
			b.unreadable++
		}
		if s.lines != nil {
			passed := b.passed[i]
			passed.Unreadable += b.unreadable
			b.hits = append(b.hits, hit{Matches{path, s.lines}, passed})
		}
	}
	return s.Limit + 1 - s.room
}

// scan reads a file in chunks of whole lines. Each chunk begins with the last
// lines of the one before, for context.
func (s *scanner) scan(in io.Reader) error {
	if s.buf == nil {
		s.buf = make([]byte, chunkSize)
	}
	held, searched, number := 0, 0, 1 // The line at searched has that number.
	for first := true; s.room > 0 && s.ctx.Err() == nil; first = false {
		n, err := io.ReadFull(in, s.buf[held:])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		data := s.buf[:held+n]
		if first {
			if IsBinary(data) {
				return nil
			}
			data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		}
		if last {
			s.search(data, searched, number)
			return nil
		}
		end := bytes.LastIndexByte(data, '\n') + 1
		if end <= searched && len(s.buf) >= maxChunk {
			end = len(data)
		}
		s.search(data[:end], searched, number)
		number += bytes.Count(data[searched:end], newline)

		keep := linesBack(data, end, s.Before)
		if end-keep > len(s.buf)/2 && len(s.buf) >= maxChunk {
			keep = end
		}
		if len(data)-keep > len(s.buf)/2 && len(s.buf) < maxChunk {
			s.buf = make([]byte, 2*len(s.buf))
		}
		held, searched = copy(s.buf, data[keep:]), end-keep
	}
	return nil
}

// search adds the matches in text from the line at from, which has the given number.
func (s *scanner) search(text []byte, from, number int) {
	add := func(at, number int, match bool) (next int) {
		line, next := lineAt(text, at)
		if len(s.lines) == 0 || s.lines[len(s.lines)-1].Number < number {
			s.lines = append(s.lines, Line{number, s.Show(line), match})
		}
		return next
	}
	s.finder.reset(text)
	for s.room > 0 {
		match := s.finder.find(from)
		for ; s.after > 0 && from < match; s.after, number = s.after-1, number+1 {
			from = add(from, number, false)
		}
		if match == len(text) {
			return
		}
		number += bytes.Count(text[from:match], newline)
		at := linesBack(text, match, s.Before)
		for n := number - bytes.Count(text[at:match], newline); at < match; n++ {
			at = add(at, n, false)
		}
		from = add(match, number, true)
		number, s.after, s.room = number+1, s.After, s.room-1
	}
}

// linesBack returns the start of the line n lines before the one at from.
func linesBack(text []byte, from, n int) int {
	for ; n > 0 && from > 0; n-- {
		from = bytes.LastIndexByte(text[:from-1], '\n') + 1
	}
	return from
}

// IsBinary reports whether the start of a file shows that it is not text.
func IsBinary(head []byte) bool {
	return bytes.IndexByte(head[:min(len(head), 8<<10)], 0) >= 0 ||
		bytes.HasPrefix(head, []byte("\x89PNG")) || bytes.HasPrefix(head, []byte("\xff\xd8\xff"))
}
