package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"maki/internal/text"
	"maki/tools/output"
	"maki/tools/workspace"
)

type bashInput struct {
	Command     string `json:"command" jsonschema:"minLength=1"`
	Timeout     int    `json:"timeout,omitempty" jsonschema:"minimum=0,description=Seconds; default {timeout}"`
	Workdir     string `json:"workdir,omitempty"`
	Description string `json:"description,omitempty" jsonschema:"description=A few words for the user"`
	Background  bool   `json:"background,omitempty" jsonschema:"description=Return at once; the result is reported when it ends"`
}

const (
	// MaxCommand is below what Linux allows for one argument.
	MaxCommand = 120 << 10
	// keptSpills is how many long outputs a session keeps on disk.
	keptSpills = 8
)

func bashTool() *Tool {
	return Define(Tool{Name: "bash", Kind: Executes},
		"Run a shell command, with no terminal or input, and get its merged output. Each call starts afresh in workdir, "+
			"or in the working directory. Prefer the other tools for reading, searching and editing.",
		func(env *Env, in bashInput) (*Call, error) {
			if in.Background {
				in.Timeout = cmp.Or(in.Timeout, math.MaxInt)
			}
			call, err := env.Command(in.Command, in.Workdir, env.limits().timeoutOf(in.Timeout))
			if err != nil {
				return nil, err
			}
			return env.InBackground(call, in.Background)
		})
}

// Command prepares a shell command.
func (e *Env) Command(script, workdir string, timeout time.Duration) (*Call, error) {
	switch {
	case strings.TrimSpace(script) == "" || strings.ContainsRune(script, 0):
		return nil, errors.New("invalid parameter 'command': it is blank or holds a NUL byte")
	case len(script) > MaxCommand:
		return nil, fmt.Errorf("invalid parameter 'command': it is longer than %d KiB; write it to a file and run that", MaxCommand>>10)
	}
	dir, err := e.locate(workdir)
	if err != nil {
		return nil, err
	}
	title := strings.TrimSpace(script) // Whole, since it is what the user approves.
	if dir.name != "." {
		title += "  # in " + text.Line(dir.name, 200)
	}
	view := e.view(title)
	view.Dir = dir.Abs
	return &Call{
		View:  view,
		Needs: []Need{{Action: Execute, Path: dir.Path, Command: script}},
		Run: func(ctx context.Context, progress func(string)) (Result, error) {
			if err := e.requireDir(dir); err != nil {
				return Result{}, err
			}
			return e.run(ctx, workspace.Command{Script: script, Dir: dir.Real}, timeout, progress)
		},
	}, nil
}

func (e *Env) run(ctx context.Context, cmd workspace.Command, timeout time.Duration, progress func(string)) (Result, error) {
	limit := e.limits().bash
	spill, release := e.claimSpill()
	keeper := &output.Keeper{MaxBytes: limit.MaxBytes, MaxLines: limit.MaxLines, SpillPath: spill}
	live := output.NewFeed(progress)
	cleaner := output.NewCleaner(e.Secrets, func(p []byte) {
		keeper.Add(p)
		live.Add(p)
	})
	cmd.Output = cleaner
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	exit, err := e.Workspace.Run(limited, cmd)
	cleaner.Flush()
	live.Close()
	printed := strings.TrimRight(keeper.Finish(), "\n")
	release(keeper.Spilled())
	if errors.Is(err, workspace.ErrOutcomeUnknown) {
		return Result{Text: strings.TrimLeft(printed+"\nError: "+err.Error(), "\n"), Failed: true}, nil
	}
	if err != nil {
		return Result{}, fmt.Errorf("the command did not start: %w", err)
	}

	result := Result{Exit: &exit, Failed: exit.Code != 0 || exit.Stopped}
	var status string
	switch {
	case exit.Stopped && ctx.Err() != nil:
		status = "[The command was cancelled before it finished.]"
	case exit.Stopped:
		status = fmt.Sprintf("[The command timed out after %v and was stopped. Pass a larger timeout if it needs longer.]", timeout)
	case exit.Code != 0 || printed == "":
		status = fmt.Sprintf("Exit code: %d", exit.Code)
	}
	result.Text = strings.Trim(printed+"\n"+status, "\n")
	return result, nil
}
