package goal

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/atomicfile"
	"maki/internal/jsonx"
	"maki/internal/pathx"
	"maki/internal/text"
	"maki/tools/search"
)

const (
	maxFiles    = 200_000
	listedFiles = 100
)

// inventory is the files of the session's folders that are not ignored. Comparing
// two catches what commands have changed or deleted, and not only the file tools.
type inventory struct {
	Goal    string              `json:"goal"`
	Files   map[string][2]int64 `json:"files"` // Size and time.
	Partial bool                `json:"partial"`
}

func (k *keeper) inventoryPath() string { return filepath.Join(k.s.Env().SpillDir, "goal-files.json") }

func (k *keeper) takeInventory(ctx context.Context, goalID string) inventory {
	env, inv := k.s.Env(), inventory{Goal: goalID, Files: map[string][2]int64{}}
	dirs := []string{env.Dir.Real}
	if env.Remote() == nil {
		dirs = append(dirs, k.s.ExtraDirs()...)
	}
	for _, dir := range dirs {
		tree := search.Tree{FS: env.Workspace, Root: dir, GlobalIgnore: env.GlobalIgnore}
		_, err := tree.Walk(ctx, search.Everything, func(path string, entry fs.DirEntry) bool {
			if info, err := entry.Info(); err == nil && !pathx.Within(k.s.StateDir(), path) {
				inv.Files[strings.ToValidUTF8(pathx.Short(env.Dir.Real, path), "\uFFFD")] = [2]int64{info.Size(), info.ModTime().UnixNano()}
			}
			return len(inv.Files) < maxFiles
		})
		inv.Partial = inv.Partial || err != nil || len(inv.Files) >= maxFiles
	}
	return inv
}

// snapshot saves how the files stand before a goal's first request. It is kept
// on disk, so that it costs no memory and lasts through a restart. The lock is
// let go meanwhile, since a large tree must not hold up a command.
func (k *keeper) snapshot(ctx context.Context) {
	for k.within(ctx) && ctx.Err() == nil && k.surveyed != k.goal.ID {
		id := k.goal.ID
		k.mu.Unlock()
		if inv := k.takeInventory(ctx, id); ctx.Err() == nil {
			k.s.ShowFailure(atomicfile.WritePrivate(k.inventoryPath(), jsonx.Append(nil, inv)))
		} else {
			id = ""
		}
		k.mu.Lock()
		k.surveyed = id
	}
}

// changedFiles words what has changed since the snapshot.
func (k *keeper) changedFiles(ctx context.Context, g *Goal) string {
	var before inventory
	data, _ := os.ReadFile(k.inventoryPath()) // Without it, the list says that it is partial.
	known := jsonx.Unmarshal(data, &before) == nil && before.Goal == g.ID
	changes := map[string]string{}
	for _, path := range k.tally.writtenFiles() {
		changes[pathx.Short(k.s.Env().Dir.Abs, path)] = "written"
	}
	if known {
		now := k.takeInventory(ctx, g.ID)
		known = !before.Partial && !now.Partial
		for path, stamp := range now.Files {
			if old, had := before.Files[path]; had && old != stamp {
				changes[path] = "modified"
			} else if !had && !before.Partial {
				changes[path] = "added"
			}
		}
		for path := range before.Files {
			if _, has := now.Files[path]; !has && !now.Partial {
				changes[path] = "deleted, or now ignored"
			}
		}
	}

	// What existed before comes first: an edited test matters more than a new artefact.
	paths := slices.SortedFunc(maps.Keys(changes), func(a, b string) int {
		return cmp.Or(-strings.Compare(changes[a][:1], changes[b][:1]), strings.Compare(a, b))
	})
	list := "No files changed during the goal."
	if len(paths) > 0 || !known {
		list = "Files changed during the goal:"
	}
	for _, path := range paths[:min(len(paths), listedFiles)] {
		list += "\n- " + text.Code(text.Line(path, 300)) + " (" + changes[path] + ")"
	}
	if len(paths) > listedFiles {
		list += fmt.Sprintf("\n- and %d more", len(paths)-listedFiles)
	}
	if !known {
		list += "\n- perhaps others: the folder could not be compared in full"
	}
	return list
}
