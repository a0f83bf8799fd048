package registry

// Plugin is a provider that a plugin supplies.
type Plugin struct {
	Slug string
}
