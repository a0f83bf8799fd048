package luaplugins

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/luaplugins/pack"
	"maki/luaplugins/vm"
)

const slotReference = "A layer is `function(prev, value, ctx)`, and may call `prev` once. The last one set runs first. It returns a table to replace " +
	"the value, nothing to keep it, or `nil, reason` to stop. One that throws, runs out of time or lacks the permissions is passed over.\n" + `
| Slot | Value | Answer | Needs |
|---|---|---|---|
| tool.NAME.input, tool.*.input | the input, before it is checked | the input; a second result {ask = reason} has the user asked | the tool's permission, session_read, session_write |
| tool.NAME.output, tool.*.output | text, is_error | the same | the same |
| permission.prompt | tool, tool_id, input, scopes | decision (allow, deny), guidance | the same |
| agent.user_message | text, images, source | text | agent, session_read, session_write |
| agent.stop | reason, last_message, num_turns | continue, three times in a row at most | the same |
| agent.compact.before | reason, context_size, usable, request_instructions | skip, instructions, continue | the same |
| agent.compact.prepare | results, budget, collapse | collapse | the same |`

func slotAPI() topic {
	return topic{"Slots", slotReference, []*function{
		def("api.set_slot(name, layer)", setSlot, "Adds a layer to a slot, which need not be declared yet.").throws(),
		def("api.declare_slot(name, default, opts?)", declareSlot, "Returns a function that calls the layers, then default. A layer needs the listed capabilities, or else all.").throws(),
		def("api.get_slots()", getSlots, "Lists the slots by name."),
	}}
}

// everything is what a layer needs where nothing less is stated. Nothing here takes keys from a user.
const everything = pack.Everything &^ pack.Input

type layer struct {
	o    *owner
	slot string
	fn   *lua.LFunction
}

type slot struct {
	o    *owner
	name string
}

func setSlot(c *call, name string, fn *lua.LFunction) error {
	return c.register(false, func(r *registered) { r.layers = append(r.layers, &layer{c.o, name, fn}) })
}

type capability struct {
	Names *[]string `lua:"capability"`
}

func (c capability) grants() (pack.Grants, error) {
	if c.Names == nil {
		return everything, nil
	}
	return pack.ParseGrants(*c.Names...)
}

func declareSlot(c *call, name string, base *lua.LFunction, opts capability) (*lua.LFunction, error) {
	o := c.o
	cost, err := opts.grants()
	if space, _, dotted := strings.Cut(name, "."); dotted && slices.Contains([]string{"tool", "ui", "agent", "permission"}, space) {
		err = fmt.Errorf("names that begin with %s. are Maki's own", space)
	} else if declared := getSlots(c)[name]; declared != nil && declared.Declared {
		err = fmt.Errorf("%s has declared the slot %s already", declared.Owner, name)
	}
	if err != nil {
		return nil, err
	}
	run := def("slot(...)", func(c *call, args ...lua.LValue) (results spread, err error) {
		depth := c.depth + 1
		callBase := func(args []lua.LValue) (results []lua.LValue) {
			err = c.errand.do(c.ctx, o, func(inner *call) (err error) {
				inner.depth = depth
				results, err = vm.Call(inner.L, base, args...)
				return err
			})
			return results
		}
		ch := chain{errand: c.errand, limit: time.Minute, depth: depth, layers: c.rt.layers(cost, name), base: callBase}
		if depth > maxDepth {
			return nil, errors.New("slots are nested too deeply")
		}
		c.wait(func() { results = ch.run(args) })
		return results, err
	}, "").throws()
	return c.L.NewFunction(run.bound(o)), c.register(false, func(r *registered) { r.slots = append(r.slots, &slot{o, name}) })
}

type slotInfo struct {
	Owner    string   `lua:"owner,omitzero"`
	Declared bool     `lua:"declared"`
	Fillers  []string `lua:"fillers"`
}

func getSlots(c *call) map[string]*slotInfo {
	c.rt.mu.Lock()
	defer c.rt.mu.Unlock()
	all := map[string]*slotInfo{}
	info := func(name string) *slotInfo {
		if all[name] == nil {
			all[name] = new(slotInfo)
		}
		return all[name]
	}
	for _, o := range c.rt.owners {
		for _, s := range o.slots {
			info(s.name).Owner, info(s.name).Declared = o.name, true
		}
		for _, l := range o.layers {
			info(l.slot).Fillers = append(info(l.slot).Fillers, o.name)
		}
	}
	return all
}

// layers returns those of some slots whose owners can pay a cost, outermost first. An earlier slot wraps a later.
func (rt *runtime) layers(cost pack.Grants, slots ...string) (found []*layer) {
	var lacking []*layer
	rt.mu.Lock()
	for _, name := range slots {
		for _, o := range slices.Backward(rt.owners) {
			declares := slices.ContainsFunc(o.slots, func(s *slot) bool { return s.name == name })
			for _, l := range slices.Backward(o.layers) {
				if l.slot == name && (declares || o.Grants.Has(cost)) {
					found = append(found, l)
				} else if l.slot == name {
					lacking = append(lacking, l)
				}
			}
		}
	}
	rt.mu.Unlock()
	for _, l := range lacking {
		rt.complain(fmt.Sprintf("The layer of plugin %s on %s is passed over where it lacks %s.", l.o, l.slot, strings.Join((cost&^l.o.Grants).Names(), ", ")))
	}
	return found
}

// chain is one pass through a slot. Each layer is a task of its own, so that one that is stopped takes no other with it.
type chain struct {
	*errand
	layers []*layer
	base   func([]lua.LValue) []lua.LValue
	limit  time.Duration
	depth  int
}

// run is called without the VM's lock.
func (ch chain) run(args []lua.LValue) []lua.LValue {
	if len(ch.layers) == 0 {
		return ch.base(args)
	}
	l, rest := ch.layers[0], ch
	rest.layers = ch.layers[1:]
	var results, inner []lua.LValue
	called := false
	err := ch.doWithin(l.o, ch.limit, func(c *call) (err error) {
		c.depth = ch.depth
		prev := def("prev(...)", func(c *call, given ...lua.LValue) (spread, error) {
			if called {
				return nil, errors.New("it may be called only once")
			}
			called = true
			c.wait(func() { inner = rest.run(append(given, args[min(len(given), len(args)):]...)) })
			return inner, nil
		}, "").throws()
		results, err = vm.Call(c.L, l.fn, append([]lua.LValue{c.L.NewFunction(prev.bound(l.o))}, args...)...)
		return err
	})
	if err != nil {
		ch.fail(l.o, fmt.Errorf("its layer on %s was passed over: %w", l.slot, err))
	}
	switch {
	case err == nil && slices.ContainsFunc(results, func(v lua.LValue) bool { return v != lua.LNil }):
		return results
	case called:
		return inner
	}
	called = true // A prev that it has kept is of no more use.
	return rest.run(args)
}
