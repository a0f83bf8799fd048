package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/pathx"
	"maki/internal/text"
	"maki/session"
	"maki/tools/relocate"
	"maki/tools/workspace"
	"maki/tools/workspace/ssh"
)

// maxListed bounds each list in an answer.
const maxListed = 100

var errChanged = errors.New("it has changed since")

func (k *keeper) short(path string) string { return text.Code(pathx.Short(k.s.Env().Dir.Real, path)) }

func (k *keeper) describe(c change) string {
	switch {
	case c.From != "":
		return "moved " + k.short(c.From) + " to " + k.short(c.Path)
	case c.Before == missing:
		return "created " + k.short(c.Path)
	case c.replaces():
		return "replaced " + k.short(c.Path)
	}
	return "edited " + k.short(c.Path)
}

func (t *turn) name() string {
	if t.Prompt == "" {
		return "the turn of " + t.Began.Local().Format("2006-01-02 15:04")
	}
	return "the turn " + text.Code(t.Prompt)
}

func bullets(title string, items []string) string {
	items = slices.Compact(items)
	if len(items) == 0 {
		return ""
	}
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return "\n\n" + title + "\n- " + strings.Join(items, "\n- ")
}

func commandList(commands []string) (items []string) {
	for _, command := range commands[:min(len(commands), maxCommands)] {
		items = append(items, text.Code(command))
	}
	if len(commands) > maxCommands {
		items = append(items, "and more")
	}
	return items
}

// list is /changes.
func (k *keeper) list(inv *session.Invocation) (string, error) {
	inv.Defer(func(context.Context) (out string, _ error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.load()
		for _, t := range slices.Backward(k.turns) {
			var items []string
			for _, i := range t.made() {
				item := k.describe(t.changes[i])
				if t.changes[i].Undone {
					item += " (undone)"
				}
				items = append(items, item)
			}
			if len(t.commands) > 0 && items != nil {
				items = append(items, "ran "+strings.Join(commandList(t.commands), ", "))
			}
			out += bullets("In "+t.name()+":", items)
		}
		return cmp.Or(strings.TrimSpace(out), "The file tools have changed nothing in this session."), nil
	})
	return "", nil
}

// wording is what /undo and /redo say differently.
type wording struct{ verb, did, commands, next string }

func wordingFor(undo bool) wording {
	if undo {
		return wording{verb: "undo", did: "Undid", commands: "Commands ran too, and are not undone:", next: "`/redo` repeats it."}
	}
	return wording{verb: "redo", did: "Redid", commands: "Commands ran too, and are not run again:", next: "`/undo` reverses it."}
}

// reverse returns /undo or /redo.
func (k *keeper) reverse(undo bool) func(*session.Invocation) (string, error) {
	verb := wordingFor(undo).verb
	return func(inv *session.Invocation) (string, error) {
		if inv.Args != "" {
			return "", session.Invalid("/%s takes no arguments. Each use of it goes one turn further; /changes lists them.", verb)
		}
		if k.s.Busy() {
			return "", session.Invalid("a turn is under way. Stop it, and then /%s.", verb)
		}
		inv.Defer(func(ctx context.Context) (string, error) {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.load()
			turns := slices.DeleteFunc(slices.Clone(k.turns), func(t *turn) bool { return t.undone == undo || t.made() == nil })
			if undo {
				slices.Reverse(turns)
			}
			if len(turns) == 0 {
				return "There is nothing to " + verb + "." + k.passedOver(undo), nil
			}
			answer, err := k.reverseTurn(context.WithoutCancel(ctx), turns[0], undo) // Half of one would help nobody.
			k.s.Report(session.Report{Verbatim: true, Text: "[The user ran /" + verb + ". Read these files again before you rely on them.]\n" + answer})
			return answer, err
		})
		return "", nil
	}
}

// passedOver names the commands of the latest turns, if those did nothing else. The user may have meant to undo them.
func (k *keeper) passedOver(undo bool) string {
	if !undo {
		return ""
	}
	return bullets("The latest turns only ran commands, which are not undone:", commandList(k.newest().later))
}

