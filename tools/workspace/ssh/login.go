package ssh

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// refusal is a failure that trying again would only repeat.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// login is one attempt to log in to one hop.
type login struct {
	hop
	home     string
	password string // Empty for a jump host: it is the target's.

	sentPassword bool
	offered      int      // Keys.
	remarks      []string // On keys that could not be used.
}

// handshake checks the host's key and logs in. Its caller closes conn to interrupt it.
func (l *login) handshake(ctx context.Context, conn net.Conn, keys *hostKeys) (*ssh.Client, error) {
	ctx, hangUp := context.WithCancel(ctx) // On the agent.
	defer hangUp()
	c, channels, requests, err := ssh.NewClientConn(conn, l.address(), &ssh.ClientConfig{
		User: l.user, Auth: l.methods(ctx), HostKeyAlgorithms: keys.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if err := keys.check(key); err != nil {
				return refusal{err}
			}
			return nil
		},
	})
	if refused, ok := errors.AsType[refusal](err); ok {
		return nil, refused
	}
	if err == nil {
		return ssh.NewClient(c, channels, requests), nil
	}
	// The library has no types for these.
	if why := err.Error(); errors.Is(err, errAskedAgain) || strings.Contains(why, "unable to authenticate") || strings.Contains(why, "authentication failures") {
		return nil, refusal{l.rejection()}
	}
	return nil, err
}

var errAskedAgain = errors.New("the host asked for more than a password")

// methods has the password first, since an agent's many keys could use up the tries that a host allows.
func (l *login) methods(ctx context.Context) []ssh.AuthMethod {
	keys := ssh.PublicKeysCallback(func() ([]ssh.Signer, error) { return l.signers(ctx), nil })
	if l.password == "" {
		return []ssh.AuthMethod{keys}
	}
	return []ssh.AuthMethod{
		ssh.PasswordCallback(func() (string, error) {
			l.sentPassword = true
			return l.password, nil
		}),
		ssh.KeyboardInteractive(func(_, _ string, questions []string, echoes []bool) ([]string, error) {
			switch {
			case len(questions) == 0:
				return nil, nil
			case len(questions) > 1 || echoes[0] || l.sentPassword: // A second wrong try brings a lockout nearer.
				return nil, errAskedAgain
			}
			l.sentPassword = true
			return []string{l.password}, nil
		}),
		keys,
	}
}

var defaultIdentities = []string{"id_ed25519", "id_ecdsa", "id_rsa"}

// signers returns the keys of the identity files, from the agent where a file is locked, and then the agent's others.
func (l *login) signers(ctx context.Context) (signers []ssh.Signer) {
	held, files := l.agentKeys(ctx), l.identities
	if files == nil {
		for _, name := range defaultIdentities {
			files = append(files, filepath.Join(l.home, ".ssh", name))
		}
	}
	for _, file := range files {
		signer, public, err := readIdentity(file)
		if i := slices.IndexFunc(held, func(s ssh.Signer) bool {
			return public != nil && bytes.Equal(s.PublicKey().Marshal(), public.Marshal())
		}); i >= 0 {
			signer = held[i]
			held = slices.Delete(held, i, i+1)
		}
		if signer != nil {
			signers = append(signers, withCertificate(signer, file)...)
		} else if l.identities != nil || !errors.Is(err, fs.ErrNotExist) {
			l.remarks = append(l.remarks, fmt.Sprintf("%s cannot be used: %v", file, err))
		}
	}
	if !l.onlyIdentities {
		signers = append(signers, held...)
	}
	l.offered = len(signers)
	return signers
}

func (l *login) agentKeys(ctx context.Context) []ssh.Signer {
	if l.agent == "" {
		return nil
	}
	var held []ssh.Signer
	conn, err := new(net.Dialer).DialContext(ctx, "unix", l.agent)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		held, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		l.remarks = append(l.remarks, "ssh-agent cannot be used: "+err.Error())
	}
	return held
}

// readIdentity returns a file's key, or why it has none to sign with, and its public half if that can be had.
func readIdentity(file string) (ssh.Signer, ssh.PublicKey, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, readPublic(file + ".pub"), errors.Unwrap(err)
	}
	signer, err := ssh.ParsePrivateKey(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err == nil {
		return signer, signer.PublicKey(), nil
	}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return nil, cmp.Or(locked.PublicKey, readPublic(file+".pub")), errors.New("it has a passphrase; add it to ssh-agent with ssh-add")
	}
	if public := readPublic(file); public != nil {
		return nil, public, errors.New("ssh-agent does not hold its private half")
	}
	return nil, readPublic(file + ".pub"), err
}

func readPublic(file string) ssh.PublicKey {
	data, _ := os.ReadFile(file) // It need not be there.
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

// withCertificate puts before a key the certificate that lies beside its file, if one does.
func withCertificate(signer ssh.Signer, file string) []ssh.Signer {
	if cert, ok := readPublic(file + "-cert.pub").(*ssh.Certificate); ok {
		if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
			return []ssh.Signer{certified, signer}
		}
	}
	return []ssh.Signer{signer}
}

// rejection says what was tried, and what could not be.
func (l *login) rejection() error {
	var causes []string
	if l.sentPassword {
		causes = append(causes, "the password in MAKI_SSH_PASSWORD was rejected")
	} else if l.password != "" {
		causes = append(causes, "the host takes no password")
	}
	if l.offered > 0 {
		causes = append(causes, "no key of ssh-agent or ~/.ssh was accepted")
	}
	if causes == nil {
		causes = append(causes, "there is no key in ssh-agent or ~/.ssh, and no password for it")
	}
	return fmt.Errorf("authentication failed for %s@%s: %s", l.user, l.alias, strings.Join(append(causes, l.remarks...), "; "))
}
