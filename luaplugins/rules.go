package luaplugins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
	"maki/luaplugins/pack"
	"maki/session"
	"maki/session/permission"
	"maki/tools"
)

type ruleSpec struct {
	Tool   string `lua:"tool,required"`
	Scope  string `lua:"scope,required"`
	Effect string `lua:"effect" oneof:"allow deny"`
}

func registerRule(c *call, spec ruleSpec) error {
	rule := permission.Rule{Tool: spec.Tool, Pattern: strings.TrimSpace(spec.Scope), Deny: spec.Effect == "deny"}.From("the plugin " + c.o.String())
	if !toolName().MatchString(spec.Tool) || tools.IsMCP(spec.Tool) {
		return fmt.Errorf("%q is not the name of one of Maki's or a plugin's tools", spec.Tool)
	}
	if !rule.Deny {
		err := c.o.may(everything)
		if t := tools.Find(c.knownTools(), spec.Tool); t != nil {
			err = c.o.mayUse(t)
		} else if spec.Tool == "webfetch" {
			err = c.o.mayBorrow(pack.Net, nil)
		}
		if err != nil {
			return err
		}
		if strings.Trim(rule.Pattern, `*/\ `) == "" {
			return errors.New("a plugin cannot allow everything; name a scope")
		}
	}
	return c.register(true, func(r *registered) { r.rules = append(r.rules, rule) })
}

type levelSpec struct {
	ID          string         `lua:"id,required"`
	Name        string         `lua:"name"`
	Description string         `lua:"description"`
	OnSelect    *lua.LFunction `lua:"on_select"`
}

type level struct {
	session.Level
	o        *owner
	onSelect *lua.LFunction
}

func registerLevel(c *call, spec levelSpec) error {
	l := level{session.Level{ID: permission.Level(spec.ID), Name: cmp.Or(spec.Name, spec.ID), Description: spec.Description}, c.o, spec.OnSelect}
	taken := mapped(collect(c.rt, func(o *owner) []level { return o.levels }), func(l level) permission.Level { return l.ID })
	if !text.IsName(spec.ID, 64) || slices.Contains(append(taken, permission.Careful, permission.Normal, permission.Yolo), l.ID) {
		return fmt.Errorf("the id %.80q is taken, or is not a plain word", spec.ID)
	}
	return c.register(true, func(r *registered) {
		r.levels = replaced(r.levels, l, func(other level) bool { return other.ID == l.ID })
	})
}