func (k *keeper) reverseTurn(ctx context.Context, t *turn, undo bool) (answer string, err error) {
	var done, kept []string
	var outOfReach bool
	passedOver := k.passedOver(undo)
	order := t.made()
	if undo {
		slices.Reverse(order)
	}
	for _, i := range order {
		c := t.changes[i]
		if c.Undone == undo {
			continue
		}
		flip := k.flipContent
		if c.From != "" {
			flip = k.flipPath
		} else if move := t.changes[min(i+1, len(t.changes)-1)]; c.replaces() && !undo && !move.liesAt(ctx, move.From) {
			continue // Nothing would take the file's place. The move says why.
		}
		did, failure := flip(ctx, &c, undo)
		if failure != nil {
			at := c.Path
			if !undo {
				at = cmp.Or(c.From, at)
			}
			kept = append(kept, fmt.Sprintf("%s: %v", k.short(at), failure))
			outOfReach = outOfReach || k.s.Env().Remote() != nil && !k.s.Env().Remote().Connected()
			continue
		}
		done = append(done, did)
		c.Undone = undo
		err = cmp.Or(err, k.write(t, line{Change: &c, Index: i}))
	}
	words := wordingFor(undo)
	if outOfReach {
		words.next = "The host is out of reach, so run the command again once it is back."
	} else {
		err = cmp.Or(err, k.write(t, line{Undone: &undo}))
	}
	if done == nil {
		answer = "Nothing could be changed for " + t.name() + "."
	}
	answer += bullets(words.did+" "+t.name()+":", done)
	answer += bullets("Kept as they are:", kept)
	answer += bullets(words.commands, commandList(t.commands))
	return strings.TrimSpace(answer+passedOver) + "\n\n" + words.next, err
}

// locate finds a journaled path, unless it is off limits, or a link has since come to lie on the way.
func (k *keeper) locate(real string) (workspace.Path, error) {
	env := k.s.Env()
	path, err := env.ResolveAbs(real)
	switch {
	case pathx.InGit(real):
		return path, errors.New("undo never touches .git")
	case err == nil && path.Real != real:
		return path, errChanged
	case pathx.Within(env.Dir.Real, real): // An editor knows the file by the session's folder.
		path.Abs = filepath.Join(env.Dir.Abs, real[len(env.Dir.Real):])
	case env.Remote() == nil && strings.HasPrefix(filepath.ToSlash(real), ssh.StandInPrefix):
		return path, errors.New("it is on an SSH host")
	}
	return path, err
}

func (k *keeper) flipContent(ctx context.Context, c *change, undo bool) (did string, err error) {
	ws, from, to := k.s.Env().Workspace, &c.Before, &c.After
	if undo {
		from, to = to, from
	}
	path, err := k.locate(c.Path)
	if err != nil {
		return "", err
	}
	file, err := ws.Load(ctx, path)
	now := hashOf(file.Data)
	if errors.Is(err, fs.ErrNotExist) {
		now, err = missing, nil
	} else if undo && now == c.Midway {
		c.Midway, c.After = "", now
	}
	switch {
	case err != nil:
		return "", err
	case now == *to:
		return k.short(c.Path) + " needed nothing", nil
	case now != *from, file.Diverged:
		return "", errChanged
	case now != missing:
		if err := k.put(now, file.Data); err != nil {
			return "", err
		}
	}
	if *to == missing {
		if info, err := ws.Stat(c.Path); err == nil {
			c.Mode = uint32(info.Mode().Perm())
		}
		if err := ws.Remove(ctx, c.Path); err != nil {
			return "", err
		}
		k.prune(ctx, c)
		return "removed " + k.short(c.Path), nil
	}
	data, err := k.get(*to)
	if err != nil {
		return "", err
	}
	saved, err := ws.Save(ctx, path, data)
	if err == nil && now == missing && c.Mode != 0 && k.s.Env().Remote() == nil {
		_ = os.Chmod(c.Path, fs.FileMode(c.Mode)) // An editor may hold it only in a buffer.
	}
	*to = hashOf(saved) // An editor may have formatted it.
	if err != nil {
		return "", err
	}
	return "restored " + k.short(c.Path), nil
}

func (k *keeper) flipPath(ctx context.Context, c *change, undo bool) (did string, err error) {
	from, to := c.From, c.Path
	if undo {
		from, to = to, from
	}
	_, fromErr := k.locate(filepath.Dir(from))
	_, err = k.locate(filepath.Dir(to))
	if err = cmp.Or(fromErr, err); err != nil {
		return "", err
	}
	if !c.liesAt(ctx, from) {
		if c.liesAt(ctx, to) { // Maki was killed, or the user has moved it.
			return k.short(to) + " needed nothing", nil
		}
		return "", errChanged
	}
	if _, err := os.Lstat(to); err == nil && !relocate.OnlyCase(from, to) {
		return "", fmt.Errorf("%s is in the way", k.short(to))
	}
	if err := relocate.Move(ctx, from, to); err != nil {
		return "", err
	}
	if undo {
		k.prune(ctx, c)
	}
	return "moved " + k.short(from) + " to " + k.short(to), nil
}

// liesAt reports whether what was moved is at a path, and is not known to have changed.
func (c change) liesAt(ctx context.Context, path string) bool {
	_, err := os.Lstat(path)
	return err == nil && (c.After == "" || fingerprint(ctx, path) == c.After)
}

// prune removes the folders that were made for a change, if they are empty.
func (k *keeper) prune(ctx context.Context, c *change) {
	for dir := filepath.Dir(c.Path); pathx.Within(c.NewDir, dir) && k.s.Env().Workspace.Remove(ctx, dir) == nil; {
		dir = filepath.Dir(dir)
	}
}
