package vm

import (
	"fmt"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

func osFunctions() functions {
	start := time.Now()
	return functions{
		"clock":    func(l *lua.LState) int { return pushNumber(l, time.Since(start).Seconds()) },
		"date":     osDate,
		"difftime": func(l *lua.LState) int { return pushNumber(l, numberArg(l, 1)-optional(l, 2, numberArg, 0)) },
		"time":     osTime,
	}
}

// osTime takes a date to be in UTC, as Luau does. Lua 5.1 takes it to be local.
func osTime(l *lua.LState) int {
	if l.Get(1) == lua.LNil {
		return pushNumber(l, float64(time.Now().Unix()))
	}
	const required = -1
	date := tableArg(l, 1)
	field := func(name string, otherwise int) int {
		if n, ok := asNumber(l.GetField(date, name)); ok {
			return int(int32(wrap(n)))
		}
		if otherwise == required {
			raise(l, "field '%s' missing in date table", name)
		}
		return otherwise
	}
	day, month, year := field("day", required), field("month", required), field("year", required)
	t := time.Date(year, time.Month(month), day, field("hour", 12), field("min", 0), field("sec", 0), 0, time.UTC)
	return pushNumber(l, float64(t.Unix()))
}

func osDate(l *lua.LState) int {
	t := time.Now()
	if l.Get(2) != lua.LNil {
		t = time.Unix(int64(intArg(l, 2)), 0)
	}
	format, utc := strings.CutPrefix(optional(l, 1, stringArg, "%c"), "!")
	if utc {
		t = t.UTC()
	}
	if format == "*t" {
		return push(l, dateTable(l, t))
	}
	out := builder{l: l}
	for {
		plain, rest, found := strings.Cut(format, "%")
		if out.add(plain); rest == "" {
			if found {
				out.add("%")
			}
			return out.push()
		}
		part := datePart(t, rest[0])
		argCheck(l, part != "", 1, "invalid conversion specifier")
		out.add(part)
		format = rest[1:]
	}
}

func dateTable(l *lua.LState, t time.Time) *lua.LTable {
	date := l.CreateTable(0, 9)
	values := [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), int(t.Weekday()) + 1, t.YearDay()}
	for i, name := range [...]string{"year", "month", "day", "hour", "min", "sec", "wday", "yday"} {
		date.RawSetString(name, lua.LNumber(values[i]))
	}
	date.RawSetString("isdst", lua.LBool(t.IsDST()))
	return date
}

// dateLayouts has the conversions of strftime, in the C locale, that Go can lay out.
var dateLayouts = [256]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'D': "01/02/06", 'e': "_2",
	'F': time.DateOnly, 'h': "Jan", 'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04", 'n': "\n", 'p': "PM",
	'r': "03:04:05 PM", 'R': "15:04", 'S': "05", 't': "\t", 'T': time.TimeOnly, 'x': "01/02/06", 'X': time.TimeOnly,
	'y': "06", 'Y': "2006", 'z': "-0700", 'Z': "MST", '%': "%",
}

// datePart returns "" for an unknown conversion.
func datePart(t time.Time, conversion byte) string {
	sinceSunday := int(t.Weekday())
	sinceMonday := (sinceSunday + 6) % 7
	isoYear, isoWeek := t.ISOWeek()
	switch conversion {
	case 'G':
		return fmt.Sprint(isoYear)
	case 's':
		return fmt.Sprint(t.Unix())
	case 'u':
		return fmt.Sprint(sinceMonday + 1)
	case 'w':
		return fmt.Sprint(sinceSunday)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceSunday)/7)
	case 'V':
		return fmt.Sprintf("%02d", isoWeek)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceMonday)/7)
	}
	return t.Format(dateLayouts[conversion])
}
