package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"maki/internal/pathx"
	"maki/tools/relocate"
	"maki/tools/workspace"
)

type moveInput struct {
	Src        string `json:"src" jsonschema:"minLength=1"`
	Dst        string `json:"dst" jsonschema:"minLength=1"`
	Overwrite  bool   `json:"overwrite,omitempty"`
	DryRun     bool   `json:"dry_run,omitempty"`
	CreateDirs bool   `json:"create_dirs,omitempty"`
}

func moveTool() *Tool {
	return Define(Tool{Name: "move", Kind: Moves},
		"Move or rename a file, link or folder. dst is the full new path, not a folder to move into. overwrite lets a file replace a file.",
		func(env *Env, in moveInput) (*Call, error) {
			src, srcErr := env.locateName(in.Src, true)
			dst, err := env.locateName(in.Dst, false)
			if err = cmp.Or(srcErr, err); err != nil {
				return nil, err
			}
			m, verb := &move{env, in, src, dst}, "Move"
			needs := []Need{{Action: Write, Path: src.Path}, {Action: Write, Path: dst.Path}}
			if in.DryRun {
				verb = "Check the move of"
				needs[0].Action, needs[1].Action = Read, Read
			} else {
				needs[0].Below = contents(src.Real)
				needs[1].Below = needs[0].Below
			}
			return &Call{View: env.view(verb+" "+src.name+" to "+dst.name, Location{Path: dst.Abs}), Needs: needs, Run: m.run}, nil
		})
}

// locateName is locate for a name itself, and not what it may link to. A new
// name is taken as it is spelled, since the move may be to respell it.
func (e *Env) locateName(name string, existing bool) (target, error) {
	dir, base := filepath.Split(strings.TrimRight(filepath.FromSlash(name), string(filepath.Separator)))
	if base == "" || base == "." || base == ".." || dir == "" && base == "~" || strings.ContainsRune(base, 0) {
		return target{}, fmt.Errorf("%q must end in the name of a file or folder", name)
	}
	t, err := e.locate(dir)
	if existing {
		base = filepath.Base(e.equivalent(filepath.Join(t.Abs, base)))
	}
	t.Path = workspace.Path{Abs: filepath.Join(t.Abs, base), Real: filepath.Join(t.Real, base)}
	t.name = e.short(t.Abs)
	return t, err
}

// contents lists the paths under a folder, from it.
func contents(dir string) (below []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // What cannot be listed moves with its folder.
		if path != dir {
			below = append(below, path[len(dir)+1:])
		}
		return nil
	})
	return below
}

type move struct {
	env *Env
	moveInput
	src, dst target
}

// plan checks the move, and says what it would do.
func (m *move) plan() (plan Move, err error) {
	plan = Move{From: m.src.Real, To: m.dst.Real, NewDir: m.env.firstMissing(filepath.Dir(m.dst.Real))}
	from, err := os.Lstat(plan.From)
	if err != nil {
		return plan, m.src.fail(err)
	}
	to, err := os.Lstat(plan.To)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return plan, m.dst.fail(err)
	}
	taken := err == nil && !relocate.OnlyCase(plan.From, plan.To)
	intoFolder := strings.TrimRight(m.Dst, `/\`) != m.Dst && !from.IsDir()
	switch {
	case plan.From == plan.To:
		return plan, errors.New("src and dst are the same")
	case pathx.Within(plan.From, plan.To):
		return plan, fmt.Errorf("%s cannot be moved into itself", m.src.name)
	case pathx.Within(plan.From, m.env.Dir.Real):
		return plan, fmt.Errorf("%s holds the working directory", m.src.name)
	case pathx.InGit(m.env.short(plan.From)), pathx.InGit(m.env.short(plan.To)):
		return plan, errors.New("move does not touch .git; use git")
	case taken && to.IsDir(), intoFolder:
		return plan, fmt.Errorf("%s is a folder, and nothing replaces one; dst is the full new path, as in %s", m.Dst, filepath.Join(m.dst.name, from.Name()))
	case taken && !m.Overwrite:
		return plan, fmt.Errorf("%s already exists; choose another dst, or set overwrite", m.dst.name)
	case taken && (!from.Mode().IsRegular() || !to.Mode().IsRegular()):
		return plan, fmt.Errorf("%s already exists, and overwrite replaces only a file with a file", m.dst.name)
	case plan.NewDir != "" && !m.CreateDirs:
		return plan, fmt.Errorf("the folder %s does not exist; set create_dirs to make it", m.env.short(plan.NewDir))
	case taken:
		plan.Replaced = to
	}
	if runtime.GOOS == "windows" {
		return plan, relocate.CheckWindowsPath(pathx.Short(filepath.Dir(cmp.Or(plan.NewDir, plan.To)), plan.To))
	}
	return plan, nil
}

func (m *move) run(ctx context.Context, _ func(string)) (Result, error) {
	ctx, unlock, err := exclusively(ctx, m.dst.Real)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	plan, err := m.plan()
	if err != nil {
		return Result{}, err
	}
	what := m.src.name + " to " + m.dst.name
	if plan.Replaced != nil {
		what += ", replacing the file there"
	}
	if m.DryRun {
		return Result{Text: "would move " + what + "; nothing was changed"}, nil
	}
	done := func(error) {}
	if m.env.Journal != nil {
		if done, err = m.env.Journal.Moving(plan); err != nil {
			return Result{}, err
		}
	}
	err = relocate.Move(ctx, plan.From, plan.To)
	done(err)
	if err != nil {
		return Result{}, fmt.Errorf("could not move %s: %w", what, err)
	}
	// What the model knew of the file goes with it.
	return Result{Text: "moved " + what, Saw: map[string]string{plan.To: m.env.known(plan.From), plan.From: ""}}, nil
}
