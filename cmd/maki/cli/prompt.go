package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"maki/session"
	"maki/session/headless"
)

func (a *app) promptCommand() *cobra.Command {
	var plan, tools, names bool
	cmd := &cobra.Command{
		Use:       "prompt [system|research|general]",
		Short:     "Print the system prompt or the tools that a model gets in this folder",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{"system", "research", "general"},
		RunE: func(_ *cobra.Command, args []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			mode := session.BuildMode
			if plan {
				mode = session.PlanMode
			}
			setup := session.Setup{Dir: dir, Client: &headless.Printer{Log: os.Stderr, Secrets: &a.secrets}, Offline: tools || names}
			id := session.SystemPrompt
			if len(args) > 0 {
				id = session.PromptID(args[0])
			}
			system, specs, err := a.host.Preview(setup, id, mode)
			switch {
			case err != nil:
				return err
			case names:
				for _, spec := range specs {
					fmt.Println(spec.Name)
				}
			case tools:
				return printJSON(specs)
			default:
				fmt.Println(system)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&plan, "plan", false, "as in plan mode")
	cmd.Flags().BoolVar(&tools, "tools", false, "print the tools, as JSON")
	cmd.Flags().BoolVar(&names, "names", false, "with --tools: print only their names")
	return cmd
}
