package session

import "maki/internal/jsonx"

// Replay shows an open session's past to a further client, as Load would, and
// then calls join, with no event in between. With a nil show it only joins.
// Both are under the contract of Client.Event.
func (s *Session) Replay(show func(Event), join func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if show != nil {
		past := newState()
		_, err := s.log.Scan(func(line []byte) bool {
			var r record
			if jsonx.Unmarshal(line, &r) == nil {
				past.apply(r, false, show)
			}
			return true // Damage was reported when it opened.
		})
		if err != nil {
			return err
		}
	}
	join()
	return nil
}
