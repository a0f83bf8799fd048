package eval

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// longContext is made here, since as a file it would be mostly filler.
func longContext() *Suite {
	const short, long = 200, 900 // Lines, of about 25 tokens.
	ask := func(name string, lines int, needles map[int]string, question, answer string) Case {
		return Case{Name: name, Contains: []string{answer}, Prompt: haystack(lines, needles) + "\n" + question + " Answer from the log above, without tools."}
	}
	code := func(name string, lines, percent int, answer string) Case {
		return ask(name, lines, map[int]string{percent: "The door code of the archive was set to " + answer + "."}, "What is the door code of the archive?", answer)
	}
	return &Suite{Name: "long_context", Description: "Find facts in a prompt of 5,000 to 25,000 tokens", Cases: []Case{
		code("short-middle", short, 50, "KESTREL-4821"),
		code("long-start", long, 3, "MARLIN-7730"),
		code("long-middle", long, 50, "OSPREY-1964"),
		code("long-end", long, 97, "BADGER-5508"),
		ask("two-steps", long, map[int]string{
			15: "The audit was given to Imogen Vance.",
			45: "Tobias Renn moved to the office in Valparaiso.",
			80: "Imogen Vance moved to the office in Trondheim.",
		}, "In which city is the office of the person who was given the audit?", "Trondheim"),
		ask("latest-wins", long, map[int]string{
			10: "The release was named Juniper.",
			55: "The release was renamed Saffron.",
			85: "A proposal to rename the release Cobalt was rejected.",
		}, "What is the release called now?", "Saffron"),
	}}
}

// haystack returns a log, the same each time, with needles at percentages of its length.
func haystack(lines int, needles map[int]string) string {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	entries := make([]string, lines)
	for i := range entries {
		entries[i] = fmt.Sprintf("The %s team %s %d %s in the %s, and filed ticket %d.",
			pick("billing", "search", "storage", "network", "payroll"), pick("counted", "replaced", "inspected", "ordered", "labelled"),
			2+random.IntN(98), pick("cables", "drives", "badges", "lamps", "crates"),
			pick("basement", "annex", "workshop", "archive", "lobby"), 1000+random.IntN(9000))
	}
	for percent, needle := range needles {
		entries[lines*percent/100] = needle
	}
	var log strings.Builder
	for i, entry := range entries {
		fmt.Fprintf(&log, "Entry %d: %s\n", i+1, entry)
	}
	return log.String()
}
