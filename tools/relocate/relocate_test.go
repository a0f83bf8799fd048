package relocate

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMoveByCopy(t *testing.T) {
	root, then := t.TempDir(), time.Unix(1e9, 0)
	from, to := filepath.Join(root, "from"), filepath.Join(root, "to")
	must(t, os.CopyFS(from, fstest.MapFS{"d/run": {Data: []byte("x"), Mode: 0o755}, "empty": {Mode: os.ModeDir}}))
	must(t, os.Symlink("nowhere", filepath.Join(from, "link")))
	must(t, os.Chtimes(filepath.Join(from, "d/run"), then, then))
	intact := func(dir string) {
		t.Helper()
		info, err := os.Stat(filepath.Join(dir, "d/run"))
		target, _ := os.Readlink(filepath.Join(dir, "link"))
		if entries, _ := os.ReadDir(root); err != nil || info.Mode()&0o100 == 0 || !info.ModTime().Equal(then) || target != "nowhere" || len(entries) != 1 {
			t.Fatalf("%s: %v, %v, a link to %q, beside %v", dir, info, err, target, entries)
		}
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	socket, err := net.Listen("unix", filepath.Join(from, "s"))
	must(t, err)
	if moveByCopy(t.Context(), from, to) == nil || socket.Close() != nil || moveByCopy(cancelled, from, to) == nil {
		t.Fatal("a move that could not be whole succeeded")
	}
	intact(from)
	must(t, moveByCopy(t.Context(), from, to))
	intact(to)
}

// meddler is a context that does something whenever a copy looks at it.
type meddler struct {
	context.Context
	meddle func()
}

func (m meddler) Err() error { m.meddle(); return nil }

func TestANameTakenDuringACopyIsKept(t *testing.T) {
	from := filepath.Join(t.TempDir(), "from")
	must(t, os.WriteFile(from, []byte("ours"), 0o600))
	err := moveByCopy(meddler{t.Context(), func() { must(t, os.WriteFile(from+".to", []byte("theirs"), 0o600)) }}, from, from+".to")
	if data, _ := os.ReadFile(from + ".to"); err == nil || string(data) != "theirs" || !exists(from) {
		t.Errorf("got %v, and %q", err, data)
	}
}

func TestACopyOfAnotherSizeIsRefused(t *testing.T) {
	from := filepath.Join(t.TempDir(), "from")
	must(t, os.WriteFile(from, []byte("grown"), 0o600))
	if (&copier{ctx: t.Context()}).file(from, from+".copy", 4) == nil {
		t.Error("it was taken")
	}
}

func TestWindowsNames(t *testing.T) {
	for path, valid := range map[string]bool{
		`a\b.txt`: true, ".env": true, "console.go": true, "COM10": true, "com0": true,
		"a:b": false, "what?": false, "a./b": false, "a ": false, `d\nul`: false, "Con.tar.gz": false, "aux .c": false, "lpt1": false, "COM²": false, "a\tb": false,
	} {
		if err := CheckWindowsPath(path); (err == nil) != valid {
			t.Errorf("%q: %v", path, err)
		}
	}
}
