package goal

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"maki/internal/text"
	"maki/providers"
)

// Spend is what a goal has used, or may use.
type Spend struct {
	Turns   int     `json:"turns,omitzero"` // Continuations: the turns after the first.
	Tokens  int     `json:"tokens,omitzero"`
	Cost    float64 `json:"cost,omitzero"` // In US dollars.
	Seconds float64 `json:"seconds,omitzero"`
}

func (s *Spend) add(u providers.Usage) { s.Tokens, s.Cost = s.Tokens+u.Total(), s.Cost+u.Cost }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// reached names the limit that has been reached, if any, and a flag that would
// raise it. The limit on turns only stops a new one.
func (s Spend) reached(limits Spend, newTurn bool) (limit, raise string) {
	switch {
	case limits.Tokens > 0 && s.Tokens >= limits.Tokens:
		return text.Count(limits.Tokens, "token"), fmt.Sprint("--max-tokens ", 2*s.Tokens)
	case limits.Cost > 0 && s.Cost >= limits.Cost-1e-9:
		return dollars(limits.Cost) + " in cost", "--max-cost " + dollars(2 * s.Cost)[1:]
	case limits.Seconds > 0 && s.Seconds >= limits.Seconds:
		return text.Duration(seconds(limits.Seconds)) + " in time", "--max-time " + text.Duration(seconds(2*s.Seconds))
	case newTurn && limits.Turns > 0 && s.Turns >= limits.Turns:
		return text.Count(limits.Turns, "continuation turn"), fmt.Sprint("--max-turns ", 2*s.Turns)
	}
	return "", ""
}

func dollars(cost float64) string {
	if cost > 0 && cost < 1 {
		return "$" + strings.TrimSuffix(strings.TrimSuffix(strconv.FormatFloat(cost, 'f', 4, 64), "0"), "0")
	}
	return fmt.Sprintf("$%.2f", cost)
}

// Spending words what the goal has spent, beside any limits.
func (g *Goal) Spending() string {
	of := func(limited bool, limit string) string {
		if limited {
			return " of " + limit
		}
		return ""
	}
	s, l, cost := g.Spent, g.Limits, dollars(g.Spent.Cost)
	if s.Cost == 0 && s.Tokens > 0 && l.Cost == 0 {
		cost = "unknown"
	}
	return fmt.Sprintf("%s%s, %d%s tokens, cost %s%s, time %s%s",
		text.Count(s.Turns, "further turn"), of(l.Turns > 0, strconv.Itoa(l.Turns)), s.Tokens, of(l.Tokens > 0, strconv.Itoa(l.Tokens)),
		cost, of(l.Cost > 0, dollars(l.Cost)), text.Duration(seconds(s.Seconds).Round(time.Second)), of(l.Seconds > 0, text.Duration(seconds(l.Seconds))))
}
