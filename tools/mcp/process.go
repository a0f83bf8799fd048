package mcp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/config"
	"maki/internal/lines"
	"maki/internal/procgroup"
	"maki/internal/text"
	"maki/tools/output"
)

// drain is how long the output of a server that has exited is read for, since a
// child may hold its pipes open.
const drain = time.Second

// process is a server on standard input and output. Unlike the SDK's own
// transport, it ends the server's children too, and passes over lines that are
// not messages, such as a launcher's banner.
type process struct {
	stdin  io.WriteCloser
	stdout *io.PipeReader
	lines  *lines.Reader
	stop   func()

	writing sync.Mutex
	flooded atomic.Bool

	exited chan struct{}
	exit   error // Set before exited is closed.
}

func startProcess(c config.MCPServer, host Host) (*process, error) {
	program, err := findProgram(c.Command[0], host.Dir, c.Environment["PATH"])
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, c.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = host.Dir, host.Environ(), drain
	for _, name := range slices.Sorted(maps.Keys(c.Environment)) {
		cmd.Env = append(cmd.Env, name+"="+c.Environment[name])
	}
	var complaint []byte
	stderr := output.NewCleaner(host.Secrets, func(p []byte) { complaint = text.Tail(append(complaint, p...), 1<<10) })
	stdout, printed := io.Pipe()
	cmd.Stdout, cmd.Stderr = printed, stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	group, err := procgroup.Start(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{stdin: stdin, stdout: stdout, lines: lines.NewReader(stdout, maxMessage), stop: sync.OnceFunc(group.Stop), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Its state says more.
		stderr.Flush()
		code, _ := procgroup.Status(cmd.ProcessState)
		if p.exit = fmt.Errorf("it exited with code %d", code); len(complaint) > 0 {
			p.exit = fmt.Errorf("%w, after printing: %s", p.exit, text.Line(string(complaint), 2<<10))
		}
		close(p.exited)
		_ = printed.Close()
	}()
	return p, nil
}

// findProgram looks in the server's own PATH, if it has one, as a shell would.
func findProgram(name, dir, path string) (string, error) {
	candidates := []string{name}
	if filepath.Base(name) == name {
		candidates = nil
		for _, dir := range filepath.SplitList(cmp.Or(path, os.Getenv("PATH"))) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	} else if !filepath.IsAbs(name) {
		candidates[0] = filepath.Join(dir, name)
	}
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			return found, nil
		}
	}
	if strings.Contains(name, " -") {
		return "", fmt.Errorf("the program %q was not found; give each argument as a string of its own", name)
	}
	return "", fmt.Errorf("the program %q was not found, or is not executable", name)
}

func (p *process) Connect(context.Context) (sdk.Connection, error) { return p, nil }

func (p *process) SessionID() string { return "" }

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, size, err := p.lines.Next()
		if p.flooded.Store(size > maxMessage); err != nil || size > maxMessage {
			return nil, io.EOF
		}
		if message, err := jsonrpc.DecodeMessage(line); err == nil {
			return message, nil
		}
	}
}

func (p *process) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.stdin.Write(append(line, '\n')); err != nil {
		return io.EOF
	}
	return nil
}

// Close asks the server to end, in the way that the protocol has.
func (p *process) Close() error { return p.stdin.Close() }

func (p *process) release() {
	_, _ = p.stdin.Close(), p.stdout.Close()
	p.stop()
	<-p.exited
}

func (p *process) cause() error {
	if p.flooded.Load() {
		return fmt.Errorf("it sent a message of more than %d MiB", maxMessage>>20)
	}
	select {
	case <-p.exited:
		return p.exit
	case <-time.After(2 * drain):
		return nil
	}
}
