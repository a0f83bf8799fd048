// Package lines reads lines of any length in bounded memory.
//
// It may import no other package of Maki.
package lines

import (
	"bufio"
	"errors"
	"io"
	"sync"
)

// Reader splits a stream at newlines.
type Reader struct {
	in    *bufio.Reader
	limit int
}

// NewReader returns a Reader that keeps at most limit bytes of each line.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, narrow), limit: limit}
}

// A Reader has a narrow buffer until its input comes in bulk, since a server has many that only trickle.
const narrow = 4 << 10

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// Release gives up the Reader's buffer for reuse. The Reader and its last line
// must not be used again.
func (r *Reader) Release() {
	if r.in.Size() > narrow {
		r.in.Reset(nil)
		buffers.Put(r.in)
	}
}

func (r *Reader) widen() {
	wide := buffers.Get().(*bufio.Reader)
	wide.Reset(r.in) // Once that is empty, it passes large reads through.
	r.in = wide
}

// Next returns the next line without its "\n", and the line's full length,
// which exceeds len(line) if the rest was dropped. The line is valid until the
// next call. A last line needs no newline; after it, the error is io.EOF.
func (r *Reader) Next() (line []byte, size int, err error) {
	var long []byte
	for {
		if r.in.Size() == narrow && (size > 0 || r.in.Buffered() > narrow/2) {
			r.widen()
		}
		piece, err := r.in.ReadSlice('\n')
		if err == nil {
			piece = piece[:len(piece)-1]
		}
		kept := piece[:max(0, min(len(piece), r.limit-size))]
		size += len(piece)
		if errors.Is(err, bufio.ErrBufferFull) {
			long = r.grow(long, kept)
			continue
		}
		if long != nil {
			kept = r.grow(long, kept)
		}
		if size > 0 && errors.Is(err, io.EOF) {
			err = nil
		}
		return kept, size, err
	}
}

// grow appends with few reallocations: append alone would leave five times a
// huge line's size in garbage.
func (r *Reader) grow(long, piece []byte) []byte {
	if need := len(long) + len(piece); need > cap(long) {
		long = append(make([]byte, 0, min(r.limit, 4*need)), long...)
	}
	return append(long, piece...)
}
