package workspace_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"maki/fixtures/outside"
	"maki/fixtures/rig"
	"maki/fixtures/sshd"
	"maki/internal/config"
	"maki/tools/search"
	"maki/tools/workspace"
	"maki/tools/workspace/ssh"
)

// place is a workspace, and the folder on this machine that it works in.
type place struct {
	workspace.Workspace
	t         *testing.T
	dir, disk string
	host      *sshd.Host // Nil for the local disk.
	close     func()
}

var hosts = map[string]sshd.Options{
	"in-process":       {Noisy: true},
	"in-process, far":  {Noisy: true, Delay: 4 * time.Millisecond},
	"busybox, far":     {Busybox: true, Delay: 4 * time.Millisecond},
	"openssh password": {OpenSSH: true, Noisy: true},
	"openssh key, far": {OpenSSH: true, Noisy: true, Delay: 4 * time.Millisecond},
}

func remote(t *testing.T, name string) *place {
	h, settings := sshd.Start(t, hosts[name]), config.DefaultSetup()
	target := ssh.Target{Host: "127.0.0.1", Port: h.Port, User: sshd.User, Root: "app", Home: t.TempDir()}
	if strings.Contains(name, "key") {
		h.Key.Save(t, filepath.Join(target.Home, ".ssh", "id_ed25519"))
	} else {
		target.Password = sshd.Password
	}
	w := new(ssh.Pool).Open(target, func() *config.Setup { return &settings })
	p := &place{w, t, w.Root().Abs, h.Root, h, sync.OnceFunc(w.Close)}
	t.Cleanup(p.close)
	return p
}

func local(t *testing.T) *place {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	rig.Must(t, err)
	w := workspace.NewLocal(dir, os.Environ)
	p := &place{w, t, dir, dir, nil, sync.OnceFunc(w.Close)}
	t.Cleanup(p.close)
	return p
}

func (p *place) path(name string) workspace.Path {
	p.t.Helper()
	path, err := p.Resolve(p.dir, name)
	rig.Must(p.t, err)
	return path
}

func (p *place) save(name, content string) error {
	_, err := p.Save(p.t.Context(), p.path(name), []byte(content))
	return err
}

func (p *place) load(name string) (string, error) {
	file, err := p.Load(p.t.Context(), p.path(name))
	return string(file.Data), err
}

func (p *place) onDisk(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.disk, name))
	return string(data)
}

func (p *place) run(script string) (string, workspace.Exit) {
	p.t.Helper()
	var out bytes.Buffer
	exit, err := p.Run(p.t.Context(), workspace.Command{Script: script, Dir: p.dir, Output: &out})
	rig.Must(p.t, err)
	return out.String(), exit
}

// pid waits for a command to write a process id to a file.
func (p *place) pid(file string) (pid int) {
	p.t.Helper()
	rig.Eventually(p.t, file+" was written", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(p.onDisk(file)))
		return pid > 0
	})
	return pid
}

func (p *place) running(pid int) bool {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		outside.Missing(p.t, "Linux's /proc")
	}
	stat, err := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// contract is what every workspace does. The last clause closes it.
