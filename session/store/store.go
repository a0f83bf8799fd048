// Package store keeps sessions on disk, one append-only JSON Lines file each.
// It knows a file's first two lines; the records after them are the session's.
//
// The first line is the header. The second has a fixed width and is rewritten
// in place with the title, so that a listing reads no further. It is only a
// copy, so tearing it loses nothing.
//
// It may import internal.
package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"maki/internal/jsonx"
	"maki/internal/secret"
	"maki/internal/text"
)

// Version is the newest format that this Maki can read, and the one it writes.
const Version = 1

// MaxTitle is the length of the longest title, in bytes.
const MaxTitle = 200

const slotWidth = 2*MaxTitle + 48

// The errors that callers tell apart. Each follows "session <id>".
var (
	ErrNotFound = errors.New("was not found")
	ErrExists   = errors.New("already exists; load it, or choose another id")
	ErrLocked   = errors.New("is open in another Maki process; close it there first")
	ErrBadID    = errors.New("is not a valid id: use 1 to 128 letters, digits, - and _")
)

// Header is a file's first line.
type Header struct {
	Type    string    `json:"t"`
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Dir     string    `json:"cwd"`
	Created time.Time `json:"created"`
}

type slot struct {
	Type  string `json:"t"`
	Title string `json:"title"`
}

// Info is what a listing knows of a session.
type Info struct {
	Header
	Title   string
	Updated time.Time
}

// Store is a folder of sessions.
type Store struct {
	Dir     string
	Secrets *secret.Set // Masked in all that is written.
}

// NewID returns an id that sorts by time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:8])
}

func validID(id string) bool { return text.IsName(id, 128) }

func fail(id string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNotFound
	}
	for _, known := range []error{ErrNotFound, ErrExists, ErrLocked, ErrBadID} {
		if errors.Is(err, known) {
			return fmt.Errorf("session %.140q %w", id, err)
		}
	}
	return fmt.Errorf("session %q: %w", id, err)
}

func (s Store) path(id string) string { return filepath.Join(s.Dir, id+".jsonl") }

// Create starts the log of a new session.
func (s Store) Create(id, dir string) (*Log, error) {
	if !validID(id) {
		return nil, fail(id, ErrBadID)
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, fail(id, err)
	}
	f, size, err := s.lock(id, os.O_CREATE)
	if errors.Is(err, ErrLocked) {
		err = ErrExists
	} else if err == nil && size > 0 {
		_, err = f.Close(), ErrExists
	}
	if err != nil {
		return nil, fail(id, err)
	}
	l := &Log{file: f, secrets: s.Secrets, fresh: true}
	l.Header = Header{Type: "header", Version: Version, ID: id, Dir: dir, Created: time.Now().UTC()}
	head := append(jsonx.Append(nil, l.Header), '\n')
	l.slotAt = int64(len(head))
	if err := l.write(append(head, slotLine("")...)); err != nil {
		_, _ = f.Close(), os.Remove(f.Name())
		return nil, err
	}
	return l, nil
}

// Open locks a session's log for reading and appending.
func (s Store) Open(id string) (*Log, error) {
	f, size, err := s.lock(id, 0)
	if err != nil {
		return nil, fail(id, err)
	}
	l := &Log{file: f, secrets: s.Secrets, size: size}
	last := make([]byte, 1)
	if l.Info, l.slotAt, err = readHead(f, id); err == nil {
		_, err = f.ReadAt(last, size-1)
	}
	if err != nil {
		_ = f.Close()
		return nil, fail(id, err)
	}
	l.torn = last[0] != '\n'
	return l, nil
}

func (s Store) lock(id string, flag int) (*os.File, int64, error) {
	if !validID(id) {
		return nil, 0, ErrNotFound
	}
	f, err := os.OpenFile(s.path(id), os.O_RDWR|flag, 0o600)
	if err != nil {
		return nil, 0, err
	}
	var info fs.FileInfo
	if err = tryLock(f); err == nil {
		info, err = f.Stat()
	}
	if err == nil {
		if now, _ := os.Stat(f.Name()); now != nil && os.SameFile(info, now) {
			return f, info.Size(), nil
		}
		err = ErrNotFound // It was deleted before the lock was ours.
	}
	_ = f.Close()
	return nil, 0, err
}

// readHead returns the header and title, and where the title's line starts, or 0.
func readHead(f *os.File, id string) (info Info, slotAt int64, err error) {
	in := bufio.NewReaderSize(io.NewSectionReader(f, 0, 64<<10), 1024)
	line, _ := in.ReadBytes('\n')
	if len(line) == 0 {
		return info, 0, ErrNotFound // Its maker died before telling anyone of it.
	}
	var format struct {
		Version int `json:"version"`
	}
	if jsonx.Unmarshal(line, &format) == nil && format.Version > Version {
		return info, 0, fmt.Errorf("%s has format version %d, newer than the %d that this Maki reads; upgrade Maki to open it", f.Name(), format.Version, Version)
	}
	if bytes.IndexByte(line, 0) >= 0 { // Damage, which the records after it may have escaped.
		return Info{Header: Header{ID: id}}, 0, nil
	}
	if jsonx.Unmarshal(line, &info.Header) != nil || info.Type != "header" {
		return info, 0, fmt.Errorf("%s does not begin with a session's header", f.Name())
	}
	info.ID = id // A copied file is known by its name.
	var s slot
	if second, _ := in.ReadBytes('\n'); len(second) == slotWidth && jsonx.Unmarshal(second, &s) == nil && s.Type == "meta" {
		info.Title, slotAt = s.Title, int64(len(line))
	}
	return info, slotAt, nil
}

func slotLine(title string) []byte {
	line := jsonx.Append(nil, slot{Type: "meta", Title: title})
	return append(append(line, bytes.Repeat([]byte(" "), slotWidth-1-len(line))...), '\n')
}

// Delete removes a session that nobody has open.
func (s Store) Delete(id string) error {
	f, _, err := s.lock(id, 0)
	if err == nil {
		err = removeLocked(f)
	}
	if err != nil {
		return fail(id, err)
	}
	return nil
}

// Export copies a session's log. The session may be open elsewhere.
func (s Store) Export(id string, to io.Writer) error {
	if !validID(id) {
		return fail(id, ErrNotFound)
	}
	f, err := os.Open(s.path(id))
	if err != nil {
		return fail(id, err)
	}
	defer f.Close()
	_, err = io.Copy(to, f)
	return err
}

// Compare orders sessions newest first.
func Compare(a, b Info) int { return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.ID, a.ID)) }

// List yields the readable sessions that come after a given one, or all if that
// is zero, newest first. It opens a file only when its turn comes.
func (s Store) List(after Info) iter.Seq[Info] {
	return func(yield func(Info) bool) {
		entries, _ := os.ReadDir(s.Dir) // No folder, no sessions.
		var all []Info
		for _, entry := range entries {
			id, ok := strings.CutSuffix(entry.Name(), ".jsonl")
			if stat, err := entry.Info(); ok && err == nil && stat.Mode().IsRegular() {
				if info := (Info{Header: Header{ID: id}, Updated: stat.ModTime()}); after.ID == "" || Compare(after, info) < 0 {
					all = append(all, info)
				}
			}
		}
		slices.SortFunc(all, Compare)
		for _, found := range all {
			f, err := os.Open(s.path(found.ID))
			if err != nil {
				continue
			}
			info, _, err := readHead(f, found.ID)
			_ = f.Close()
			if info.Updated = found.Updated; err == nil && !yield(info) {
				return
			}
		}
	}
}
