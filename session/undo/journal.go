// Package undo journals what the file tools change, and reverses it a turn at a time.
//
// A session's journal is a folder. Each turn that changed files has a file of
// JSON lines there, and each content that may be needed again a file named by its
// hash. A change is journaled before it is made, and nothing is reversed unless the
// file is exactly as the change left it, so neither a kill nor a damaged journal loses data.
//
// It may import session, tools and internal.
package undo

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"maki/internal/jsonx"
)

const (
	formatVersion = 1
	maxTurns      = 200
	maxCommands   = 50 // Listed for one turn.
)

// missing is the hash of a file that is not there.
const missing = ""

// change is a file's content, or a path, before and after.
type change struct {
	Path   string `json:"path"`
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
	Mode   uint32 `json:"mode,omitzero"` // Of a file that is to be made again.
	// Midway is what the last edit but one left, until the last is known to have been made.
	Midway string `json:"midway,omitzero"`

	// For a move to Path. After is then set only for a file of a size that is hashed.
	From string `json:"from,omitzero"`

	NewDir string `json:"new_dir,omitzero"`
	Undone bool   `json:"undone,omitzero"`
	Void   bool   `json:"void,omitzero"` // It was not made after all.
}

// replaces reports whether it is the removal that makes way for the next change, a move.
func (c change) replaces() bool { return c.From == "" && c.After == missing }

// turn is what one turn changed.
type turn struct {
	heading
	number   int
	changes  []change
	commands []string
	later    []string // The commands of the turns after it. They matter only while it is the newest.
	undone   bool
	written  bool
}

type heading struct {
	Version int       `json:"version"`
	Began   time.Time `json:"began"`
	Prompt  string    `json:"prompt"`
}

// line is a line of a turn's file. Exactly one of its pointers and strings is set.
type line struct {
	Heading *heading `json:"turn,omitzero"`
	Change  *change  `json:"change,omitzero"`
	Index   int      `json:"index,omitzero"` // Of Change, which replaces any there.
	Command string   `json:"command,omitzero"`
	Later   string   `json:"later,omitzero"`
	Undone  *bool    `json:"undone,omitzero"`
}

func (t *turn) apply(l line) {
	switch {
	case l.Heading != nil:
		t.heading = *l.Heading
	case l.Change != nil && l.Index >= 0 && l.Index < len(t.changes):
		t.changes[l.Index] = *l.Change
	case l.Change != nil:
		t.changes = append(t.changes, *l.Change)
	case l.Command != "":
		t.commands = append(t.commands, l.Command)
	case l.Later != "":
		t.later = append(t.later, l.Later)
	case l.Undone != nil:
		t.undone, t.later = *l.Undone, nil
	}
}

// made returns the indexes of the changes that came to something.
func (t *turn) made() (indexes []int) {
	for i, c := range t.changes {
		if !c.Void && (c.From != "" || c.Before != c.After) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// journal is the folder of one session. Its owner serializes its use.
type journal struct {
	blobs
	turns  []*turn // Oldest first.
	none   turn    // It stands for the newest while there are none.
	loaded bool
	last   int // The highest number in use.
}

func (j *journal) path(t *turn) string { return filepath.Join(j.dir, strconv.Itoa(t.number)+".jsonl") }

func (j *journal) load() {
	if j.loaded {
		return
	}
	j.loaded = true
	entries, _ := os.ReadDir(j.dir) // There may be none yet.
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		digits, isLog := strings.CutSuffix(entry.Name(), ".jsonl")
		number, err := strconv.Atoi(digits)
		if !isLog || err != nil { // It is a content.
			j.size += info.Size()
			continue
		}
		t := &turn{number: number, written: true}
		data, _ := os.ReadFile(j.path(t))
		for text := range bytes.Lines(data) {
			var l line
			if jsonx.Unmarshal(text, &l) == nil { // A kill may have torn one.
				t.apply(l)
			}
		}
		j.last = max(j.last, number)
		if t.Version > formatVersion { // A later Maki's is left as it is.
			continue
		}
		if info.ModTime().Before(t.Began) {
			t.Began = info.ModTime()
		}
		j.turns = append(j.turns, t)
	}
	slices.SortFunc(j.turns, func(a, b *turn) int { return a.number - b.number })
	j.drop(func(t *turn) bool { return expired(t.Began) })
}

func (j *journal) newest() *turn {
	j.load()
	if len(j.turns) == 0 {
		return &j.none
	}
	return j.turns[len(j.turns)-1]
}

// note adds a command to a list of a turn's. A turn that changes no file leaves nothing on disk.
func (j *journal) note(t *turn, list []string, l line) {
	if len(list) > maxCommands || slices.Contains(list, l.Command+l.Later) {
		return
	}
	if !t.written || j.write(t, l) != nil {
		t.apply(l)
	}
}

func expired(t time.Time) bool { return t.Before(time.Now().AddDate(-1, 0, 0)) }

// write adds lines to a turn. The first makes it the journal's newest.
func (j *journal) write(t *turn, lines ...line) error {
	var data []byte
	stored := lines
	j.load()
	if !t.written {
		stored = []line{{Heading: &t.heading}}
		for _, command := range t.commands {
			stored = append(stored, line{Command: command})
		}
		stored = append(stored, lines...)
		t.number = j.last + 1
	}
	for _, l := range stored {
		data = jsonx.Append(append(data, '\n'), l) // A torn line cannot run into the next.
	}
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(j.path(t), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Close()); err != nil {
		return err
	}
	if !t.written {
		t.written = true
		j.last = t.number
		j.turns = append(j.turns, t)
	}
	for _, l := range lines {
		t.apply(l)
	}
	return nil
}

// trim follows a change that has been made. What was undone can no longer be redone, and the oldest turns make room.
func (j *journal) trim(current *turn) {
	j.drop(func(t *turn) bool { return t.undone && t != current })
	for len(j.turns) > 1 && (len(j.turns) > maxTurns || j.size > maxSessionBytes) {
		oldest := j.turns[0]
		j.drop(func(t *turn) bool { return t == oldest })
	}
}

// drop removes some turns, and the contents that only they needed.
func (j *journal) drop(unwanted func(*turn) bool) {
	spare := map[string]bool{}
	j.turns = slices.DeleteFunc(j.turns, func(t *turn) bool {
		if !unwanted(t) {
			return false
		}
		for _, c := range t.changes {
			spare[c.Before], spare[c.After] = true, true
		}
		_ = os.Remove(j.path(t)) // If it stays, it is dropped again at the next load.
		return true
	})
	for i := 0; i < len(j.turns) && len(spare) > 0; i++ {
		for _, c := range j.turns[i].changes {
			delete(spare, c.Before)
			delete(spare, c.After)
		}
	}
	for hash := range spare {
		j.remove(hash)
	}
}
