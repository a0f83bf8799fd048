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

// Credential reports whether a variable is plainly one. It is stricter than
// Variable, since masking a word or a path would damage what the model reads.
func Credential(name, value string) bool {
	if len(value) < MinLength || !strings.ContainsAny(value, "0123456789") || strings.ContainsAny(value[:1], "/~.") {
		return false
	}
	name = strings.ToUpper(name)
	suffixes := []string{"TOKEN", "SECRET", "PASSWORD", "API_KEY", "ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY"}
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// Header reports whether a header may hold a secret. Only those known to name
// the caller do not.
func Header(name string) bool {
	name = strings.ToLower(name)
	plain := []string{"referer", "title", "agent", "version", "beta", "accept", "type", "user", "project", "name"}
	return !slices.ContainsFunc(plain, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
