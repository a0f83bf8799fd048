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

// Credential returns the part of a variable's value that is plainly one, or "". It is
// stricter than Variable, since masking a word or a path would damage what the model reads.
func Credential(name, value string) string {
	name, value = strings.ToUpper(name), strings.TrimSpace(value)
	ends := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	if !slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "_KEY"}, ends) {
		// A URL's password, as it is written: net/url would undo its escapes.
		_, rest, _ := strings.Cut(value, "://")
		authority, _, _ := strings.Cut(rest, "/")
		_, value, _ = strings.Cut(authority[:max(0, strings.LastIndexByte(authority, '@'))], ":")
	}
	if len(value) < MinLength || !strings.ContainsAny(value, "0123456789") || strings.ContainsAny(value[:1], "/~.") {
		return ""
	}
	return value
}

// Header reports whether a header may hold a secret. Only those known to name
// the caller do not.
func Header(name string) bool {
	name = strings.ToLower(name)
	plain := []string{"referer", "title", "agent", "version", "beta", "accept", "type", "user", "project", "name"}
	return !slices.ContainsFunc(plain, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
