// Package picker is /provider and /model.
//
// It may import session, providers and internal.
package picker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/providers/registry"
	"maki/session"
)

// maxListed bounds a printed list. A form has them all.
const maxListed = 300

type picker struct{ s *session.Session }

// Extension adds the commands to a session.
func Extension(s *session.Session) session.Feature {
	p := picker{s}
	return session.Feature{Examine: p.examine, Commands: []session.Command{
		{Name: "provider", Description: "Choose a provider, and then one of its models", Hint: "[provider | provider/model]", Run: p.provider},
		{Name: "model", Description: "Look for models again, and choose among them all", Hint: "[provider/model]", Run: p.model},
	}}
}

func (p picker) provider(inv *session.Invocation) (string, error) {
	if strings.ContainsAny(inv.Args, "/:") {
		return p.choose(inv.Args)
	}
	inv.Defer(func(ctx context.Context) (string, error) {
		slug, current := inv.Args, p.s.Options().Model.Provider
		accounts, failures, err := p.s.Discover(ctx, slug, false)
		if err != nil {
			return "", err
		}
		if slug == "" {
			menu := session.Menu{Question: "Choose a provider", Field: "provider", Current: current}
			for _, a := range accounts {
				if label := a.Name + " (" + a.Slug + ")"; a.SetUp || a.Slug == current {
					menu.Items = append(menu.Items, session.Item{Value: a.Slug, Label: label})
				}
			}
			var answer string
			if slug, answer = p.offer(ctx, menu, "Send `/provider NAME` for its models. To add a provider, run `maki auth login`."); slug == "" {
				return answer, nil
			}
		}
		i := slices.IndexFunc(accounts, func(a registry.Account) bool { return a.Slug == slug })
		if i < 0 {
			return p.choose(slug) // For its error.
		}
		return p.offerModels(ctx, accounts[i:i+1], failures)
	})
	return "", nil
}

func (p picker) model(inv *session.Invocation) (string, error) {
	if inv.Args != "" {
		return p.choose(inv.Args)
	}
	inv.Defer(func(ctx context.Context) (string, error) {
		accounts, failures, err := p.s.Discover(ctx, "", true)
		if err != nil {
			return "", err
		}
		return p.offerModels(ctx, accounts, failures)
	})
	return "", nil
}

func (p picker) offerModels(ctx context.Context, accounts []registry.Account, failures []error) (string, error) {
	menu := session.Menu{Question: "Choose a model", Field: "model", Current: p.s.Options().Model.Spec()}
	advice := "Send `/provider provider/model` to choose one, listed or not."
	for _, a := range accounts {
		for _, m := range a.Models {
			menu.Items = append(menu.Items, session.Item{Value: m.Spec(), Label: m.Spec()})
		}
		if a.Key == registry.Missing && len(accounts) == 1 {
			advice += fmt.Sprintf(" %s has no key yet: run `maki auth login %s`.", a.Name, a.Slug)
		}
	}
	for _, failure := range failures {
		advice += "\n\nCould not list: " + failure.Error()
	}
	spec, answer := p.offer(ctx, menu, advice)
	if spec == "" {
		return answer, nil
	}
	return p.choose(spec)
}

// offer returns the user's pick or, if there is none, what to tell them.
func (p picker) offer(ctx context.Context, menu session.Menu, advice string) (pick, answer string) {
	if len(menu.Items) == 0 {
		return "", "No " + menu.Field + "s are listed. " + advice
	}
	for i, item := range menu.Items {
		if item.Value == menu.Current {
			menu.Items[i].Label += " (current)"
		}
	}
	pick, err := p.s.Pick(ctx, menu)
	if !errors.Is(err, errors.ErrUnsupported) {
		return pick, "The model is unchanged."
	}
	for _, item := range menu.Items[:min(len(menu.Items), maxListed)] {
		answer += "- " + text.Line(item.Label, 200) + "\n"
	}
	if len(menu.Items) > maxListed {
		answer += fmt.Sprintf("- and %d more: `maki models` lists them all\n", len(menu.Items)-maxListed)
	}
	return "", answer + "\n" + advice
}

func (p picker) choose(spec string) (string, error) {
	if err := p.s.SetModel(spec, true); err != nil {
		return "", session.Invalid("%v", err)
	}
	return "The model is now " + text.Code(p.s.Options().Model.Spec()) + ".", nil
}
