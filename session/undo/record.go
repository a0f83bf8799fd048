package undo

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"maki/internal/config"
	"maki/internal/pathx"
	"maki/internal/text"
	"maki/session"
	"maki/tools"
	"maki/tools/relocate"
	"maki/tools/workspace"
)

const name = "undo"

// swept holds the state folders whose old journals this process has removed.
var swept sync.Map

// keeper is the feature in one session.
type keeper struct {
	s       *session.Session
	started atomic.Pointer[heading] // A turn that current has yet to become.

	mu sync.Mutex
	journal
	current *turn
}

// Extension adds /changes, /undo and /redo to a session.
func Extension(s *session.Session) session.Feature {
	k := &keeper{s: s}
	k.blobs = blobs{
		dir:     filepath.Join(s.KeptDir(), name),
		keyPath: filepath.Join(config.Dirs{State: s.StateDir()}.Keys(), "undo.key"),
		secrets: s.Env().Secrets,
	}
	s.Env().Journal = k
	return session.Feature{
		Name: name,
		Commands: []session.Command{
			{Name: "changes", Description: "List the files that each turn has changed", Run: k.list},
			{Name: "undo", Description: "Reverse the last turn that changed files", Run: k.reverse(true)},
			{Name: "redo", Description: "Repeat the last turn that was undone", Run: k.reverse(false)},
		},
		Listen: func(e session.Event) {
			if e, ok := e.(session.TurnStarted); ok {
				k.started.Store(&heading{formatVersion, time.Now(), text.Line(e.Text, 60)})
			}
		},
		Filters: session.Filters{Running: k.running},
	}
}

// turn returns the one that changes now belong to.
func (k *keeper) turn() *turn {
	if h := k.started.Swap(nil); h != nil {
		k.current = &turn{heading: *h}
	} else if k.current == nil || k.current.undone { // Work in the background has outlasted its own.
		k.current = &turn{heading: heading{Version: formatVersion, Began: time.Now()}}
	}
	return k.current
}

// running notes a call whose effects no journal sees.
func (k *keeper) running(u *session.Use, call *tools.Call) {
	foreign := u.Tool.Plugin != "" || tools.IsMCP(u.Name)
	journaled := slices.ContainsFunc(call.Needs, func(n tools.Need) bool { return n.Action == tools.Write })
	if u.Tool.Kind != tools.Executes && (!foreign || u.Tool.ReadOnly || journaled) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	t, command := k.turn(), text.Line(k.secrets.Mask(call.Title), 200)
	k.note(t, t.commands, line{Command: command})
	if last := k.newest(); last != t {
		k.note(last, last.later, line{Later: command})
	}
}

// record journals changes, after keeping the content that the first replaces. The result must hear how they went.
func (k *keeper) record(old []byte, changes ...change) (settle func(failure error, after string), err error) {
	if _, done := swept.LoadOrStore(k.s.StateDir(), true); !done {
		k.s.Go(func(context.Context) { sweep(k.dir, maxTotalBytes) })
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.load()
	t, lines := k.turn(), []line{}
	for i := range changes {
		lines = append(lines, line{Change: &changes[i], Index: len(t.changes) + i})
	}
	// Edits that follow each other are one change, whose first content is the only one needed.
	undo := slices.Clone(lines)
	for i := range undo {
		undo[i].Change = &change{Void: true}
	}
	if i := t.continued(changes[0]); i >= 0 && len(changes) == 1 {
		was, merged := t.changes[i], t.changes[i]
		merged.Midway, merged.After = was.After, changes[0].After
		lines[0], undo[0] = line{Change: &merged, Index: i}, line{Change: &was, Index: i}
	} else if changes[0].Before != missing && !pathx.InGit(changes[0].Path) {
		err = k.put(changes[0].Before, old)
	}
	if err == nil {
		err = k.write(t, lines...)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was changed, as it could not be journaled for /undo: %v", err) //nolint:errorlint // It must not pass for an error about the file.
	}
	return func(failure error, after string) {
		k.mu.Lock()
		defer k.mu.Unlock()
		// If these cannot be written, /undo finds the file not as journaled, and keeps it.
		switch last := lines[len(lines)-1]; {
		case errors.Is(failure, workspace.ErrOutcomeUnknown), errors.Is(failure, relocate.ErrSourceLeft):
		case failure != nil:
			_ = k.write(t, undo...)
			return
		case after != "" || last.Change.Midway != "":
			last.Change.Midway, last.Change.After = "", cmp.Or(after, last.Change.After)
			_ = k.write(t, last)
		}
		k.trim(t)
	}, nil
}

// continued returns the index of the change that left a file as c finds it, or -1.
func (t *turn) continued(c change) int {
	for i, earlier := range slices.Backward(t.changes) {
		switch {
		case c.From != "", earlier.From != "":
			return -1
		case earlier.Path == c.Path && earlier.After == c.Before:
			return i
		case earlier.Path == c.Path:
			return -1
		}
	}
	return -1
}

// Rewriting implements tools.Journal.
func (k *keeper) Rewriting(r tools.Rewrite) (func([]byte, error), error) {
	if k.s.Settings().Disabled[name] {
		return func([]byte, error) {}, nil
	}
	c := change{Path: r.Path, After: hashOf(r.New), NewDir: r.NewDir}
	if !r.Created {
		c.Before = hashOf(r.Old)
	}
	settle, err := k.record(r.Old, c)
	return func(saved []byte, err error) {
		after := ""
		if err == nil && string(saved) != string(r.New) { // An editor has formatted it.
			after = hashOf(saved)
		}
		settle(err, after)
	}, err
}

// Moving implements tools.Journal. A file that is replaced is journaled as removed first.
func (k *keeper) Moving(m tools.Move) (_ func(error), err error) {
	if k.s.Settings().Disabled[name] {
		return func(error) {}, nil
	}
	var old []byte
	changes := []change{{Path: m.To, From: m.From, NewDir: m.NewDir, After: fingerprint(k.s.Context(), m.From)}}
	if m.Replaced != nil {
		if m.Replaced.Size() > maxBlobBytes {
			return nil, fmt.Errorf("nothing was moved: dst has more than %d MiB, so /undo could not bring it back; move it aside or delete it first", maxBlobBytes>>20)
		}
		if old, err = os.ReadFile(m.To); err != nil {
			return nil, err
		}
		changes = slices.Insert(changes, 0, change{Path: m.To, Before: hashOf(old), Mode: uint32(m.Replaced.Mode().Perm())})
	}
	settle, err := k.record(old, changes...)
	return func(err error) { settle(err, "") }, err
}

// fingerprint is the hash of a file that is not huge, or else "".
func fingerprint(ctx context.Context, path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxBlobBytes {
		return ""
	}
	_, sum, _ := relocate.Sum(ctx, path, io.Discard) // One that cannot be read has none.
	return hex.EncodeToString(sum)
}
