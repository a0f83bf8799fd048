package output

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"maki/internal/text"
)

// MaxSpill is the most of a command's output that is saved to a file.
const MaxSpill = 32 << 20

// Keeper holds the head and the tail of clean text in bounded memory. Text too
// long to show whole is also saved to a file.
type Keeper struct {
	MaxBytes, MaxLines int
	SpillPath          string // Empty for no file.

	head, tail []byte
	total      int64
	spill      *os.File
	spilled    int64
}

// Add takes more text.
func (k *Keeper) Add(p []byte) {
	k.total += int64(len(p))
	if k.tail == nil {
		// More than is shown, since redrawn lines will shrink.
		fits := text.Head(p, 2*k.MaxBytes-len(k.head))
		if k.head, p = append(k.head, fits...), p[len(fits):]; len(p) == 0 {
			return
		}
		k.save(k.head)
	}
	k.save(p)
	if k.tail = append(k.tail, p...); len(k.tail) > 4*k.MaxBytes {
		k.tail = append(k.tail[:0], text.Tail(k.tail, 2*k.MaxBytes)...)
	}
}

func (k *Keeper) save(p []byte) {
	if k.SpillPath == "" || k.spilled >= MaxSpill {
		return
	}
	if k.spill == nil {
		_ = os.MkdirAll(filepath.Dir(k.SpillPath), 0o700) // A failure shows below.
		k.spill, _ = os.OpenFile(k.SpillPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	n, err := k.spill.Write(p[:min(int64(len(p)), MaxSpill-k.spilled)])
	if k.spilled += int64(n); err != nil {
		_ = os.Remove(k.SpillPath)
		k.SpillPath = "" // The head and tail are still worth having.
	}
}

// Spilled reports whether the file was written.
func (k *Keeper) Spilled() bool { return k.spilled > 0 }

// Finish returns the text as a terminal would leave it, cut in the middle if it is too long.
func (k *Keeper) Finish() string {
	defer func() { _ = k.spill.Close() }()
	head, tail := Redraw(k.head), Redraw(k.tail)
	if k.total == int64(len(k.head)+len(k.tail)) {
		head = Redraw(append(k.head, k.tail...))
		if tail = head; len(head) <= k.MaxBytes && strings.Count(head, "\n") <= k.MaxLines {
			return head
		}
		if k.spilled == 0 {
			k.save(k.head)
		}
	}
	const noteBytes, noteLines = 400, 4
	size, lines := max(k.MaxBytes-noteBytes, k.MaxBytes/4)/2, max(1, (k.MaxLines-noteLines)/2)
	head, tail = firstLines(text.Head(head, size), lines), lastLines(text.Tail(tail, size), lines)
	note := fmt.Sprintf("output truncated: %d of %d bytes left out", k.total-int64(len(head)+len(tail)), k.total)
	switch {
	case k.SpillPath == "":
	case k.spilled < k.total:
		note += fmt.Sprintf("; the first %d MiB are in %s", MaxSpill>>20, k.SpillPath)
	default:
		note += "; all of it is in " + k.SpillPath
	}
	return strings.TrimSuffix(head, "\n") + "\n[" + note + "]\n" + tail
}

// Redraw keeps, of each line, what follows its last carriage return.
func Redraw(p []byte) string {
	if bytes.IndexByte(p, '\r') < 0 {
		return string(p)
	}
	var out strings.Builder
	for line := range bytes.Lines(p) {
		body := bytes.TrimRight(line, "\r\n")
		out.Write(body[bytes.LastIndexByte(body, '\r')+1:])
		if line[len(line)-1] == '\n' {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// firstLines returns up to n lines from the start of s, dropping a cut one unless it is long.
func firstLines(s string, n int) string {
	end := 0
	for ; n > 0; n-- {
		i := strings.IndexByte(s[end:], '\n')
		if i < 0 && len(s)-end > longLine {
			return s
		}
		end += i + 1
	}
	return s[:end]
}

// lastLines is firstLines from the other end.
func lastLines(s string, n int) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		i := strings.LastIndexByte(s[:start-1], '\n')
		if i < 0 && start <= longLine && start < len(s) {
			break
		}
		start = i + 1
	}
	return s[start:]
}

const longLine = 500
