package workspace

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"maki/internal/procgroup"
)

// Unattended is the environment that keeps programs from waiting for a person.
var Unattended = []string{
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "AWS_PAGER=", "SYSTEMD_PAGER=",
	"GIT_TERMINAL_PROMPT=0", "TERM=dumb",
	"CDPATH=", // The permission gate takes cd at its word.
}

// ShellPath is the shell that runs commands on this machine.
var ShellPath = sync.OnceValue(func() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "sh"
})

// runner runs a local workspace's commands, and owns what they leave behind.
type runner struct {
	environ   func() []string
	closing   chan struct{}
	leftovers sync.WaitGroup
	spans     Spans
}

func newRunner(environ func() []string) *runner {
	return &runner{environ: environ, closing: make(chan struct{})}
}

// Shell implements Workspace.
func (*runner) Shell() string { return strings.TrimSuffix(filepath.Base(ShellPath()), ".exe") }

// Run implements Workspace.
func (r *runner) Run(ctx context.Context, c Command) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	out, err := newOutlets(c.Output, c.Errors)
	if err != nil {
		return Exit{}, err
	}
	cmd := exec.Command(ShellPath(), "-c", "--", c.Script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, out[0].w, out[len(out)-1].w
	cmd.Env = slices.Concat(r.environ(), Unattended, []string{"PWD=" + c.Dir})
	defer func(began time.Time) { r.spans.Add(began, time.Now()) }(time.Now())
	group, err := procgroup.Start(cmd)
	if err != nil {
		out.finish()
		out.close()
		return Exit{}, err
	}

	stop := sync.OnceFunc(group.Stop)
	disarm := context.AfterFunc(ctx, stop)
	_ = cmd.Wait() // The status is in ProcessState.
	exit := Exit{Stopped: !disarm()}
	exit.Code, exit.Signal = procgroup.Status(cmd.ProcessState)
	if exit.Stopped || !group.Alive() {
		stop()
		out.finish()
		out.close()
	} else {
		out.finish()
		r.leftovers.Go(func() {
			r.outlast(group)
			stop()
			out.close()
		})
	}
	return exit, nil
}

// outlast waits until a group's last member ends or the workspace closes. A
// group must be let go once empty, or its id could come to name another.
func (r *runner) outlast(group *procgroup.Group) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for group.Alive() {
		select {
		case <-r.closing:
			return
		case <-tick.C:
		}
	}
}

// Close implements Workspace.
func (r *runner) Close() {
	close(r.closing)
	r.leftovers.Wait()
}

// outlet carries a command's output to a writer. A child in the background may
// hold the pipe for ever, so the end of the shell's own output is told by a
// mark that is written into the pipe once the shell has exited. What comes
// after the mark is dropped, so that such a child never blocks.
type outlet struct {
	r, w   *os.File
	mark   []byte
	marked atomic.Bool
	done   chan struct{}
}

func newOutlet(to io.Writer) (o *outlet, err error) {
	o = &outlet{mark: []byte("\x00" + rand.Text()), done: make(chan struct{})}
	if o.r, o.w, err = os.Pipe(); err != nil {
		return nil, err
	}
	go func() {
		o.copy(to)
		close(o.done)
		_, _ = io.Copy(io.Discard, o.r)
	}()
	return o, nil
}

func (o *outlet) copy(to io.Writer) {
	buf, held := make([]byte, 32<<10), 0
	for {
		n, err := o.r.Read(buf[held:])
		data, last := buf[:held+n], err != nil
		if held = 0; !last && o.marked.Load() {
			if data, _, last = bytes.Cut(data, o.mark); !last {
				held = min(len(data), len(o.mark)-1) // It may be the start of the mark.
			}
		}
		if len(data) > held {
			_, _ = to.Write(data[:len(data)-held]) // Keep draining whatever the writer makes of it.
		}
		if last {
			return
		}
		copy(buf, data[len(data)-held:])
	}
}

// outlets are a command's outlet for output and, if it has one, for errors.
type outlets []*outlet

func newOutlets(writers ...io.Writer) (all outlets, err error) {
	for _, to := range writers {
		if to == nil {
			continue
		}
		o, err := newOutlet(to)
		if err != nil {
			all.finish()
			all.close()
			return nil, err
		}
		all = append(all, o)
	}
	return all, nil
}

func (all outlets) finish() {
	for _, o := range all {
		o.finish()
	}
}

func (all outlets) close() {
	for _, o := range all {
		_ = o.r.Close()
	}
}

// finish returns once all that was written so far has been passed on.
func (o *outlet) finish() {
	o.marked.Store(true)
	for {
		// A child may have made the pipe non-blocking, and filled it.
		if _, err := o.w.Write(o.mark); !errors.Is(err, syscall.EAGAIN) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	_ = o.w.Close()
	<-o.done
}
