package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/lines"
	"maki/internal/procgroup"
	"maki/luaplugins/vm"
)

const (
	maxRunningJobs, maxEndedJobs = 256, 256 // Of one plugin.
	// What is kept of a stream for jobwait, without a callback and with one.
	maxCaptured, maxCapturedBeside = 16 << 20, 1 << 20
	// waitingLines is how far a callback may fall behind before the process is held up.
	waitingLines = 1024
	// finalSilence is the silence after which a process that has ended is taken to have said all.
	finalSilence = 250 * time.Millisecond
)

// job is a process that a plugin has started.
type job struct {
	id            int
	name, command string
	plugin        string
	rt            *runtime
	seat          *seat // Set if it lasts as long as that session, through a reload too.
	startedIn     string
	began         time.Time
	cmd           *exec.Cmd
	kill          context.CancelFunc
	letGo         func() // Of a prompt that is held for it.
	streams       [2]stream

	exited  chan struct{} // Its process has ended, and its lines have been passed on.
	settled chan struct{} // And on_exit has run.
	code    int           // Set before exited closes.
	took    time.Duration

	mu       sync.Mutex
	audience *jobAudience
}

// jobAudience is the Lua that hears of a job.
type jobAudience struct {
	jobCallbacks
	o *owner
	e *errand // Held until the job ends or has another audience.
}

type jobCallbacks struct {
	OnStdout *lua.LFunction `lua:"on_stdout"`
	OnStderr *lua.LFunction `lua:"on_stderr"`
	OnExit   *lua.LFunction `lua:"on_exit"`
}

// forStream returns the callback for stdout, which is 0, or for stderr.
func (c jobCallbacks) forStream(i int) *lua.LFunction {
	if i == 0 {
		return c.OnStdout
	}
	return c.OnStderr
}

var streamNames = [2]string{"stdout", "stderr"}

// stream is what is kept of a job's output. The job's lock guards it.
type stream struct {
	all       []byte
	room      int
	truncated bool
	tail      []string
	keep      int
}

func (s *stream) add(line string) {
	s.truncated = s.truncated || len(s.all)+len(line) >= s.room
	if !s.truncated {
		s.all = append(append(s.all, line...), '\n')
	}
	s.tail = append(s.tail, line)
	if len(s.tail) > s.keep {
		s.tail = s.tail[1:]
	}
}

type jobLine struct {
	stream int
	text   string
	size   int
}

// start starts the process, with a pipe for each stream that has no other place to go.
func (j *job) start(ctx context.Context, piped [2]bool, maxLine int) error {
	var readers [2]*os.File
	for i, target := range []*io.Writer{&j.cmd.Stdout, &j.cmd.Stderr} {
		if !piped[i] {
			continue
		}
		r, w, err := os.Pipe()
		if err != nil {
			return errors.Join(err, readers[0].Close())
		}
		defer w.Close()
		readers[i], *target = r, w
	}
	closeReaders := func() { _, _ = readers[0].Close(), readers[1].Close() }
	group, err := procgroup.Start(j.cmd)
	if err != nil {
		closeReaders()
		return err
	}
	ctx, j.kill = context.WithCancel(ctx)
	killed := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(killed)
		group.Kill()
		time.AfterFunc(100*time.Millisecond, closeReaders) // A daemon may hold the pipes.
	})
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_ = j.cmd.Wait() // The status is in ProcessState.
	}()
	go func() {
		j.pump(ctx, readLinesOf(readers, maxLine), gone)
		<-gone
		j.code, _ = procgroup.Status(j.cmd.ProcessState)
		j.took = time.Since(j.began)
		if !disarm() {
			<-killed
		}
		group.Stop()
		closeReaders()
		j.finish()
	}()
	return nil
}

// readLinesOf queues each line until the pipes close.
func readLinesOf(readers [2]*os.File, maxLine int) <-chan jobLine {
	queue := make(chan jobLine, waitingLines)
	var reading sync.WaitGroup
	for i, r := range readers {
		if r == nil {
			continue
		}
		reading.Go(func() {
			in := lines.NewReader(r, maxLine)
			defer in.Release()
			for line, size, err := in.Next(); err == nil; line, size, err = in.Next() {
				queue <- jobLine{i, strings.ToValidUTF8(strings.TrimSuffix(string(line), "\r"), "\uFFFD"), size}
			}
		})
	}
	go func() {
		reading.Wait()
		close(queue)
	}()
	return queue
}

// pump passes on the lines. A child may keep the pipes open for ever, so a plugin
// that reads them learns of the end from a last line, and no prompt is held beyond that.
func (j *job) pump(ctx context.Context, queue <-chan jobLine, gone <-chan struct{}) {
	var silence <-chan time.Time
	for {
		select {
		case line, open := <-queue:
			if !open {
				return
			}
			j.pass(ctx, line)
		case <-gone:
			gone = nil
		case <-silence:
			if j.heardBy().OnStdout != nil {
				j.letGo()
			}
			continue
		}
		if gone == nil {
			silence = time.After(finalSilence)
		}
	}
}

func (j *job) heardBy() *jobAudience {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.audience
}

func (j *job) pass(ctx context.Context, line jobLine) {
	j.mu.Lock()
	j.streams[line.stream].add(line.text)
	a := j.audience
	j.mu.Unlock()
	if fn := a.forStream(line.stream); fn != nil && ctx.Err() == nil {
		j.tell(a, fn, lua.LString(line.text), lua.LString(streamNames[line.stream]), lua.LNumber(line.size))
	}
}

func (j *job) tell(a *jobAudience, fn *lua.LFunction, args ...lua.LValue) {
	err := a.e.do(a.e.ctx, a.o, func(c *call) error {
		c.job = j
		_, err := vm.Call(c.L, fn, append([]lua.LValue{lua.LNumber(j.id)}, args...)...)
		return err
	})
	a.e.fail(a.o, err)
	if errors.Is(err, vm.ErrBusy) || errors.Is(err, vm.ErrMemory) {
		j.kill() // Every further line would cost as much.
	}
}

func (j *job) finish() {
	j.mu.Lock()
	a := j.audience
	close(j.exited)
	j.mu.Unlock()
	if a.OnExit != nil {
		j.tell(a, a.OnExit, lua.LNumber(j.code))
	}
	close(j.settled)
	j.kill()
	a.e.release()
}

func (j *job) running() bool { return !closed(j.exited) }

// forgetOutput frees large output.
func (j *job) forgetOutput() {
	const small = 256 << 10
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := range j.streams {
		if s := &j.streams[i]; len(s.all) > small {
			s.all, s.truncated = slices.Clone(s.all[:small]), true
		}
	}
}

func (j *job) elapsed() time.Duration {
	if j.running() {
		return time.Since(j.began)
	}
	return cmp.Or(j.took, time.Nanosecond)
}
