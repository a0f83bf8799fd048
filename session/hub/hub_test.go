package hub_test

import (
	"sync"
	"testing"
	"time"

	"maki/fixtures/model"
	"maki/fixtures/rig"
	"maki/session"
	"maki/session/headless"
	"maki/session/hub"
)

// stalled is a client that stops reading at the first text.
type stalled struct {
	session.Client
	stall func()
}

func (c stalled) Event(e session.Event) {
	if _, ok := e.(session.Text); ok {
		c.stall()
	}
}

func TestStalledClientHoldsUpNoOtherSession(t *testing.T) {
	r := rig.New(t)
	host := r.Host()
	h, err := hub.New(host, r.Project, 100*time.Millisecond)
	rig.Must(t, err)
	defer h.Close()
	began, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	quiet := headless.Silent(host.Secrets)
	held, err := h.Script().New(session.Setup{Client: stalled{quiet, sync.OnceFunc(func() { close(began); <-resume })}})
	rig.Must(t, err)
	r.Model.Queue(model.Say("unread"))
	held.Prompt([]session.Block{{Text: "go"}}, func(session.Outcome) {})
	<-began

	other, err := h.Guest().New(session.Setup{Client: quiet})
	rig.Must(t, err)
	go h.Sweep(t.Context())
	rig.Eventually(t, "the idle session left memory", func() bool {
		_, err := host.Get(other.ID)
		return err != nil
	})
}
