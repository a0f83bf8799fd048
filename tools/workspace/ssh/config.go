package ssh

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"maki/internal/config"
)

// hop is one host on the way to the target, with ~/.ssh/config applied.
type hop struct {
	alias, host, user string
	port              int

	keyAlias       string // Its name in known_hosts, if not its address.
	hashName       bool
	knownHosts     []string // The first gets new keys.
	strict         bool     // An unknown host key is refused.
	identities     []string // Key files; nil for the default ones.
	onlyIdentities bool
	agent          string
}

func (h hop) address() string { return net.JoinHostPort(h.host, strconv.Itoa(h.port)) }

// route returns the jump hosts of a target, and then the target.
func (t Target) route() ([]hop, error) {
	return t.routeTo(destination{t.User, t.Host, t.Port}, true, 0)
}

func (t Target) routeTo(d destination, mayJump bool, depth int) (route []hop, err error) {
	const maxJumps = 8
	c := &hostConfig{destination: d, home: t.Home, values: map[string][]string{}}
	if err := c.read(filepath.Join(t.Home, ".ssh", "config"), 0); err != nil {
		return nil, err
	}
	h, err := c.hop(t.Agent)
	switch {
	case err != nil:
		return nil, err
	case !mayJump:
	case depth == maxJumps:
		return nil, fmt.Errorf("the ProxyJump of %s in ~/.ssh/config leads in a circle", d.host)
	case c.get("proxycommand") != "":
		return nil, fmt.Errorf("~/.ssh/config gives %s a ProxyCommand, which Maki does not run; use ProxyJump", d.host)
	case c.get("proxyjump") != "":
		for i, jump := range strings.Split(c.expand(c.get("proxyjump"), h), ",") {
			via, err := parseDestination(strings.TrimSpace(jump))
			if err != nil {
				return nil, fmt.Errorf("the ProxyJump of %s in ~/.ssh/config: %w", d.host, err)
			}
			hops, err := t.routeTo(via, i == 0, depth+1)
			if route = append(route, hops...); err != nil {
				return nil, err
			}
		}
	}
	return append(route, h), nil
}

// hostConfig is what ~/.ssh/config says of one destination.
type hostConfig struct {
	destination
	home   string
	values map[string][]string // By keyword, in lower case.
}

// get returns a keyword's first value, which is the one that counts.
func (c *hostConfig) get(keyword string) string {
	if value := append(c.values[keyword], "")[0]; !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

func (c *hostConfig) hostName() string {
	return strings.ToLower(strings.ReplaceAll(cmp.Or(c.get("hostname"), c.host), "%h", c.host))
}

func (c *hostConfig) userName() string { return cmp.Or(c.user, c.get("user"), localUser()) }

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username[strings.LastIndexByte(u.Username, '\\')+1:]
	}
	return os.Getenv("USER")
}

func (c *hostConfig) hop(agent string) (h hop, err error) {
	yes := func(keyword string) bool {
		return slices.Contains([]string{"yes", "true"}, strings.ToLower(c.get(keyword)))
	}
	h = hop{
		alias: c.host, host: c.hostName(), user: c.userName(), port: c.port, agent: agent,
		keyAlias: c.get("hostkeyalias"), hashName: yes("hashknownhosts"), strict: yes("stricthostkeychecking"), onlyIdentities: yes("identitiesonly"),
	}
	if h.port == 0 {
		if h.port, err = parsePort(cmp.Or(c.get("port"), "22")); err != nil {
			return h, fmt.Errorf("the Port of %s in ~/.ssh/config: %w", c.host, err)
		}
	}
	for _, file := range c.values["userknownhostsfile"] {
		if file != "/dev/null" && !strings.EqualFold(file, "none") { // The check cannot be turned off.
			h.knownHosts = append(h.knownHosts, c.expand(file, h))
		}
	}
	for _, file := range c.values["identityfile"] {
		h.identities = append(h.identities, c.expand(file, h))
	}
	if c.values["identityagent"] != nil && c.get("identityagent") != "SSH_AUTH_SOCK" {
		h.agent = c.expand(c.get("identityagent"), h)
	}
	return h, nil
}

