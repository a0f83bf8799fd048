package netguard

import (
	"net/netip"
	"sync"
)

type block struct {
	netip.Prefix
	kind string
}

// special is what IANA's special-purpose registries mark as not globally
// reachable, less what netip and the bounds of global unicast cover. The few
// anycast services inside 192.0.0.0/24 and 2001::/23 are refused with their
// blocks: they answer from the nearest network, and serve no pages.
var special = sync.OnceValue(func() (blocks []block) {
	for kind, prefixes := range map[string][]string{
		"this network":  {"0.0.0.0/8"},
		"shared":        {"100.64.0.0/10"},
		"documentation": {"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"},
		"benchmarking":  {"198.18.0.0/15"},
		"reserved":      {"192.0.0.0/24", "192.88.99.0/24", "240.0.0.0/4", "2001::/23"},
	} {
		for _, prefix := range prefixes {
			blocks = append(blocks, block{netip.MustParsePrefix(prefix), kind})
		}
	}
	return blocks
})

// Kind names the sort of address that addr is, or returns "" for a global one.
func Kind(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	switch {
	case !addr.IsValid(), addr.IsUnspecified():
		return "unspecified"
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate():
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case addr.IsMulticast():
		return "multicast"
	}
	for _, b := range special() {
		if b.Contains(addr) {
			return b.kind
		}
	}
	if addr.Is4() {
		return ""
	}
	return kind6(addr.As16())
}

// kind6 judges an IPv6 address by the IPv4 address that it leads to, if any.
func kind6(ip [16]byte) string {
	embedded := func(at int) string { return Kind(netip.AddrFrom4([4]byte(ip[at:]))) }
	switch {
	case [12]byte(ip[:]) == [12]byte{0x00, 0x64, 0xff, 0x9b}: // NAT64, which is all that some networks have.
		return embedded(12)
	case ip[0]&0xe0 != 0x20: // Global unicast is 2000::/3.
		return "reserved"
	case ip[0] == 0x20 && ip[1] == 0x02 && embedded(2) != "": // 6to4.
		return embedded(2)
	case ip[8]&^0x02 == 0 && [3]byte(ip[9:]) == [3]byte{0x00, 0x5e, 0xfe}: // ISATAP.
		return embedded(12)
	}
	return ""
}
