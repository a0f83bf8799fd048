package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"maki/providers/registry"
)

func (a *app) modelsCommand() *cobra.Command {
	var refresh bool
	cmd := &cobra.Command{
		Use: "models", Short: "List the models of the providers that are set up", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			catalog, err := a.host.Catalog()
			if err != nil {
				return err
			}
			for _, warning := range catalog.Warnings {
				a.warn(warning)
			}
			spec := cmp.Or(a.settings.Model, catalog.Default(cmd.Context()))
			for _, failure := range catalog.Discover(cmd.Context(), spec, refresh, func() {}) {
				a.warn(failure.Error())
			}
			out, listed := bufio.NewWriter(os.Stdout), false
			for _, account := range catalog.Accounts(catalog.Describe(spec).Provider) {
				for _, m := range account.Models {
					fmt.Fprintln(out, m.Spec())
					listed = true
				}
			}
			if spec == "" && !listed {
				return registry.ErrNoModel
			}
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&refresh, "refresh", false, "fetch the Models.dev catalog again, and look for local servers")
	return cmd
}
