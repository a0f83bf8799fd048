package ssh

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"maki/internal/config"
)

// hostKeys is what known_hosts says of one host. The library's reader gives up
// at the first line that it does not know, where OpenSSH passes over it.
type hostKeys struct {
	hop
	config.File // The one that gets new keys.

	name   string // As the files have it.
	hashed bool   // They hide their names.

	keys, authorities, revoked []knownKey
}

type knownKey struct {
	ssh.PublicKey
	file string
	line int
}

func (t Target) hostKeys(h hop) (k *hostKeys, err error) {
	if h.strict = h.strict || t.Strict; h.knownHosts == nil {
		h.knownHosts = []string{filepath.Join(t.Home, ".ssh", "known_hosts")}
	}
	k = &hostKeys{hop: h, name: knownhosts.Normalize(h.address()), hashed: h.hashName}
	if h.keyAlias != "" {
		k.name = strings.ToLower(h.keyAlias)
	}
	for _, path := range slices.Backward(h.knownHosts) {
		if k.File, err = config.ReadFile(path); err != nil {
			return nil, err
		}
		k.learn(k.File)
	}
	return k, nil
}

func (k *hostKeys) learn(file config.File) {
	for i, line := range strings.Split(file.Text, "\n") {
		fields := strings.Fields(line)
		list := &k.keys
		switch {
		case len(fields) < 3 || fields[0][0] == '#':
			continue
		case fields[0] == "@cert-authority":
			list, fields = &k.authorities, fields[1:]
		case fields[0] == "@revoked":
			list, fields = &k.revoked, fields[1:]
		}
		k.hashed = k.hashed || fields[0][0] == '|'
		// An authority or a revocation for a host holds on every port.
		if names(fields[0], k.name) || list != &k.keys && names(fields[0], k.host) {
			if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.Join(fields[1:], " "))); err == nil {
				*list = append(*list, knownKey{key, file.Path, i + 1})
			}
		}
	}
}

// names reports whether the first field of a line, hashed or not, covers a name.
func names(field, name string) bool {
	hashed, ok := strings.CutPrefix(field, "|1|")
	if !ok {
		return matches(strings.Split(strings.ToLower(field), ","), name)
	}
	encodedSalt, sum, _ := strings.Cut(hashed, "|")
	salt, _ := base64.StdEncoding.DecodeString(encodedSalt) // A damaged one matches nothing.
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
}

// algorithms puts first the kinds of key that are on record, or a host with
// several would show one that is not.
func (k *hostKeys) algorithms() []string {
	rank := func(algorithm string) int {
		keyType := algorithm
		if strings.HasPrefix(algorithm, "rsa-sha2-") {
			keyType = ssh.KeyAlgoRSA
		}
		switch certified := strings.Contains(algorithm, "-cert-"); {
		case certified && k.authorities != nil:
			return 0
		case certified:
			return 4
		case slices.ContainsFunc(k.keys, func(key knownKey) bool { return key.Type() == keyType }):
			return 1
		case algorithm == ssh.KeyAlgoED25519:
			return 2
		}
		return 3
	}
	all := ssh.SupportedAlgorithms().HostKeys
	slices.SortStableFunc(all, func(a, b string) int { return rank(a) - rank(b) })
	return all
}

func has(list []knownKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(list, func(known knownKey) bool { return bytes.Equal(known.Marshal(), key.Marshal()) })
}

// check accepts a key that is on record, or the first that a host shows.
func (k *hostKeys) check(key ssh.PublicKey) error {
	cert, certified := key.(*ssh.Certificate)
	if certified {
		key = cert.Key
	}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch {
	case has(k.revoked, key), certified && has(k.revoked, cert.SignatureKey):
		return fmt.Errorf("the host key of %s, %s, is marked as revoked in %s", k.name, shown, strings.Join(k.knownHosts, " or "))
	case has(k.keys, key):
		return nil
	case certified && cert.CertType == ssh.HostCert && has(k.authorities, cert.SignatureKey) && new(ssh.CertChecker).CheckCert(k.host, cert) == nil:
		return nil
	case k.keys != nil:
		return fmt.Errorf("the host key of %s has changed: it is now %s, not the one on line %d of %s. Someone may be intercepting the connection. "+
			"If the change is expected, remove the old key with `ssh-keygen -R '%[1]s' -f '%[4]s'`", k.name, shown, k.keys[0].line, k.keys[0].file)
	case k.strict:
		return fmt.Errorf("the host key of %s, %s, is not in %s, and MAKI_SSH_HOST_KEY_CHECK or StrictHostKeyChecking is yes", k.name, shown, k.Path)
	}
	if err := k.record(key); err != nil {
		return fmt.Errorf("the host key of %s could not be added to %s: %w", k.name, k.Path, err)
	}
	k.keys = append(k.keys, knownKey{key, k.Path, 1 + strings.Count(k.Text, "\n")}) // A long connection shows it again.
	return nil
}

func (k *hostKeys) record(key ssh.PublicKey) error {
	line := k.name
	if k.hashed {
		line = knownhosts.HashHostname(k.name)
	}
	if k.Text != "" && !strings.HasSuffix(k.Text, "\n") {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(k.Path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(k.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line + " " + string(ssh.MarshalAuthorizedKey(key)))
	return errors.Join(err, f.Close())
}
