package luaplugins

import (
	"context"
	"strings"

	"maki/internal/config"
	"maki/session"
)

func (st *seat) examine(context.Context) (found []session.Finding) {
	rt := st.rt.Load()
	if names := collect(rt, func(o *owner) []string { return []string{o.String()} }); names != nil {
		found = append(found, session.Finding{Area: "plugins", Text: "Loaded " + strings.Join(names, ", ") + "."})
	}
	for _, warning := range rt.warnings() {
		remedy := "Mend, approve or update it (`maki pack --help`), or turn it off with plugins.<name>.enabled = false."
		if strings.Contains(warning, config.InitFile+" did not load") {
			remedy = "Mend that file. A permission that it lacks goes under [permissions], in a " + config.ManifestFile + " beside it."
		}
		found = append(found, session.Finding{Area: "plugins", Text: warning, Remedy: remedy})
	}
	return found
}
