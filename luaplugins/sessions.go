package luaplugins

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"maki/luaplugins/pack"
	"maki/session"
	"maki/session/store"
)

const (
	maxNotice         = 1 << 20
	maxWaitingNotices = 5000
)

func sessionAPI() topic {
	return topic{"Sessions", "The current session is the one that caused the running task, or else the one last used. A project's plugins reach only that project's sessions.", []*function{
		def("session.current()", currentSession, "The id of the current session."),
		def("session.notify(text, opts?)", notifySession, "Gives the model a message at its next step. With wake, which needs `agent`, that starts a turn: inside the open prompt if a command or "+
			"a TurnEnd listener asks, and otherwise as a monitor's report would. display is a line for the user.").needs(pack.SessionWrite),
		def("session.prompt(text, opts?)", promptSession, "Sends text as the user would, but never as a command. It returns `started` or `queued`.").needs(pack.Agent | pack.SessionWrite).waits(),
		def("session.read(opts?)", readSession, "How a session stands.").waits(),
		def("session.messages(opts?)", sessionMessages, "What the model is sent, or the last messages of that.").needs(pack.SessionRead).waits(),
		def("session.export(opts?)", exportSession, "A session as a document for session.new.").needs(pack.SessionRead).waits(),
		def("session.new(document?)", newSession, "Saves a new session in the current folder, and returns its id. With a prompt, which needs `agent`, it also runs, and what it would ask is denied.").needs(pack.SessionWrite).waits(),
		def("session.list()", listSessions, "The saved sessions of the current folder, newest first.").waits(),
		def("session.live()", liveSessions, "The open sessions.").waits(),
		def("session.set_mode(mode, opts?)", setMode, "Sets `build` or `plan`.").needs(pack.SessionSettings).waits(),
		def("session.set_title(spec)", setTitle, "Renames a session.").needs(pack.SessionSettings).waits(),
		def("session.delete(id)", deleteSession, "Deletes a saved session of the current folder that is not open.").needs(pack.SessionWrite).waits(),
		def("session.focus(id)", func(string) error { return nil }, "Has no effect."),
		def("plan.read(opts?)", readPlan, "The plan file of a session.").needs(pack.SessionRead).waits(),
	}}
}

type sessionOption struct {
	Session string `lua:"session"`
}

func (c *call) session(named sessionOption) (*seat, error) {
	st := c.current()
	if named.Session != "" && (st == nil || st.s.ID != named.Session) {
		c.rt.m.mu.Lock()
		st = c.rt.m.seats[named.Session]
		c.rt.m.mu.Unlock()
		if st == nil || st.rt.Load() != c.rt || !st.live.Load() {
			return nil, fmt.Errorf("session %.140q is not open", named.Session)
		}
	}
	if st == nil || st.s.Context().Err() != nil {
		return nil, errors.New("no session is open")
	}
	return st, nil
}

func currentSession(c *call) (string, error) {
	if st := c.current(); st != nil {
		return st.s.ID, nil
	}
	return "", errors.New("no session is open")
}

type noticeOptions struct {
	sessionOption
	Wake    bool   `lua:"wake"`
	Display string `lua:"display"`
}

// checkNotice returns why a message for the model cannot be taken, if it cannot.
func (st *seat) checkNotice(message string) error {
	switch {
	case strings.TrimSpace(message) == "":
		return errors.New("the text is blank")
	case len(message) > maxNotice:
		return fmt.Errorf("the text is longer than %d MiB", maxNotice>>20)
	case st.notices.Add(1+int64(len(message))>>10) > maxWaitingNotices:
		return errors.New("the session has too many messages waiting")
	}
	return nil
}

func notifySession(c *call, message string, opts noticeOptions) error {
	if err := c.o.may(pack.Agent); opts.Wake && err != nil {
		return err
	}
	st, err := c.session(opts.sessionOption)
	if err == nil {
		err = st.checkNotice(message)
	}
	if err != nil {
		return err
	}
	mask := c.rt.m.host.Secrets.Mask
	return c.report(st, session.Report{Text: mask(message), Display: mask(opts.Display), Wake: opts.Wake, Verbatim: true})
}