var contract = []struct {
	name  string
	check func(*testing.T, *place)
}{
	{"bytes and names arrive unchanged", func(t *testing.T, p *place) {
		random := rand.New(rand.NewSource(1))
		for i, name := range []string{"a b'$x.txt", "-rf", "new/folder/é\n*", `"\`, "`id`;&", "%s"} {
			data := make([]byte, []int{0, 1, 700, 32 << 10, 300 << 10, 1<<20 + 1}[i])
			random.Read(data)
			rig.Must(t, p.save(name, string(data)))
			got, err := p.load(name)
			if rig.Must(t, err); got != string(data) || p.onDisk(name) != got {
				t.Errorf("%q differs", name)
			}
			in, err := p.Open(p.path(name).Real)
			rig.Must(t, err)
			streamed, err := io.ReadAll(in)
			rig.Must(t, errors.Join(err, in.Close()))
			rig.Equal(t, string(streamed), got)
		}
		rig.Must(t, p.save("dash", "-n %d \\c '\r\n"))
		rig.Equal(t, p.onDisk("dash"), "-n %d \\c '\r\n")
	}},
	{"a file is removed", func(t *testing.T, p *place) {
		rig.Must(t, p.save("doomed", "x"))
		rig.Must(t, p.Remove(t.Context(), p.path("doomed").Real))
		rig.Equal(t, errors.Is(p.Remove(t.Context(), p.path("doomed").Real), fs.ErrNotExist), true)
	}},
	{"a save keeps the mode, and replaces the file whole", func(t *testing.T, p *place) {
		for _, mode := range []fs.FileMode{0o755, 0o600, 0o750 | fs.ModeSetgid} {
			file := filepath.Join(p.disk, "modes", "tool")
			rig.Must(t, p.save("modes/tool", "old"))
			rig.Must(t, os.Chmod(file, mode))
			reader, err := os.Open(file)
			rig.Must(t, err)
			rig.Must(t, p.save("modes/tool", "new"))
			old, _ := io.ReadAll(reader)
			info, err := p.Stat(p.path("modes/tool").Real)
			rig.Must(t, errors.Join(err, reader.Close()))
			rig.Equal(t, fmt.Sprint(info.Mode(), info.Size(), string(old), p.onDisk("modes/tool")), fmt.Sprint(mode, 3, "old", "new"))
		}
		rig.Must(t, p.save("modes/a/b", ""))
		entries, err := p.ReadDir(p.path("modes").Real)
		rig.Must(t, err)
		rig.Equal(t, fmt.Sprint(entries), "[d a/ - tool]")
	}},
	{"what may not be written or read is left alone", func(t *testing.T, p *place) {
		if os.Getuid() == 0 {
			t.Skip("root may do anything")
		}
		rig.Must(t, errors.Join(p.save("locked/read-only", "old"), p.save("locked/hidden", "needle"), p.save("locked/shut/a", "needle")))
		for name, mode := range map[string]fs.FileMode{"read-only": 0o444, "hidden": 0, "shut": 0} {
			rig.Must(t, os.Chmod(filepath.Join(p.disk, "locked", name), mode))
			t.Cleanup(func() { _ = os.Chmod(filepath.Join(p.disk, "locked", name), 0o700) })
		}
		rig.Equal(t, errors.Is(p.save("locked/read-only", "new"), fs.ErrPermission), true)
		rig.Equal(t, p.onDisk("locked/read-only"), "old")
		pattern, err := search.Compile("needle")
		rig.Must(t, err)
		found, err := search.Tree{FS: p.Workspace, Root: p.path("locked").Real}.Grep(t.Context(), search.Query{Pattern: pattern, Filter: search.Everything, Limit: 1})
		rig.Must(t, err)
		rig.Equal(t, found.Gaps, search.Gaps{Unreadable: 2})
	}},
	{"what is not a file is refused at once", func(t *testing.T, p *place) {
		rig.Must(t, exec.Command("mkfifo", filepath.Join(p.disk, "pipe")).Run())
		for name, want := range map[string]string{"pipe": "...not a regular file", "modes": "is a directory", "dash/x": "...not a directory"} {
			_, err := p.load(name)
			rig.Like(t, fmt.Sprint(err), want)
			rig.Like(t, fmt.Sprint(p.save(name, "x")), want)
		}
		_, err := p.load("no/such")
		rig.Equal(t, errors.Is(err, fs.ErrNotExist), true)
	}},
	{"a command has no input or terminal, and its own output only", func(t *testing.T, p *place) {
		out, exit := p.run("cat; [ -t 1 ] && echo tty; echo \"$EDITOR\" 'a'\"'\"; echo é >&2; printf %s \"$PWD\"; exit 3")
		rig.Equal(t, out, "true a'\né\n"+p.disk)
		rig.Equal(t, exit.Code, 3)
		out, exit = p.run("kill -INT $$; echo survived")
		rig.Equal(t, fmt.Sprint(out, exit.Code), "130")
		out, _ = p.run("head -c 3000000 /dev/zero")
		rig.Equal(t, len(out), 3000000)

		var stdout, stderr bytes.Buffer
		_, err := p.Run(t.Context(), workspace.Command{Script: "printf ${PWD##*/}; printf err >&2", Dir: p.path("modes").Real, Output: &stdout, Errors: &stderr})
		rig.Must(t, err)
		rig.Equal(t, stdout.String()+"|"+stderr.String(), "modes|err")
	}},
	{"the shell is the one named", func(t *testing.T, p *place) {
		out, _ := p.run(`echo "${BASH_VERSION:+ba}sh"`)
		rig.Equal(t, out, p.Shell()+"\n")
	}},
	{"a command's change is told from another's", func(t *testing.T, p *place) {
		p.run("echo a > changed")
		file, err := p.Load(t.Context(), p.path("changed"))
		rig.Must(t, err)
		rig.Equal(t, file.ByCommand(), true)
		rig.Must(t, os.Chtimes(filepath.Join(p.disk, "changed"), time.Time{}, time.Now().Add(time.Minute)))
		file, err = p.Load(t.Context(), p.path("changed"))
		rig.Must(t, err)
		rig.Equal(t, file.ByCommand(), false)
	}},
	{"a cancel ends the whole group, and keeps the output", func(t *testing.T, p *place) {
		ctx, cancel := context.WithCancel(t.Context())
		var out bytes.Buffer
		var exit workspace.Exit
		ended := make(chan error)
		go func() {
			var err error
			exit, err = p.Run(ctx, workspace.Command{Dir: p.dir, Output: &out, Script: `echo so far; sh -c 'trap "" TERM; echo $$ > deaf; exec sleep 300' | cat`})
			ended <- err
		}()
		pid := p.pid("deaf")
		cancel()
		rig.Must(t, <-ended)
		rig.Equal(t, fmt.Sprint(out.String(), exit.Stopped), "so far\ntrue")
		rig.Eventually(t, "the command ended", func() bool { return !p.running(pid) })
	}},
	{"what is left running can print, and lasts until the close", func(t *testing.T, p *place) {
		out, _ := p.run(`sh -c 'until [ -e go ]; do sleep 0.01; done; for i in 1 2 3; do head -c 200000 /dev/zero || exit; done; echo $$ > left; exec sleep 300' & echo ok`)
		rig.Equal(t, out, "ok\n")
		p.run("touch go")
		pid := p.pid("left")
		rig.Equal(t, p.running(pid), true)
		p.close()
		rig.Eventually(t, "the child ended", func() bool { return !p.running(pid) })
	}},
}

func TestContract(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, p *place) {
		for _, clause := range contract {
			t.Run(clause.name, func(t *testing.T) {
				p.t = t
				clause.check(t, p)
			})
		}
	}
	var all sync.WaitGroup // Most of their time is waiting, which t.Parallel would share among the cores.
	all.Go(func() { t.Run("local", func(t *testing.T) { check(t, local(t)) }) })
	for name := range hosts {
		all.Go(func() { t.Run(name, func(t *testing.T) { check(t, remote(t, name)) }) })
	}
	all.Wait()
}

func TestDroppedLink(t *testing.T) {
	t.Parallel()
	for name := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := remote(t, name)
			ended := make(chan error)
			go func() {
				_, err := p.Run(t.Context(), workspace.Command{Script: "echo ran >> runs; echo $$ > pid; sleep 300", Dir: p.dir, Output: io.Discard})
				ended <- err
			}()
			pid := p.pid("pid")
			p.host.Cut()
			rig.Like(t, fmt.Sprint(<-ended), "the connection to the SSH host dev@127.0.0.1 was lost: outcome unknown...")
			rig.Eventually(t, "the command ended", func() bool { return !p.running(pid) })

			for _, size := range []int{60_000, 3 << 20} {
				rig.Must(t, p.save("dir/file", "old"))
				p.host.CutAfter(size / 2)
				rig.Equal(t, errors.Is(p.save("dir/file", strings.Repeat("x", size)), workspace.ErrOutcomeUnknown), true)
				got, err := p.load("dir/file")
				rig.Must(t, err)
				rig.Equal(t, got, "old")
				rig.Eventually(t, "the temporary file was removed", func() bool {
					entries, _ := os.ReadDir(filepath.Join(p.disk, "dir"))
					return len(entries) == 1
				})
			}
			rig.Equal(t, p.onDisk("runs"), "ran\n")
			rig.Equal(t, p.host.Connections(), 4)
		})
	}
}
