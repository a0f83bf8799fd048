// Package bundled holds the Lua that comes with Maki: the modules that any plugin
// can require, and the providers that are plugins.
//
// It may import no other package of Maki.
package bundled

import (
	"embed"
	"strings"
)

//go:embed modules providers
var files embed.FS

// Module returns the source of a module such as maki.truncate.
func Module(name string) (source string, ok bool) {
	name, ok = strings.CutPrefix(name, "maki.")
	data, err := files.ReadFile("modules/" + name + ".lua")
	return string(data), ok && err == nil
}

// Provider returns the source of a provider, and the one host that it may reach.
func Provider(slug string) (source, host string) {
	data, _ := files.ReadFile("providers/" + slug + ".lua") // A test loads each.
	return string(data), map[string]string{"runinfra": "api.runinfra.ai", "fireworks-ai": "api.fireworks.ai"}[slug]
}
