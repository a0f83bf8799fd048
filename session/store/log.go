package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"

	"maki/internal/lines"
	"maki/internal/secret"
)

// Log is one session's file, locked against other processes until Close or
// this process's death. Sync may be called at any time; other calls must not overlap.
type Log struct {
	Info
	file    *os.File
	secrets *secret.Set
	slotAt  int64
	size    int64
	torn    bool // The last line has no newline.

	syncing sync.Mutex
	fresh   bool // The file's name is not yet durable.
}

// Scan passes each record to take, which reports whether it could read it, and
// returns how many could not be read.
func (l *Log) Scan(take func(record []byte) bool) (damaged int, err error) {
	in := lines.NewReader(io.NewSectionReader(l.file, 0, l.size), math.MaxInt)
	defer in.Release()
	for at := int64(0); ; {
		line, size, err := in.Next()
		if errors.Is(err, io.EOF) {
			return damaged, nil
		} else if err != nil {
			return damaged, fail(l.ID, err)
		}
		isHead := l.Version > 0 && (at == 0 || at == l.slotAt)
		if at += int64(size) + 1; isHead || len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if bytes.IndexByte(line, 0) < 0 {
			if !take(line) {
				damaged++
			}
			continue
		}
		damaged++ // A power cut leaves runs of NULs, with whole records on either side.
		for piece := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r == 0 }) {
			take(piece)
		}
	}
}

// Append writes a record. Once it returns, the record survives the process.
// If it fails, the file is as it was.
func (l *Log) Append(record []byte) error {
	line := append(l.secrets.MaskBytes(record), '\n')
	if l.torn {
		line = append([]byte("\n"), line...)
	}
	return l.write(line)
}

func (l *Log) write(data []byte) error {
	n, err := l.file.WriteAt(data, l.size)
	if err != nil {
		if l.file.Truncate(l.size) != nil && n > 0 {
			l.size, l.torn = l.size+int64(n), true
		}
		return l.unsaved(err)
	}
	l.size, l.torn = l.size+int64(n), false
	return nil
}

func (l *Log) unsaved(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot save the session to %s: %w", l.file.Name(), err)
}

// SetTitle changes the title that listings show.
func (l *Log) SetTitle(title string) error {
	if l.slotAt == 0 {
		return nil
	}
	if _, err := l.file.WriteAt(slotLine(title), l.slotAt); err != nil {
		return l.unsaved(err)
	}
	return nil
}

// Sync makes the records so far survive a power cut.
func (l *Log) Sync() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if err := l.file.Sync(); err != nil {
		return l.unsaved(err)
	}
	if l.fresh {
		if dir, err := os.Open(filepath.Dir(l.file.Name())); err == nil {
			_, _ = dir.Sync(), dir.Close() // Some systems cannot sync a folder.
		}
		l.fresh = false
	}
	return nil
}

// Close releases the lock.
func (l *Log) Close() error { return l.file.Close() }
