package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/pack"
	"maki/tools/workspace"
)

func jobAPI() topic {
	return topic{"Jobs", "A job runs on this machine, with no input and without Maki's keys in its environment. A plugin sees only its own jobs.", []*function{
		def("fn.jobstart(cmd, opts?)", jobStart, "Starts a shell command, or a list of words, and returns its id. on_stdout and on_stderr get `(id, line, stream, bytes)`, and on_exit `(id, code)`. "+
			"scope is `task` (it ends with its tool call or a cancel), `plugin`, or `{session = id}`, which lasts through a reload. stdout and stderr may be false, or a file to append to.").needs(pack.Run),
		def("fn.jobstop(id)", jobStop, "Kills a job and all that it has started.").needs(pack.Run),
		def("fn.jobwait(id, ms?)", jobWait, "Waits for a job, for 30 seconds by default. After a timeout it goes on running.").needs(pack.Run).waits(),
		def("fn.jobinfo(id)", jobInfoOf, "Describes a job, with its last lines.").needs(pack.Run),
		def("fn.joblist(session?)", jobList, "Lists the jobs, or those of one session.").needs(pack.Run),
		def("fn.jobfind(name)", jobFind, "Returns the id of the running job of a name.").needs(pack.Run),
		def("fn.jobattach(id, callbacks)", jobAttach, "Gives a job new callbacks.").needs(pack.Run),
		def("fn.jobforget(id)", jobForget, "Drops a job that has ended.").needs(pack.Run),
		def("fn.executable(name)", executable, "1 if there is such a program, or else 0.").needs(pack.FSRead),
	}}
}

type jobOptions struct {
	jobCallbacks
	Dir     string            `lua:"cwd"`
	Env     map[string]string `lua:"env"`
	Scope   lua.LValue        `lua:"scope"`
	Stdout  lua.LValue        `lua:"stdout"`
	Stderr  lua.LValue        `lua:"stderr"`
	Tail    *int              `lua:"tail" min:"0"`
	MaxLine int               `lua:"max_line_bytes" min:"0"`
	Name    string            `lua:"name"`
}

func (c *call) jobCommand(command lua.LValue, opts jobOptions) (cmd *exec.Cmd, shown string, err error) {
	var words []string
	if err := bind.Decode(command, &words); err != nil || len(words) == 0 {
		return nil, "", misusef("bad argument #1: cmd must be a string, or a list of strings")
	}
	shown = strings.Join(words, " ")
	if command.Type() != lua.LTTable {
		words = []string{workspace.ShellPath(), "-c", "--", words[0]}
	}
	cmd = exec.Command(words[0], words[1:]...)
	cmd.Dir = c.absolute(opts.Dir)
	if c.seat != nil {
		cmd.Env = c.seat.s.ChildEnv()
	} else {
		cmd.Env = c.rt.environ()
	}
	cmd.Env = append(cmd.Env, "PWD="+cmd.Dir)
	for name, value := range opts.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
		return nil, "", fmt.Errorf("cwd %s is not a folder", cmd.Dir)
	}
	if program := words[0]; filepath.Base(program) != program && executable(c, c.resolveIn(cmd.Dir, program)) == 0 {
		return nil, "", fmt.Errorf("%s is not a program", program)
	}
	return cmd, shown, cmd.Err
}

