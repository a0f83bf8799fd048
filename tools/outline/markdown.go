package outline

import (
	"strings"
)

// heading is an item whose end is not yet known.
type heading struct {
	Item
	level int
}

// parseMarkdown returns the sections. Each ends at the last text before the next of its rank.
func parseMarkdown(src string) []Item {
	var (
		open      = []heading{{}}
		closer    string // What ends the front matter, code block or comment that the scan is in.
		paragraph Item   // An underline would make it a heading. To is the last text before it.
		plain     bool   // It is no list, quotation or table.
		n, last   int    // This line, and the last with text.
	)
	closeTo := func(level, end int) {
		for ; len(open) > 1 && open[len(open)-1].level >= level; open = open[:len(open)-1] {
			section, parent := open[len(open)-1].Item, &open[len(open)-2]
			section.To = end
			parent.Members = append(parent.Members, section)
		}
	}
	begin := func(level int, title string, from, before int) {
		closeTo(level, before)
		open = append(open, heading{Item{Name: strings.Repeat("#", level) + " " + title, From: from}, level})
	}
	for raw := range strings.Lines(src) {
		n++
		line, above := strings.TrimSpace(raw), paragraph
		indented := strings.HasPrefix(raw, "    ") || strings.HasPrefix(raw, "\t")
		paragraph = Item{}
		switch hashes := run(line, '#'); {
		case line == "":
			continue
		case closer == "-->":
			if strings.Contains(line, closer) {
				closer = ""
			}
		case closer != "":
			if run(line, closer[0]) == len(line) && len(line) >= len(closer) && !indented {
				closer = ""
			}
		case indented:
			paragraph = above
		case n == 1 && (line == "---" || line == "+++") && strings.Contains(src[3:], "\n"+line):
			closer = line
		case fence(line) != "":
			closer = fence(line)
		case strings.HasPrefix(line, "<!--") && !strings.Contains(line, "-->"):
			closer = "-->"
		case hashes >= 1 && hashes <= 6 && (hashes == len(line) || line[hashes] == ' ' || line[hashes] == '\t'):
			title := line[hashes:]
			if bare := strings.TrimRight(title, "#"); strings.HasSuffix(bare, " ") {
				title = bare
			}
			begin(hashes, strings.TrimSpace(title), n, last)
		case run(line, '=') == len(line), run(line, '-') == len(line):
			if above.From > 0 && plain {
				begin(1+strings.Count(line[:1], "-"), above.Name, above.From, above.To)
			}
		case above.From > 0:
			paragraph, plain = above, plain && !startsBlock(line)
		default:
			paragraph, plain = Item{Name: line, From: n, To: last}, !startsBlock(line)
		}
		last = n
	}
	closeTo(1, last)
	return open[0].Members
}

// run counts the c at the start of line.
func run(line string, c byte) int { return len(line) - len(strings.TrimLeft(line, string(c))) }

// fence returns the marks with which a line opens a code block, if it does.
func fence(line string) string {
	if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") {
		line = line[2:]
	}
	if ticks := run(line, '`'); ticks >= 3 && !strings.Contains(line[ticks:], "`") {
		return line[:ticks]
	}
	if tildes := run(line, '~'); tildes >= 3 {
		return line[:tildes]
	}
	return ""
}

// startsBlock reports whether a line begins a list item, a quotation, a table row or HTML.
func startsBlock(line string) bool {
	marker, _, _ := strings.Cut(line, " ")
	return strings.ContainsAny(line[:1], ">|<") || marker != line && strings.Trim(marker, "0123456789.)-*+") == ""
}
