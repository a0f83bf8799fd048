package frontmatter

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"maki/internal/config"
)

const maxFile = 1 << 20

// Read reads and parses a file. Its errors name the file.
func Read(path string) (Document, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Document{}, err
	}
	if info.Size() > maxFile {
		return Document{}, config.File{Path: path}.Errorf("larger than %d MiB", maxFile>>20)
	}
	f, err := config.ReadFile(path)
	if err != nil {
		return Document{}, err
	}
	return Parse(f)
}

// Cache keeps what a set of files yield, so that only changed ones are read
// again. It is safe for concurrent use.
type Cache[T any] struct {
	mu    sync.Mutex
	known map[string]cached[T]
}

type cached[T any] struct {
	info  fs.FileInfo
	value T
}

// Load returns what read makes of each of the paths that exists, if only as a
// broken link, in order. It forgets all other files.
func (c *Cache[T]) Load(paths []string, read func(path string) T) (values []T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := make(map[string]cached[T], len(paths))
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				values = append(values, read(path))
			}
			continue
		}
		last, ok := c.known[path]
		if !ok || last.info.Size() != info.Size() || last.info.Mode() != info.Mode() || !last.info.ModTime().Equal(info.ModTime()) || !os.SameFile(last.info, info) {
			last = cached[T]{info, read(path)}
		}
		known[path], values = last, append(values, last.value)
	}
	c.known = known
	return values
}
