package netguard

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestKindOfAnAddress(t *testing.T) {
	for addr, want := range map[string]string{
		"0.0.0.0": "unspecified", "224.0.0.1": "multicast", "4000::1": "reserved", "2600::1": "",
		"2002:808:808::1": "", "2002:808:808::5efe:10.0.0.1": "private", "2602:a00:1::1": "", "2003:a00:1::1": "", // 6to4, and its neighbours.
		"2600::200:5efe:10.0.0.1": "private", "2600::100:5efe:10.0.0.1": "", "2600::5eff:10.0.0.1": "", // ISATAP, and its.
	} {
		if got := Kind(netip.MustParseAddr(addr)); got != want {
			t.Errorf("%s is %q, want %q", addr, got, want)
		}
	}
	if Kind(netip.Addr{}) != "unspecified" {
		t.Error("no address passes for one")
	}
}

func TestOddSpellingsOfAnAddress(t *testing.T) {
	for host, want := range map[string]string{
		"1.2.772": "1.2.3.4", "0x1020304": "1.2.3.4", "010.2.3.4": "8.2.3.4",
		"256.2.3.4": "", "1.2.3.4.0": "", "1_0.2.3.4": "", "0o1.2.3.4": "", "0b1.2.3.4": "", // Names.
	} {
		if addr, ok := literal(host); ok != (want != "") || ok && addr.String() != want {
			t.Errorf("%s is %v, want %q", host, addr, want)
		}
	}
}

func TestAnEntryAllowsOnlyWhatItNames(t *testing.T) {
	for _, c := range []struct {
		entry, host string
		want        bool
	}{
		{"wiki.test", "other.test", false}, {"wiki.test", "a.wiki.test", false}, {"*.test", "*.test", false}, {"10.0.0.1", "", false},
		{"10.0.0.1", "::ffff:10.0.0.1", true}, {"fe80::/10", "fe80::1%eth0", true}, {"wiki.test:65535", "wiki.test", true}, {"wiki.test:65536", "wiki.test", false},
	} {
		if got := (&Guard{Allowed: []string{c.entry}}).Allows(c.host, 65535); got != c.want {
			t.Errorf("%s allows %q: %v", c.entry, c.host, got)
		}
	}
	if err := CheckEntry("wiki.test"); err != nil || !(&Guard{AllowLoopback: true}).Allows("a.localhost", 80) {
		t.Errorf("a good entry (%v), or a name for loopback, is refused", err)
	}
}

func TestWhyNothingWasDialled(t *testing.T) {
	f := fake{names: map[string][]string{"wiki.test": {"10.1.2.3", "10.1.2.4"}}}
	g := f.guard(Guard{})
	fails := func(address, want string) {
		if _, err := g.DialContext(t.Context(), "tcp", address); !strings.Contains(fmt.Sprint(err), want) || f.dialled != nil {
			t.Errorf("%s: dialled %v, with the error %v", address, f.dialled, err)
		}
	}
	fails("wiki.test", "missing port")
	fails("wiki.test:65536", "is not a port")
	fails("wiki.test:80", "(10.1.2.3) is not a public address")
	g.Lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("2600::1")}, errors.New("half an answer")
	}
	fails("wiki.test:80", "half an answer")
}
