package ssh

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"maki/tools/workspace"
)

//go:embed run.sh
var runScript string

// grace is how long a host has to finish what it was in the middle of, once told to stop.
const grace = 3 * time.Second

// leftover is the process on the host that watches what a command left running.
type leftover struct {
	link *link
	pid  string
}

// Shell implements workspace.Workspace. It is "" until the host has been reached.
func (w *Workspace) Shell() string {
	if site := w.host.known(); site != nil {
		return path.Base(site.shell)
	}
	return ""
}

// Run implements workspace.Workspace.
func (w *Workspace) Run(ctx context.Context, c workspace.Command) (workspace.Exit, error) {
	rel, err := w.relative(c.Dir)
	if err != nil {
		return workspace.Exit{}, err
	}
	// A new shell has the start-up files as they are now.
	sh, err := retry(ctx, w, func(l *link) (*shell, error) { return l.newShell(ctx, w.patience()) })
	if err != nil {
		return workspace.Exit{}, err
	}
	out, errs, split := &fuse{to: c.Output}, &fuse{to: c.Errors}, ""
	defer out.blow()
	defer errs.blow()
	if c.Errors != nil {
		sh.errors <- errs
		split = "yes"
	}
	script := "export " + quote(workspace.Unattended...) + "\n" +
		assign("dir", path.Join(sh.link.root, rel), "shell", sh.link.shell, "script", c.Script, "split", split) + runScript

	j := &job{shell: sh, split: c.Errors != nil, exited: make(chan struct{}), over: make(chan struct{})}
	j.exit.Code = 128 + 9
	seen := make(chan bool, 1)
	go j.feed(script, seen)
	w.jobs.Go(func() { w.follow(j, out) })
	select {
	case <-j.exited:
		seen <- true
		return j.exit, j.err
	case <-ctx.Done():
		seen <- false
	}
	select {
	case <-j.over:
		if _, lost := errors.AsType[lostError](j.err); lost {
			return j.exit, j.err
		}
		return workspace.Exit{Code: j.exit.Code, Stopped: true}, nil
	case <-time.After(grace):
		sh.close()
		return workspace.Exit{}, unknownError{fmt.Errorf("the SSH host %s did not confirm that the command has stopped", w.host), mayHaveRun}
	}
}

// job is a command under run.sh.
type job struct {
	*shell
	split        bool
	exit         workspace.Exit // With err, set before exited is closed.
	err          error
	exited, over chan struct{}
}

// feed sends the script, and then says whether its exit was seen or it must stop.
func (j *job) feed(script string, seen <-chan bool) {
	if j.send(script) != nil {
		return // Its output ends too.
	}
	if <-seen {
		_, _ = io.WriteString(j.ch, "\n")
	} else {
		_ = j.ch.CloseWrite()
	}
}

// unknownError is a failure after which nobody can tell what was done.
type unknownError struct {
	cause  error
	advice string
}

const mayHaveRun = "The command may have run in whole or in part, and was not run again."

func (e unknownError) Error() string {
	return fmt.Sprintf("%v: outcome unknown. %s", e.cause, e.advice)
}
func (e unknownError) Unwrap() []error { return []error{e.cause, workspace.ErrOutcomeUnknown} }

// follow reads a job's output and marks, which may come in either order, to their end.
func (w *Workspace) follow(j *job, out io.Writer) {
	defer close(j.over)
	defer j.close()
	_, err := j.out.next(io.Discard)
	exited := false
	for watched := false; err == nil && (!exited || !watched); {
		var text string
		text, err = j.out.next(out)
		switch fields := append(strings.Fields(text), "", "", "", ""); {
		case fields[0] == "nodir":
			j.err = errors.New("its folder cannot be entered on the host")
			close(j.exited)
			return
		case fields[0] == "exit" && !exited:
			j.exit.Code, _ = strconv.Atoi(fields[1])
			w.spans.Add(parseTime(fields[2]), parseTime(fields[3]))
			if j.split {
				<-j.silent
			}
			exited, out = true, io.Discard
			close(j.exited)
		case fields[0] == "left":
			w.mu.Lock()
			w.leftovers = append(slices.DeleteFunc(w.leftovers, func(l leftover) bool { return l.link.lost() }), leftover{j.link, fields[1]})
			w.mu.Unlock()
			watched = true
		case fields[0] == "over":
			watched = true
		}
	}
	if !exited {
		j.err = unknownError{j.link.ended(), mayHaveRun}
		close(j.exited)
	}
}

// ended says why a shell's output ended early: the connection did, or only the shell.
func (l *link) ended() error {
	ctx, cancel := context.WithTimeout(l.ctx, grace)
	defer cancel()
	if answers, _ := await(ctx, l, func() (bool, error) { return l.answers(), nil }, nil); !answers {
		return l.drop()
	}
	return fmt.Errorf("the shell on the SSH host %s was ended", l.name)
}

// parseTime reads seconds since 1970. Not every date(1) gives the fraction.
func parseTime(text string) time.Time {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanoseconds, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	return time.Unix(seconds, nanoseconds)
}

// endLeftovers ends what commands have left running. Other sessions may be keeping the connection open.
func (w *Workspace) endLeftovers() {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	settled := make(chan struct{})
	go func() {
		w.jobs.Wait()
		close(settled)
	}()
	select {
	case <-settled:
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var pids []string
	for _, l := range w.leftovers {
		if !l.link.lost() {
			pids = append(pids, l.pid)
		}
	}
	if pids != nil { // If this fails, they end with the connection.
		_, _ = w.ask(ctx, w.leftovers[len(w.leftovers)-1].link, "kill -URG "+quote(pids...), io.Discard)
	}
}
