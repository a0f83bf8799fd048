package luaplugins

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/internal/netguard"
	"maki/luaplugins/bind"
	"maki/luaplugins/vm"
	"maki/providers"
)

// settings is what the init files have given maki.setup.
type settings struct {
	setup       config.Setup
	options     map[string]*options // The plugins table, by plain name.
	outputLines map[string]int
	fatal       error // The first mistake in them.
}

// place is a call in a file.
type place struct {
	config.File
	line int
}

func defaultSettings() settings {
	return settings{
		setup: config.DefaultSetup(), options: map[string]*options{},
		outputLines: map[string]int{"bash": 5, "code_execution": 5, "task": 5, "write": 7, "index": 3, "grep": 3, "read": 3, "web": 3, "other": 3},
	}
}

// plainName makes maki-ssh and maki_ssh one name.
var plainName = strings.NewReplacer("-", "_", ".", "_").Replace

var strict = bind.Decoder{Strict: true, Special: map[reflect.Type]func(lua.LValue, any) error{
	reflect.TypeFor[config.Ignored](): func(lua.LValue, any) error { return nil },
	reflect.TypeFor[config.Plugins](): func(lua.LValue, any) error { return nil }, // See takePlugin.
	reflect.TypeFor[config.Effort](): func(from lua.LValue, into any) error {
		effort, err := effortOf(from)
		*into.(*config.Effort) = config.Effort(effort)
		return err
	},
	reflect.TypeFor[config.Share](): func(from lua.LValue, into any) error {
		digits, isPercent := strings.CutSuffix(strings.TrimSpace(from.String()), "%")
		n, err := strconv.Atoi(strings.TrimSpace(digits))
		share := config.Share{Tokens: n}
		if isPercent {
			share = config.Share{Percent: n}
		}
		*into.(*config.Share) = share
		if err != nil || n < 1 || isPercent && n > 99 {
			return errors.New(`must be a share such as "20%", or a number of tokens`)
		}
		return nil
	},
}}

// effortOf takes a word, a boolean or a number of tokens.
func effortOf(v lua.LValue) (providers.Effort, error) { return providers.ParseEffort(v.String()) }

// setup does not throw at a mistake, which pcall could hide. It keeps it for the user.
func setup(c *call, given *lua.LTable) error {
	o, s := c.o, &c.rt.settings
	if o.kind != userInit && o.kind != projectInit || !o.loading() {
		return errors.New("only an init.lua may call it, as it loads")
	}
	if o.setUp {
		return errors.New("it has been called already; put all settings in one call")
	}
	o.setUp = true
	at := c.place()
	if err := s.take(given, at, o.kind); err != nil {
		s.fatal = cmp.Or(s.fatal, at.blame(err))
	}
	return nil
}

func (s *settings) take(given *lua.LTable, at place, kind kind) error {
	for _, key := range []string{"trust", "instructions"} {
		if kind == projectInit && given.RawGetString(key) != lua.LNil {
			return bind.Under(key, errors.New("can be set only in your own init.lua, not in a project's"))
		}
	}
	if err := strict.Decode(given, &s.setup); err != nil {
		return err
	}
	for _, entry := range s.setup.Net.AllowedPrivateHosts {
		if err := netguard.CheckEntry(entry); err != nil {
			return bind.Under("net", bind.Under("allowed_private_hosts", err))
		}
	}
	var loose struct {
		UI struct {
			Lines map[string]int `lua:"tool_output_lines"`
		} `lua:"ui"`
		Plugins map[string]map[string]lua.LValue `lua:"plugins"`
	}
	if err := bind.Decode(given, &loose); err != nil {
		return err
	}
	maps.Copy(s.outputLines, loose.UI.Lines)
	for _, name := range slices.Sorted(maps.Keys(loose.Plugins)) {
		if err := s.takePlugin(name, loose.Plugins[name], at); err != nil {
			return bind.Under("plugins", bind.Under(name, err))
		}
	}
	return nil
}

// takePlugin keeps plugins.<name> for a plugin to ask for. A built-in takes its values now.
func (s *settings) takePlugin(written string, values map[string]lua.LValue, at place) error {
	name := plainName(written)
	if s.setup.Disabled == nil {
		s.setup.Disabled = map[string]bool{}
	}
	enabled := !s.setup.Disabled[name]
	if err := strict.Decode(values["enabled"], &enabled); err != nil {
		return bind.Under("enabled", err)
	}
	delete(values, "enabled")
	s.setup.Disabled[name], s.setup.Disabled[written] = !enabled, !enabled
	all := &options{name: written, values: map[string]lua.LValue{}, at: at}
	if earlier := s.options[name]; earlier != nil {
		all.values = earlier.values
	}
	maps.Copy(all.values, values)
	s.options[name] = all
	if !enabled || !config.IsBuiltIn(name) || slices.Contains(config.LeftOut, name) {
		return nil
	}

	target := bind.Field(reflect.ValueOf(&s.setup.Plugins).Elem(), name)
	if !target.IsValid() {
		target = reflect.New(reflect.TypeFor[struct{}]()).Elem()
	}
	table := &lua.LTable{Metatable: lua.LNil}
	all.own = append(bind.Keys(target.Type()), "enabled")
	for _, key := range all.own { // The rest may be for a plugin of the same name.
		table.RawSetString(key, cmp.Or(values[key], lua.LNil))
	}
	err := strict.Value(table, target)
	s.setup.Disabled["multiedit"] = s.setup.Disabled["multiedit"] || !s.setup.Plugins.Edit.Multiedit
	return err
}

// place returns where the API was called from.
func (c *call) place() (at place) {
	where := strings.TrimSuffix(vm.Where(c.L), ": ")
	cut := max(0, strings.LastIndexByte(where, ':'))
	at.Path, at.Text = where[:cut], c.o.sources[where[:cut]]
	at.line, _ = strconv.Atoi(strings.TrimPrefix(where[cut:], ":"))
	return at
}

// blame gives a mistake the line of its key, as far as the text shows that.
func (at place) blame(err error) error {
	line := at.line
	if mistake, ok := errors.AsType[*bind.Error](err); ok {
		code, offset := withoutComments(at.Text), 0
		for _, key := range mistake.Path {
			assigned := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(key, "")) + `["'\]\s]*[=.]`)
			if found := assigned.FindStringIndex(code[offset:]); found != nil {
				offset += found[0] + 1
				line = 1 + strings.Count(code[:offset], "\n")
			}
		}
	}
	return &config.Error{Source: at.Path, Line: line, Err: err}
}

// withoutComments blanks Lua's comments, and keeps the lines where they were.
func withoutComments(source string) string {
	return regexp.MustCompile(`(?s)--\[\[.*?\]\]|--[^\n]*`).ReplaceAllStringFunc(source, func(comment string) string {
		return strings.Repeat("\n", strings.Count(comment, "\n"))
	})
}
