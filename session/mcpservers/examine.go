package mcpservers

import (
	"cmp"
	"context"
	"strings"

	"maki/session"
)

// examine gives slow servers longer than a prompt would.
func (f *fleet) examine(ctx context.Context) (found []session.Finding) {
	ctx, cancel := context.WithTimeout(ctx, 5*patience)
	defer cancel()
	for _, m := range f.all() {
		if m.server != nil {
			select {
			case <-m.settled:
			case <-ctx.Done():
			}
		}
		state, well := m.state()
		finding := session.Finding{Area: "mcp", Text: m.title() + " " + strings.TrimSuffix(state, " `/mcp restart` tries again.")}
		if !well {
			finding.Remedy = "Try its command or URL by hand, and mend its entry in " + cmp.Or(m.config.Source, "the editor") + ", or set enabled = false there."
		}
		found = append(found, finding)
	}
	return found
}