func jobStart(c *call, command lua.LValue, opts jobOptions) (int, error) {
	cmd, shown, err := c.jobCommand(command, opts)
	if err != nil {
		return 0, err
	}
	j := &job{
		name:    opts.Name,
		command: shown,
		plugin:  c.o.String(),
		rt:      c.rt,
		began:   time.Now(),
		cmd:     cmd,
		letGo:   func() {},
		exited:  make(chan struct{}),
		settled: make(chan struct{}),
	}
	if c.seat != nil {
		j.startedIn = c.seat.s.ID
	}
	if _, err := jobFind(c, opts.Name); err == nil {
		return 0, fmt.Errorf("a job named %q is running already", opts.Name)
	}
	var piped [2]bool
	writers := [2]*io.Writer{&cmd.Stdout, &cmd.Stderr}
	for i, to := range []lua.LValue{opts.Stdout, opts.Stderr} {
		j.streams[i] = stream{room: maxCaptured, keep: min(valueOr(opts.Tail, 20), 1024)}
		if opts.forStream(i) != nil {
			j.streams[i].room = maxCapturedBeside
		}
		if path, isPath := to.(lua.LString); isPath {
			f, err := c.openToAppend(string(path))
			if err != nil {
				return 0, err
			}
			defer f.Close()
			*writers[i] = f
		}
		piped[i] = to == nil || to == lua.LNil || to == lua.LTrue
	}
	life, err := c.scopeJob(j, opts)
	if err != nil {
		return 0, err
	}
	err = c.rt.m.jobs.add(j, func() error { return j.start(life, piped, cmp.Or(min(opts.MaxLine, maxCaptured), 1<<20)) })
	if err != nil {
		j.audience.e.release()
		return 0, err
	}
	if st := cmp.Or(j.seat, c.seat); st != nil {
		release := st.s.Occupy()
		go func() {
			defer release()
			<-j.settled
		}()
	}
	if c.tool != nil && j.audience.e == c.errand {
		c.tool.atEnd(j.kill)
	}
	return j.id, nil
}

// scopeJob gives a job its audience, and returns the context that it ends with.
func (c *call) scopeJob(j *job, opts jobOptions) (life context.Context, err error) {
	heard := opts.jobCallbacks != jobCallbacks{}
	scope := cmp.Or(opts.Scope, lua.LNil)
	st := c.seat
	switch table, isTable := scope.(*lua.LTable); {
	case isTable:
		var named sessionOption
		if err := bind.Decode(table, &named); err != nil {
			return nil, misuse{bind.Under("scope", err)}
		}
		if st, err = c.session(named); err != nil {
			return nil, err
		}
		j.seat, j.startedIn = st, st.s.ID
		life = st.s.Context()
	case scope == lua.LString("plugin"):
		life = c.o.ctx
	case scope != lua.LNil && scope != lua.LString("task"):
		return nil, misusef(`scope must be "task", "plugin" or {session = id}`)
	case c.tool != nil || heard && !c.o.loading():
		c.hold()
		j.audience = &jobAudience{opts.jobCallbacks, c.o, c.errand}
		return c.errand.ctx, nil
	default: // Nothing is to wait for it, but a cancel still ends it.
		var cancel context.CancelFunc
		life, cancel = context.WithCancel(c.o.ctx)
		j.audience = &jobAudience{opts.jobCallbacks, c.o, c.o.errand(st)}
		context.AfterFunc(j.audience.e.ctx, cancel)
		c.whenCancelled(func(string) { cancel() })
		return life, nil
	}
	j.audience = &jobAudience{opts.jobCallbacks, c.o, c.o.errand(st)}
	if heard && st == c.seat {
		name := j.name
		if c.tool != nil && c.tool.title != c.tool.tool.Name { // The command is often wrapped in a script of the plugin's.
			name = cmp.Or(name, c.tool.title)
		}
		j.letGo = c.outlive(j.audience.e, text.Code(text.Line(cmp.Or(name, j.command), 60)), false)
	}
	return life, nil
}

// ownJobs returns the caller's jobs that match.
func (c *call) ownJobs(match func(*job) bool) []*job {
	return c.rt.m.jobs.find(func(j *job) bool {
		return j.plugin == c.o.String() && (j.rt == c.rt || j.seat != nil && j.seat.rt.Load() == c.rt) && match(j)
	})
}

func (c *call) ownJob(id int) (*job, error) {
	if found := c.ownJobs(func(j *job) bool { return j.id == id }); len(found) > 0 {
		return found[0], nil
	}
	return nil, fmt.Errorf("there is no job %d", id)
}

func jobStop(c *call, id int) {
	j, err := c.ownJob(id)
	if err != nil {
		return
	}
	j.kill()
	if c.tool != nil { // The model has asked for this, so it needs no wake to learn of it.
		j.letGo()
	}
}

