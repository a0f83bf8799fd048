package ssh

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/quick"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"maki/fixtures/editor"
	"maki/fixtures/outside"
	"maki/fixtures/sshd"
	"maki/internal/config"
)

// client is a home on this machine, and the target that is reached from it.
type client struct {
	t *testing.T
	Target
	settings config.Setup
}

func newClient(t *testing.T, h *sshd.Host) *client {
	c := &client{t, Target{Root: "app", Home: t.TempDir()}, config.DefaultSetup()}
	if h != nil {
		c.Host, c.Port, c.User, c.Password = "127.0.0.1", h.Port, sshd.User, sshd.Password
	}
	must(t, os.Mkdir(c.file(""), 0o700))
	return c
}

func (c *client) file(name string) string { return filepath.Join(c.Home, ".ssh", name) }

func (c *client) write(name, content string) {
	must(c.t, os.WriteFile(c.file(name), []byte(content), 0o600))
}

func (c *client) read(name string) string {
	data, _ := os.ReadFile(c.file(name))
	return string(data)
}

func (c *client) open() *Workspace {
	w := new(Pool).Open(c.Target, func() *config.Setup { return &c.settings })
	c.t.Cleanup(w.Close)
	return w
}

// connect returns why it cannot, or "<nil>".
func (c *client) connect() string { return fmt.Sprint(c.open().Connect(c.t.Context())) }

func TestHostKeys(t *testing.T) {
	t.Parallel()
	h := sshd.Start(t, sshd.Options{})
	name, ecdsa, ed25519, other := h.KnownAs(), h.HostKeys[0].Line(), h.HostKeys[1].Line(), sshd.NewKey(t).Line()
	const changed = "...the host key of [127.0.0.1]:... has changed...line 1 of .../.ssh/known_hosts..."
	for known, want := range map[string]string{
		name + " " + ed25519: "<nil>",
		name + " " + ecdsa:   "<nil>",
		name + " " + other + "a,[127.0.0.?]:* " + ed25519:                                                  "<nil>",
		"\uFEFFnonsense\r\nb ssh-future AAAA\r\n " + knownhosts.HashHostname(name) + "\t" + ecdsa + "\r\n": "<nil>",
		name + " " + other:                                  changed,
		knownhosts.HashHostname(name) + " " + other:         changed,
		name + " " + ed25519 + "@revoked * " + ed25519:      "...host key...revoked in .../known_hosts",
		"127.0.0.1 " + ed25519 + "*,!" + name + " " + ecdsa: "...host key...is not in .../known_hosts...",
	} {
		c := newClient(t, h)
		c.write("known_hosts", known)
		c.Strict = want != changed
		before := h.Passwords()
		like(t, c.connect(), want)
		equal(t, h.Passwords() > before, want == "<nil>")
		equal(t, c.read("known_hosts"), known)
	}

	for settings, want := range map[string]string{
		"StrictHostKeyChecking yes":                  "...is not in .../known_hosts...",
		"UserKnownHostsFile ~/.ssh/new ~/.ssh/wrong": "...has changed...line 1 of .../wrong...",
		"UserKnownHostsFile ~/.ssh/right\nUserKnownHostsFile ~/.ssh/new\nStrictHostKeyChecking yes": "<nil>",
		"UserKnownHostsFile ~/.ssh/new ~/.ssh/newer":                                                "<nil>new: " + name + " " + ed25519,
		"UserKnownHostsFile /dev/null\nStrictHostKeyChecking no":                                    "<nil>known_hosts: " + name + " " + ed25519,
	} {
		c := newClient(t, h)
		c.write("config", settings)
		c.write("wrong", name+" "+other)
		c.write("right", name+" "+ecdsa)
		got := c.connect()
		for _, file := range []string{"new", "newer", "known_hosts"} {
			if added, err := os.ReadFile(c.file(file)); err == nil {
				got += file + ": " + string(added)
			}
		}
		like(t, got, want)
	}

	c := newClient(t, h)
	c.write("known_hosts", "# No newline")
	equal(t, c.connect()+c.connect()+c.read("known_hosts"), "<nil><nil># No newline\n"+name+" "+ed25519)

	c.write("known_hosts", knownhosts.HashHostname("elsewhere")+" "+other)
	equal(t, c.connect(), "<nil>")
	found, err := exec.Command(outside.Need(t, "ssh-keygen"), "-F", name, "-f", c.file("known_hosts")).Output()
	must(t, err)
	like(t, string(found), "...|1|... "+ed25519)
}

func TestHostCertificates(t *testing.T) {
	authority, key, c := sshd.NewKey(t), sshd.NewKey(t), newClient(t, nil)
	c.write("known_hosts", "@cert-authority *.test "+authority.Line())
	c.Strict = true
	for principal, want := range map[string]string{"box.test": "<nil>", "other.test": "the host key of [box.test]:2222...is not in..."} {
		cert := &ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
		must(t, cert.SignCert(rand.Reader, authority))
		keys, err := c.hostKeys(hop{host: "box.test", port: 2222})
		must(t, err)
		like(t, keys.algorithms()[0], "...-cert-...")
		like(t, fmt.Sprint(keys.check(cert)), want)
	}
}

