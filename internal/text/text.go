// Package text shapes strings for people and models.
//
// It may import no other package of Maki.
package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file that a user wrote, obeying and dropping
// its byte order mark.
func Decode(data []byte) string {
	decoded, _, _ := transform.Bytes(xunicode.BOMOverride(xunicode.UTF8.NewDecoder()), data) // Decoders replace; they do not fail.
	return string(decoded)
}

// Head returns at most the first n bytes of s, cut between runes.
func Head[T ~string | ~[]byte](s T, n int) T {
	if len(s) <= n {
		return s
	}
	for least := max(0, n-utf8.UTFMax+1); n > least && !utf8.RuneStart(s[n]); {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, cut between runes.
func Tail[T ~string | ~[]byte](s T, n int) T {
	if len(s) <= n {
		return s
	}
	at := len(s) - n
	for most := min(len(s), at+utf8.UTFMax-1); at < most && !utf8.RuneStart(s[at]); {
		at++
	}
	return s[at:]
}

// Ends keeps the two ends of a text that is longer than size. Cutting it again changes nothing.
func Ends(s string, size int) string {
	const mark = "\n[… shortened to save space …]\n"
	if len(s) <= size {
		return s
	}
	half := max(0, size-len(mark)) / 2
	return Head(s, half) + mark + Tail(s, half)
}

// Line squeezes s onto one line of at most n bytes, for a title.
func Line(s string, n int) string {
	const ellipsis = "…"
	s = Head(strings.TrimSpace(s), 8*n)
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(s) <= n {
		return s
	}
	return Head(s, n-len(ellipsis)) + ellipsis
}

// CutWord splits s at its first space of any kind, and trims the rest.
func CutWord(s string) (word, rest string) {
	end := strings.IndexFunc(s, unicode.IsSpace)
	if end < 0 {
		return s, ""
	}
	return s[:end], strings.TrimSpace(s[end:])
}

// Fence puts body in a Markdown code block that nothing in body can close.
func Fence(body string) string {
	fence := strings.Repeat("`", max(3, longestTicks(body)+1))
	return fence + "\n" + strings.TrimSuffix(body, "\n") + "\n" + fence
}

// Code puts s in a Markdown code span that nothing in s can close.
func Code(s string) string {
	ticks := strings.Repeat("`", longestTicks(s)+1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

func longestTicks(s string) (longest int) {
	for {
		at := strings.IndexByte(s, '`')
		if at < 0 {
			return longest
		}
		rest := strings.TrimLeft(s[at:], "`")
		longest = max(longest, len(s)-at-len(rest))
		s = rest
	}
}

// IsName reports whether s is from 1 to n ASCII letters, digits, - and _: safe
// as a file's name, and as an id on any wire.
func IsName(s string, n int) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return s != "" && len(s) <= n && strings.Trim(s, allowed) == ""
}

// Wildcard matches a pattern in which * stands for any text.
func Wildcard(pattern, s string) bool {
	pieces := strings.Split(pattern, "*")
	s, ok := strings.CutPrefix(s, pieces[0])
	if len(pieces) == 1 {
		return ok && s == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, s, ok = strings.Cut(s, piece)
		}
	}
	return ok && strings.HasSuffix(s, pieces[len(pieces)-1])
}

// Duration returns "10m" for ten minutes, where time.Duration has "10m0s".
func Duration(d time.Duration) string {
	s := d.Round(time.Millisecond).String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(s, zero) {
			s = s[:len(s)-2]
		}
	}
	return s
}

// Count returns "1 file" or "2 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some joins at most n lines, and says how many more there are.
func Some(lines []string, n int) string {
	if len(lines) <= n {
		return strings.Join(lines, "\n")
	}
	return fmt.Sprintf("%s\n[And %d more.]", strings.Join(lines[:n], "\n"), len(lines)-n)
}