type jobOutput struct {
	Stdout    string `lua:"stdout"`
	Stderr    string `lua:"stderr"`
	Code      int    `lua:"exit_code"`
	Truncated bool   `lua:"truncated"`
}

func jobWait(c *call, id int, ms *float64) (*jobOutput, error) {
	j, err := c.ownJob(id)
	if err != nil {
		return nil, err
	}
	limit := duration(valueOr(ms, 30_000), time.Millisecond)
	ctx, cancel := context.WithTimeoutCause(c.ctx, limit, fmt.Errorf("job %d %w, and is still running", id, errTimeout))
	defer cancel()
	ended := j.settled
	if c.job == j {
		ended = j.exited
		if j.running() {
			return nil, errors.New("a job cannot be waited for in a callback for its own output")
		}
	}
	if err := await(ctx, ended); err != nil && j.running() {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	joined := func(i int) string { return strings.TrimSuffix(string(j.streams[i].all), "\n") }
	return &jobOutput{joined(0), joined(1), j.code, j.streams[0].truncated || j.streams[1].truncated}, nil
}

type jobInfo struct {
	ID      int      `lua:"id"`
	Command string   `lua:"command"`
	Name    string   `lua:"name,omitzero"`
	PID     int      `lua:"pid"`
	Session string   `lua:"session,omitzero"`
	Status  string   `lua:"status" oneof:"running exited"`
	Code    *int     `lua:"exit_code"`
	Elapsed float64  `lua:"elapsed_secs"`
	Stdout  []string `lua:"stdout_lines"`
	Stderr  []string `lua:"stderr_lines"`
}

func (j *job) info() *jobInfo {
	info := &jobInfo{ID: j.id, Command: j.command, Name: j.name, PID: j.cmd.Process.Pid, Status: "running", Elapsed: j.elapsed().Seconds()}
	if j.seat != nil {
		info.Session = j.seat.s.ID
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	info.Stdout, info.Stderr = slices.Clone(j.streams[0].tail), slices.Clone(j.streams[1].tail)
	if !j.running() {
		info.Status, info.Code = "exited", &j.code
	}
	return info
}

func jobInfoOf(c *call, id int) (*jobInfo, error) {
	j, err := c.ownJob(id)
	if err != nil {
		return nil, err
	}
	return j.info(), nil
}

func jobList(c *call, session string) []*jobInfo {
	return mapped(c.ownJobs(func(j *job) bool { return session == "" || j.startedIn == session }), (*job).info)
}

func jobFind(c *call, name string) (int, error) {
	if found := c.ownJobs(func(j *job) bool { return name != "" && j.name == name && j.running() }); len(found) > 0 {
		return found[0].id, nil
	}
	return 0, fmt.Errorf("no job named %q is running", name)
}

func jobAttach(c *call, id int, callbacks jobCallbacks) error {
	j, err := c.ownJob(id)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	old := j.audience
	if j.running() && old.o == c.o {
		j.audience = &jobAudience{callbacks, c.o, old.e}
		return nil
	}
	fresh := &jobAudience{callbacks, c.o, c.o.errand(cmp.Or(j.seat, c.seat))}
	if j.running() { // The old one went with a reload.
		j.audience = fresh
		old.e.release()
		return nil
	}
	defer fresh.e.release()
	return c.spawn(fresh.e, func(begun func()) {
		begun()
		if callbacks.OnExit != nil {
			j.tell(fresh, callbacks.OnExit, lua.LNumber(j.code))
		}
	})
}

func jobForget(c *call, id int) {
	if j, err := c.ownJob(id); err == nil && !j.running() {
		c.rt.m.jobs.forget(func(other *job) bool { return other == j })
	}
}

func executable(c *call, name string) int {
	if filepath.Base(name) != name {
		name = c.absolute(name)
	}
	if _, err := exec.LookPath(name); err != nil {
		return 0
	}
	return 1
}
