package ssh

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// shell is a channel on which sh reads scripts from its input, so that the
// login shell, whatever it is, parses none of them. A script's own output is
// told from login noise, and from what follows it, by marks: lines that begin
// with a random word.
type shell struct {
	link   *link
	ch     ssh.Channel
	word   string
	out    marked
	errors chan io.Writer // Takes a writer for what lies between two marks on standard error.
	silent chan struct{}  // Closed after the second.
	close  func()
}

func (l *link) openShell() (*shell, error) {
	ch, requests, err := l.client.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	go ssh.DiscardRequests(requests)
	s := &shell{link: l, ch: ch, word: rand.Text(), errors: make(chan io.Writer, 1), silent: make(chan struct{})}
	s.out = marked{in: ch, mark: []byte("\x1e" + s.word)}
	s.close = sync.OnceFunc(func() {
		go func() { // On a stalled connection it would block.
			_ = ch.Close()
			select {
			case l.freed <- struct{}{}:
			default:
			}
		}()
	})
	go s.drainErrors(marked{in: ch.Stderr(), mark: s.out.mark})
	if ok, err := ch.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{"exec sh"})); !ok {
		s.close()
		return nil, errors.Join(errors.New("it would not run a command"), err)
	}
	return s, nil
}

func (s *shell) drainErrors(errs marked) {
	if _, err := errs.next(io.Discard); err == nil {
		_, _ = errs.next(<-s.errors) // A failure shows on standard output too.
	}
	close(s.silent)
	_, _ = io.Copy(io.Discard, errs.in)
}

// idleShell returns the shell that is waiting for a script, or nil.
func (l *link) idleShell() *shell {
	select {
	case s := <-l.idle:
		return s
	default:
		return nil
	}
}

// newShell opens a shell. No host says how many channels it allows, so if it
// refuses, this takes the idle shell, or waits for one that is in use.
func (l *link) newShell(ctx context.Context, patience time.Duration) (*shell, error) {
	const first, longest = 5 * time.Millisecond, time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause, refused := first, false; ; pause = min(2*pause, longest) {
		s, err := await(ctx, l, l.openShell, func(s *shell) { s.close() })
		_, full := errors.AsType[*ssh.OpenChannelError](err)
		switch refused = refused || full; {
		case errors.Is(err, context.DeadlineExceeded) && refused:
			return nil, fmt.Errorf("running commands hold all the channels that the SSH host %s allows; stop a monitor, or raise MaxSessions in its sshd_config", l.name)
		case errors.Is(err, context.DeadlineExceeded):
			return nil, fmt.Errorf("the SSH host %s did not answer in time", l.name)
		case err != nil && !full && ctx.Err() == nil:
			return nil, l.drop()
		case !full:
			return s, err
		}
		select {
		case s := <-l.idle:
			return s, nil
		case <-l.freed:
			pause = first // The host may be a moment behind.
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// send gives sh a script, in which `mark` prints one. The script is a single
// command, so none of it runs unless all of it arrives.
func (s *shell) send(script string) error {
	_, err := io.WriteString(s.ch, `{ mark() { printf '\036%s%s\n' `+s.word+` "$*"; }; mark`+"\n"+script+"\n}\n")
	return err
}

// ask runs a script of Maki's own, with no input and without its errors, and then leaves the shell idle.
func (s *shell) ask(ctx context.Context, script string, out io.Writer) (status int, err error) {
	to := &fuse{to: out}
	defer to.blow()
	status, err = await(ctx, s.link, func() (int, error) {
		if err := s.send("(export LC_ALL=C CDPATH=; unset GREP_OPTIONS\n" + script + "\n) </dev/null 2>/dev/null; mark $?"); err != nil {
			return 0, err
		}
		if _, err := s.out.next(io.Discard); err != nil {
			return 0, err
		}
		text, err := s.out.next(to)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(text)
	}, nil)
	if err != nil {
		go func() {
			_, _ = s.ch.SendRequest("signal", false, ssh.Marshal(struct{ Name string }{"TERM"}))
			s.close()
		}()
		return 0, err
	}
	select {
	case s.link.idle <- s:
	default:
		s.close()
	}
	return status, nil
}

// marked is a stream with marks in it.
type marked struct {
	in   io.Reader
	mark []byte
	buf  []byte // Read, but not yet passed on.
}

// next copies the stream up to the next mark, and returns that mark's text.
func (m *marked) next(to io.Writer) (string, error) {
	for {
		end := bytes.Index(m.buf, m.mark)
		if end < 0 { // Hold back only what may be the start of one.
			if end = bytes.LastIndexByte(m.buf, m.mark[0]); end < 0 || !bytes.HasPrefix(m.mark, m.buf[end:]) {
				end = len(m.buf)
			}
		}
		if end > 0 {
			if _, err := to.Write(m.buf[:end]); err != nil {
				return "", err
			}
			m.buf = m.buf[:copy(m.buf, m.buf[end:])]
		}
		if line, rest, ok := bytes.Cut(m.buf, []byte("\n")); ok {
			text := string(line[len(m.mark):])
			m.buf = m.buf[:copy(m.buf, rest)]
			return text, nil
		}
		if cap(m.buf) == 0 {
			m.buf = make([]byte, 0, 32<<10)
		} else if len(m.buf) == cap(m.buf) {
			return "", errors.New("the host sent a mark with no end")
		}
		n, err := m.in.Read(m.buf[len(m.buf):cap(m.buf)])
		if m.buf = m.buf[:len(m.buf)+n]; n == 0 && err != nil {
			return "", err
		}
	}
}

// fuse is a writer that can be cut off from the goroutine that feeds it.
type fuse struct {
	mu sync.Mutex
	to io.Writer
}

func (f *fuse) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.to == nil {
		return len(p), nil
	}
	return f.to.Write(p)
}

func (f *fuse) blow() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.to = nil
}

// quote returns words as the shell must be given them.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// assign sets variables, given as names and values in turn. It is how text gets into a script.
func assign(pairs ...string) (script string) {
	for i := 0; i < len(pairs); i += 2 {
		script += pairs[i] + "=" + quote(pairs[i+1]) + "\n"
	}
	return script
}
