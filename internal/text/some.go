package text

import (
	"fmt"
	"strings"
)

// Some joins at most n lines, and says how many more there are.
func Some(lines []string, n int) string {
	if len(lines) <= n {
		return strings.Join(lines, "\n")
	}
	return fmt.Sprintf("%s\n[And %d more.]", strings.Join(lines[:n], "\n"), len(lines)-n)
}