func (c *hostConfig) expand(value string, h hop) string {
	if strings.HasPrefix(value, "~/") {
		value = "%d" + value[1:]
	}
	return strings.NewReplacer("%%", "%", "%d", c.home, "%h", h.host, "%k", cmp.Or(h.keyAlias, h.alias), "%n", h.alias, "%p", strconv.Itoa(h.port), "%r", h.user, "%u", localUser()).
		Replace(os.ExpandEnv(value))
}

func (c *hostConfig) read(file string, depth int) error {
	const maxIncludes = 16
	f, err := config.ReadFile(file)
	if err != nil {
		return err
	}
	applies := true
	for line := range strings.Lines(f.Text) {
		switch keyword, args := splitLine(line); {
		case len(args) == 0:
		case keyword == "host":
			applies = matches(args, c.host)
		case keyword == "match":
			applies = c.match(args)
		case !applies:
		case keyword == "include" && depth == maxIncludes:
			return f.Errorf("its Include leads in a circle")
		case keyword == "include":
			for _, file := range c.included(args) {
				if err := c.read(file, depth+1); err != nil {
					return err
				}
			}
		case keyword == "proxyjump" && c.values["proxycommand"] != nil, keyword == "proxycommand" && c.values["proxyjump"] != nil:
		case keyword == "userknownhostsfile": // Its first line counts, with all the files on it.
			if c.values[keyword] == nil {
				c.values[keyword] = args
			}
		default:
			c.values[keyword] = append(c.values[keyword], args[0])
		}
	}
	return nil
}

func (c *hostConfig) included(patterns []string) (files []string) {
	for _, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = filepath.Join(c.home, rest)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(c.home, ".ssh", pattern)
		}
		found, _ := filepath.Glob(pattern) // A malformed pattern names no file.
		files = append(files, slices.DeleteFunc(found, func(file string) bool {
			info, err := os.Stat(file)
			return err != nil || info.IsDir()
		})...)
	}
	return files
}

// match judges a Match line. One with a condition such as exec, which would run a command, never holds.
func (c *hostConfig) match(args []string) bool {
	subjects := map[string]string{"host": c.hostName(), "originalhost": c.host, "user": c.userName(), "localuser": localUser()}
	for ; len(args) > 0; args = args[1:] {
		condition, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		holds := condition == "all" || condition == "final"
		if subject, known := subjects[condition]; known && len(args) > 1 {
			args = args[1:]
			holds = matches(strings.Split(args[0], ","), subject)
		} else if !holds {
			return false
		}
		if holds == negated {
			return false
		}
	}
	return true
}

// splitLine returns a line's keyword, in lower case, and its arguments without their quotes.
func splitLine(line string) (keyword string, args []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line+" ", " \t=")
	keyword, line = strings.ToLower(line[:end]), strings.TrimLeft(line[end:], " \t=")
	for line != "" && line[0] != '#' && !strings.HasPrefix(keyword, "#") {
		var arg string
		if quote := line[:1]; quote == `"` || quote == "'" {
			arg, line, _ = strings.Cut(line[1:], quote)
		} else {
			end = strings.IndexAny(line+" ", " \t")
			arg, line = line[:end], line[end:]
		}
		args, line = append(args, arg), strings.TrimLeft(line, " \t")
	}
	return keyword, args
}

// matches applies OpenSSH's patterns, which have * and ?, and of which one that begins with ! excludes.
func matches(patterns []string, name string) (found bool) {
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, `\`, `\\`), "[", `\[`)
		if ok, _ := path.Match(pattern, name); ok && excludes {
			return false
		} else if ok {
			found = true
		}
	}
	return found
}
