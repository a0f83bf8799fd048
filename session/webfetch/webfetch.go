// Package webfetch gives a session the tool that fetches pages, under the
// session's own settings and rules.
//
// It may import session, tools and internal.
package webfetch

import (
	"maki/internal/netguard"
	"maki/session"
	"maki/tools"
	"maki/tools/web"
)

// Extension adds webfetch to a session.
func Extension(s *session.Session) session.Feature {
	guard := func() *netguard.Guard {
		return &netguard.Guard{Allowed: s.Settings().Net.AllowedPrivateHosts, AllowLoopback: s.Catalog().Env.Get(netguard.LoopbackVariable) == "1"}
	}
	return session.Feature{Name: "webfetch", Tools: []*tools.Tool{web.Tool(guard, s.Forbids)}}
}
