package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"maki/internal/jsonx"
	"maki/luaplugins/pack"
	"maki/providers"
	"maki/session"
)

// message is a message in upstream's form, where tool results are the user's.
type message struct {
	Role    string  `lua:"role,required" oneof:"user assistant"`
	Kind    string  `lua:"kind" oneof:"turn observation context_update"`
	Display string  `lua:"display_text,omitzero"`
	Content []block `lua:"content"`
}

type block struct {
	Type     string       `lua:"type,required" oneof:"text thinking tool_use tool_result image"`
	Text     string       `lua:"text,omitzero"`
	Thinking string       `lua:"thinking,omitzero"`
	ID       string       `lua:"id,omitzero"`
	Name     string       `lua:"name,omitzero"`
	Input    jsonx.Raw    `lua:"input,omitzero"`
	CallID   string       `lua:"tool_use_id,omitzero"`
	Content  *string      `lua:"content"`
	Failed   *bool        `lua:"is_error"`
	Source   *imageSource `lua:"source"`
}

type imageSource struct {
	MediaType string `lua:"media_type"`
	Data      string `lua:"data"`
}

// messagesOf splits a message where its kind changes, since Maki puts its notes beside what the user wrote.
func messagesOf(m providers.Message) (messages []message) {
	role := "user"
	if m.Role == providers.Assistant {
		role, messages = "assistant", []message{{Role: "assistant", Kind: "turn"}}
	}
	for _, p := range m.Parts {
		kind := kindOf(p.Origin)
		if len(messages) == 0 || messages[len(messages)-1].Kind != kind {
			messages = append(messages, message{Role: role, Kind: kind})
		}
		last := &messages[len(messages)-1]
		last.Content = append(last.Content, blockOf(p))
	}
	return messages
}

func kindOf(origin providers.Origin) string {
	switch origin {
	case providers.FromReport:
		return "observation"
	case providers.FromMaki:
		return "context_update"
	}
	return "turn"
}

func blockOf(p providers.Part) block {
	switch p.Kind {
	case providers.ThoughtPart:
		return block{Type: "thinking", Thinking: p.Text}
	case providers.CallPart:
		return block{Type: "tool_use", ID: p.CallID, Name: p.Name, Input: p.Input()}
	case providers.ResultPart:
		return block{Type: "tool_result", CallID: p.CallID, Content: &p.Text, Failed: &p.Failed}
	case providers.ImagePart:
		return block{Type: "image", Source: (*imageSource)(p.Image)}
	}
	return block{Type: "text", Text: p.Text}
}

// parts leaves out thinking, which no provider would take without its signature.
func (m message) parts() (parts []providers.Part) {
	for _, b := range m.Content {
		switch {
		case b.Type == "tool_use":
			parts = append(parts, providers.Part{Kind: providers.CallPart, CallID: b.ID, Name: b.Name, Args: string(b.Input)})
		case b.Type == "tool_result":
			parts = append(parts, providers.Part{Kind: providers.ResultPart, CallID: b.CallID, Text: valueOr(b.Content, ""), Failed: valueOr(b.Failed, false)})
		case b.Type == "image" && b.Source != nil:
			parts = append(parts, providers.Part{Kind: providers.ImagePart, Image: (*providers.Image)(b.Source)})
		case strings.TrimSpace(b.Text) != "":
			parts = append(parts, providers.Text(b.Text))
		}
	}
	return parts
}

type messageOptions struct {
	sessionOption
	Last *int `lua:"last" min:"0"`
}

func sessionMessages(c *call, opts messageOptions) (messages []message, err error) {
	st, err := c.session(opts.sessionOption)
	if err != nil {
		return nil, err
	}
	last := valueOr(opts.Last, math.MaxInt)
	for _, m := range st.s.Recent(last) {
		messages = append(messages, messagesOf(m)...)
	}
	return messages[max(0, len(messages)-last):], nil
}

type document struct {
	Format   int          `lua:"format"`
	Model    string       `lua:"model"`
	Mode     session.Mode `lua:"mode" oneof:"build plan"`
	Thinking string       `lua:"thinking"`
	Fast     bool         `lua:"fast"`
	Title    string       `lua:"title"`
	Facts    struct{}     `lua:"facts"`
	Messages []message    `lua:"messages"`
}

func exportSession(c *call, opts sessionOption) (*document, error) {
	st, err := c.session(opts)
	if err != nil {
		return nil, err
	}
	o := st.s.Options()
	messages, err := sessionMessages(c, messageOptions{sessionOption: opts})
	return &document{Format: 1, Model: o.Model.Spec(), Mode: o.Mode, Thinking: string(o.Effort), Title: st.s.Status().Title, Messages: messages}, err
}

type newDocument struct {
	document
	Prompt string `lua:"prompt"`
}

// nobody is the client of a session that no user has open.
type nobody struct{}

func (nobody) Event(session.Event)                                  {}
func (nobody) Ask(context.Context, session.Question) session.Choice { return session.Unanswered }

func newSession(c *call, doc newDocument) (id string, err error) {
	const maxRunning = 8
	if err := c.o.may(pack.Agent); err != nil && doc.Prompt != "" {
		return "", err
	}
	if doc.Format > 1 {
		return "", fmt.Errorf("the document has the format %d, and only 1 is known", doc.Format)
	}
	rt, host := c.rt, c.rt.m.host
	if rt.sessionsOpen.Add(1) > maxRunning {
		rt.sessionsOpen.Add(-1)
		return "", errors.New("too many sessions that plugins have started are running")
	}
	s, err := host.New(session.Setup{Dir: c.dir(), Client: nobody{}})
	if err != nil {
		rt.sessionsOpen.Add(-1)
		return "", err
	}
	leave := func(end func(string) error) {
		defer rt.sessionsOpen.Add(-1)
		if open, _ := host.Get(s.ID); open == s { // Else a client has taken it over.
			_ = end(s.ID) // The log has the cause.
		}
	}
	if err := doc.fill(s); err != nil {
		leave(host.Delete)
		return "", err
	}
	if doc.Prompt == "" {
		leave(host.Close)
		return s.ID, nil
	}
	if _, err := s.Steer([]session.Block{{Text: doc.Prompt}}, func(session.Outcome) { go leave(host.Close) }); err != nil {
		leave(host.Delete)
		return "", err
	}
	return s.ID, nil
}

func (doc document) fill(s *session.Session) error {
	var errs []error
	if doc.Model != "" {
		errs = append(errs, s.SetModel(doc.Model, false))
	}
	if doc.Title != "" {
		errs = append(errs, s.SuggestTitle(doc.Title))
	}
	messages := mapped(doc.Messages, func(m message) providers.Message {
		return providers.Message{Role: providers.Role(m.Role), Parts: m.parts()}
	})
	errs = append(errs,
		s.SetMode(cmp.Or(doc.Mode, session.BuildMode)),
		s.SetEffort(cmp.Or(providers.Effort(doc.Thinking), providers.Adaptive)),
		s.Adopt(messages),
	)
	return errors.Join(errs...)
}
