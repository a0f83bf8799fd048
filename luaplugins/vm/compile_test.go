package vm_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"maki/fixtures/rig"
	"maki/luaplugins/vm"
)

func TestLuauOnlySyntax(t *testing.T) {
	for source, construct := range map[string]string{
		"local x: number = 1":            "type annotation",
		"function f(a: string) end":      "type annotation",
		"function f(...: any) end":       "type annotation",
		"function f(): string end":       "type annotation",
		"for i: number = 1, 2 do end":    "type annotation",
		"function f<T>(a) end":           "generic type parameters",
		"type Point = { x: number? }":    "type declaration",
		"export type Id = string":        "type declaration",
		"x = y :: any":                   "type assertion '::'",
		"while true do continue end":     "'continue' statement",
		"x += 1":                         "compound assignment '+='",
		"t.x ..= 'a'":                    "compound assignment '..='",
		"x = 7 // 2":                     "floor division '//'",
		"x = if a then 1 else 2":         "if-expression",
		"print(`{x}`)":                   "backtick string",
		"x = 1_000":                      "digit separator in '1_000'",
		"x = 0b11":                       "binary number '0b11'",
		"@native local function f() end": "attribute '@'",
	} {
		_, err := vm.Compile("a.lua", []byte("--[[\n]]\n"+source))
		rig.Like(t, fmt.Sprint(err), "a.lua:3: Luau-only syntax is not supported: "+construct+"; ...")
	}
}

func TestSyntaxErrors(t *testing.T) {
	deep := func(s string) string { return strings.Repeat(s, 20000) }
	for source, want := range map[string]string{
		"if x then\n\nf()":            "3: 'end' (to close 'if' at line 1) expected near '<eof>'",
		"x = 'a\nb'":                  "1: unfinished string",
		"x = [=[\n]]":                 "1: unfinished long string",
		`x = "\xZZ"`:                  "1: malformed escape sequence",
		`x = "\u{110000}"`:            "1: malformed escape sequence",
		`x = "\256"`:                  "1: malformed escape sequence",
		"x = 1.2.3":                   "1: malformed number near '1.2.3'",
		"x = a != b":                  "1: unexpected '!='; did you mean '~='?",
		"x = “a”":                     `1: unexpected character "“"`,
		"x":                           "1: assignment or call expected near '<eof>'",
		"(x) = 1":                     "1: only a variable or a field can be assigned to",
		"goto done":                   "1: 'goto' statements are in neither Luau nor Lua 5.1",
		"return 1 x()":                "1: '<eof>' expected near 'x'",
		"x = f\n(g)()":                "2: ambiguous syntax...",
		"function f() return ... end": "1: cannot use '...' outside a vararg function",
		"for _ in x do f(function() break end) end": "1: no loop to break",
		deep("local x "):                               "1: too many local variables",
		"f(" + deep("1,") + "1)":                       "1: too many local variables, or an expression that is too complex",
		"if x then " + deep("f(1,2,3,4,5,6)") + " end": "1: control structure too long",
		deep("do "):                                    "1: code is nested too deeply",
		"x = " + deep("{"):                             "1: code is nested too deeply",
		"x = " + deep("not "):                          "1: code is nested too deeply",
		"x = y" + deep(" + y"):                         "1: code is nested too deeply",
		"x = y" + deep(".y()"):                         "1: code is nested too deeply",
		"if y" + deep(" or y") + " then end":           "1: code is nested too deeply",
	} {
		_, err := vm.Compile("a.lua", []byte(source))
		rig.Like(t, fmt.Sprint(err), "a.lua:"+want)
	}
}

func TestFilesFromWindowsAndScripts(t *testing.T) {
	source := "\ufeff#!/usr/bin/env lua\r\n-- note\r\nerror([[\r\na\r\nb]] .. 'c\\\r\nd')\r\n"
	rig.Equal(t, newOwner(t, newVM(t)).eval(source), "error: test:3: a\nbc\nd")
}

// survives runs a chunk briefly. It may fail, but not by a panic in Go.
func survives(t *testing.T, source string) {
	o := newOwner(t, newVM(t))
	o.MemoryLimit = 64 << 20
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := o.run(ctx, "test", source); err != nil && strings.Contains(err.Error(), "internal error: runtime") {
		t.Error(err)
	}
}

func FuzzChunk(f *testing.F) {
	f.Add(`local a, b = ... for i = 1, 2 do a, b = function() return i end, {b, k = "\x41\u{41}\z ", a and a()} end return #b .. [=[x]=]`)
	f.Add(`local t = {} function t:f(...) repeat local n = 0x1 until n >= 1e0 return -1 ^ 2, ... end for k, v in t do while not v(k) do break end end`)
	f.Fuzz(survives)
}

func FuzzFormats(f *testing.F) {
	f.Add("%-5.2s %#x %q %1", "é\x00", 3.5)
	f.Add("!4 >i3 s1 Xd z c2", "\x00\x00\x01\x01abc\x00de", -1.0)
	f.Fuzz(func(t *testing.T, format, data string, n float64) {
		escape := func(s string) (text string) {
			for _, c := range []byte(s) {
				text += fmt.Sprintf(`\%03d`, c)
			}
			return text
		}
		for _, call := range []string{
			"f:format(s, n, s)", "f:format(n, n)", "f:pack(n, s, s, s)", "f:unpack(s, n)", "f:packsize()", "os.date(f, n)", "s:gsub('(.)()', f)", "s:gsub(f, s, n)",
			"tonumber(s, n)", "utf8.offset(s, n, #f)", "utf8.len(s, n)", "utf8.codepoint(s, n, -1)", "s:find(f, n)", "s:byte(n, -n)",
		} {
			survives(t, fmt.Sprintf(`local f, s, n = "%s", "%s", tonumber("%v") return %s`, escape(format), escape(data), n, call))
		}
	})
}
