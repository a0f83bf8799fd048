package ssh

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"
)

// link is one connection. It keeps a channel for SFTP, and one for an idle
// shell while the host has channels to spare. Each command takes another.
type link struct {
	site
	name   string
	ctx    context.Context // Ends with the connection.
	close  context.CancelFunc
	client *ssh.Client
	sftp   *sftp.Client
	far    bool // A round trip costs more than starting a program on the host.

	idle   chan *shell
	freed  chan struct{} // A channel has been closed.
	heard  atomic.Bool   // Something has arrived since keepAlive last looked.
	lstats singleflight.Group
}

// site is what a connection finds on the host.
type site struct {
	root, home string // The root has no links in it.
	platform   string
	shell      string
	gnu        bool // Its find and grep have GNU's options.
	inCheckout bool // A folder above the root has a .git.
}

func newLink(ctx context.Context, name string) *link {
	l := &link{name: name, idle: make(chan *shell, 1), freed: make(chan struct{}, 1)}
	l.ctx, l.close = context.WithCancel(ctx)
	return l
}

func (l *link) lost() bool { return l.ctx.Err() != nil }

// lostError is a connection that ended under a call.
type lostError struct{ host string }

func (e lostError) Error() string { return "the connection to the SSH host " + e.host + " was lost" }

// drop gives the connection up.
func (l *link) drop() error {
	l.close()
	return lostError{l.name}
}

// carry makes conn end with the link and, if it is the last hop's, listens for signs of life on it.
func (l *link) carry(conn net.Conn, last bool) net.Conn {
	context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	if last {
		return heardConn{conn, &l.heard}
	}
	return conn
}

type heardConn struct {
	net.Conn
	heard *atomic.Bool
}

func (c heardConn) Read(p []byte) (int, error) {
	defer c.heard.Store(true)
	return c.Conn.Read(p)
}

// keepAlive asks a quiet host for an answer, and gives the connection up once it has been silent for three intervals.
func (l *link) keepAlive(interval time.Duration, ask func() bool) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for silent := 0; silent < 3; {
		select {
		case <-l.ctx.Done():
			return
		case <-tick.C:
		}
		if silent++; l.heard.Swap(false) {
			silent = 0
		} else if silent == 1 {
			go ask()
		}
	}
	l.close()
}

// answers tells a host that has ended a channel from a connection that has ended.
func (l *link) answers() bool {
	_, _, err := l.client.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

const probe = `
[ "$root" = . ] || cd -P -- "$root" || exit 3
root=$(pwd -P)
shell=$(command -v bash) || shell=sh
gnu=
find . -maxdepth 0 -readable -printf '' && echo x | grep -qZI --no-group-separator x && gnu=1
above=$root checkout=
while [ -n "$above" ]; do above=${above%/*}; [ -e "$above/.git" ] && checkout=1; done
printf '%s\0' "$root" "$HOME" "$(uname -s)" "$shell" "$gnu" "$checkout"`

// start opens SFTP and a shell, and looks around.
func (l *link) start(ctx context.Context, root string) error {
	go func() {
		_ = l.client.Wait()
		l.close()
	}()
	if err := l.startSFTP(); err != nil && !l.answers() {
		return l.drop()
	} else if err != nil {
		return refusal{errors.New("it has no SFTP, which Maki needs; turn on `Subsystem sftp` in its sshd_config")}
	}
	sh, err := l.openShell()
	if _, full := errors.AsType[*ssh.OpenChannelError](err); full {
		return refusal{errors.New("it allows one channel on a connection, and Maki needs two; raise MaxSessions in its sshd_config")}
	} else if err != nil {
		return err
	}
	var out strings.Builder
	status, err := sh.ask(ctx, assign("root", root)+probe, &out)
	facts := strings.Split(out.String(), "\x00")
	switch {
	case status == 3:
		return refusal{fmt.Errorf("MAKI_SSH_ROOT is %q, which is not a folder that can be entered there", root)}
	case err != nil && !l.answers():
		return l.drop()
	case err != nil || len(facts) != 7:
		return refusal{errors.New("it would not run a POSIX shell (sh), which Maki needs beside SFTP")}
	}
	l.site = site{root: facts[0], home: facts[1], platform: strings.ToLower(facts[2]), shell: facts[3], gnu: facts[4] != "", inCheckout: facts[5] != ""}
	return nil
}

func (l *link) startSFTP() error {
	const near = 3 * time.Millisecond
	ch, requests, err := l.client.OpenChannel("session", nil)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	go io.Copy(io.Discard, ch.Stderr()) //nolint:errcheck // Unread, it would stall the channel.
	if ok, err := ch.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})); !ok {
		return cmp.Or(err, errors.ErrUnsupported)
	}
	if l.sftp, err = sftp.NewClientPipe(&afterNoise{Reader: bufio.NewReader(ch)}, ch, sftp.UseConcurrentWrites(true)); err != nil {
		return err
	}
	go func() {
		_ = l.sftp.Wait()
		l.close()
	}()
	began := time.Now()
	_, _ = l.sftp.Lstat(".") // Only its time is wanted.
	l.far = time.Since(began) > near
	return nil
}

// afterNoise drops what a shell's start-up files print before the SFTP server's first packet.
type afterNoise struct {
	*bufio.Reader
	begun bool
}

func (r *afterNoise) Read(p []byte) (int, error) {
	for !r.begun {
		head, err := r.Peek(9) // A length, the type of a version packet, and version 3.
		if err != nil {
			return 0, err
		}
		if r.begun = bytes.HasPrefix(head, []byte{0, 0}) && bytes.HasSuffix(head, []byte{2, 0, 0, 0, 3}); !r.begun {
			_, _ = r.Discard(1)
		}
	}
	return r.Reader.Read(p)
}

// await returns what work returns, unless ctx or the connection ends first. Then, if
// the work succeeds after all, undo gets its result. The libraries take no context.
func await[T any](ctx context.Context, l *link, work func() (T, error), undo func(T)) (none T, _ error) {
	type outcome struct {
		value T
		err   error
	}
	done, abandoned := make(chan outcome), make(chan struct{})
	defer close(abandoned)
	go func() {
		value, err := work()
		select {
		case done <- outcome{value, err}:
		case <-abandoned:
			if err == nil && undo != nil {
				undo(value)
			}
		}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-l.ctx.Done():
		return none, l.drop()
	}
}
