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
