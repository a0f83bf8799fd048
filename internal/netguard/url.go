package netguard

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// WithoutURL returns the cause of an HTTP client's error. The URL around it may hold a key.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// PlainlyLocal reports whether a URL names this machine without any lookup.
func PlainlyLocal(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}
