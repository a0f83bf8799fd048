package pathx

import (
	"path/filepath"
	"testing"
)

func TestWithinAndShort(t *testing.T) {
	for _, c := range []struct{ dir, path, short string }{
		{"/a", "/a", "."}, {"/a", "/a/b/c", "b/c"}, {"/", "/a", "a"}, {"/a", "/ab", "/ab"}, {"/a/b", "/a", "/a"}, {"", "/a", "/a"},
	} {
		dir, path, want := filepath.FromSlash(c.dir), filepath.FromSlash(c.path), filepath.FromSlash(c.short)
		if within, short := Within(dir, path), Short(dir, path); within != (want != path) || short != want {
			t.Errorf("%s in %s: %v, %s", path, dir, within, short)
		}
	}
}
