package pack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"maki/internal/procgroup"
	"maki/internal/text"
)

const gitTimeout = 2 * time.Minute

func isCommit(rev string) bool {
	return (len(rev) == 40 || len(rev) == 64) && strings.Trim(rev, "0123456789abcdef") == ""
}

// mirror is the bare repository from which a package's checkouts are made.
func (s Store) mirror(name string) string { return filepath.Join(s.Dirs.Cache, "pack", name+".git") }

// git runs a command on a package's mirror. Nobody is there to type a password.
func (s Store) git(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var out, complaint bytes.Buffer
	cmd := exec.Command("git", slices.Concat([]string{"--git-dir", s.mirror(name), "-c", "protocol.ext.allow=never", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.autocrlf=false"}, args)...)
	cmd.Env = slices.DeleteFunc(append(s.Environ(), "GIT_TERMINAL_PROMPT=0"), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_INDEX_FILE=") || strings.HasPrefix(pair, "GIT_WORK_TREE=") // As in a git hook.
	})
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &complaint, time.Second
	group, err := procgroup.Start(cmd)
	if err != nil {
		return "", fmt.Errorf("packages need git: %w", err)
	}
	disarm := context.AfterFunc(ctx, group.Kill)
	err = cmd.Wait()
	disarm()
	group.Stop()
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("git %s: %s", args[0], cmp.Or(text.Line(complaint.String(), 400), err.Error())))
	}
	return strings.TrimRight(out.String(), "\n"), nil
}

// defaultBranch is where a mirror keeps the head of its source.
const defaultBranch = "refs/source/HEAD"

func (s Store) fetch(ctx context.Context, spec Spec) error {
	src := s.Dirs.Expand(spec.Src)
	if local := filepath.Join(s.Dirs.Config, src); !filepath.IsAbs(src) && exists(local) {
		src = local
	}
	if err := os.MkdirAll(s.mirror(spec.Name), 0o700); err != nil {
		return err
	}
	if _, err := s.git(ctx, spec.Name, "init", "--quiet", "--bare"); err != nil {
		return err
	}
	_, err := s.git(ctx, spec.Name, "fetch", "--quiet", "--force", "--prune", "--", src,
		"HEAD:"+defaultBranch, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
	return err
}

// obtain fetches a package, and returns its checkout at a revision, or with "" at its version.
func (s Store) obtain(ctx context.Context, spec Spec, rev string) (p *Package, err error) {
	err = exclusively(s.mirror(spec.Name)+".lock", func() error {
		if err := s.fetch(ctx, spec); err != nil {
			return err
		}
		wanted := cmp.Or(rev, spec.Version, defaultBranch)
		if rev, err = s.git(ctx, spec.Name, "rev-parse", "--verify", "--end-of-options", wanted+"^{commit}"); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s has no branch, tag or commit %q", spec.Src, wanted))
		}
		return s.export(ctx, spec.Name, rev)
	})
	if err != nil {
		return nil, err
	}
	return s.checkout(spec, rev), nil
}

// export makes a checkout appear whole, or not at all.
func (s Store) export(ctx context.Context, name, rev string) error {
	dir := s.site(managed, name, rev)
	if exists(dir) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	_ = os.Remove(filepath.Join(s.mirror(name), "index")) // Else git takes the files for written already.
	// Without links, a package's files cannot be made to stand for the user's.
	if _, err := s.git(ctx, name, "--work-tree", temp, "-c", "core.symlinks=false", "read-tree", "-u", "--reset", rev); err != nil {
		return err
	}
	return os.Rename(temp, dir)
}

// Install returns a package at its locked revision. One that is not locked, or
// is from another source now, is fetched at its version and locked.
func (s Store) Install(ctx context.Context, spec Spec) (*Package, error) {
	lock, err := s.lock().read()
	if err != nil {
		return nil, err
	}
	rev := ""
	if e := lock.Packages[spec.Name]; strings.TrimSpace(e.Src) == spec.Src {
		rev = strings.TrimSpace(e.Rev)
	}
	if isCommit(rev) && exists(s.site(managed, spec.Name, rev)) {
		return s.checkout(spec, rev), nil
	}
	p, err := s.obtain(ctx, spec, rev)
	if err != nil {
		return nil, err
	}
	return p, s.Lock(p)
}

// Lock makes a checkout the one that loads.
func (s Store) Lock(p *Package) error {
	return s.lock().change(func(f *lockFile) {
		f.Packages = with(f.Packages, p.Name, locked{Src: p.Src, Rev: p.Rev, Rest: f.Packages[p.Name].Rest})
	})
}

// Update is another checkout of a package than the one in use.
type Update struct {
	To     *Package
	Review string // What changes, in Markdown.
	Widens bool   // It asks for what has not been approved.
}

// Update fetches a package and, if it has changed and the user agrees, locks the
// new revision. It approves nothing. It returns a line on how that went.
func (s Store) Update(ctx context.Context, spec Spec, agree func(*Update) (bool, error)) (line string, updated bool, err error) {
	from, err := s.Install(ctx, spec)
	if err != nil {
		return "", false, err
	}
	to, err := s.obtain(ctx, spec, "")
	if err != nil || to.Rev == from.Rev {
		return spec.Name + " is up to date.", false, err
	} else if to.Fault != nil {
		return "", false, to.Fault
	}
	agreed, err := agree(&Update{to, s.review(ctx, from, to), !s.Covers(to)})
	if err = cmp.Or(ctx.Err(), err); err != nil || !agreed {
		return fmt.Sprintf("%s stays at %.8s.", spec.Name, from.Rev), false, err
	}
	if line = fmt.Sprintf("Updated %s from %.8s to %.8s.", spec.Name, from.Rev, to.Rev); !s.Covers(to) {
		line += fmt.Sprintf(" It does not load until you approve it: `maki pack approve %s`.", spec.Name)
	}
	return line, true, s.Lock(to)
}

func (s Store) review(ctx context.Context, from, to *Package) string {
	const most = 24 << 10
	review := fmt.Sprintf("%s would go from `%.8s` to `%.8s`.", text.Code(to.Name), from.Rev, to.Rev)
	for _, args := range [][]string{
		{"log", "--oneline", "--no-decorate", "--left-right", "-50", from.Rev + "..." + to.Rev},
		{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--patch-with-stat", from.Rev, to.Rev},
	} {
		shown, err := s.git(ctx, to.Name, args...)
		if err != nil {
			return review + " The old revision is no longer in the repository, so compare " + text.Code(from.Dir) + " with " + text.Code(to.Dir) + "."
		} else if len(shown) > most {
			shown = text.Head(shown, most) + "\n[There is more: compare " + from.Dir + " with " + to.Dir + ".]"
		}
		review += "\n\n" + text.Fence(shown)
	}
	return review
}
