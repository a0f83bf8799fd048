package goal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"maki/internal/text"
	"maki/session"
)

// maxTerms bounds a goal's text, which is sent again with every continuation.
const maxTerms = 32 << 10

// slips are words that, alone, were surely meant as an action and not as a new goal.
var slips = strings.Fields("status show help stop cancel continue pause resume clear")

const noGoal = "No goal is set for this session."

// command is /goal. A word such as "clear" is an action only if no objective follows it.
func (k *keeper) command(inv *session.Invocation) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	words := append(strings.Fields(text.Head(inv.Args, 100)), "", "")
	action := strings.ToLower(words[0])
	flagged := strings.TrimLeft(words[1], "-—–") != words[1] && strings.Trim(words[1], "-—–") != ""
	switch {
	case !slices.Contains([]string{"", "pause", "resume", "clear"}, action) || words[1] != "" && !flagged:
		return "", k.set(inv)
	case action == "resume":
		return "", k.resume(inv, inv.Args[len(words[0]):])
	case flagged:
		return "", session.Invalid("`/goal %s` takes no flags", action)
	case k.goal == nil:
		return noGoal, nil
	case action == "pause":
		return k.pause()
	case action == "clear":
		return k.clear()
	}
	return k.current().report(true), nil
}

func (k *keeper) set(inv *session.Invocation) (err error) {
	if len(inv.Args) > maxTerms {
		return session.Invalid("a goal may have at most %d KiB of text; put the details in a file and name it", maxTerms>>10)
	}
	g := &Goal{Terms: Terms{ID: newID("goal"), Created: time.Now().UTC()}}
	if g.Objective, err = parse(inv.Args, &g.Terms); err != nil {
		return session.Invalid("%v. No goal was set.", err)
	}
	if g.Objective == "" {
		return session.Invalid("the objective is missing; write it after the flags. No goal was set.")
	}
	if words := strings.Fields(strings.ToLower(g.Objective)); slices.Contains(slips, words[0]) && (len(words) == 1 || len(words) == 2 && number(words[1]) > 0) &&
		!strings.HasPrefix(inv.Args, "-- ") {
		return session.Invalid("%s is not an objective. Use `/goal` to show the goal, or `/goal pause`, `/goal resume [--max-turns N]` or `/goal clear`. No goal was set.", text.Code(g.Objective))
	}
	if err := k.feasible(g.Terms); err != nil {
		return session.Invalid("%v. No goal was set.", err)
	}
	if err := cmp.Or(k.s.Save(termsKey, g.Terms), k.s.SuggestTitle(g.Objective)); err != nil {
		return err
	}
	news := "Goal set."
	if old := k.goal; old != nil && old.Status != Complete {
		news = "Goal set, in place of " + text.Code(text.Line(old.Objective, 80)) + "."
	}
	k.goal, k.stint = g, nil
	k.tally.forgetWritten()
	k.begin(inv, false)
	k.note = startNote(g)
	k.s.Tell(news + "\n\n" + k.current().report(false))
	return nil
}

// feasible refuses terms that could never be met, or could not be enforced.
func (k *keeper) feasible(terms Terms) error {
	if !slices.Contains(k.s.ToolNames(), updateName) {
		return errors.New("the model could not finish a goal, as the update_goal tool is turned off")
	}
	for _, check := range terms.Checks {
		call, err := k.checkCall(check)
		if err == nil {
			err = k.s.Forbids(checkTool.Name, call)
		}
		if err != nil {
			return fmt.Errorf("the check %s cannot run: %w", text.Code(text.Line(check, 80)), err)
		}
	}
	if terms.Judge != "" && terms.Requires == nil {
		return errors.New("`--judge` has nothing to decide without `--require`")
	}
	for _, spec := range slices.Compact([]string{"", terms.Judge}) {
		if spec == "" && terms.Limits.Cost == 0 {
			continue
		}
		model, err := k.s.Model(spec)
		if err != nil {
			return err
		}
		if terms.Limits.Cost > 0 && model.Price == nil {
			return fmt.Errorf("`--max-cost` needs a price, and none is known for %s; use `--max-tokens`, or add its pricing to providers.toml", model.Spec())
		}
	}
	return nil
}

// begin starts a new execution of the goal.
func (k *keeper) begin(inv *session.Invocation, resumed bool) {
	k.count()
	k.goal.ExecutionID, k.goal.Status, k.goal.Summary, k.goal.Limited = newID("execution"), Active, "", false
	k.tally.watch(true)
	k.stint = &stint{fence: inv.Start(), running: true, fresh: true, resumed: resumed, countedAt: time.Now(), counted: k.s.Spent()}
	k.note = ""
	k.checkpoint()
}

func (k *keeper) resume(inv *session.Invocation, args string) error {
	if k.goal == nil {
		return session.InvalidError(noGoal)
	}
	if k.goal.Status == Complete {
		return session.Invalid("the goal is complete, so it cannot be resumed. Set another with `/goal <objective>`.")
	}
	terms := k.goal.Terms
	terms.Checks, terms.Requires = slices.Clone(terms.Checks), slices.Clone(terms.Requires)
	rest, err := parse(args, &terms)
	if err == nil && rest != "" {
		err = fmt.Errorf("`/goal resume` takes only flags, not %q", text.Line(rest, 60))
	}
	if err = cmp.Or(err, k.feasible(terms)); err != nil {
		return session.Invalid("%v. The goal is unchanged.", err)
	}
	if err := k.s.Save(termsKey, terms); err != nil {
		return err
	}
	if k.goal.Terms = terms; k.running() { // Only the terms change: a completion under way still counts.
		k.checkpoint()
		return k.s.Say("The goal is running.\n\n" + k.current().report(true))
	}
	k.begin(inv, true)
	k.s.Tell("Goal resumed.\n\n" + k.current().report(false))
	return nil
}

func (k *keeper) pause() (string, error) {
	switch k.goal.Status {
	case Complete:
		return "", session.Invalid("the goal is complete, so it cannot be paused.")
	case Paused:
	default:
		k.stop(Paused, "you paused it.", resumeAdvice)
	}
	return k.current().report(true), nil
}

func (k *keeper) clear() (string, error) {
	if err := k.s.Save(termsKey, nil); err != nil {
		return "", err
	}
	if k.stint != nil {
		k.s.Halt(k.stint.fence)
	}
	if k.note = ""; k.goal.Status != Complete {
		k.note = stoppedNote("cleared")
	}
	k.goal, k.stint = nil, nil
	k.tally.watch(false)
	k.publish()
	return "Goal cleared.", nil
}
