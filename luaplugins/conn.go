package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"
)

type connection struct {
	conn  net.Conn
	close func()
}

func (*connection) Class() string { return "Conn" }

type connectOptions struct {
	Timeout float64 `lua:"timeout" min:"0"`
}

func connect(c *call, host string, port int, opts connectOptions) (*connection, error) {
	if c.o.Hosts == nil || !c.o.Reaches(host, port) {
		return nil, fmt.Errorf("permission denied: %s:%d is not among this plugin's net_hosts", host, port)
	}
	ctx, cancel := context.WithTimeout(c.ctx, duration(cmp.Or(opts.Timeout, 10), time.Second))
	defer cancel()
	conn, err := c.network().guard.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	unlink := context.AfterFunc(c.o.ctx, func() { _ = conn.Close() })
	return &connection{conn, sync.OnceFunc(func() {
		unlink()
		_ = conn.Close()
	})}, nil
}

// interruptibly does I/O that the task's cancel cuts short.
func interruptibly(ctx context.Context, setDeadline func(time.Time) error, work func() error) error {
	_ = setDeadline(time.Time{}) // If it is closed, the work says so.
	defer context.AfterFunc(ctx, func() { _ = setDeadline(time.Now()) })()
	if err := work(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (n *connection) read(c *call) (*string, error) {
	buf, size := make([]byte, 64<<10), 0
	err := interruptibly(c.ctx, n.conn.SetReadDeadline, func() (err error) {
		size, err = n.conn.Read(buf)
		return err
	})
	if size > 0 || errors.Is(err, io.EOF) {
		return nonEmpty(string(buf[:size])), nil
	}
	return nil, err
}

func (n *connection) write(c *call, data string) error {
	return interruptibly(c.ctx, n.conn.SetWriteDeadline, func() error {
		_, err := io.WriteString(n.conn, data)
		return err
	})
}
