// Package netguard makes connections to addresses that the user did not choose,
// such as a URL from a model, a page or a plugin. It judges the address that is
// dialled, so no spelling, redirect or DNS answer leads to a private one.
//
// It may import no other package of Maki.
package netguard

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"
)

// LoopbackVariable is the environment variable whose value 1 asks for AllowLoopback.
const LoopbackVariable = "MAKI_ALLOW_LOOPBACK_URLS"

// headStart is how long one of a host's addresses is tried alone (RFC 8305).
const headStart = 250 * time.Millisecond

// Guard dials global addresses, and those that the user has allowed. The zero
// value is ready to use.
type Guard struct {
	Allowed       []string // Each a host, a host:port or a CIDR range.
	AllowLoopback bool

	// Lookup and Dial, if set, replace the system's resolver and dialer.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// RefusedError is a connection that the guard did not make.
type RefusedError struct {
	Host string
	Addr netip.Addr
	Kind string // Such as "loopback".
}

func (e *RefusedError) Error() string {
	subject := e.Host
	if subject != e.Addr.String() {
		subject += " (" + e.Addr.String() + ")"
	}
	return fmt.Sprintf("refused: %s is not a public address (%s); the user can allow it in net.allowed_private_hosts", subject, e.Kind)
}

// Client returns a client whose every connection passes the guard. It uses no
// proxy, since a proxy would resolve names out of the guard's sight.
func (g *Guard) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext:            g.DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}}
}

// DialContext resolves address once, and connects to a permitted result.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port", portText)
	}
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var permitted []string
	for _, addr := range addrs {
		addr = addr.Unmap()
		if kind := Kind(addr); kind == "" || g.Allows(host, int(port)) || g.Allows(addr.String(), int(port)) {
			permitted = append(permitted, netip.AddrPortFrom(addr, uint16(port)).String())
		} else if err == nil {
			err = &RefusedError{host, addr, kind}
		}
	}
	if permitted == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s has no address", host))
	}
	return g.race(ctx, network, permitted)
}

func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, ok := literal(host); ok {
		return []netip.Addr{addr}, nil
	}
	if isLocalhost(host) { // RFC 6761: never a question for DNS.
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if g.Lookup != nil {
		return g.Lookup(ctx, "ip", host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// race returns a connection to the first address that answers. The next is tried
// when one fails or is slow, so that a broken IPv6 route costs little.
func (g *Guard) race(ctx context.Context, network string, addresses []string) (net.Conn, error) {
	dial := g.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, over := make(chan outcome), make(chan struct{})
	defer close(over)
	var first error
	for pending := 0; pending > 0 || len(addresses) > 0; {
		var next <-chan time.Time
		if len(addresses) > 0 {
			go func(address string) {
				conn, err := dial(ctx, network, address)
				select {
				case outcomes <- outcome{conn, err}:
				case <-over:
					if err == nil {
						_ = conn.Close()
					}
				}
			}(addresses[0])
			addresses, pending, next = addresses[1:], pending+1, time.After(headStart)
		}
		select {
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			first, pending = cmp.Or(first, o.err), pending-1
		case <-next:
		}
	}
	return nil, first
}
