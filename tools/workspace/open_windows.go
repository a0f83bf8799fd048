package workspace

import (
	"io"
	"io/fs"
	"os"
)

func open(path string) (io.ReadCloser, error) { return os.Open(path) }

// hardLinked assumes the worst, since a FileInfo does not tell here.
func hardLinked(fs.FileInfo) bool { return true }
