//go:build unix

package procgroup

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

type osGroup struct {
	leader   int // Also the id of the process group and of the session.
	watchdog *exec.Cmd
	lifeline *os.File
}

// watchScript reads the group's id, then waits for its input to end, which
// happens only if Maki dies without cleaning up.
const watchScript = `read -r id || exit; read -r _; kill -s KILL -- "-$id"; pkill -KILL -s "$id"`

// enlistScript has the command give its own id, so that at no moment does it run unwatched.
const enlistScript = `echo $$ >&3; exec "$0" "$@" 3>&-`

func (g *osGroup) start(cmd *exec.Cmd) error {
	g.watchdog = exec.Command("/bin/sh", "-c", watchScript)
	g.watchdog.Env = []string{"PATH=/usr/bin:/bin"}
	g.watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Editors kill Maki's whole group.
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer watched.Close()
	g.watchdog.Stdin, g.lifeline = watched, lifeline
	if err := g.watchdog.Start(); err != nil {
		return errors.Join(err, lifeline.Close())
	}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", enlistScript, cmd.Path}, cmd.Args[1:]...)
	cmd.ExtraFiles = []*os.File{lifeline}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		g.release()
		return err
	}
	g.leader = cmd.Process.Pid
	return nil
}

func (g *osGroup) alive() bool { return len(members(g.leader)) > 0 }

func (g *osGroup) end(force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-g.leader, signal)
	for _, pid := range members(g.leader) {
		if group, err := syscall.Getpgid(pid); err == nil && group != g.leader {
			_ = syscall.Kill(pid, signal) // timeout(1) and job control make groups of their own.
		}
	}
}

func (g *osGroup) release() {
	_ = g.watchdog.Process.Kill()
	_ = g.watchdog.Wait()
	_ = g.lifeline.Close()
}

// Status returns a finished command's exit code. For one ended by a signal,
// that is 128 plus the signal's number, and signal is the number.
func Status(state *os.ProcessState) (code, signal int) {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), int(status.Signal())
	}
	return state.ExitCode(), 0
}
