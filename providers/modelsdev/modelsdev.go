// Package modelsdev keeps a copy of the Models.dev catalog. The file has
// megabytes, so it is never held in memory: a small index says where each
// provider is in it, and a provider's models are read when they are wanted.
//
// It may import providers, providers/httpapi and internal.
package modelsdev

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"maki/internal/atomicfile"
	"maki/internal/jsonx"
	"maki/internal/text"
)

// URL is where the catalog is published.
const URL = "https://models.dev/api.json"

const (
	// Lifetime is how long a copy is used before another is fetched.
	Lifetime = 24 * time.Hour
	maxSize  = 128 << 20
	// FileName is that of the copy in the cache folder. Upstream's is the same file.
	FileName = "models-dev-catalog.json"
)

// Provider is an entry of the catalog.
type Provider struct {
	Name string   `json:"name"`
	Env  []string `json:"env"`
	NPM  string   `json:"npm"`
	API  string   `json:"api"`

	Offset, Size int64
}

// Index is one copy of the catalog. It is safe for concurrent use.
type Index struct {
	Modified  time.Time
	Size      int64
	Providers map[string]Provider

	path   string
	models sync.Map // By provider, once read.
}

// Load opens the copy in a cache folder.
func Load(dir string) (*Index, error) {
	path, indexPath := filepath.Join(dir, FileName), filepath.Join(dir, "acp", "models-dev-index.json")
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	index := &Index{path: path}
	if data, err := os.ReadFile(indexPath); err == nil && jsonx.Unmarshal(data, index) == nil && index.describes(info) {
		return index, nil
	}
	if index, err = scan(path); err == nil {
		_ = atomicfile.WritePrivate(indexPath, jsonx.Append(nil, index)) // It can be made again.
	}
	return index, err
}

func (x *Index) describes(info os.FileInfo) bool {
	return x.Size == info.Size() && x.Modified.Equal(info.ModTime())
}

// scan indexes a file. An entry that cannot be read is left out.
func scan(path string) (*Index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	index := &Index{Modified: info.ModTime(), Size: info.Size(), Providers: map[string]Provider{}, path: path}
	in := jsontext.NewDecoder(bufio.NewReader(f), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	opening, err := in.ReadToken()
	for isObject := opening.Kind() == '{'; err == nil && isObject && in.PeekKind() != '}'; {
		var name jsontext.Token
		var entry jsontext.Value
		if name, err = in.ReadToken(); err != nil {
			break
		}
		id := name.String()
		var p Provider
		if entry, err = in.ReadValue(); err == nil && text.IsName(id, 128) && jsonx.Unmarshal(entry, &p) == nil && p.Name+p.NPM+p.API != "" {
			p.Offset, p.Size = in.InputOffset()-int64(len(entry)), int64(len(entry))
			index.Providers[id] = p
		}
	}
	if err == nil && len(index.Providers) == 0 {
		err = errors.New("it lists no provider")
	}
	if err != nil {
		return nil, fmt.Errorf("the model catalog is unreadable: %w", err)
	}
	return index, nil
}

// Fetch replaces the copy in a cache folder, but only with a good one.
func Fetch(ctx context.Context, client *http.Client, url, dir string) (*Index, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New("the model catalog: " + resp.Status)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	temp := filepath.Join(dir, fmt.Sprint(FileName, ".", os.Getpid()))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	_, err = io.Copy(f, io.LimitReader(resp.Body, maxSize))
	if err = errors.Join(err, f.Close()); err == nil {
		_, err = scan(temp)
	}
	if err == nil {
		err = os.Rename(temp, filepath.Join(dir, FileName))
	}
	if err != nil {
		return nil, err
	}
	return Load(dir)
}
