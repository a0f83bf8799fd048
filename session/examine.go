package session

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// Finding is the outcome of a check of the user's set-up.
type Finding struct {
	Area string
	Text string
	// Remedy is empty if all is well.
	Remedy string
}

// notices is a client that keeps warnings, and answers no question.
type notices struct {
	mu   sync.Mutex
	seen []string
}

func (n *notices) Event(e Event) {
	if notice, ok := e.(Notice); ok && notice.Warning {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.seen = append(n.seen, notice.Text)
	}
}

func (*notices) Ask(context.Context, Question) Choice { return Unanswered }

// Examine checks all that a session in a folder would use, without saving one or asking a model anything.
func (h *Host) Examine(dir string) []Finding {
	const config, mend = "config", "See to that, and run this again."
	client := new(notices)
	s, err := h.build(Setup{ID: "examined", Dir: dir, Client: client, Offline: true})
	if err != nil {
		return []Finding{{config, err.Error(), mend + " Nothing else can be checked until then."}}
	}
	defer s.release()
	var found []Finding
	if err := s.Ready(s.ctx); err != nil {
		found = append(found, Finding{config, err.Error(), mend})
	}
	var others []Finding
	for _, f := range s.features() {
		if f.Examine != nil {
			others = append(others, f.Examine(s.ctx)...)
		}
	}
	client.mu.Lock()
	defer client.mu.Unlock()
	for _, warning := range client.seen {
		if !slices.ContainsFunc(others, func(f Finding) bool { return f.Remedy != "" && strings.Contains(warning, f.Text) }) {
			found = append(found, Finding{config, warning, mend})
		}
	}
	if found == nil {
		found = []Finding{{Area: config, Text: "The files in " + h.Dirs.Config + ", and the project's, are in order."}}
	}
	return append(found, others...)
}
