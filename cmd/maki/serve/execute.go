package serve

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/session"
	"maki/session/headless"
	"maki/session/hub"
	"maki/session/store"
)

// order is the body of /execute.
type order struct {
	Task      string `json:"task"`
	SessionID string `json:"session_id"`
}

func parseOrder(body []byte) (o order, err error) {
	const form = `the body must be {"task": "…"}, with "session_id" to go on with a session`
	// A misspelt session_id must not quietly start a new session.
	err = json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &o, json.RejectUnknownMembers(true))
	if bad, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		return o, session.Invalid("unknown member %.60q; %s", bad.JSONPointer.LastToken(), form)
	} else if err != nil {
		return o, session.Invalid("%.200s; %s", jsonx.Explain(err), form)
	} else if strings.TrimSpace(o.Task) == "" {
		return o, session.Invalid("there is no task; %s", form)
	}
	return order{strings.TrimSpace(o.Task), strings.TrimSpace(o.SessionID)}, nil
}

// execute runs one prompt. If the client leaves, the work goes on.
func (s *Server) execute(w http.ResponseWriter, r *http.Request) {
	var o order
	err := s.bodies.read(w, r, func(body []byte) (err error) {
		o, err = parseOrder(body)
		return err
	})
	if err != nil {
		s.refuse(w, r, statusOf(err), err.Error())
		return
	}
	guest, printer := s.hub.Script(), headless.Silent(s.host.Secrets)
	var open *session.Session
	if setup := (session.Setup{ID: o.SessionID, Client: printer}); o.SessionID == "" {
		open, err = guest.New(setup)
	} else {
		open, err = guest.Load(setup, false)
	}
	if err != nil {
		s.refuse(w, r, statusOf(err), err.Error())
		return
	}

	var outcome session.Outcome
	var result headless.Result
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer guest.CloseAll() // Before the answer, so that the next call does not find the session busy.
		outcome, result = printer.Run(context.Background(), open, []session.Block{{Text: o.Task}})
	}()
	select {
	case <-ended:
		s.answer(w, r, s.statusOfOutcome(outcome), result)
	case <-r.Context().Done():
	}
}

func (s *Server) statusOfOutcome(o session.Outcome) int {
	switch {
	case o.Err != nil:
		return statusOf(o.Err)
	case o.Mistaken:
		return http.StatusBadRequest
	case o.Stop == session.Cancelled && s.hub.Closed():
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}

// statusOf is the one place where an error gets its status.
func statusOf(err error) int {
	_, invalid := errors.AsType[session.InvalidError](err)
	failure, ofProvider := errors.AsType[*providers.Error](err)
	switch {
	case invalid:
		return http.StatusBadRequest
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errTooSlow):
		return http.StatusRequestTimeout
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, hub.ErrBusy), errors.Is(err, store.ErrLocked):
		return http.StatusConflict
	case errors.Is(err, hub.ErrFull), errors.Is(err, hub.ErrClosed):
		return http.StatusServiceUnavailable
	case ofProvider && (failure.TimedOut || failure.Status == http.StatusGatewayTimeout || failure.Status == http.StatusRequestTimeout):
		return http.StatusGatewayTimeout
	case ofProvider:
		return http.StatusBadGateway
	}
	return http.StatusInternalServerError
}
