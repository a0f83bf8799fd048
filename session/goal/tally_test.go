package goal

import (
	"testing"

	"maki/session"
)

func TestOnlyANewReportIsProgress(t *testing.T) {
	var calls tally
	calls.watch(true)
	for _, c := range []struct {
		notice session.Notice
		want   bool
	}{
		{session.Notice{Text: "[1] a"}, false}, {session.Notice{Text: "[1] a", Report: true}, true}, {session.Notice{Text: "[2] a", Report: true}, false},
	} {
		if calls.listen(c.notice); calls.endTurn() != c.want {
			t.Errorf("%+v: want %v", c.notice, c.want)
		}
	}
}

func TestAMessageStartsTheCountOfRefusalsAgain(t *testing.T) {
	var calls tally
	calls.watch(true)
	for range maxRefusals {
		calls.listen(session.CallEnded{Refused: true})
	}
	before := calls.stuck()
	if calls.listen(session.UserMessage{}); before == "" || calls.stuck() != "" || calls.promptCount() != 1 {
		t.Errorf("stuck as %q, and then as %q", before, calls.stuck())
	}
}

func TestALimitIsReachedAtItsValue(t *testing.T) {
	for limit, under := range map[Spend]Spend{{Turns: 2}: {Turns: 1}, {Tokens: 2}: {Tokens: 1}, {Cost: 2}: {Cost: 1.99}, {Seconds: 2}: {Seconds: 1.99}} {
		at, _ := limit.reached(limit, true)
		if early, _ := under.reached(limit, true); at == "" || early != "" {
			t.Errorf("%+v: %q at it, %q under it", limit, at, early)
		}
	}
}
