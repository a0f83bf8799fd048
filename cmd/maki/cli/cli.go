// Package cli is Maki's command line: flags and wiring, and no logic that a
// second front end would need.
//
// It may import cmd/maki/eval, cmd/maki/serve, acp, luaplugins, session, tools, providers and
// internal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"maki/internal/config"
	"maki/internal/logfile"
	"maki/internal/secret"
	"maki/luaplugins"
	"maki/session"
	"maki/session/store"
)

// Version is the release that this source is.
const Version = "0.1.0"

// The exit codes, beside 0.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitBlocked   = 3
	exitLimit     = 4
	exitCancelled = 130
)

// exitCode ends the process with a code, once the cause has been told.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

// app is what the commands share.
type app struct {
	settings config.Settings
	secrets  secret.Set
	plugins  luaplugins.Manager
	host     *session.Host // Set once the command line has been accepted.

	signalsTaken chan struct{}
}

// Main runs the command line, and returns the exit code.
func Main() int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a := &app{signalsTaken: make(chan struct{})}
	go a.takeSignals(cancel) // It starts two threads, which takes as long as parsing the flags.

	cmd, err := a.root().ExecuteContextC(ctx)
	a.plugins.Close()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		return exitCancelled
	}
	fmt.Fprintln(os.Stderr, "maki:", a.secrets.Mask(err.Error()))
	_, misconfigured := errors.AsType[*config.Error](err)
	_, invalid := errors.AsType[session.InvalidError](err)
	switch {
	case a.host == nil:
		fmt.Fprintf(os.Stderr, "See `%s --help`.\n", cmd.CommandPath())
	case !misconfigured && !invalid && !errors.Is(err, store.ErrBadID):
		return exitFailed
	}
	return exitUsage
}

func (a *app) takeSignals(cancel func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Else a closed standard output would end the process before it has saved and cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	close(a.signalsTaken)
	<-signals
	cancel()
}

func (a *app) root() *cobra.Command {
	root := a.printCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	// Cobra's own flag needs a template for this wording, and linking text/template
	// keeps every method of every type: 2 MB more of idle memory.
	version := root.Flags().BoolP("version", "v", false, "print the version")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if *version {
			cmd.RunE = func(*cobra.Command, []string) error {
				_, err := fmt.Println("maki", Version)
				return err
			}
			return nil
		}
		return a.start(cmd)
	}

	s, flags := &a.settings, root.PersistentFlags()
	flags.StringVarP(&s.Model, "model", "m", "", "the model, as `provider/id`")
	flags.StringArrayVar(&s.Fallback, "fallback", nil, "a `model` to use while those before it are unavailable; repeatable")
	flags.BoolVar(&s.Yolo, "yolo", false, "allow, unasked, all that no rule denies")
	flags.BoolVar(&s.Yolo, "dangerously-skip-permissions", false, "the same as --yolo")
	flags.BoolVar(&s.Trust, "trust", false, "trust the project's .maki folder for this run")
	flags.IntVar(&s.MaxTurns, "max-turns", 0, "stop a turn after `N` model requests")
	flags.StringVar((*string)(&s.Wake), "wake", "auto", "how a monitor's report starts a turn: auto, push, hold or next-prompt")
	flags.StringSliceVar(&s.AllowedTools, "allowed-tools", nil, "offer the model only these `tools`")
	flags.StringSliceVar(&s.DisallowedTools, "disallowed-tools", nil, "do not offer the model these `tools`")
	flags.StringVar(&s.SystemPrompt, "system-prompt", "", "replace the system prompt with `text`")
	flags.StringVar(&s.AppendSystemPrompt, "append-system-prompt", "", "add `text` to the system prompt")
	flags.BoolVar(&s.NoPlugins, "no-plugins", false, "run no init.lua and no package")
	flags.BoolVar(&s.NoCommands, "no-commands", false, "offer no commands from Markdown files")
	flags.Bool("no-jit", false, "") // An editor that was set up for upstream Maki may pass it.
	flags.Lookup("no-jit").Hidden = true
	flags.Lookup("dangerously-skip-permissions").Hidden = true

	root.AddCommand(a.commands()...)
	return root
}

func (a *app) start(cmd *cobra.Command) error {
	if a.settings.MaxTurns < 1 && cmd.Flags().Changed("max-turns") {
		return errors.New("--max-turns must be at least 1")
	}
	a.settings.Script = cmd == cmd.Root() || cmd.Flags().Changed("drain")
	switch a.settings.Wake {
	case config.WakePush, config.WakeHold, config.WakeNextPrompt:
	case "auto":
		a.settings.Wake = ""
	default:
		return fmt.Errorf("unknown --wake %q: use auto, push, hold or next-prompt", a.settings.Wake)
	}
	for _, names := range []*[]string{&a.settings.AllowedTools, &a.settings.DisallowedTools} {
		*names = strings.Fields(strings.Join(*names, " "))
	}
	dirs, err := config.FindDirs()
	if err != nil {
		return err
	}
	log, err := logfile.New(dirs.Logs, os.Getenv("MAKI_LOG"), &a.secrets)
	if err != nil {
		return err
	}
	a.host = session.NewHost(cmd.Context(), dirs, a.settings, &a.secrets, log, a.features()...)
	a.plugins.Attach(cmd.Context(), a.host)
	<-a.signalsTaken
	return nil
}
