package skill

import (
	"fmt"
	"slices"
	"strings"

	"maki/internal/text"
)

const (
	// maxCatalog bounds what skills add to every request.
	maxCatalog = 8000
	// leastDescription is the shortest that a description is cut to.
	leastDescription = 100
	intro            = "Skills hold instructions for particular tasks. When a task matches one, first load it with the skill tool."
)

func (s skill) line(limit int) string {
	return "\n- " + s.name + ": " + text.Line(s.description, limit)
}

// catalog lists skills for the system prompt. If they do not fit, it shortens the
// descriptions; then it gives the later skills by name alone; then only their number.
func catalog(skills []skill) string {
	skills = slices.DeleteFunc(slices.Clone(skills), func(s skill) bool { return s.unlisted })
	if len(skills) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(intro)
	for limit := maxDescription; limit >= leastDescription; limit = limit * 3 / 4 {
		size := out.Len()
		for _, s := range skills {
			size += len("\n- : ") + len(s.name) + min(len(s.description), limit)
		}
		if size <= maxCatalog {
			for _, s := range skills {
				out.WriteString(s.line(limit))
			}
			return out.String()
		}
	}
	for ; len(skills) > 0 && out.Len() < maxCatalog/2; skills = skills[1:] {
		out.WriteString(skills[0].line(leastDescription))
	}
	const footerBytes = 150
	lead := "\nAlso: "
	for ; len(skills) > 0 && out.Len()+len(skills[0].name) < maxCatalog-footerBytes; skills = skills[1:] {
		out.WriteString(lead + skills[0].name)
		lead = ", "
	}
	if len(skills) > 0 {
		fmt.Fprintf(&out, "\n%d more skills are left out. To search them all, give the skill tool a keyword as the name.", len(skills))
	}
	return out.String()
}

// suggest answers a name that no skill has: with those that mention it, or else with all names.
func suggest(skills []skill, name string) string {
	const maxMatches, maxNames = 20, 16 << 10
	var matches, names []string
	for _, s := range skills {
		if s.unlisted {
			continue
		}
		names = append(names, s.name)
		if strings.Contains(strings.ToLower(s.name+" "+s.description), strings.ToLower(name)) {
			matches = append(matches, s.line(300)[1:])
		}
	}
	if matches != nil {
		return "These mention it:\n" + text.Some(matches, maxMatches)
	}
	return "The skills are: " + text.Line(strings.Join(names, ", "), maxNames)
}
