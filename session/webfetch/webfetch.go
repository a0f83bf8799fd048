// Package webfetch gives a session the tool that fetches pages, under the
// session's own settings and rules.
package webfetch

import (
	"context"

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
	return session.Feature{
		Name:  "webfetch",
		Tools: []*tools.Tool{web.Tool(guard, s.Forbids)},
		Ready: func(context.Context) error {
			for _, entry := range s.Settings().Net.AllowedPrivateHosts {
				if err := netguard.CheckEntry(entry); err != nil {
					s.Warn("In net.allowed_private_hosts, " + err.Error() + ", so it allows nothing.")
				}
			}
			return nil
		},
	}
}
