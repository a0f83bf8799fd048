package secret

import (
	"slices"
	"strings"
)

// Variable reports whether the name of a variable, or of a flag, suggests a secret.
func Variable(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASS", "AUTH"}, func(hint string) bool { return strings.Contains(name, hint) })
}

// Header reports whether a header may hold a secret. Only those known to name
// the caller do not.
func Header(name string) bool {
	name = strings.ToLower(name)
	plain := []string{"referer", "title", "agent", "version", "beta", "accept", "type", "user", "project", "name"}
	return !slices.ContainsFunc(plain, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
