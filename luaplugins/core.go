package luaplugins

import (
	"cmp"
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"maki/internal/config"
	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
)

func coreAPI() topic {
	dir := func(name string, pick func(config.Dirs) string, doc string) *function {
		return def(name+"()", func(c *call) *string { return nonEmpty(pick(c.rt.dirs)) }, doc).needs(pack.FSRead)
	}
	return topic{"Basics", "`maki.NIL` stands for JSON's null, and is true in a condition.", []*function{
		def("setup(config)", setup, "Sets what docs/configuration.md lists. Only an init.lua may call it, once.").throws(),
		def("api.register_options(spec)", registerOptions, "Returns `plugins.<name>` of maki.setup over the defaults. An unknown key, a wrong type or too small a value fails the load.").throws(),
		def("_G.require(name)", require, "Loads `lua/a/b.lua` or `lua/a/b/init.lua` of the caller's own folder for `a.b`, or a bundled module.").throws(),
		def("_G.print(...)", logAt(zap.InfoLevel), "Writes to Maki's log."),
		def("log.debug(...)", logAt(zap.DebugLevel), "Writes to Maki's log."),
		def("log.info(...)", logAt(zap.InfoLevel), "Writes to Maki's log."),
		def("log.warn(...)", logAt(zap.WarnLevel), "Writes to Maki's log."),
		def("log.error(...)", logAt(zap.ErrorLevel), "Writes to Maki's log."),
		def("split(text, pattern, opts?)", split, "Splits text at a Lua pattern. An empty one gives the characters.").throws(),
		def("deepcopy(value, noref?)", deepcopy, "Copies tables and what they hold, keeping metatables. With noref, a table that occurs twice is copied twice.").throws(),
		dir("env.state_dir", func(d config.Dirs) string { return d.State }, "The folder for a plugin's own files."),
		dir("env.config_dir", func(d config.Dirs) string { return d.Config }, "The folder of the user's init.lua."),
		dir("env.logs_dir", func(d config.Dirs) string { return d.Logs }, "The folder of Maki's log."),
		dir("env.legacy_dir", legacyDir, "`~/.maki`, if that is in use."),
		dir("uv.os_homedir", func(d config.Dirs) string { return d.Home }, "The user's home folder."),
		def("uv.cwd()", (*call).dir, "The folder of the current session.").needs(pack.FSRead),
		def("uv.os_getenv(name)", getenv, "A variable of the current session, its .env files included.").needs(pack.Env),
	}}
}

func legacyDir(d config.Dirs) string {
	if d.Config != d.State {
		return ""
	}
	return d.Config
}

func getenv(c *call, name string) *string {
	if value, set := c.env().Lookup(name); set && !strings.EqualFold(name, config.ServeKeyVariable) { // That one opens every session to its holder.
		return &value
	}
	return nil
}

func logAt(level zapcore.Level) func(*call, ...lua.LValue) {
	return func(c *call, values ...lua.LValue) {
		host := c.rt.m.host
		message := strings.Join(mapped(values, func(v lua.LValue) string { return vm.ToString(c.L, v) }), "\t")
		host.Log.Log(level, text.Head(host.Secrets.Mask(message), 8<<10), zap.Stringer("plugin", c.o))
	}
}

type splitOptions struct {
	Plain     bool `lua:"plain"`
	TrimEmpty bool `lua:"trimempty"`
}

func split(c *call, s, pattern string, opts splitOptions) (pieces []string, err error) {
	if opts.Plain || pattern == "" {
		pieces = strings.Split(s, pattern)
	} else if pieces, err = splitAtPattern(c, s, pattern); err != nil {
		return nil, err
	}
	for opts.TrimEmpty && len(pieces) > 0 && pieces[0] == "" {
		pieces = pieces[1:]
	}
	for opts.TrimEmpty && len(pieces) > 0 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces, nil
}

func splitAtPattern(c *call, s, pattern string) (pieces []string, err error) {
	find := c.L.GetField(lua.LString(""), "find")
	for at := 0; ; {
		found, err := c.invoke(find, s, pattern, at+1)
		if err != nil || first(found) == lua.LNil {
			return append(pieces, s[at:]), err
		}
		from, to := int(found[0].(lua.LNumber))-1, int(found[1].(lua.LNumber))
		if to <= at {
			return nil, errors.New("the pattern matches nothing at all, so it would split without end")
		}
		pieces = append(pieces, s[at:from])
		at = to
	}
}

func deepcopy(c *call, value lua.LValue, noref bool) (lua.LValue, error) {
	const maxDepth, maxEntries = 1000, 5_000_000
	copies, entries := map[*lua.LTable]*lua.LTable{}, 0
	var clone func(v lua.LValue, depth int) (lua.LValue, error)
	clone = func(v lua.LValue, depth int) (lua.LValue, error) {
		table, isTable := v.(*lua.LTable)
		if !isTable {
			return v, nil
		}
		if known := copies[table]; known != nil {
			return known, nil
		}
		made := c.L.CreateTable(0, 0)
		made.Metatable = table.Metatable
		if !noref {
			copies[table] = made
		}
		for key, item := range bind.Pairs(table) {
			entries++
			if depth > maxDepth || entries > maxEntries {
				return nil, errors.New("the table is too large, too deep, or holds itself")
			}
			key, keyErr := clone(key, depth+1)
			item, err := clone(item, depth+1)
			if err = cmp.Or(keyErr, err); err != nil {
				return nil, err
			}
			made.RawSet(key, item)
		}
		return made, nil
	}
	return clone(value, 0)
}

// absentAPI is what upstream has and Maki has not. It fails with the reason, so that a plugin can do without.
func absentAPI() topic {
	t := topic{title: "Not available", about: "Each returns nil and an error that says so."}
	for _, name := range strings.Fields(`image.probe image.decode interpreter.run task.list task.remove task.stop task.focus
		treesitter.get_parser treesitter.get_string_parser treesitter.get_node_text treesitter.get_node_range treesitter.get_range
		treesitter.is_ancestor treesitter.is_in_node_range treesitter.node_contains treesitter.get_node
		treesitter.language.add treesitter.language.register treesitter.language.get_lang treesitter.language.get_filetypes treesitter.language.inspect
		treesitter.query.parse treesitter.query.get Ctx:background`) {
		space, _, _ := strings.Cut(name, ".")
		err := errors.New(strings.Replace("maki."+space, "maki.Ctx", "ctx", 1) + " is not available in this Maki")
		t.functions = append(t.functions, def(name+"(...)", func(...lua.LValue) error { return err }, ""))
	}
	return t
}
