package cli

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.acpCommand(), a.serveCommand(), a.evalCommand(), a.promptCommand(), a.indexCommand(), a.doctorCommand(),
		a.authCommand(), a.modelsCommand(), a.trustCommand(), a.sessionCommand(), a.packCommand(),
	}
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}
