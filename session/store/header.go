package store

import "os"

// Header reads a session's header. The session may be open elsewhere.
func (s Store) Header(id string) (Header, error) {
	if !validID(id) {
		return Header{}, fail(id, ErrNotFound)
	}
	f, err := os.Open(s.path(id))
	if err != nil {
		return Header{}, fail(id, err)
	}
	defer f.Close()
	info, _, err := readHead(f, id)
	if err != nil {
		return Header{}, fail(id, err)
	}
	return info.Header, nil
}