// startAgent returns the socket of an ssh-agent with some keys.
func startAgent(t *testing.T, keys ...sshd.Key) string {
	dir, err := os.MkdirTemp("", "agent") // A test's own folder has too long a name for a socket.
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	must(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	ring := agent.NewKeyring()
	for _, key := range keys {
		must(t, ring.Add(agent.AddedKey{PrivateKey: key.Private}))
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(ring, conn)
		}
	}()
	return listener.Addr().String()
}

func TestLogins(t *testing.T) {
	t.Parallel()
	h := sshd.Start(t, sshd.Options{Interactive: true})
	c := newClient(t, h)
	equal(t, c.connect(), "<nil>")

	c.Password, c.Agent = "", startAgent(t, sshd.NewKey(t), h.Key)
	equal(t, c.connect(), "<nil>")
	c.write("config", "IdentitiesOnly yes\nIdentityFile ~/.ssh/absent")
	like(t, c.connect(), "...authentication failed.../.ssh/absent cannot be used: no such file or directory")

	// A locked file is used through the agent, ahead of more keys than a host will look at.
	c.write("config", "")
	h.Key.Save(t, c.file("id_ed25519"))
	must(t, exec.Command(outside.Need(t, "ssh-keygen"), "-p", "-a", "1", "-P", "", "-N", "passphrase", "-f", c.file("id_ed25519")).Run())
	var many []sshd.Key
	for range 8 {
		many = append(many, sshd.NewKey(t))
	}
	c.Agent = startAgent(t, append(many, h.Key)...)
	equal(t, c.connect(), "<nil>")
	c.Agent = c.file("no-agent")
	like(t, c.connect(), "...ssh-agent cannot be used...id_ed25519 cannot be used: it has a passphrase; add it to ssh-agent with ssh-add")
}

func TestAliasThroughJumpHosts(t *testing.T) {
	t.Parallel()
	for _, openSSH := range []bool{false, true} {
		t.Run(fmt.Sprint("openssh=", openSSH), func(t *testing.T) {
			t.Parallel()
			outer, inner, h := sshd.Start(t, sshd.Options{OpenSSH: openSSH}), sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{OpenSSH: openSSH})
			c := newClient(t, nil)
			c.Host, c.Password = "build", sshd.Password
			outer.Key.Save(t, c.file("outer key"))
			c.write("config", fmt.Sprintf("\uFEFFHost build\r\n  Port %d\r\n  ProxyJump outer,dev@inner:%d\r\nHost outer\r\n  Port=%d\r\n"+
				"Match exec \"touch ran\"\r\n  User nobody\r\nHost *\r\n  HostName 127.0.0.1\r\n  User dev\r\n  IdentityFile \"~/.ssh/%%n key\"\r\n", h.Port, inner.Port, outer.Port))
			like(t, c.connect(), "cannot connect to the SSH host build: its jump host inner: authentication failed...")
			inner.Key.Save(t, c.file("inner key"))
			w := c.open()
			must(t, w.Connect(t.Context()))
			_, root := w.Platform()
			equal(t, root, h.Root)
			equal(t, inner.Passwords(), 0)
			equal(t, strings.Count(c.read("known_hosts"), "\n"), 3)
		})
	}
}

func TestRoutesThatCannotBeTaken(t *testing.T) {
	for text, want := range map[string]string{
		"ProxyCommand nc %h %p": "...ProxyCommand...use ProxyJump", "ProxyJump box": "...leads in a circle", "Include config": "...leads in a circle",
		"Port ssh": `the Port of box in ~/.ssh/config: "ssh" is not a port...`,
	} {
		c := newClient(t, nil)
		c.Host = "box"
		c.write("config", text)
		_, err := c.route()
		like(t, fmt.Sprint(err), want)
	}
}

// TestConfigAsOpenSSHReadsIt compares seeded files with `ssh -G`, which does not connect.
func TestConfigAsOpenSSHReadsIt(t *testing.T) {
	t.Parallel()
	program, c := outside.Need(t, "ssh"), newClient(t, nil)
	c.write("more", "User included\nHost db\nPort 7\n")
	lines := []string{
		"Host web", "Host db web", "host *", "Host w?b !db", "Host * !web", "Match host real.*", "Match originalhost db user ann", "Match all", "Match !host web",
		"HostName real.test", "  Hostname=%h.test", "User ann", "\tUSER = \"bob\" # note", "Port 2200", "Port 22", "# Port 1", "", "Include " + c.file("more"),
	}
	agrees := func(picks [9]uint8, db bool) bool {
		text := ""
		for _, pick := range picks {
			text += lines[int(pick)%len(lines)] + "\n"
		}
		c.write("config", text)
		c.Host = map[bool]string{true: "db", false: "web"}[db]
		out, err := exec.Command(program, "-G", "-F", c.file("config"), c.Host).Output()
		must(t, err)
		route, err := c.route()
		must(t, err)
		got := fmt.Sprintf("user %s\nhostname %s\nport %d\n", route[0].user, route[0].host, route[0].port)
		if !strings.Contains(string(out), got) {
			t.Errorf("%s in\n%s\ngives\n%s\nnot\n%.80s", c.Host, text, got, out)
		}
		return true
	}
	must(t, quick.Check(agrees, &quick.Config{MaxCount: 60, Rand: mathrand.New(mathrand.NewSource(1))}))
}

func TestALinkLastsWhileTheHostAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began, answers := newLink(t.Context(), "box"), time.Now(), make(chan bool, 5)
		for range cap(answers) {
			answers <- true
		}
		close(answers)
		l.keepAlive(time.Second, func() bool {
			l.heard.Store(<-answers)
			return true
		})
		// Each answer is asked for at one tick and noticed at the next. Three silent ticks follow.
		equal(t, time.Since(began), (5*2+3)*time.Second)
		equal(t, l.lost(), true)
	})
}

func TestSilence(t *testing.T) {
	t.Parallel()
	h := sshd.Start(t, sshd.Options{})
	c := newClient(t, h)
	w := c.open()
	l, err := w.connect(t.Context())
	must(t, err)
	l.heard.Store(false)
	equal(t, l.answers() && l.heard.Load() && h.Keepalives() > 0, true)
	l.close()

	h.SetFrozen(true)
	_, err = w.host.connect(t.Context(), 50*time.Millisecond)
	like(t, fmt.Sprint(err), "...did not answer within 50ms, the connect_timeout_secs")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, w.Connect(ctx), context.Canceled)

	h.SetFrozen(false)
	must(t, w.Connect(t.Context()))
}

func checkMarks(t *testing.T, before, after []byte) {
	mark := []byte("\x1eMARK")
	if bytes.Contains(slices.Concat(before, mark[:len(mark)-1]), mark) || bytes.Contains(after, mark) {
		return
	}
	for _, pace := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
		m := marked{in: pace(bytes.NewReader(slices.Concat(before, mark, []byte("one\n"), after, mark, []byte("\n")))), mark: mark}
		var first, second bytes.Buffer
		text, err := m.next(&first)
		must(t, err)
		_, err = m.next(&second)
		must(t, err)
		equal(t, first.String()+"|"+text+"|"+second.String(), string(before)+"|one|"+string(after))
	}
}

func FuzzMarks(f *testing.F) {
	f.Add([]byte("a\n\x1eMAR"), []byte("\x1e\x1e\n"))
	f.Add(bytes.Repeat([]byte("\x1eM\n"), 30_000), []byte{})
	f.Fuzz(checkMarks)
}

// FuzzParsers gives each parser what a user or a host might.
func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"Host a \"b c\" # d", "me@[::1]:22", "ddir\x00f1.5 3 ./a/b\x00i./.gitignore\x00x\n\x00m./a\n\x00", "./a\x00\x00./a\x001:x\n./b\x009-\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, args := splitLine(text)
		new(hostConfig).match(args)
		names(text, "box")
		if d, err := parseDestination(text); err == nil && (d.host == "" || strings.ContainsAny(d.host, " /'\n")) {
			t.Errorf("%q has the host %q", text, d.host)
		}
		s := &survey{link: &link{site: site{gnu: true}}}
		s.want.Times = true
		s.reset()
		_, err := s.Write([]byte(text))
		must(t, err)
		for _, lines := range parseExcerpts(text) {
			_, err := io.Copy(io.Discard, io.LimitReader(&sparse{lines: lines, next: 1}, 1<<16))
			must(t, err)
		}
	})
}

func TestTextStaysTextInAShell(t *testing.T) {
	const special = "'\"\\$`%-!*\n\r\t 0n\x01\x81\xff"
	survives := func(picks []uint8) bool {
		var text []byte
		for _, pick := range picks {
			text = append(text, special[int(pick)%len(special)])
		}
		cmd := exec.Command("sh")
		cmd.Stdin = strings.NewReader(assign("a", string(text), "b", printfFormat(append(text, 0))) + `printf %s "$a"; printf "$b"`)
		out, err := cmd.Output()
		return err == nil && string(out) == string(text)+string(text)+"\x00"
	}
	must(t, quick.Check(survives, &quick.Config{Rand: mathrand.New(mathrand.NewSource(1))}))
}

// The rig has these too, but it imports this package.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func like(t *testing.T, text, pattern string) {
	t.Helper()
	if !editor.Like(pattern, text) {
		t.Errorf("got %q, want %q", text, pattern)
	}
}
