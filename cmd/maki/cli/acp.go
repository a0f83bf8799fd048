package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"maki/acp"
	"maki/acp/socket"
	"maki/cmd/maki/serve"
	"maki/internal/config"
	"maki/session"
)

func (a *app) acpCommand() *cobra.Command {
	var (
		options = acp.Options{Version: Version}
		login   bool
		server  string
	)
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve the Agent Client Protocol on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if login {
				return a.login(cmd, nil)
			}
			if cmd.Flags().Changed("connect") {
				return a.connect(cmd, server)
			}
			protocol := os.Stdout
			os.Stdout = os.Stderr // Whatever else prints must not reach the client.
			acp.Serve(cmd.Context(), a.host, os.Stdin, protocol, options)
			if options.Drain {
				return cmd.Context().Err() // The script did not finish.
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&options.Drain, "drain", false, "run each request to its end, in order, then exit")
	cmd.Flags().BoolVar(&login, "login", false, "save a provider's key instead, as editors ask for")
	cmd.Flags().StringVar(&server, "connect", "", "relay to the maki serve at `URL`, with the key in "+config.ServeKeyVariable)
	cmd.MarkFlagsMutuallyExclusive("connect", "drain")
	return cmd
}

func (a *app) connect(cmd *cobra.Command, server string) error {
	cmd.Root().PersistentFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && !f.Hidden {
			a.warn("--" + f.Name + " has no effect with --connect; give it to maki serve")
		}
	})
	key, err := serve.GivenKey(a.host.Dirs)
	if err != nil {
		return err
	}
	if key == "" {
		return session.Invalid("--connect needs the server's key in %s", config.ServeKeyVariable)
	}
	a.secrets.Add(config.ServeKeyVariable, key)
	return socket.Bridge(cmd.Context(), server, key, os.Stdin, os.Stdout)
}
