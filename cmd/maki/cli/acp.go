package cli

import (
	"os"

	"github.com/spf13/cobra"

	"maki/acp"
)

func (a *app) acpCommand() *cobra.Command {
	options, login := acp.Options{Version: Version}, false
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve the Agent Client Protocol on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if login {
				return a.login(cmd, nil)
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
	return cmd
}
