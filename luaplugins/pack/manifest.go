// Package pack finds, installs and approves packages of Lua plugins. It runs
// none of their code.
//
// It may import internal.
package pack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"maki/internal/config"
	"maki/internal/text"
)

// APIVersion is the release of upstream Maki whose plugin API this is.
const APIVersion = "0.7.0"

// Grants is a set of permissions.
type Grants uint

// The permissions, in the order of grantNames.
const (
	FSRead Grants = 1 << iota
	FSWrite
	Net
	Run
	Env
	Agent
	SessionRead
	SessionWrite
	SessionSettings
	Input

	Everything Grants = 1<<iota - 1
)

var grantNames = []string{"fs_read", "fs_write", "net", "run", "env", "agent", "session_read", "session_write", "session_settings", "input"}

var grantMeanings = []string{
	"read your files", "change and delete your files", "use the network", "run any command as you", "read environment variables, keys among them",
	"start turns and subagents, which cost money", "read your conversations", "add to your conversations", "change a session's model and mode", "read and edit what you type",
}

// ParseGrants returns the set of some names.
func ParseGrants(names ...string) (all Grants, err error) {
	for _, name := range names {
		i := slices.Index(grantNames, name)
		if i < 0 {
			err = fmt.Errorf("unknown permission %q; use %s", name, strings.Join(grantNames, ", "))
			continue
		}
		all |= 1 << i
	}
	return all, err
}

// Names lists the set.
func (g Grants) Names() (names []string) {
	for i, name := range grantNames {
		if g&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Has reports whether the set holds all of another.
func (g Grants) Has(other Grants) bool { return g&other == other }

// Request is what a plugin asks for, or has been given.
type Request struct {
	Grants    Grants
	Hosts     []string // Nil for every public host.
	Providers []string
}

// ParseManifest reads a plugin.toml. Beside an init.lua all is granted that is
// not set to false; in a package, only what is set to true. A missing or broken file grants nothing.
func ParseManifest(f config.File, present, besideInit bool) (r Request, err error) {
	var top map[string]any // Packages have keys of their own, such as a description.
	if err := f.DecodeTOML(&top); err != nil || !present {
		return r, err
	}
	if floor, stated := top["min_maki_version"]; stated {
		version, _ := floor.(string)
		if version = "v" + strings.TrimSpace(version); !semver.IsValid(version) || strings.Count(version, ".") < 2 {
			return r, &Unsuited{f.Errorf("min_maki_version is %v; it must be a version such as %q", floor, APIVersion)}
		} else if semver.Compare(version, "v"+APIVersion) > 0 {
			return r, &Unsuited{f.Errorf("min_maki_version is %s, and Maki has the plugin API of %s", version[1:], APIVersion)}
		}
	}
	if r, err = requestOf(top, besideInit); err != nil {
		return Request{}, f.Errorf("%v", err)
	}
	return r, nil
}

func requestOf(top map[string]any, besideInit bool) (r Request, err error) {
	permissions, isTable := top["permissions"].(map[string]any)
	if !isTable && top["permissions"] != nil {
		return r, errors.New("permissions must be a table: [permissions]")
	}
	for i, name := range grantNames {
		if value, isBool := permissions[name].(bool); !isBool && permissions[name] != nil {
			return r, fmt.Errorf("permissions.%s must be true or false", name)
		} else if value || !isBool && besideInit {
			r.Grants |= 1 << i
		}
	}
	if besideInit { // There a line that is overlooked grants what it was meant to withhold.
		known := append(slices.Clone(grantNames), "net_hosts")
		for _, key := range slices.Sorted(maps.Keys(permissions)) {
			if near := text.Nearest(key, known); near != "" && !slices.Contains(known, key) {
				return r, fmt.Errorf("permissions.%s is unknown; did you mean %s?", key, near)
			}
		}
		if i := slices.IndexFunc(known, func(key string) bool { return top[key] != nil }); i >= 0 {
			return r, fmt.Errorf("%s must come after the line [permissions]", known[i])
		}
	}
	if r.Hosts, err = words(permissions, "net_hosts"); err == nil {
		r.Providers, err = words(top, "providers")
	}
	return r, err
}

// words returns a list of strings, which is nil only if it is absent.
func words(table map[string]any, key string) ([]string, error) {
	if table[key] == nil {
		return nil, nil
	}
	items, ok := table[key].([]any)
	list := []string{}
	for _, item := range items {
		word, isString := item.(string)
		list, ok = append(list, strings.TrimSpace(word)), ok && isString
	}
	if !ok {
		return nil, fmt.Errorf("%s must be a list of strings", key)
	}
	return list, nil
}

// Unsuited is the error of a plugin that is for a later Maki, and must be skipped.
type Unsuited struct{ error }

// Reaches reports whether a host and port are among the request's.
func (r Request) Reaches(host string, port int) bool {
	return r.covers(net.JoinHostPort(host, strconv.Itoa(port)))
}

// covers reports whether all that a host pattern names is among the request's hosts.
func (r Request) covers(pattern string) bool {
	host, port := splitHost(pattern)
	return r.Hosts == nil || slices.ContainsFunc(r.Hosts, func(have string) bool {
		own, ownPort := splitHost(have)
		domain, wild := strings.CutPrefix(own, "*.")
		return (ownPort == "" || ownPort == port) && (own == host || wild && strings.HasSuffix(host, "."+domain))
	})
}

func splitHost(pattern string) (host, port string) {
	host, port, err := net.SplitHostPort(pattern)
	if err != nil {
		host = strings.Trim(pattern, "[]")
	}
	return strings.TrimSuffix(strings.ToLower(host), "."), port
}

// Beyond returns what the request asks that another has not got, in a few words each.
func (r Request) Beyond(given Request) (more []string) {
	more = (r.Grants &^ given.Grants).Names()
	if r.Grants.Has(Net) && r.Hosts == nil && given.Hosts != nil {
		more = append(more, "every host")
	}
	for _, host := range r.Hosts {
		if r.Grants.Has(Net) && !given.covers(host) {
			more = append(more, "the host "+host)
		}
	}
	for _, slug := range r.Providers {
		if !slices.Contains(given.Providers, slug) {
			more = append(more, "the provider "+slug)
		}
	}
	return more
}

// Describe lists the request in Markdown.
func (r Request) Describe() string {
	codes := func(words []string) string {
		var all []string
		for _, word := range words {
			all = append(all, text.Code(text.Line(word, 200)))
		}
		return strings.Join(all, ", ")
	}
	var lines []string
	for i, name := range grantNames {
		if r.Grants&(1<<i) != 0 {
			lines = append(lines, fmt.Sprintf("- `%s`: %s", name, grantMeanings[i]))
		}
	}
	if r.Grants.Has(Net) && r.Hosts == nil {
		lines = append(lines, "- hosts: every public host")
	} else if r.Grants.Has(Net) {
		lines = append(lines, "- hosts: "+cmp.Or(codes(r.Hosts), "none"))
	}
	if len(r.Providers) > 0 {
		lines = append(lines, "- providers, whose saved keys and requests it gets: "+codes(r.Providers))
	}
	return cmp.Or(strings.Join(lines, "\n"), "- no permissions; it can still add tools, commands and text for the model")
}
