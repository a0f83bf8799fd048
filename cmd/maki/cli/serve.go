package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"maki/acp/rpc"
	"maki/cmd/maki/serve"
	"maki/internal/config"
	"maki/internal/secret"
	"maki/providers/httpapi"
)

// underNohup must be found before Main takes the signal, which undoes it.
var underNohup = signal.Ignored(syscall.SIGHUP)

func (a *app) serveCommand() *cobra.Command {
	o := serve.Options{
		Version: Version, HeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, StallTimeout: 10 * time.Second,
		SessionIdle: 10 * time.Minute, GracefulTimeout: 30 * time.Second,
	}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve sessions that outlive the editor, over WebSocket and HTTP",
		Long: "Serve ACP over WebSocket at /acp, and single prompts at /execute.\n" +
			"Clients send a key: the one in " + config.ServeKeyVariable + ", or else the one in a file that is named at the start.",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case o.MaxBodyMB < 1 || o.MaxBodyMB > rpc.MaxMessage>>20:
				return fmt.Errorf("--max-body-mb must be from 1 to %d", rpc.MaxMessage>>20)
			case o.MaxConcurrency < 1:
				return errors.New("--max-concurrency must be at least 1")
			case min(o.HeaderTimeout, o.IdleTimeout, o.StallTimeout, o.SessionIdle) == 0:
				return errors.New("of the time limits, only --graceful-timeout may be 0")
			}
			return cobra.NoArgs(cmd, args)
		},
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.Turnstile, err = serve.NewTurnstile(); err != nil {
				return err
			}
			lasting := context.WithoutCancel(cmd.Context()) // A signal must not cancel the sessions at once.
			cmd.SetContext(httpapi.WithPace(lasting, o.Turnstile.Pass))
			return a.start(cmd)
		},
		RunE: func(*cobra.Command, []string) error { return a.serve(o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Host, "host", "127.0.0.1", "the `address` to listen on")
	flags.Uint16Var(&o.Port, "port", 8100, "the `port`; 0 picks a free one")
	flags.StringVar(&o.Root, "root", ".", "the `folder` that sessions stay under")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "serve TLS with this PEM certificate `file`")
	flags.StringVar(&o.TLSKey, "tls-key", "", "the PEM `file` of the certificate's private key")
	flags.BoolVar(&o.BehindProxy, "behind-proxy", false, "a proxy does the TLS, so allow plain HTTP off loopback")
	flags.IntVar(&o.MaxBodyMB, "max-body-mb", 4, "the largest request body or WebSocket message, in `MiB`")
	flags.IntVar(&o.MaxConcurrency, "max-concurrency", 512, "serve at most `N` /execute calls and WebSocket connections at once")
	flags.Var((*seconds)(&o.HeaderTimeout), "header-timeout", "the time for a request's headers to arrive")
	flags.Var((*seconds)(&o.IdleTimeout), "idle-timeout", "the time for a body to arrive, and for a connection to show life")
	flags.Var((*seconds)(&o.StallTimeout), "stall-timeout", "the time for a client to read a MiB that waits for it")
	flags.Var((*seconds)(&o.SessionIdle), "session-idle", "the time that an idle session stays in memory for a client or an MCP server")
	flags.Var((*seconds)(&o.GracefulTimeout), "graceful-timeout", "the time that work under way gets after a signal")
	return cmd
}

func (a *app) serve(o serve.Options) (err error) {
	if o.Root, err = filepath.Abs(o.Root); err != nil {
		return err
	}
	a.host.Waits.Question = math.MaxInt64 // It waits for a client to return.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60) // A server waits on models, so it has more time to spare than memory.
	}
	signals := make(chan os.Signal, 2)
	if signal.Notify(signals, os.Interrupt, syscall.SIGTERM); !underNohup {
		signal.Notify(signals, syscall.SIGHUP)
	}
	server, err := serve.Listen(a.host, o)
	if err != nil {
		return err
	}
	if server.Key.File != "" {
		fmt.Fprintln(os.Stderr, "maki: the key is in", server.Key.File)
	} else {
		fmt.Fprintln(os.Stderr, "maki: the key is that of", config.ServeKeyVariable)
	}
	if server.Key.Weak() {
		a.warn(fmt.Sprintf("a key of fewer than %d characters is easy to guess, and is not masked in output", secret.MinLength))
	}
	if err := a.host.Check(); err != nil { // Only a warning: a login, an edit or a project can mend it while the server runs.
		a.warn(err.Error())
	}
	fmt.Fprintln(os.Stderr, "maki: serving", o.Root, "at", server.URL)

	stop, beginStop := context.WithCancel(context.Background())
	hurry, beginHurry := context.WithCancel(context.Background())
	go func() {
		<-signals
		beginStop()
		fmt.Fprintf(os.Stderr, "maki: stopping; work under way has %v, or until another signal\n", o.GracefulTimeout)
		<-signals
		beginHurry()
	}()
	return server.Serve(stop, hurry)
}
