package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"maki/internal/config"
	"maki/session"
)

func (a *app) trustCommand() *cobra.Command {
	var yes bool
	add := func(cmd *cobra.Command, args []string) error { return a.trust(cmd, args, yes) }
	cmd := &cobra.Command{Use: "trust [path]", Short: "Let a project's .maki folder take effect", Args: cobra.MaximumNArgs(1), RunE: add}
	cmd.PersistentFlags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.AddCommand(
		&cobra.Command{Use: "add [path]", Short: "Trust a project as its files are now", Args: cobra.MaximumNArgs(1), RunE: add},
		&cobra.Command{Use: "remove [path]", Short: "Forget the decision about a project", Args: cobra.MaximumNArgs(1), RunE: a.untrust},
		&cobra.Command{Use: "list", Short: "List the decisions", Args: cobra.NoArgs, Run: func(*cobra.Command, []string) {
			for _, d := range config.Decisions(a.host.Dirs) {
				fmt.Printf("%-10s  %s\n", d.Trust, d.Root)
			}
		}},
	)
	return cmd
}

func folder(args []string) (string, error) { return filepath.Abs(filepath.Join(args...)) }

func (a *app) trust(cmd *cobra.Command, args []string, yes bool) error {
	dir, err := folder(args)
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return session.Invalid("%s is not a folder that exists", dir)
	}
	project, err := config.OpenProject(a.host.Dirs, dir)
	if err != nil {
		return err
	}
	if session.SameDir(project.Root, a.host.Dirs.Home) {
		return session.Invalid("the home folder is not a project; your own settings go in %s", a.host.Dirs.Config)
	}
	if !yes && interactive() {
		fmt.Fprintln(os.Stderr, session.DescribeProject(project, project.Trust(a.host.Dirs)))
		if err := confirm(cmd.Context(), "\nTrust "+project.Root+"?"); err != nil {
			return err
		}
	}
	if err := project.Decide(a.host.Dirs, true); err != nil {
		return err
	}
	fmt.Printf("Trusted %s, until its .maki files change.\n", project.Root)
	return nil
}

func (a *app) untrust(_ *cobra.Command, args []string) error {
	root, err := folder(args)
	if err != nil {
		return err
	}
	if project, err := config.OpenProject(a.host.Dirs, root); err == nil { // It may be gone.
		root = project.Root
	}
	forgot, err := config.ForgetTrust(a.host.Dirs, root)
	if forgot {
		fmt.Printf("Forgot the decision about %s.\n", root)
	} else if err == nil {
		fmt.Printf("There is no decision about %s.\n", root)
	}
	return err
}
