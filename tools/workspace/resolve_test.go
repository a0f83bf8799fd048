package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"maki/fixtures/rig"
	"maki/tools/workspace"
	"maki/tools/workspace/ssh"
)

// The permission gate judges both names of a file, so both must be those that a command would reach.
func TestResolveFollowsLinksAsTheKernelDoes(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, resolve func(dir, name string) (workspace.Path, error), home string) {
		rig.Must(t, os.MkdirAll(home+"/app/sub", 0o755))
		links := map[string]string{"abs": home + "/out/deep", "rel": "../out/deep", "sub/chain": "../rel", "loop": "loop", "0": "f"}
		for i := range 40 {
			links[fmt.Sprint(i+1)] = fmt.Sprint(i)
		}
		for link, target := range links {
			rig.Must(t, os.Symlink(target, filepath.Join(home, "app", link)))
		}
		for name, want := range map[string]string{
			"./a//b": "/app/a/b /app/a/b", "~": " ", "~/a": "/a /a", "~a": "/app/~a /app/~a", home + "/a": "/a /a",
			"abs/a": "/app/abs/a /out/deep/a", "sub/chain/a": "/app/sub/chain/a /out/deep/a", "rel/../a": "/out/a /out/a", "rel/..": "/out /out",
			"39": "/app/39 /app/f", "40": "...too many symbolic links", "loop/a": "...too many symbolic links",
		} {
			path, err := resolve(home+"/app", name)
			got := strings.ReplaceAll(path.Abs+" "+path.Real, home, "")
			if err != nil {
				got = err.Error()
			}
			rig.Like(t, name+": "+got, name+": "+want)
		}
	}
	t.Run("local", func(t *testing.T) {
		home, err := filepath.EvalSymlinks(t.TempDir())
		rig.Must(t, err)
		disk := workspace.NewLocal(home, nil)
		check(t, disk.Resolve, home)
		_, err = disk.Resolve(home, "a\x00b")
		rig.Like(t, fmt.Sprint(err), "...NUL...")
	})
	t.Run("ssh", func(t *testing.T) {
		p := remote(t, "in-process")
		view, _, err := p.Workspace.(*ssh.Workspace).View()
		rig.Must(t, err)
		check(t, view.Resolve, p.host.Home)
	})
}

// Each method guards the root itself, whether or not its path came from Resolve.
func TestRemoteMethodsStayUnderTheRoot(t *testing.T) {
	t.Parallel()
	p := remote(t, "in-process")
	p.host.Write(t, "../out/f", "kept")
	rig.Must(t, os.Symlink("../out", p.disk+"/link"))
	for file, want := range map[string]string{
		p.dir + "/../out/f": "...outside the root...", p.dir + "2/f": "...outside the root...", p.host.Home + "/out/f": "...outside the root...",
		p.dir + "/link/f": "...symbolic link...",
	} {
		path := workspace.Path{Abs: file, Real: file}
		_, statErr := p.Stat(file)
		_, loadErr := p.Load(t.Context(), path)
		_, saveErr := p.Save(t.Context(), path, nil)
		for _, err := range []error{statErr, loadErr, saveErr, p.Remove(t.Context(), file)} {
			rig.Like(t, fmt.Sprint(err), want)
		}
	}
	rig.Equal(t, p.host.Read("../out/f"), "kept")
	for _, c := range [][3]string{{p.dir, "a\x00b", "...NUL..."}, {p.host.Home, "a", "...outside the root..."}} {
		_, err := p.Resolve(c[0], c[1])
		rig.Like(t, fmt.Sprint(err), c[2])
	}
}
