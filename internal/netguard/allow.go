package netguard

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Allows reports whether the user has allowed host, a name or an address, on
// this port. It asks no resolver.
func (g *Guard) Allows(host string, port int) bool {
	addr, isAddr := literal(host)
	addr = addr.Unmap().WithZone("")
	if g.AllowLoopback && (addr.IsLoopback() || isLocalhost(host)) {
		return true
	}
	return slices.ContainsFunc(g.Allowed, func(entry string) bool {
		e, ok := parseEntry(entry)
		return ok && (e.port == 0 || e.port == port) && (e.addrs.Contains(addr) || !isAddr && e.name != "" && e.name == canonical(host))
	})
}

// CheckEntry returns an error if entry would allow nothing as one of Guard.Allowed.
func CheckEntry(entry string) error {
	if _, ok := parseEntry(entry); !ok {
		return fmt.Errorf("%q is not a host, a host:port or a CIDR range", entry)
	}
	return nil
}

// entry has a name or a range of addresses. Port 0 stands for any.
type entry struct {
	name  string
	addrs netip.Prefix
	port  int
}

func parseEntry(s string) (e entry, ok bool) {
	s = strings.TrimSpace(s)
	if prefix, err := netip.ParsePrefix(s); err == nil {
		return entry{addrs: prefix}, true
	}
	if host, portText, err := net.SplitHostPort(s); err == nil {
		port, err := strconv.ParseUint(portText, 10, 16)
		if err != nil || port == 0 {
			return entry{}, false
		}
		s, e.port = host, int(port)
	}
	if addr, ok := literal(strings.Trim(s, "[]")); ok {
		e.addrs = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
		return e, true
	}
	e.name = canonical(s)
	return e, e.name != "" && !strings.ContainsAny(s, " /:*@,[]")
}

func canonical(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func isLocalhost(host string) bool { return strings.HasSuffix("."+canonical(host), ".localhost") }

// literal parses an address as browsers and inet_aton do, for which 127.1,
// 0x7f.0.0.1, 0177.0.0.1 and 2130706433 are all 127.0.0.1.
func literal(host string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr, true
	}
	parts := strings.Split(canonical(host), ".")
	if len(parts) > 4 || strings.ContainsAny(host, "_oO") {
		return netip.Addr{}, false
	}
	var ip uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i // The last part fills what is left.
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil || strings.HasPrefix(part, "0b") { // Go's own prefixes, like its underscores, make a name.
			return netip.Addr{}, false
		}
		ip = ip<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(ip >> 24), byte(ip >> 16), byte(ip >> 8), byte(ip)}), true
}
