package cli

import (
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"maki/internal/config"
)

func (a *app) indexCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "index FILE",
		Short: "Outline a source file on this machine, or show a folder's structure",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			env, err := a.host.LocalEnv(dir)
			if err != nil {
				return err
			}
			out, err := env.Index(cmd.Context(), args[0], config.Output{MaxBytes: math.MaxInt, MaxLines: math.MaxInt})
			if err == nil {
				_, err = fmt.Println(out)
			}
			return err
		},
	}
}
