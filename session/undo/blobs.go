package undo

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"maki/internal/atomicfile"
	"maki/internal/secret"
	"maki/internal/text"
	"maki/tools/workspace"
)

const (
	maxBlobBytes    = workspace.MaxFileSize // So whatever can be edited can be restored.
	maxSessionBytes = 2 * maxBlobBytes
	maxTotalBytes   = 1 << 30
)

// blobs is file contents by hash. One that holds a known secret is encrypted, with a key that is kept with the user's others.
type blobs struct {
	dir, keyPath string
	secrets      *secret.Set
	size         int64
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (b *blobs) file(hash string) string {
	if !text.IsName(hash, 64) {
		hash = "none"
	}
	return filepath.Join(b.dir, hash)
}

var errNotKept = errors.New("its other content was not kept: the journal is full or damaged")

// put keeps a content, unless one turn has filled the journal twice over.
func (b *blobs) put(hash string, data []byte) error {
	if _, err := b.get(hash); err == nil || b.size+int64(len(data)) > 2*maxSessionBytes {
		return nil
	}
	if !bytes.Equal(b.secrets.MaskBytes(data), data) {
		lock, err := b.cipher()
		if err != nil {
			return err
		}
		data = lock.Seal(nil, nil, data, nil)
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(b.file(hash), data, 0o600); err != nil {
		_ = os.Remove(b.file(hash)) // No turn will name it, and the disk may be full.
		return err
	}
	b.size += int64(len(data))
	return nil
}

func (b *blobs) get(hash string) ([]byte, error) {
	data, err := os.ReadFile(b.file(hash))
	if err != nil {
		return nil, errNotKept
	}
	if hashOf(data) == hash {
		return data, nil
	}
	if lock, err := b.cipher(); err == nil {
		if data, err = lock.Open(nil, nil, data, nil); err == nil && hashOf(data) == hash {
			return data, nil
		}
	}
	return nil, errNotKept
}

func (b *blobs) remove(hash string) {
	if info, err := os.Stat(b.file(hash)); err == nil && os.Remove(b.file(hash)) == nil {
		b.size -= info.Size()
	}
}

func (b *blobs) cipher() (cipher.AEAD, error) {
	key, err := os.ReadFile(b.keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		temp := b.keyPath + "." + rand.Text()
		if err := atomicfile.WritePrivate(temp, []byte(rand.Text())); err != nil {
			return nil, err
		}
		_ = os.Link(temp, b.keyPath) // Another process may have made one first.
		_ = os.Remove(temp)
		key, err = os.ReadFile(b.keyPath)
	}
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(key)
	block, _ := aes.NewCipher(sum[:]) // Its size is right.
	return cipher.NewGCMWithRandomNonce(block)
}

// sweep removes the journals of other sessions that have expired and then, oldest first, those that pass the limit on all.
func sweep(own string, most int64) {
	type usage struct {
		dir      string
		size     int64
		modified time.Time
	}
	var all []usage
	sessions, _ := os.ReadDir(filepath.Dir(filepath.Dir(own)))
	for _, s := range sessions {
		u := usage{dir: filepath.Join(filepath.Dir(filepath.Dir(own)), s.Name(), filepath.Base(own))}
		entries, _ := os.ReadDir(u.dir)
		for _, entry := range entries {
			info, err := entry.Info()
			if err != nil {
				continue
			}
			u.size += info.Size()
			if info.ModTime().After(u.modified) {
				u.modified = info.ModTime()
			}
		}
		if u.dir != own && len(entries) > 0 {
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b usage) int { return b.modified.Compare(a.modified) })
	for _, u := range all {
		most -= u.size
		if most < 0 || expired(u.modified) { // If this fails, the next sweep tries again.
			_ = os.RemoveAll(u.dir)
			_ = os.Remove(filepath.Dir(u.dir))
		}
	}
}
