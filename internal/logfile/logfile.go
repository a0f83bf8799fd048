// Package logfile builds the process's logger. It writes to a file, because
// standard output belongs to the protocol.
//
// It may import internal/secret.
package logfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"maki/internal/secret"
)

// maxSize is the size at which the log becomes maki.log.1.
const maxSize = 20 << 20

// New returns a logger for dir/maki.log, which is opened by the first entry.
func New(dir, level string, secrets *secret.Set) (*zap.Logger, error) {
	level = cmp.Or(strings.ToLower(strings.TrimSpace(level)), "info")
	switch level {
	case "off":
		return zap.NewNop(), nil
	case "trace":
		level = "debug"
	}
	least, err := zapcore.ParseLevel(level)
	if err != nil {
		return nil, fmt.Errorf("MAKI_LOG is %q: use debug, info, warn, error or off", level)
	}
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	out := &file{path: filepath.Join(dir, "maki.log"), secrets: secrets}
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.AddSync(out), least)), nil
}

type file struct {
	path    string
	secrets *secret.Set

	mu   sync.Mutex
	out  *os.File
	size int64
}

func (f *file) Write(entry []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.out == nil || f.size > maxSize {
		if err := f.open(); err != nil {
			return 0, err
		}
	}
	n, err := f.out.Write(f.secrets.MaskBytes(entry))
	f.size += int64(n)
	return len(entry), err
}

func (f *file) open() (err error) {
	_ = f.out.Close()
	f.size = 0
	if info, err := os.Stat(f.path); err == nil {
		if f.size = info.Size(); f.size > maxSize && os.Rename(f.path, f.path+".1") == nil {
			f.size = 0
		}
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	f.out, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}
