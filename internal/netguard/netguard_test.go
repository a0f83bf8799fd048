package netguard

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

// fake is a network that nothing leaves.
type fake struct {
	names map[string][]string
	serve func(address string, conn net.Conn)

	mu      sync.Mutex
	dialled []string
}

func (f *fake) guard(g Guard) *Guard {
	g.Lookup = func(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
		for _, addr := range f.names[host] {
			addrs = append(addrs, netip.MustParseAddr(addr))
		}
		return addrs, nil
	}
	g.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.dialled = append(f.dialled, address)
		near, far := net.Pipe()
		if f.serve != nil {
			go f.serve(address, far)
		}
		return near, nil
	}
	return &g
}

// reach returns the addresses that a connection to address dials.
func reach(t *testing.T, g Guard, address string) []string {
	t.Helper()
	f := fake{names: map[string][]string{
		"public.test": {"8.8.8.8"},
		"wiki.test":   {"10.1.2.3"},
		"WIKI.test.":  {"10.1.2.3"},
		"mixed.test":  {"10.1.2.3", "8.8.8.8"},
		"rebind.test": {"::ffff:127.0.0.1"},
	}}
	_, err := f.guard(g).DialContext(t.Context(), "tcp", address)
	if _, refused := errors.AsType[*RefusedError](err); refused != (f.dialled == nil) {
		t.Errorf("%s: dialled %v, with the error %v", address, f.dialled, err)
	}
	return f.dialled
}

func TestNoSpellingReachesAPrivateAddress(t *testing.T) {
	for _, host := range []string{
		"127.0.0.1", "127.1", "127.0.1", "2130706433", "0x7f000001", "0X7F.0.0.1", "0177.0.0.1", "127.0.0.1.", "0", "0.0.0.0",
		"localhost", "LocalHost.", "app.localhost", "wiki.test", "rebind.test", "169.254.169.254", "0xa9fea9fe",
		"[::]", "[::1]", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[::127.0.0.1]", "[::ffff:0:10.0.0.1]", "[fe80::1%eth0]", "[2001:db8::1%eth0]",
		"[64:ff9b::10.0.0.1]", "[64:ff9b:1::8.8.8.8]", "[2002:c0a8:101::1]", "[2001:0:808:808::80ff:fffe]", "[2600::5efe:10.0.0.1]", "[fec0::1]",
	} {
		if dialled := reach(t, Guard{}, host+":80"); dialled != nil {
			t.Errorf("%s reached %v", host, dialled)
		}
	}
}

func TestWhatIsAllowed(t *testing.T) {
	list := func(entries ...string) Guard { return Guard{Allowed: entries} }
	for _, c := range []struct {
		guard         Guard
		address, want string
	}{
		{Guard{}, "public.test:443", "8.8.8.8:443"},
		{Guard{}, "mixed.test:443", "8.8.8.8:443"},
		{Guard{}, "[64:ff9b::8.8.8.8]:443", "[64:ff9b::808:808]:443"},
		{Guard{AllowLoopback: true}, "localhost:80", "127.0.0.1:80"},
		{Guard{AllowLoopback: true}, "rebind.test:80", "127.0.0.1:80"},
		{Guard{AllowLoopback: true}, "wiki.test:80", ""},
		{Guard{AllowLoopback: true}, "0.0.0.0:80", ""},
		{list(" Wiki.Test "), "WIKI.test.:80", "10.1.2.3:80"},
		{list("wiki.test"), "10.1.2.3:80", ""},
		{list("wiki.test:8080"), "wiki.test:8080", "10.1.2.3:8080"},
		{list("wiki.test:8080"), "wiki.test:80", ""},
		{list("10.1.2.3:80"), "wiki.test:80", "10.1.2.3:80"},
		{list("10.1.0.0/16"), "wiki.test:80", "10.1.2.3:80"},
		{list("10.2.0.0/16"), "wiki.test:80", ""},
		{list("::1"), "[::1]:80", "[::1]:80"},
		{list("[::1]:81", "", "*", "http://[::1]"), "[::1]:80", ""},
		{list("fd00::/8"), "[fd12::1]:80", "[fd12::1]:80"},
	} {
		if got := append(reach(t, c.guard, c.address), "")[0]; got != c.want {
			t.Errorf("%+v: %s reached %q, want %q", c.guard, c.address, got, c.want)
		}
	}
}

func TestEntriesThatAllowNothingAreErrors(t *testing.T) {
	for _, entry := range []string{"", "http://wiki.test", "*.test", "10.0.0.0/33", "wiki.test:0", "wiki.test:http", "a, b"} {
		if CheckEntry(entry) == nil {
			t.Errorf("%q passes", entry)
		}
	}
}

func TestARedirectIsJudgedToo(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://public.test:3128")
	f := fake{names: map[string][]string{"public.test": {"8.8.8.8"}, "wiki.test": {"10.1.2.3"}}}
	f.serve = func(_ string, conn net.Conn) {
		defer func() { _ = conn.Close() }()
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 302 Found\r\nLocation: http://wiki.test/\r\nConnection: close\r\n\r\n")
		}
	}
	_, err := f.guard(Guard{}).Client().Get("http://public.test/") //nolint:bodyclose // It fails.
	if _, refused := errors.AsType[*RefusedError](err); !refused || !slices.Equal(f.dialled, []string{"8.8.8.8:80"}) {
		t.Errorf("dialled %v, with the error %v", f.dialled, err)
	}
}

func TestASilentAddressDoesNotHoldUpTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fake{names: map[string][]string{"public.test": {"2600::1", "8.8.8.8"}}}
		g := f.guard(Guard{})
		answer := g.Dial
		g.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == "[2600::1]:80" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return answer(ctx, network, address)
		}
		if _, err := g.DialContext(t.Context(), "tcp", "public.test:80"); err != nil {
			t.Error(err)
		}
	})
}

func FuzzOnlyGlobalAddressesAreDialled(f *testing.F) {
	for _, seed := range []string{"0x7f.1:80", "[::ffff:8.8.8.8]:1", "134744072:443", "a.localhost:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		var network fake
		_, _ = network.guard(Guard{}).DialContext(t.Context(), "tcp", address)
		for _, dialled := range network.dialled {
			if addr := netip.MustParseAddrPort(dialled).Addr(); !addr.IsGlobalUnicast() || addr.IsPrivate() {
				t.Errorf("%q reached %s", address, dialled)
			}
		}
	})
}