func promptSession(c *call, message string, opts sessionOption) (string, error) {
	st, err := c.session(opts)
	if err == nil {
		err = st.checkNotice(message)
	}
	if err != nil {
		return "", err
	}
	message = c.rt.m.host.Secrets.Mask(message)
	st.mu.Lock()
	st.pluginPrompts = append(st.pluginPrompts, message)
	st.mu.Unlock()
	state, blocks := "started", []session.Block{{Text: message}}
	host := c.host()
	if betweenTurns := host.nextRun != nil && host.command == nil; st.s.Busy() && !betweenTurns {
		state = "queued"
	}
	if st == host.seat && host.command != nil && host.ctx.Err() == nil {
		return state, host.command.Send(blocks...)
	}
	if joined, err := st.s.Steer(blocks, nil); joined || err != nil {
		return state, err
	}
	// With no prompt open there is no Stop button, so the limits of a wake hold.
	st.takePluginPrompt(message)
	st.s.Report(session.Report{Text: message, Display: message, Verbatim: true, Wake: true})
	if !st.s.Busy() {
		state = "queued"
	}
	return state, nil
}

type sessionEntry struct {
	ID      string `lua:"id"`
	Title   string `lua:"title"`
	Updated int64  `lua:"updated_at"`
	Status  string `lua:"status,omitzero"`
	Focused *bool  `lua:"focused"`
}

type sessionState struct {
	sessionEntry
	contextData
	Dir      string       `lua:"cwd"`
	Model    string       `lua:"model"`
	Mode     session.Mode `lua:"mode"`
	Thinking string       `lua:"thinking"`
	Fast     bool         `lua:"fast"`
	Usage    usageData    `lua:"usage"`
	Cost     *float64     `lua:"cost"`
	Queue    struct {
		Count int `lua:"count"`
	} `lua:"queue"`
}

func (st *seat) entry() sessionEntry {
	status := st.s.Status()
	return sessionEntry{
		ID:      st.s.ID,
		Title:   status.Title,
		Updated: cmp.Or(status.Updated, time.Now()).Unix(),
		Status:  valueOr(st.status.Load(), "idle"),
		Focused: new(st.focused()),
	}
}

func readSession(c *call, opts sessionOption) (*sessionState, error) {
	st, err := c.session(opts)
	if err != nil {
		return nil, err
	}
	o, status := st.s.Options(), st.s.Status()
	state := &sessionState{
		sessionEntry: st.entry(), contextData: contextData{status.Context, status.Window},
		Dir: st.s.Dir(), Model: o.Model.Spec(), Mode: o.Mode, Thinking: string(o.Effort), Usage: usageOf(status.Spent), Cost: status.Spent.KnownCost(),
	}
	state.Queue.Count = status.Reports
	return state, nil
}

func listSessions(c *call) (entries []sessionEntry, _ error) {
	for info := range c.rt.m.host.List(c.dir(), store.Info{}) {
		entries = append(entries, sessionEntry{ID: info.ID, Title: info.Title, Updated: info.Updated.Unix()})
	}
	return entries, nil
}

func liveSessions(c *call) (entries []sessionEntry, _ error) {
	for _, st := range c.rt.seats() {
		if st.live.Load() {
			entries = append(entries, st.entry())
		}
	}
	return entries, nil
}

func setMode(c *call, mode session.Mode, opts sessionOption) error {
	st, err := c.session(opts)
	if err != nil {
		return err
	}
	return st.s.SetMode(mode)
}

// saved fails unless a session is among those that list returns.
func (c *call) saved(id string) error {
	for info := range c.rt.m.host.List(c.dir(), store.Info{}) {
		if info.ID == id {
			return nil
		}
	}
	return fmt.Errorf("this folder has no session %.140q", id)
}

type titleSpec struct {
	ID    string `lua:"id"`
	Title string `lua:"title,required"`
}

func setTitle(c *call, spec titleSpec) error {
	if st, err := c.session(sessionOption{spec.ID}); err == nil {
		spec.ID = st.s.ID
	} else if err := c.saved(spec.ID); err != nil {
		return err
	}
	_, err := c.rt.m.host.SetTitle(spec.ID, spec.Title)
	return err
}

func deleteSession(c *call, id string) error {
	if _, err := c.rt.m.host.Get(id); err == nil {
		return errors.New("the session is open")
	}
	if err := c.saved(id); err != nil {
		return err
	}
	return c.rt.m.host.Delete(id)
}

type plan struct {
	Mode    session.Mode `lua:"mode"`
	Path    string       `lua:"path"`
	Content *string      `lua:"content"`
	Ready   bool         `lua:"ready"`
}

func readPlan(c *call, opts sessionOption) (*plan, error) {
	st, err := c.session(opts)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(st.s.PlanPath())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &plan{st.s.Options().Mode, st.s.PlanPath(), nonEmpty(string(content)), len(content) > 0}, err
}
