package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"maki/session"
	"maki/session/store"
)

func (a *app) sessionCommand() *cobra.Command {
	var global, asJSON, force bool
	list := &cobra.Command{
		Use: "list", Short: "List this folder's sessions, newest first", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listSessions(global, asJSON) },
	}
	list.Flags().BoolVarP(&global, "global", "g", false, "list those of every folder")
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	export := &cobra.Command{
		Use: "export <id>", Short: "Print a session's log, as JSON Lines", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeSessions,
		RunE: func(_ *cobra.Command, args []string) error { return a.host.Export(args[0], os.Stdout) },
	}
	remove := &cobra.Command{
		Use: "delete <id>", Short: "Delete a session", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !force && !interactive() {
				return session.Invalid("there is no terminal to ask on; pass -f to delete the session")
			}
			if !force {
				if err := confirm(cmd.Context(), "Delete session "+args[0]+"?"); err != nil {
					return err
				}
			}
			return a.host.Delete(args[0])
		},
	}
	remove.Flags().BoolVarP(&force, "force", "f", false, "do not ask")
	return group("session", "List, export and delete saved sessions", list, export, remove)
}

type listedSession struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Dir     string    `json:"cwd"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

func (a *app) listSessions(global, asJSON bool) error {
	dir, err := os.Getwd()
	if global {
		dir = ""
	} else if err != nil {
		return err
	}
	var all []listedSession
	for info := range a.host.List(dir, store.Info{}) {
		all = append(all, listedSession{info.ID, info.Title, info.Dir, info.Created, info.Updated.UTC()})
	}
	if asJSON {
		return printJSON(all)
	}
	buffered := bufio.NewWriter(os.Stdout)
	out := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for _, s := range all {
		if global {
			s.Title = s.Dir + "\t" + s.Title
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", s.ID, s.Updated.Local().Format("2006-01-02 15:04"), s.Title)
	}
	return errors.Join(out.Flush(), buffered.Flush())
}

func (a *app) completeSessions(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	dir, _ := os.Getwd()
	for info := range a.host.List(dir, store.Info{}) {
		ids = append(ids, info.ID+"\t"+info.Title)
		if len(ids) == 50 {
			break
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
