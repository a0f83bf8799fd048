package goal

import (
	"fmt"
	"strings"

	"maki/internal/text"
	"maki/session"
	"maki/tools"
)

var escapeXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// element sets text apart in a prompt, so that nothing in it can be taken for markup.
func element(name, body string) string {
	return "<" + name + ">\n" + escapeXML(body) + "\n</" + name + ">"
}

const howToEnd = "Keep working until the objective is met; if your turn ends first, you will be prompted again. " +
	"Once you have verified that it is met, call update_goal with the status complete. " +
	"If you cannot go on without the user, call it with the status blocked. " +
	"To wait for something slow, start a monitor with wake and end your turn."

func startNote(g *Goal) string { return g.note("The user has set a goal. " + howToEnd) }

func continuationNote(g *Goal, remark string) string {
	return g.note(strings.TrimSpace("The goal is still active. " + howToEnd + " " + remark))
}

func (g *Goal) note(instruction string) string {
	note := instruction + "\nGoal ID: " + g.ID + "\nExecution ID: " + g.ExecutionID + "\n" + element("objective", g.Objective)
	for _, check := range g.Checks {
		note += "\nCompleting runs this check, which must exit 0:\n" + element("check", check)
	}
	for _, requirement := range g.Requires {
		note += "\nCompleting needs a reviewer to agree that this holds:\n" + element("requirement", requirement)
	}
	return note
}

func stoppedNote(status Status) string {
	return session.Note("The goal is " + string(status) + ". Do not take it up again unless the user asks.")
}

// report is the goal's status. The model's has no spend: a result that never
// repeats would hide a loop.
func (g *Goal) report(withSpend bool) string {
	lines := []string{"Objective: " + g.Objective, "Status: " + string(g.Status)}
	if g.Summary != "" {
		lines = append(lines, "Summary: "+g.Summary)
	}
	for _, check := range g.Checks {
		lines = append(lines, "Check: "+text.Code(check))
	}
	for _, requirement := range g.Requires {
		lines = append(lines, "Requirement: "+requirement)
	}
	if withSpend {
		lines = append(lines, "Spent: "+g.Spending())
	}
	lines = append(lines, "Goal ID: "+g.ID, "Execution ID: "+g.ExecutionID)
	if withSpend && g.Status == Interrupted {
		lines = append(lines, resumeAdvice)
	}
	return strings.Join(lines, "  \n") // Markdown's line break.
}

// headline is the goal's entry in the plan. It has the spend, because some
// editors cannot send /goal while a prompt is open.
func (g *Goal) headline() *tools.Todo {
	if g == nil {
		return nil
	}
	entry := &tools.Todo{Content: fmt.Sprintf("Goal (%s): %s — %s", g.Status, text.Line(g.Objective, 200), g.Spending()), Priority: "high"}
	switch g.Status {
	case Active:
		entry.Status = "in_progress"
	case Complete:
		entry.Status = "completed"
	default:
		entry.Status = "pending"
	}
	return entry
}
