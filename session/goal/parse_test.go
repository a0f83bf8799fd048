package goal

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for args, want := range map[string]string{
		"fix it\n- now":                      `"fix it\n- now" [] {0 0 0 0}`,
		"- fix it's \"quotes":                `"- fix it's \"quotes" [] {0 0 0 0}`,
		"add a --check flag":                 `"add a --check flag" [] {0 0 0 0}`,
		"-- --max-turns 3 is ignored":        `"--max-turns 3 is ignored" [] {0 0 0 0}`,
		`--check "a \"b\" \d" --check='c' x`: `"x" ["a \"b\" \\d" "c"] {0 0 0 0}`,
		"--max-turns=3\n--max-tokens 1.5M --max-cost $2.50 --max-time 1h30m x": `"x" [] {3 1500000 2.5 5400}`,

		"--max-turns 0 x": "!whole number", "--max-turns 1.5 x": "!whole number", "--max-turns -1 x": "!whole number", "--max-turns": "!needs a value",
		"--max-tokens 5kk x": "!a count", "--max-tokens 1e3 x": "!a count", "--max-cost NaN x": "!dollars", "--max-cost 2,50 x": "!dollars", "--max-time 30 x": "!a time",
		"--check 'a x": "!not closed", "--check '' x": "!some text", "--check --max-turns 3 x": "!needs a value", `--check "a"b x`: "!closing quote",
		"—max-turns 3 x": "!unknown flag", "-max-turns 3 x": "!unknown flag", "--nope": "!unknown flag", `x --check "a"`: "!before the objective", "x --max-turn 3": "!before the objective",
		"x --check make": "!before the objective", "x -Max-Cost .50": "!before the objective", "--check `a b` x": `"x" ["a b"] {0 0 0 0}`,
	} {
		var terms Terms
		objective, err := parse(args, &terms)
		got := fmt.Sprintf("%q %q %v", objective, terms.Checks, terms.Limits)
		if cause, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && (err != nil || got != want) {
			t.Errorf("%s: got %s, %v", args, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`--check "a\"" --max-tokens 5K --require=“b” x`)
	f.Fuzz(func(t *testing.T, args string) {
		var terms Terms
		objective, err := parse(args, &terms)
		if l := terms.Limits; err == nil && (!strings.HasSuffix(strings.TrimSpace(args), objective) || l.Turns < 0 || l.Tokens < 0 || l.Cost < 0 || l.Seconds < 0) {
			t.Errorf("got %q, %+v", objective, terms)
		}
	})
}

func TestVerdict(t *testing.T) {
	for want, answers := range map[[2]bool][]string{
		{true, true}:  {"PASS", "**Pass.** It holds.", "Verdict: PASS\nNo test fails.", "<think>fail?</think>\nPASS", "```json\n{\"verdict\":\"pass\"}\n```", `{"pass":true}`},
		{false, true}: {"FAIL", "fail: it does not pass", `{"pass":false}`, "FAIL\nIt has a stray </think> pass."},
		{false, false}: {"", "It should pass.", "Passing is hard", "PASS or FAIL?", "PASS/FAIL", "not PASS", `{"verdict":"pass","pass":false}`, "{}",
			"PASS: false", "PASS = no", "PASS | FAIL", "**PASS** or **FAIL**", "PASS - no wait, FAIL", "PASS\nOr rather:\nFAIL",
			"PASS: or else fail", "It should pass.\nIt does."},
	} {
		for _, answer := range answers {
			if pass, readable := verdict(answer); [2]bool{pass, readable} != want {
				t.Errorf("%q: pass %v, readable %v", answer, pass, readable)
			}
		}
	}
}
