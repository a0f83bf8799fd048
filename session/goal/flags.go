package goal

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"maki/internal/text"
)

const flagNames = "--check, --require, --judge, --max-turns, --max-tokens, --max-time and --max-cost"

var flagInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\s((?:--?|—|–)(?:max[-_]\w+|check|require|judge))[ =]+(\S+)`)
})

// lateFlag returns a flag that stands inside the objective with what looks like its value.
func lateFlag(objective string) string {
	prose := strings.Fields("flag option argument parameter switch mode is and or to in for does should")
	for _, found := range flagInText().FindAllStringSubmatch(objective, -1) {
		if !slices.Contains(prose, strings.TrimRight(strings.ToLower(found[2]), "s.,;")) && !slices.Contains(prose, found[2]) {
			return found[1]
		}
	}
	return ""
}

// parse reads the flags at the start of args into terms, and returns the rest,
// which is the objective exactly as it was typed.
func parse(args string, terms *Terms) (objective string, err error) {
	for {
		args = strings.TrimSpace(args)
		end := strings.IndexFunc(args+" ", func(r rune) bool { return r == '=' || unicode.IsSpace(r) })
		name := args[:end]
		if name == "--" {
			return strings.TrimSpace(args[end:]), nil
		}
		// Any dash counts, since editors turn two into one long one.
		if bare := strings.TrimLeft(name, "-—–"); bare == name || bare == "" {
			if late := lateFlag(args); late != "" {
				return "", fmt.Errorf("flags must come before the objective; if %s is part of it, put -- before the objective", text.Code(late))
			}
			return args, nil
		}
		var value string
		if value, args, err = cutValue(strings.TrimSpace(strings.TrimPrefix(args[end:], "="))); err == nil {
			err = terms.set(name, value)
		} else if errors.Is(terms.set(name, "1"), errUnknownFlag) {
			err = errUnknownFlag
		}
		if errors.Is(err, errUnknownFlag) {
			return "", fmt.Errorf("unknown flag %s; the flags are %s", text.Code(text.Line(name, 60)), flagNames)
		} else if err != nil {
			return "", fmt.Errorf("%s %w", text.Code(name), err)
		}
	}
}

var errUnknownFlag = errors.New("unknown flag")

// cutValue takes a word, or text in quotes. Inside double quotes, \" and \\ are escapes.
func cutValue(s string) (value, rest string, err error) {
	opening, size := utf8.DecodeRuneInString(s)
	closing, quoted := map[rune]rune{'"': '"', '\'': '\'', '`': '`', '“': '”', '‘': '’'}[opening]
	if !quoted {
		end := strings.IndexFunc(s+" ", unicode.IsSpace)
		if end == 0 || strings.HasPrefix(s, "--") {
			return "", "", errors.New("needs a value")
		}
		return s[:end], s[end:], nil
	}
	var out strings.Builder
	for rest = s[size:]; rest != ""; rest = rest[size:] {
		if opening == '"' && (strings.HasPrefix(rest, `\"`) || strings.HasPrefix(rest, `\\`)) {
			rest = rest[1:]
		} else if after, ok := strings.CutPrefix(rest, string(closing)); ok {
			if next, _ := utf8.DecodeRuneInString(after + " "); !unicode.IsSpace(next) {
				return "", "", errors.New(`has text right after its closing quote; write a quote inside it as \"`)
			}
			return out.String(), after, nil
		}
		_, size = utf8.DecodeRuneInString(rest)
		out.WriteString(rest[:size])
	}
	return "", "", errors.New("has a quote that is not closed")
}

func (t *Terms) set(name, value string) error {
	value = strings.TrimSpace(value)
	ok, want := value != "", "some text"
	switch name {
	case "--check":
		t.Checks = append(t.Checks, value)
	case "--require":
		t.Requires = append(t.Requires, value)
	case "--judge":
		t.Judge = value
	case "--max-turns":
		n := number(value)
		t.Limits.Turns, ok, want = int(n), n >= 1 && n == math.Trunc(n), "a whole number above 0"
	case "--max-tokens":
		digits := strings.TrimRight(strings.ToLower(value), "km")
		n := number(digits) * map[string]float64{"": 1, "k": 1e3, "m": 1e6}[strings.ToLower(value)[len(digits):]]
		t.Limits.Tokens, ok, want = int(math.Round(n)), n >= 1 && n < 1e15 && math.Abs(n-math.Round(n)) < 1e-6, "a count such as 20000, 500k or 1.5m"
	case "--max-cost":
		t.Limits.Cost = number(strings.TrimPrefix(value, "$"))
		ok, want = t.Limits.Cost > 0, "an amount of US dollars such as 2.50"
	case "--max-time":
		d, err := time.ParseDuration(value)
		t.Limits.Seconds, ok, want = d.Seconds(), err == nil && d > 0, "a time such as 90s, 30m or 1h30m"
	default:
		return errUnknownFlag
	}
	if !ok {
		return fmt.Errorf("needs %s, not %q", want, text.Line(value, 60))
	}
	return nil
}

// number reads plain decimal digits, and returns 0 for anything else.
func number(s string) float64 {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || strings.Trim(s, "0123456789.") != "" || n >= 1e15 {
		return 0
	}
	return n
}
