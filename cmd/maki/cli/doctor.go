package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"maki/internal/text"
	"maki/session"
	"maki/tools/workspace"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the configuration, keys, providers, plugins, MCP servers and SSH host for this folder", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			faults := 0
			for _, f := range append(a.examineMachine(), a.host.Examine(dir)...) {
				verdict := "ok"
				if f.Remedy != "" {
					faults++
					verdict = "FAULT"
					f.Text = fmt.Sprintf("%s\n%16s%s", f.Text, "", f.Remedy)
				}
				fmt.Printf("%-6s %-8s %s\n", verdict, f.Area, plainText(a.secrets.Mask(f.Text)))
			}
			if faults > 0 {
				fmt.Printf("\nFound %s.\n", text.Count(faults, "fault"))
				return cmp.Or[error](cmd.Context().Err(), exitCode(exitFailed))
			}
			return nil
		},
	}
}

func (a *app) examineMachine() []session.Finding {
	dir := a.host.Dirs.Own()
	state := session.Finding{Area: "state", Text: "Maki " + Version + " keeps its sessions in " + dir + "."}
	if err := checkWritable(dir); err != nil {
		state.Text = "Sessions cannot be saved: " + err.Error()
		state.Remedy = "Make " + dir + " writable, or set XDG_STATE_HOME to a folder that is."
	}
	shell := session.Finding{Area: "shell", Text: "Commands run under " + workspace.ShellPath() + "."}
	if _, err := exec.LookPath(workspace.ShellPath()); err != nil {
		shell.Text, shell.Remedy = "There is no shell to run commands.", "Put bash on the PATH."
	}
	return []session.Finding{state, shell}
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(dir, ".doctor-")
	if err != nil {
		return err
	}
	return os.Remove(trial)
}
