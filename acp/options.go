package acp

import (
	"cmp"
	"slices"
	"strings"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/providers"
	"maki/session"
	"maki/session/permission"
)

var modeChoices = []wire.Select{
	{Value: string(session.BuildMode), Name: "Build", Description: "Read, edit and run commands"},
	{Value: string(session.PlanMode), Name: "Plan", Description: "Investigate and propose; edit nothing"},
}

var levelChoices = []wire.Select{
	{Value: string(permission.Careful), Name: "Ask for everything", Description: "Ask before edits and commands"},
	{Value: string(permission.Normal), Name: "Ask for commands", Description: "Edit the project freely; ask before commands"},
	{Value: string(permission.Yolo), Name: "Don't ask", Description: "Allow all that no rule denies"},
}

func modes(current session.Mode) wire.Modes {
	m := wire.Modes{CurrentModeID: string(current)}
	for _, choice := range modeChoices {
		m.AvailableModes = append(m.AvailableModes, wire.Mode{ID: choice.Value, Name: choice.Name, Description: choice.Description})
	}
	return m
}

func configOptions(o session.Options) []wire.ConfigOption {
	var efforts []wire.Select
	for _, effort := range o.Model.Thinking.Efforts() {
		name := strings.Replace(string(effort), "xhigh", "extra high", 1)
		efforts = append(efforts, wire.Select{Value: string(effort), Name: strings.ToUpper(name[:1]) + name[1:]})
	}
	levels := slices.Clone(levelChoices)
	for _, l := range o.Levels {
		levels = append(levels, wire.Select{Value: string(l.ID), Name: l.Name, Description: l.Description})
	}
	current := cmp.Or(o.Model.Spec(), "none")
	return []wire.ConfigOption{
		{ID: "mode", Name: "Mode", Category: "mode", Type: "select", CurrentValue: string(o.Mode), Options: modeChoices},
		{ID: "model", Name: "Model", Category: "model", Type: "select", CurrentValue: current, Options: modelChoices(o, current)},
		{ID: "effort", Name: "Effort", Category: "thought_level", Type: "select", CurrentValue: string(o.Effort), Options: efforts},
		{ID: "permissions", Name: "Permissions", Type: "select", CurrentValue: string(o.Level), Options: levels},
	}
}

// modelChoices groups the models by provider. The current one is always among them.
func modelChoices(o session.Options, current string) (groups []wire.Select) {
	for _, account := range o.Accounts {
		inUse := account.Slug == o.Model.Provider
		if !account.SetUp && !inUse {
			continue
		}
		group := wire.Select{Group: account.Slug, Name: account.Name}
		for _, m := range account.Models {
			group.Options = append(group.Options, wire.Select{Value: m.Spec(), Name: cmp.Or(m.Name, m.ID)})
		}
		if inUse && !slices.ContainsFunc(group.Options, func(s wire.Select) bool { return s.Value == current }) {
			group.Options = slices.Insert(group.Options, 0, wire.Select{Value: current, Name: cmp.Or(o.Model.ID, account.Name)})
		} else if group.Options == nil {
			continue
		}
		if groups = append(groups, group); inUse {
			current = ""
		}
	}
	if current != "" {
		groups = append(groups, wire.Select{Group: "unavailable", Name: "Unavailable", Options: []wire.Select{{Value: current, Name: current}}})
	}
	return groups
}

func (a *agent) setMode(_ rpc.Request, p wire.SetModeRequest) (any, error) {
	t, err := a.thread(p.SessionRequest)
	if err != nil {
		return nil, err
	}
	return wire.Empty{}, t.session.SetMode(session.Mode(p.ModeID))
}

func (a *agent) setConfigOption(_ rpc.Request, p wire.SetConfigOptionRequest) (any, error) {
	t, err := a.thread(p.SessionRequest)
	if err != nil {
		return nil, err
	}
	switch s := t.session; p.ConfigID {
	case "mode":
		err = s.SetMode(session.Mode(p.Value))
	case "model":
		err = s.SetModel(p.Value, true)
	case "effort":
		err = s.SetEffort(providers.Effort(p.Value))
	case "permissions":
		err = s.SetLevel(permission.Level(p.Value))
	default:
		err = session.Invalid("unknown configId %q: use mode, model, effort or permissions", p.ConfigID)
	}
	return wire.ConfigOptions{ConfigOptions: configOptions(t.session.Options())}, err
}
