package session

import (
	"context"
	"fmt"

	"maki/session/permission"
	"maki/tools/workspace/ssh"
)

// remoteFeature is the name under which the user sets the SSH workspace up, or turns it off.
const remoteFeature = "maki_ssh"

// remote returns the session's workspace if that is an SSH host, or else nil.
func (s *Session) remote() *ssh.Workspace {
	w, _ := s.env.Workspace.(*ssh.Workspace)
	return w
}

// target is the SSH host that the settings name, if any.
func (s *Session) target() (ssh.Target, error) {
	if s.Settings().Disabled[remoteFeature] {
		return ssh.Target{}, nil
	}
	return ssh.FromEnv(s.Catalog().Env, s.host.Dirs.Home)
}

// moveToHost makes the host that the settings name the workspace. It does not connect.
func (s *Session) moveToHost() error {
	target, err := s.target()
	if err != nil || target.Host == "" {
		return err
	}
	w := s.host.connections.Open(target, s.Settings)
	s.env.Local = s.env.Fork("")
	s.env.Workspace, s.env.Dir, s.env.ProjectRoot = w, w.Root(), w.Root().Real
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refreshPolicyLocked()
	return nil
}

// extendPolicy has the gate judge what is needed on the host, if there is one.
func (s *Session) extendPolicy(policy *permission.Policy) {
	if w := s.remote(); w != nil {
		policy.Extend(w.Root().Real, func() (permission.Files, string, error) { return w.View() })
	}
}

// reachHost connects before a turn, so that the model is told of the host and its
// instructions. If that fails the turn goes on, and each call says why it cannot be made.
func (s *Session) reachHost(ctx context.Context) {
	w := s.remote()
	if s.opened.Offline {
		return
	}
	if runOf(ctx) != nil {
		w.Obey(ctx)
	}
	if err := w.Connect(ctx); err != nil && ctx.Err() == nil {
		s.ShowFailure(err)
	}
}

// guardWorkspace returns a check that fails once a project that has been trusted
// since the session opened names another workspace. Carrying on would do, in one
// place, the work that is meant for another.
func (s *Session) guardWorkspace() func() error {
	_, wasTrusted := s.Project()
	opened, _ := s.target()
	return func() error {
		if _, trusted := s.Project(); wasTrusted || !trusted {
			return nil
		}
		now, err := s.target()
		if err == nil && now != opened && now.Host != "" {
			err = Invalid("the project, which is now trusted, makes the SSH host %s the workspace, and that is settled when a session opens. "+
				"Trust the project for good, if you have not, and start a new session", now)
		}
		return err
	}
}

// remoteWhereabouts tells the model that it works on a host.
func remoteWhereabouts(w *ssh.Workspace) string {
	place := fmt.Sprintf("Your workspace is the SSH host %s, not this machine: the ssh_ tools and monitors all work there. "+
		"Give them paths relative to the working directory; they reject absolute paths, .. and symlinks.", w.Host())
	system, root := w.Platform()
	if root == "" {
		return place + fmt.Sprintf("\nWorking directory: %q", w.Target().Folder())
	}
	return place + fmt.Sprintf("\nWorking directory: %q\nPlatform: %s. Shell: %s.", root, system, w.Shell())
}
