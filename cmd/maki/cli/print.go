package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"maki/acp/rpc"
	"maki/internal/text"
	"maki/session"
	"maki/session/goal"
	"maki/session/headless"
	"maki/session/store"
)

type printFlags struct {
	print, last, verbose bool
	format               string
	resume, id           string
	images               []string
}

var formats = []string{string(headless.Text), string(headless.JSON), string(headless.StreamJSON)}

func (a *app) printCommand() *cobra.Command {
	var f printFlags
	cmd := &cobra.Command{
		Use:  "maki [-p [prompt]]",
		Long: "Maki is a coding agent. Editors start it as `maki acp`; scripts run one prompt with `maki -p`.",
		Example: `  maki auth login anthropic
  maki -p "Why does TestParse fail?"
  git diff | maki -p --output-format json`,
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case !f.print && len(args) > 0:
				advice := "to run a prompt, add -p"
				if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
					advice = "did you mean " + near[0] + "?"
				}
				return fmt.Errorf("unknown command %q; %s", text.Line(args[0], 60), advice)
			case !f.print && (f.last || f.resume != "" || cmd.Flags().Changed("output-format")):
				return errors.New("Maki has no terminal interface; add -p and a prompt") //nolint:staticcheck // A name.
			case !slices.Contains(formats, f.format):
				return fmt.Errorf("unknown --output-format %q: use %s", f.format, strings.Join(formats, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if !f.print {
				return cmd.Help()
			}
			return a.print(cmd, f, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.print, "print", "p", false, "run one prompt, from the arguments and standard input")
	flags.StringVar(&f.format, "output-format", formats[0], "with -p: text, json or stream-json")
	flags.BoolVar(&f.verbose, "verbose", false, "with -p: name each tool call on standard error")
	flags.StringArrayVar(&f.images, "image", nil, "with -p: attach an image `file`")
	flags.BoolVarP(&f.last, "continue", "c", false, "with -p: go on with this folder's latest session")
	flags.StringVarP(&f.resume, "resume", "r", "", "with -p: go on with the session `id`")
	flags.StringVarP(&f.resume, "session", "s", "", "the same as --resume")
	flags.StringVar(&f.id, "session-id", "", "with -p: give the new session this `id`")
	flags.Lookup("session").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("continue", "resume", "session-id")
	_ = cmd.RegisterFlagCompletionFunc("output-format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("resume", a.completeSessions)
	return cmd
}

func (a *app) print(cmd *cobra.Command, f printFlags, args []string) error {
	printer := &headless.Printer{Format: headless.Format(f.format), Verbose: f.verbose, Out: os.Stdout, Log: os.Stderr, Secrets: &a.secrets}
	prompt, err := readPrompt(cmd.Context(), args, f.images)
	var s *session.Session
	if err == nil {
		defer a.host.CloseAll()
		s, err = a.openSession(f, printer)
	}
	if err != nil {
		printer.Fail(err)
		return err
	}
	outcome, result := printer.Run(cmd.Context(), s, prompt)
	switch status := result.GoalStatus(); {
	case outcome.Err != nil, status == goal.Complete && outcome.Stop != session.Cancelled:
		return outcome.Err
	case outcome.Mistaken:
		return exitCode(exitUsage)
	case outcome.Stop == session.Cancelled:
		return exitCode(exitCancelled)
	case status == goal.Blocked:
		return exitCode(exitBlocked)
	case status != "", outcome.Stop == session.MaxRequests:
		return exitCode(exitLimit)
	case outcome.Stop == session.MaxTokens:
		fmt.Fprintln(os.Stderr, "maki: the answer was cut off at the model's length limit")
		return exitCode(exitLimit)
	case outcome.Stop == session.Refusal:
		return errors.New("the model refused to answer")
	}
	return nil
}

func readPrompt(ctx context.Context, args, images []string) ([]session.Block, error) {
	prompt := strings.TrimSpace(strings.Join(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-" }), " "))
	if !interactive() && (prompt == "" || slices.Contains(args, "-") || !strings.HasPrefix(prompt, "/") && inputComes(ctx)) {
		data, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(stdin(), rpc.MaxMessage+1)) })
		if err != nil {
			return nil, err
		}
		if len(data) > rpc.MaxMessage {
			return nil, session.Invalid("the prompt is larger than %d MiB", rpc.MaxMessage>>20)
		}
		prompt += "\n\n" + text.Decode(data)
	}
	if prompt = strings.TrimSpace(prompt); prompt == "" {
		return nil, session.Invalid("-p needs a prompt, as an argument or on standard input")
	}
	blocks := []session.Block{{Text: prompt}}
	for _, path := range images {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, session.Invalid("--image: %v", err)
		}
		image, err := session.ImageBlock(data, "")
		if err != nil {
			return nil, session.Invalid("%s: %v", path, err)
		}
		blocks = append(blocks, image)
	}
	return blocks, nil
}

// inputComes reports whether anything is piped in beside a prompt. It cannot wait
// for long, since a parent process may leave the pipe open and unused.
func inputComes(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := interruptible(ctx, func() ([]byte, error) { return stdin().Peek(1) })
	if errors.Is(err, context.DeadlineExceeded) {
		fmt.Fprintln(os.Stderr, "maki: nothing came on standard input within a second, so it is not read; add the argument - to wait for it")
	}
	return err == nil
}

func (a *app) openSession(f printFlags, client session.Client) (*session.Session, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if f.last {
		for info := range a.host.List(dir, store.Info{}) {
			if info.Title != "" { // An editor may have opened one and never used it.
				f.resume = info.ID
				break
			}
		}
		if f.resume == "" {
			return nil, fmt.Errorf("there is no session in %s to continue", dir)
		}
	}
	if f.resume == "" {
		return a.host.New(session.Setup{ID: f.id, Dir: dir, Client: client})
	}
	s, err := a.host.Load(session.Setup{ID: f.resume, Client: client}, false)
	if err == nil && a.settings.Model != "" {
		err = s.SetModel(a.settings.Model, false)
	}
	return s, err
}
