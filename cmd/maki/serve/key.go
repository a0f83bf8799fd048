package serve

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"os"
	"strings"
	"unicode"

	"github.com/gofrs/flock"

	"maki/internal/atomicfile"
	"maki/internal/config"
	"maki/internal/secret"
)

// Key is what clients must present.
type Key struct {
	File  string // Empty if it is the variable's.
	value string
}

// GivenKey returns the key in the environment or the user's .env, or "".
func GivenKey(dirs config.Dirs) (string, error) {
	env, err := config.ReadEnv(dirs, nil)
	if err != nil {
		return "", err
	}
	return checked(config.ServeKeyVariable, env.Get(config.ServeKeyVariable))
}

func checked(source, key string) (string, error) {
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", &config.Error{Source: source, Err: errors.New("a key cannot hold a line break or other control character")}
	}
	return key, nil
}

// findKey returns the given key, or else that of the key file, which it makes if need be.
func findKey(dirs config.Dirs) (Key, error) {
	if value, err := GivenKey(dirs); value != "" || err != nil {
		return Key{value: value}, err
	}
	// Servers that first start together must settle on one key.
	lock := flock.New(dirs.ServeKey() + ".lock")
	if os.MkdirAll(dirs.Keys(), 0o700) == nil && lock.Lock() == nil { // A read-only folder may hold a key too.
		defer lock.Close() //nolint:errcheck // The lock ends either way.
	}
	f, err := config.ReadFile(dirs.ServeKey())
	if err != nil {
		return Key{}, err
	}
	key := Key{File: f.Path, value: strings.TrimSpace(f.Text)}
	if key.value == "" {
		key.value = "maki-" + rand.Text() + rand.Text()
		return key, atomicfile.WritePrivate(key.File, []byte(key.value+"\n"))
	}
	if _, exposed := atomicfile.Exposed(key.File); exposed {
		return Key{}, f.Errorf("other users have access to it; delete it to get a new key, or set its mode to 600")
	}
	_, err = checked(key.File, key.value)
	return key, err
}

// Weak reports whether the key is too short to resist guessing, or to be masked in output.
func (k Key) Weak() bool { return len(k.value) < secret.MinLength }

// opens reports whether an Authorization header has the key. It compares
// digests, so that not even the key's length shows in the time taken.
func (k Key) opens(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(k.value))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}
