package luaplugins

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/providers/registry"
)

// options is plugins.<name>, as it was written.
type options struct {
	name   string
	values map[string]lua.LValue
	at     place
	own    []string    // The keys of the built-in of this name, if it is turned on.
	taken  atomic.Bool // A plugin has registered options under this name.
	known  sync.Map    // Their keys.
}

type optionSpec struct {
	Default lua.LValue `lua:"default"`
	Type    string     `lua:"type" oneof:"boolean integer number string"`
	Min     *float64   `lua:"min"`
	Desc    string     `lua:"desc"`
}

// optionTables returns the tables that are for the code being run: that of its
// package, then those named as its file or module.
func (o *owner) optionTables() (tables []*options) {
	for _, name := range append([]string{o.name}, o.running...) {
		if t := o.rt.options[plainName(name)]; t != nil && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

func registerOptions(c *call, specs map[string]optionSpec) (map[string]lua.LValue, error) {
	merged := map[string]lua.LValue{}
	for _, key := range slices.Sorted(maps.Keys(specs)) {
		spec := specs[key]
		merged[key] = spec.Default
		if spec.Type == "" && bind.Absent(spec.Default) {
			return nil, fmt.Errorf("%s needs a default or a type", key)
		}
		for _, t := range c.o.optionTables() {
			t.taken.Store(true)
			t.known.Store(key, true)
			c.o.declared[t.name+"."+key] = true
			if value, set := t.values[key]; set {
				if err := spec.check(value); err != nil {
					return nil, t.blame(bind.Under(key, err))
				}
				merged[key] = value
			}
		}
	}
	return merged, nil
}

func (spec optionSpec) check(value lua.LValue) error {
	want := spec.Type
	if want == "" {
		want = spec.Default.Type().String()
		if n, ok := spec.Default.(lua.LNumber); ok && float64(n) == math.Trunc(float64(n)) {
			want = "integer"
		}
	}
	switch n, isNumber := value.(lua.LNumber); {
	case want == "integer" && (!isNumber || float64(n) != math.Trunc(float64(n))):
		return errors.New("must be a whole number")
	case want != "integer" && value.Type().String() != want:
		return fmt.Errorf("must be a %s, not %s", want, value.Type())
	case isNumber && spec.Min != nil && float64(n) < *spec.Min:
		return fmt.Errorf("must be at least %v", *spec.Min)
	}
	return nil
}

func (t *options) blame(err error) error {
	return t.at.blame(bind.Under("plugins", bind.Under(t.name, err)))
}

// checkOptions finds the keys that an owner was given and has not registered.
func (o *owner) checkOptions() error {
	for _, name := range slices.Sorted(maps.Keys(o.rt.options)) {
		t, known := o.rt.options[name], []string{"enabled"}
		for option := range o.declared {
			if key, ok := strings.CutPrefix(option, t.name+"."); ok {
				known = append(known, key)
			}
		}
		slices.Sort(known)
		concerned := len(known) > 1 || o.kind == packaged && name == plainName(o.name)
		for _, key := range slices.Sorted(maps.Keys(t.values)) {
			if concerned && !slices.Contains(known, key) && (!config.IsBuiltIn(name) || o.rt.setup.Disabled[name]) {
				return t.blame(bind.Unknown(key, known))
			}
		}
	}
	return nil
}

// checkNames finds a table in plugins that nothing has the name of. It is for when the packages have loaded.
func (rt *runtime) checkNames() error {
	if len(rt.options) == 0 {
		return nil
	}
	known := slices.Concat(config.BuiltIns, config.LeftOut, mapped(registry.Pluggable, plainName))
	allLoaded := true
	for _, p := range rt.parcelList() {
		known = append(known, plainName(p.Name))
		allLoaded = allLoaded && p.state == active
	}
	known = append(known, collect(rt, func(o *owner) []string { return mapped(o.tools, func(t *luaTool) string { return t.Name }) })...)
	for _, name := range slices.Sorted(maps.Keys(rt.options)) {
		t := rt.options[name]
		if err := t.checkShared(allLoaded); err != nil {
			return err
		}
		near := text.Nearest(name, known)
		if slices.Contains(known, name) || t.taken.Load() || near == "" && (!allLoaded || rt.initFault != nil) {
			continue
		}
		if near == "" {
			return t.blame(errors.New("is unknown: no built-in feature, tool or package has that name"))
		}
		return t.at.blame(bind.Under("plugins", bind.Unknown(t.name, []string{near})))
	}
	return nil
}

// checkShared finds a key in a built-in's table that is neither its own nor a plugin's.
func (t *options) checkShared(allLoaded bool) error {
	known := slices.Clone(t.own)
	for key := range t.known.Range {
		known = append(known, key.(string))
	}
	slices.Sort(known)
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if t.own != nil && !slices.Contains(known, key) && (allLoaded || text.Nearest(key, known) != "") {
			return t.blame(bind.Unknown(key, slices.Compact(known)))
		}
	}
	return nil
}
