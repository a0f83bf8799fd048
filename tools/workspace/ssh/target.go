package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"maki/internal/config"
)

// Target is the host and folder that the user has chosen, and how to log in.
// Sessions with equal targets share a connection.
type Target struct {
	Host     string // A name or address, or an alias of ~/.ssh/config.
	User     string // If this is empty, or Port is 0, ~/.ssh/config decides.
	Port     int
	Password string
	Root     string // Clean; absolute, or from the folder that a login starts in.
	Strict   bool   // An unknown host key is refused, not recorded.

	Home  string // On this machine: where .ssh is.
	Agent string // The socket of ssh-agent.
}

// FromEnv reads the MAKI_SSH_ variables. If they name no host, Host is empty.
func FromEnv(env config.Env, home string) (Target, error) {
	invalid := func(name, format string, args ...any) (Target, error) {
		return Target{}, &config.Error{Source: "MAKI_SSH_" + name, Err: fmt.Errorf(format, args...)}
	}
	if env.Get("MAKI_SSH_HOST") == "" {
		return Target{}, nil
	}
	at, err := parseDestination(env.Get("MAKI_SSH_HOST"))
	if err != nil {
		return invalid("HOST", "%w", err)
	}
	t := Target{
		Host: at.host, User: cmp.Or(env.Get("MAKI_SSH_USER"), at.user), Port: at.port,
		Password: strings.TrimRight(cmp.Or(env.Values("MAKI_SSH_PASSWORD")...), "\r\n"), // Its spaces count.
		Home:     home, Agent: env.Get("SSH_AUTH_SOCK"),
	}
	if strings.ContainsFunc(t.User, unicode.IsControl) {
		return invalid("USER", "%q is not a user's name", t.User)
	}
	if port := env.Get("MAKI_SSH_PORT"); port != "" {
		if t.Port, err = parsePort(port); err != nil {
			return invalid("PORT", "%w", err)
		}
	}
	switch check := env.Get("MAKI_SSH_HOST_KEY_CHECK"); strings.ToLower(check) {
	case "yes":
		t.Strict = true
	case "", "accept-new":
	default:
		return invalid("HOST_KEY_CHECK", "%q is neither accept-new nor yes; the check cannot be turned off", check)
	}
	t.Root = env.Get("MAKI_SSH_ROOT")
	if t.Root == "~" || strings.HasPrefix(t.Root, "~/") {
		t.Root = "." + t.Root[1:]
	}
	if t.Root = path.Clean(t.Root); strings.ContainsFunc(t.Root, unicode.IsControl) {
		return invalid("ROOT", "%q holds a control character", t.Root)
	}
	return t, nil
}

// String names the host as the user did.
func (t Target) String() string { return strings.TrimPrefix(t.User+"@"+t.Host, "@") }

// GoString keeps the password out of %#v.
func (t Target) GoString() string { return t.String() }

// Folder is the root as a shell on the host would write it.
func (t Target) Folder() string {
	if path.IsAbs(t.Root) {
		return t.Root
	}
	return strings.TrimSuffix("~/"+t.Root, "/.")
}

// destination is [user@]host[:port].
type destination struct {
	user, host string
	port       int
}

func parseDestination(s string) (d destination, err error) {
	s = strings.TrimPrefix(s, "ssh://")
	if at := strings.LastIndexByte(s, '@'); at >= 0 {
		if d.user, s = s[:at], s[at+1:]; strings.Contains(d.user, ":") {
			return d, errors.New("it must not hold a password; that goes in MAKI_SSH_PASSWORD")
		}
	}
	d.host = s
	if colon := strings.LastIndexByte(s, ':'); colon > 0 && (strings.Count(s, ":") == 1 || s[colon-1] == ']') {
		d.host = s[:colon]
		if d.port, err = parsePort(s[colon+1:]); err != nil {
			return d, err
		}
	}
	d.host = strings.TrimSuffix(strings.TrimPrefix(d.host, "["), "]")
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_:%+", r)
	}
	if d.host == "" || d.host[0] == '-' || strings.ContainsFunc(d.host, odd) {
		return d, fmt.Errorf("%q is not a host's name or address", s)
	}
	return d, nil
}

func parsePort(s string) (int, error) {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", s)
	}
	return int(port), nil
}
