package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"maki/cmd/maki/eval"
	"maki/internal/text"
	"maki/providers/registry"
	"maki/session"
)

func (a *app) evalCommand() *cobra.Command {
	plan := eval.Plan{Timeout: 10 * time.Minute}
	var suite string
	var asJSON, list bool
	cmd := &cobra.Command{
		Use:   "eval --suite NAME|FILE --models A,B",
		Short: "Compare models on a suite of cases",
		Example: `  maki eval --list
  maki eval --suite coding --models anthropic/claude-haiku-5-5,ollama/qwen3 --runs 3`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case suite == "" && !list:
				return errors.New("--suite is required: a file, or one of " + strings.Join(eval.BuiltIn(), ", "))
			case plan.Runs < 1:
				return errors.New("--runs must be at least 1")
			case plan.Timeout == 0:
				return errors.New("--timeout must be more than 0")
			}
			a.settings.Fallback = []string{} // Another model's answer must not count as this one's.
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if list {
				return listSuites(suite, asJSON)
			}
			if plan.Suite, err = eval.Open(suite); err != nil {
				return err
			}
			if plan.Models, err = a.modelsToCompare(cmd, plan.Models); err != nil {
				return err
			}
			var erase func()
			plan.Progress, erase = progressBar()
			report, err := eval.Evaluate(cmd.Context(), a.host, plan)
			if erase(); err != nil {
				return err
			}
			if asJSON {
				return errors.Join(printJSON(report), cmd.Context().Err())
			}
			return errors.Join(report.Print(os.Stdout), cmd.Context().Err())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&suite, "suite", "", "a built-in suite's `name`, or a TOML file")
	flags.StringSliceVar(&plan.Models, "models", nil, "the `models` to compare; by default, the usual one")
	flags.IntVar(&plan.Runs, "runs", 1, "run each case `N` times on each model")
	flags.StringVar(&plan.Judge, "judge", "", "the `model` that decides criteria; by default, the one under test")
	flags.BoolVar(&plan.NoThink, "no-think", false, "turn the models' reasoning off")
	flags.Var((*seconds)(&plan.Timeout), "timeout", "the time that a model gets for one run")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	flags.BoolVar(&list, "list", false, "list the built-in suites, or with --suite, its cases")
	_ = cmd.RegisterFlagCompletionFunc("suite", cobra.FixedCompletions(eval.BuiltIn(), cobra.ShellCompDirectiveDefault))
	return cmd
}

// modelsToCompare tidies the models that were named, or else finds the usual one.
func (a *app) modelsToCompare(cmd *cobra.Command, named []string) (models []string, err error) {
	for _, spec := range named {
		if spec = strings.TrimSpace(spec); spec != "" && !slices.Contains(models, spec) {
			models = append(models, spec)
		}
	}
	if models != nil {
		return models, nil
	}
	if cmd.Flags().Changed("models") {
		return nil, session.Invalid("--models names no model")
	}
	if a.settings.Model != "" {
		return []string{a.settings.Model}, nil
	}
	catalog, err := a.host.Catalog()
	if err != nil {
		return nil, err
	}
	spec := catalog.Default(cmd.Context())
	if spec == "" {
		return nil, registry.ErrNoModel
	}
	return []string{spec}, nil
}

func listSuites(only string, asJSON bool) error {
	type entry struct {
		Name        string   `json:"name"`
		Description string   `json:"description"`
		Cases       []string `json:"cases"`
	}
	names := eval.BuiltIn()
	if only != "" {
		names = []string{only}
	}
	var entries []entry
	for _, name := range names {
		suite, err := eval.Open(name)
		if err != nil {
			return err
		}
		e := entry{Name: suite.Name, Description: suite.Description}
		for _, c := range suite.Cases {
			e.Cases = append(e.Cases, c.Name)
		}
		entries = append(entries, e)
	}
	if asJSON {
		return printJSON(entries)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, e := range entries {
		if only != "" {
			fmt.Fprintln(out, strings.Join(e.Cases, "\n"))
		} else {
			fmt.Fprintf(out, "%s\t%s\t%s\n", e.Name, text.Count(len(e.Cases), "case"), e.Description)
		}
	}
	return out.Flush()
}

// progressBar draws on standard error, if that is a terminal.
func progressBar() (draw func(done, total int, what string), erase func()) {
	fd := int(os.Stderr.Fd())
	if !term.IsTerminal(fd) {
		return func(int, int, string) {}, func() {}
	}
	const blank = "\r\x1b[K"
	return func(done, total int, what string) {
		width, _, _ := term.GetSize(fd)
		if width < 2 {
			width = 80
		}
		fmt.Fprint(os.Stderr, blank, eval.Bar(done, total, what, width-1))
	}, func() { fmt.Fprint(os.Stderr, blank) }
}
