package eval

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"maki/internal/text"
	"maki/providers"
)

// Report is the outcome of a plan.
type Report struct {
	Suite       string    `json:"suite"`
	Interrupted bool      `json:"interrupted"`
	Models      []Summary `json:"models"` // Those with a run that is done.
	Runs        []Run     `json:"runs"`
}

// Summary is how one model did.
type Summary struct {
	Model    string  `json:"model"`
	PassRate float64 `json:"pass_rate"` // Of all its runs, the errors too.
	Runs     int     `json:"runs"`
	Passed   int     `json:"passed"`
	Failed   int     `json:"failed"`
	Errors   int     `json:"errors"`
	MedianMS int64   `json:"median_ms"` // Of the runs that were no errors.
	Spend    `json:",inline"`
}

// Spend is what some runs have used.
type Spend struct {
	Tokens int      `json:"tokens"`
	Input  int      `json:"input_tokens"` // The cached ones too.
	Output int      `json:"output_tokens"`
	Cost   *float64 `json:"cost_usd"` // Nil if the model has no known price.
}

func spendOf(u providers.Usage) Spend {
	return Spend{Tokens: u.Total(), Input: u.Sent(), Output: u.Output, Cost: u.KnownCost()}
}

func summarize(plan Plan, runs []Run, interrupted bool) *Report {
	report := &Report{Suite: plan.Suite.Name, Interrupted: interrupted, Runs: runs}
	for own := range slices.Chunk(runs, len(plan.Suite.Cases)*plan.Runs) {
		report.Models = append(report.Models, summaryOf(own))
	}
	return report
}

// summaryOf adds up some runs of one model.
func summaryOf(runs []Run) Summary {
	s := Summary{Model: runs[0].Model, Runs: len(runs)}
	var times []int64
	var spent providers.Usage
	for _, run := range runs {
		spent = spent.Plus(run.spent)
		switch run.Status {
		case Errored:
			s.Errors++
			continue
		case Passed:
			s.Passed++
		case Failed:
			s.Failed++
		}
		times = append(times, run.DurationMS)
	}
	if slices.Sort(times); times != nil {
		s.MedianMS = (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	}
	s.PassRate, s.Spend = float64(s.Passed)/float64(s.Runs), spendOf(spent)
	return s
}

// Print writes the report as tables.
func (r *Report) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if r.Interrupted {
		fmt.Fprintf(out, "Interrupted after %s.\n\n", text.Count(len(r.Runs), "run"))
	}
	if len(r.Runs) > 0 {
		r.printModels(out)
		r.printMatrix(out)
		r.printErrors(out)
	}
	return out.Flush()
}

func (r *Report) printModels(out io.Writer) {
	fmt.Fprintln(out, "Model\tPass rate\tMedian time\tTokens\tCost\tErrors")
	for _, m := range r.Models {
		median, cost := "-", "-"
		if m.Errors < m.Runs {
			median = (time.Duration(m.MedianMS) * time.Millisecond).String()
		}
		if m.Cost != nil {
			cost = fmt.Sprintf("$%.4f", *m.Cost)
		}
		fmt.Fprintf(out, "%s\t%.0f%% (%d/%d)\t%s\t%d\t%s\t%d\n", m.Model, 100*m.PassRate, m.Passed, m.Runs, median, m.Tokens, cost, m.Errors)
	}
}

func (r *Report) printMatrix(out io.Writer) {
	type cell struct{ name, model string }
	var names []string
	cells := map[cell][]Run{}
	for _, run := range r.Runs {
		if run.Model == r.Runs[0].Model && run.Number == 1 {
			names = append(names, run.Case)
		}
		cells[cell{run.Case, run.Model}] = append(cells[cell{run.Case, run.Model}], run)
	}
	fmt.Fprint(out, "\nCase")
	for _, m := range r.Models {
		fmt.Fprint(out, "\t", m.Model)
	}
	for _, name := range names {
		fmt.Fprint(out, "\n", text.Line(name, 80))
		for _, m := range r.Models {
			fmt.Fprint(out, "\t", score(cells[cell{name, m.Model}]))
		}
	}
	fmt.Fprintln(out)
}

func score(runs []Run) string {
	if runs == nil {
		return "-"
	}
	s := summaryOf(runs)
	if s.Errors > 0 {
		return fmt.Sprintf("%d/%d (%s)", s.Passed, s.Runs, text.Count(s.Errors, "error"))
	}
	return fmt.Sprintf("%d/%d", s.Passed, s.Runs)
}

// printErrors names the causes, since a count alone cannot tell a wrong key from a weak model.
func (r *Report) printErrors(out io.Writer) {
	var lines []string
	for _, run := range r.Runs {
		if line := "Error of " + run.Model + ": " + text.Line(run.Reason, 400); run.Status == Errored && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if lines != nil {
		fmt.Fprintf(out, "\n%s\n", text.Some(lines, 20))
	}
}

// Bar returns a line of progress that is at most width wide.
func Bar(done, total int, what string, width int) string {
	const cells = 20
	filled := cells * done / total
	line := fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("#", filled), strings.Repeat("-", cells-filled), done, total, text.Line(what, 200))
	return text.Head(line, width)
}
