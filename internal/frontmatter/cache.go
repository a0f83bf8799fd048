package frontmatter

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"maki/internal/config"
	"maki/internal/text"
)

const (
	maxFile = 1 << 20
	// headSize holds the front matter of nearly every file, and the start of its body.
	headSize = 2 << 10
	// leastShare is the fewest files that are worth a goroutine.
	leastShare = 32
)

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

// readHead is Read, but may return only the first lines of the body.
func readHead(path string, info fs.FileInfo) (Document, error) {
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return Read(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return Document{}, err
	}
	defer file.Close()
	head := make([]byte, min(info.Size(), headSize))
	if _, err := io.ReadFull(file, head); err == nil {
		d, err := Parse(config.File{Path: path, Text: text.Decode(head)})
		if len(head) < headSize || err == nil && strings.Contains(d.Body, "\n") {
			return d, err
		}
	}
	return Read(path)
}

// Cache keeps what a set of files yield, so that only changed ones are read
// again. It is safe for concurrent use.
type Cache[T any] struct {
	// Digest makes what is kept of a file, of whose body it may get only the first lines.
	Digest func(path string, head Document, err error) T

	mu    sync.Mutex
	known map[string]*cached[T]
}

type cached[T any] struct {
	info  fs.FileInfo // Nil if it could not be had.
	value T
}

// Load returns the digest of each of the paths that exists, if only as a broken
// link, in order. It forgets all other files.
func (c *Cache[T]) Load(paths []string) (values []T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := make([]*cached[T], len(paths))
	var loading sync.WaitGroup
	for start, share := 0, max(leastShare, 1+len(paths)/runtime.GOMAXPROCS(0)); start < len(paths); start += share {
		loading.Go(func() {
			for i := start; i < min(start+share, len(paths)); i++ {
				found[i] = c.load(paths[i])
			}
		})
	}
	loading.Wait()
	c.known = make(map[string]*cached[T], len(paths))
	for i, f := range found {
		if f != nil {
			c.known[paths[i]], values = f, append(values, f.value)
		}
	}
	return values
}

func (c *Cache[T]) load(path string) *cached[T] {
	info, err := os.Stat(path)
	if err != nil {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil
		}
		return &cached[T]{value: c.Digest(path, Document{}, err)}
	}
	if last := c.known[path]; last != nil && same(last.info, info) {
		return last
	}
	head, err := readHead(path, info)
	return &cached[T]{info, c.Digest(path, head, err)}
}

func same(a, b fs.FileInfo) bool {
	return a != nil && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime()) && os.SameFile(a, b)
}
