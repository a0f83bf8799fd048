package session

import (
	"cmp"
	"slices"

	"maki/internal/text"
	"maki/providers"
	"maki/tools"
)

// Adopt adds another conversation's messages to a session that is idle. A tool's
// result may come in a message of any role.
func (s *Session) Adopt(messages []providers.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var records []record
	for _, m := range messages {
		user := &userRecord{UserMessage: UserMessage{ID: newMessageID()}}
		for i := range m.Parts {
			p := &m.Parts[i]
			p.Text, p.Args = s.host.Secrets.Mask(p.Text), s.host.Secrets.Mask(p.Args)
			switch {
			case p.Kind == providers.CallPart && (!text.IsName(p.CallID, 64) || !text.IsName(p.Name, 64)):
				return Invalid("a tool call needs an id and a name, each of up to 64 letters, digits, - and _")
			case p.Kind == providers.ResultPart:
				records = append(records, record{Result: &CallEnded{ID: p.CallID, Result: tools.Result{Text: p.Text, Failed: p.Failed}}})
			case p.Kind != providers.CallPart:
				user.Blocks = append(user.Blocks, Block{Text: p.Text, Image: p.Image})
			}
		}
		if m.Role == providers.Assistant {
			said := slices.DeleteFunc(m.Parts, func(p providers.Part) bool { return p.Kind != providers.TextPart && p.Kind != providers.CallPart })
			records = append(records, record{Reply: &replyRecord{ID: user.ID, Parts: said}})
		} else if user.Blocks != nil {
			records = append(records, record{User: user})
		}
	}
	var err error
	for _, r := range records {
		err = cmp.Or(err, s.commitLocked(r))
	}
	return cmp.Or(err, s.endCallsLocked(interrupted, s.showLocked))
}
