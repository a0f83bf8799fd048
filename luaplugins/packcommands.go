package luaplugins

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/luaplugins/pack"
	"maki/session"
)

func (st *seat) packCommands() []session.Command {
	slow := func(work func(ctx context.Context, words []string) (string, error)) func(*session.Invocation) (string, error) {
		return func(inv *session.Invocation) (string, error) {
			inv.Defer(func(ctx context.Context) (string, error) { return work(ctx, strings.Fields(inv.Args)) })
			return "", nil
		}
	}
	return []session.Command{
		{Name: "reload", Description: "Load init.lua and the packages again", Run: slow(st.reloadCommand)},
		{Name: "packupdate", Description: "Review and apply updates of the packages", Hint: "[++lockfile] [name]", Bang: true, Run: slow(st.updateCommand)},
		{Name: "packdel", Description: "Delete a package that init.lua no longer names", Hint: "name | ++all", Bang: true, Run: slow(st.deleteCommand)},
	}
}

// reload returns once this session has all that there is to load.
func (st *seat) reload(ctx context.Context) error {
	st.m.reload()
	if err := st.s.Ready(ctx); err != nil && ctx.Err() == nil {
		return session.Invalid("%v", err)
	}
	return ctx.Err()
}

func (st *seat) reloadCommand(ctx context.Context, _ []string) (string, error) {
	st.m.mu.Lock()
	clear(st.m.removed)
	st.m.mu.Unlock()
	st.mu.Lock()
	clear(st.warned)
	st.mu.Unlock()
	if err := st.reload(ctx); err != nil {
		return "", err
	}
	rt := st.rt.Load()
	names := collect(rt, func(o *owner) []string { return []string{text.Code(o.String())} })
	answer := "Reloaded " + strings.Join(names, ", ") + "."
	if names == nil {
		answer = "Reloaded. No Lua is loaded."
	}
	if n := len(rt.warnings()); n > 0 {
		answer += fmt.Sprintf(" See the %s above.", text.Count(n, "warning"))
	}
	return answer, nil
}

// takeFlag takes a word out of a command's arguments, and reports whether it was there.
func takeFlag(words *[]string, word string) bool {
	found := slices.Contains(*words, word)
	*words = slices.DeleteFunc(*words, func(other string) bool { return other == word })
	return found
}

func (st *seat) updateCommand(ctx context.Context, names []string) (string, error) {
	force, toLock := takeFlag(&names, session.Bang), takeFlag(&names, "++lockfile")
	specs, err := st.m.Declared()
	if err == nil {
		specs, err = pack.Select(specs, names)
	}
	if err != nil {
		return "", session.Invalid("%v", err)
	}
	if len(specs) == 0 {
		return "No packages are installed from git.", nil
	}
	lines, changed := []string{"The packages are at the revisions of the lockfile."}, toLock
	if !toLock {
		lines = mapped(specs, func(spec pack.Spec) string {
			line, updated, err := st.m.Store().Update(ctx, spec, func(u *pack.Update) (bool, error) {
				if force && !u.Widens {
					return true, nil
				}
				choice, err := st.askApproval(ctx, u.To, u.Review)
				return choice.Allows(), err
			})
			changed = changed || updated
			if err != nil {
				return "- " + spec.Name + " could not be updated: " + err.Error()
			}
			return "- " + line
		})
	}
	if changed {
		err = st.reload(ctx)
	}
	return strings.Join(lines, "\n"), err
}

func (st *seat) deleteCommand(ctx context.Context, names []string) (string, error) {
	force, all := takeFlag(&names, session.Bang), takeFlag(&names, "++all")
	if len(names) == 0 && !all {
		return "", session.Invalid("name a package, or use `/packdel ++all`.")
	}
	store := st.m.Store()
	if all {
		installed, err := store.Installed()
		if err != nil {
			return "", session.Invalid("%v", err)
		}
		names = mapped(installed, func(p *pack.Package) string { return p.Name })
	}
	lines, deleted := []string{}, false
	for _, name := range names {
		named := st.m.Named(name)
		if named && !force {
			lines = append(lines, fmt.Sprintf("- %s is kept, as init.lua names it. Take it out of maki.pack.add, or use `/packdel! %[1]s`.", name))
			continue
		}
		if err := store.Remove(name); err != nil {
			return "", session.Invalid("%v", err)
		}
		st.m.mu.Lock()
		st.m.removed[name] = named
		st.m.mu.Unlock()
		deleted = true
		line := "- Deleted " + name + "."
		if named {
			line += " While init.lua names it, the next start or /reload installs it again."
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		return "No packages are installed from git.", nil
	}
	if !deleted {
		return strings.Join(lines, "\n"), nil
	}
	return strings.Join(lines, "\n"), st.reload(ctx)
}
