package luaplugins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"maki/luaplugins/bind"
	"maki/tools/replace"
	"maki/tools/web"
)

func textAPI() topic {
	return topic{"Text", "", []*function{
		def("text.html_to_markdown(html)", web.Markdown, "Converts a page.").waits(),
		def("text.fuzzy(needle, haystack)", fuzzy, "If the needle's letters occur in order, a score and their byte ranges."),
		def("text.fuzzy_list(needle, list, opts?)", fuzzyList, "The entries that match, best first."),
		def("text.replace(content, old, new, all?)", replaceText, "Makes an edit as the edit tool does. Only this Maki has it; maki.fuzzy_replace is the portable way."),
		def("ui.display_width(text)", displayWidth, "The width in a terminal's cells."),
		def("ui.truncate_text(text, cells)", truncateText, "Splits text after as much as fits."),
		def("ui.humantime(seconds)", humanTime, "`1m30s` for 90."),
	}}
}

func cells(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf, unicode.Cc):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func displayWidth(s string) (total int) {
	for _, r := range s {
		total += cells(r)
	}
	return total
}

type cutText struct {
	Head string `lua:"head"`
	Tail string `lua:"tail"`
}

func truncateText(s string, room int) cutText {
	for i, r := range s {
		room -= cells(r)
		if room < 0 {
			return cutText{s[:i], s[i:]}
		}
	}
	return cutText{Head: s}
}

func humanTime(seconds int) (s string) {
	for i, unit := range []int{86400, 3600, 60, 1} {
		if seconds >= unit {
			s += fmt.Sprintf("%d%c", seconds/unit, "dhms"[i])
			seconds %= unit
		}
	}
	return cmp.Or(s, "0s")
}

// fuzzy scores letters that follow each other or begin a word, and takes off for gaps. Only a capital in the needle minds case.
func fuzzy(needle, haystack string) (_ *int, _ *[][]int) {
	var (
		score  int
		ranges [][]int
		before = ' '
	)
	needle = strings.Join(strings.Fields(needle), "")
	for i, r := range haystack {
		want, size := utf8.DecodeRuneInString(needle)
		if size == 0 {
			break
		}
		matched := r == want || unicode.ToLower(r) == want
		switch end := i + max(1, utf8.RuneLen(r)); {
		case !matched:
			score -= min(1, len(ranges))
		case ranges != nil && ranges[len(ranges)-1][1] == i:
			ranges[len(ranges)-1][1] = end
			score += 24
		case unicode.IsLetter(before) && (unicode.IsUpper(before) || !unicode.IsUpper(r)): // Inside a word.
			ranges = append(ranges, []int{i + 1, end})
			score += 12
		default:
			ranges = append(ranges, []int{i + 1, end})
			score += 20
		}
		if matched {
			needle = needle[size:]
		}
		before = r
	}
	if needle != "" {
		return nil, nil
	}
	return new(max(0, score)), &ranges
}

type fuzzyOptions struct {
	Limit int `lua:"limit" min:"0"`
}

type fuzzyMatch struct {
	Text   string  `lua:"text"`
	Index  int     `lua:"index"`
	Score  int     `lua:"score"`
	Ranges [][]int `lua:"highlights"`
}

func fuzzyList(needle string, list []string, opts fuzzyOptions) (matches []fuzzyMatch) {
	for i, entry := range list {
		score, ranges := fuzzy(needle, entry)
		if score == nil {
			continue
		}
		// The first letter that fits may be a lacking start where the needle occurs whole.
		if at := strings.LastIndex(entry, needle); at > 0 && needle != "" {
			if whole, found := fuzzy(needle, entry[at:]); whole != nil && *whole > *score {
				score, ranges = new(*whole-1), new(mapped(*found, func(r []int) []int { return []int{r[0] + at, r[1] + at} }))
			}
		}
		matches = append(matches, fuzzyMatch{entry, i + 1, *score, *ranges})
	}
	slices.SortStableFunc(matches, func(a, b fuzzyMatch) int { return b.Score - a.Score })
	return matches[:min(len(matches), cmp.Or(opts.Limit, len(matches)))]
}

func replaceText(content, old, updated string, all bool) (string, error) {
	if old == updated && old != "" && strings.Contains(content, old) {
		return content, nil
	}
	outcome, err := replace.Apply(content, replace.Edit{Old: old, New: updated, All: all}, bind.MaxJSON)
	return outcome.Content, err
}
