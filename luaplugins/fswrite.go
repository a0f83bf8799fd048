package luaplugins

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"maki/internal/atomicfile"
	"maki/luaplugins/pack"
	"maki/tools/workspace"
)

func (c *call) openToWrite(name string, flag int) (*os.File, error) {
	path, err := c.reach(name, writing)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && workspace.Regular(info) != nil && path != os.DevNull {
		return nil, &fs.PathError{Op: "write", Path: name, Err: workspace.Regular(info)}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o666)
}

func (c *call) openToAppend(name string) (*os.File, error) {
	if err := c.o.may(pack.FSWrite); err != nil {
		return nil, err
	}
	return c.openToWrite(name, os.O_APPEND)
}

func writeWith(flag int) func(c *call, name, content string) error {
	return func(c *call, name, content string) error {
		f, err := c.openToWrite(name, flag)
		if err != nil {
			return err
		}
		_, err = f.WriteString(content)
		return errors.Join(err, f.Close())
	}
}

func atomicWrite(c *call, name, content string) error {
	path, err := c.reach(name, writing)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(path, []byte(content), 0o600); err != nil {
		return &fs.PathError{Op: "write", Path: name, Err: cmp.Or(errors.Unwrap(err), err)}
	}
	return nil
}

type mkdirOptions struct {
	Parents bool `lua:"parents"`
}

func makeDir(c *call, name string, opts mkdirOptions) error {
	path, err := c.reach(name, writing)
	if err != nil {
		return err
	}
	if opts.Parents {
		return os.MkdirAll(path, 0o777)
	}
	return os.Mkdir(path, 0o777)
}

type removeOptions struct {
	Recursive bool `lua:"recursive"`
	Force     bool `lua:"force"`
}

func remove(c *call, name string, opts removeOptions) error {
	path, err := c.reach(name, replacing)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && opts.Force {
		return nil
	} else if err == nil && opts.Recursive {
		return os.RemoveAll(path)
	}
	return os.Remove(path)
}

func rename(c *call, from, to string) error {
	from, fromErr := c.reach(from, replacing)
	to, err := c.reach(to, replacing)
	if err = cmp.Or(fromErr, err); err != nil {
		return err
	}
	return os.Rename(from, to)
}
