package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"maki/internal/config"
	"maki/internal/text"
	"maki/providers"
	"maki/session"
	"maki/session/headless"
	"maki/session/permission"
)

// Plan is what to run.
type Plan struct {
	Suite   *Suite
	Models  []string
	Runs    int    // Of each case, on each model.
	Judge   string // Empty for the model under test.
	NoThink bool
	Timeout time.Duration // For the model's part of one run.
	// Progress is told of each run as it begins.
	Progress func(done, total int, what string)
}

// Status is how a run came out.
type Status string

// An error is no verdict on the answer: there was none, or it could not be checked.
const (
	Passed  Status = "pass"
	Failed  Status = "fail"
	Errored Status = "error"
)

// Run is one try of one model at one case.
type Run struct {
	Model      string `json:"model"`
	Case       string `json:"case"`
	Number     int    `json:"run"`
	Status     Status `json:"status"`
	Passed     bool   `json:"passed"`
	Reason     string `json:"reason,omitzero"` // Why it did not pass.
	Answer     string `json:"answer"`
	DurationMS int64  `json:"duration_ms"`
	Spend      `json:",inline"`

	spent providers.Usage
}

// warmUp has a local server load the model, and opens the connections.
var warmUp = Case{Prompt: "Reply with the single word OK."}

// runner runs one case at a time, so that none slows another.
type runner struct {
	Plan
	host    *session.Host
	scratch string // Emptied after each run.
}

// Evaluate carries out a plan on a host that has no sessions. If ctx ends first,
// it reports the runs that are done.
func Evaluate(ctx context.Context, host *session.Host, plan Plan) (*Report, error) {
	for _, program := range plan.Suite.Requires {
		if _, err := exec.LookPath(program); err != nil {
			return nil, session.Invalid("the suite %s needs %s, which is not on the PATH", plan.Suite.Name, program)
		}
	}
	scratch, err := os.MkdirTemp("", "maki-eval-")
	if err == nil {
		defer os.RemoveAll(scratch)
		scratch, err = filepath.Abs(scratch)
	}
	if err == nil {
		err = fence(host.Dirs, scratch)
	}
	if err != nil {
		return nil, err
	}
	r := runner{plan, host, scratch}
	host.Isolate(r.stateDir())

	var runs []Run
	var unusable []error
	total := len(plan.Models) * len(plan.Suite.Cases) * plan.Runs
	for _, model := range plan.Models {
		plan.Progress(len(runs), total, model+": warming up")
		model, fault, judgeFault := r.warm(ctx, model)
		if _, misconfigured := errors.AsType[*config.Error](fault); misconfigured {
			unusable = append(unusable, fault)
		}
		if judgeFault != nil && ctx.Err() == nil {
			return nil, &config.Error{Source: "--judge", Err: judgeFault}
		} else if len(unusable) == len(plan.Models) { // Else it shows in the model's runs, and spoils no other's.
			return nil, unusable[0]
		}
		for _, c := range plan.Suite.Cases {
			for number := 1; number <= plan.Runs; number++ {
				plan.Progress(len(runs), total, model+": "+c.Name)
				run := r.run(ctx, model, c, number)
				if ctx.Err() != nil {
					return summarize(plan, runs, true), nil
				}
				runs = append(runs, run)
			}
		}
	}
	return summarize(plan, runs, false), nil
}

// fence keeps a repository around the scratch folder from being the cases' project.
// Neither Maki nor git looks above a .git, even an empty one.
func fence(dirs config.Dirs, scratch string) error {
	if project, err := config.OpenProject(dirs, scratch); err == nil && session.SameDir(project.Root, scratch) {
		return nil
	}
	return os.WriteFile(filepath.Join(scratch, ".git"), nil, 0o600)
}

func (r runner) stateDir() string { return filepath.Join(r.scratch, "state") }

// warm tries a model and looks the judge up. It returns the model's full name, if only its provider was given.
func (r runner) warm(ctx context.Context, model string) (name string, fault, judgeFault error) {
	name = model
	fault = r.within(ctx, model, warmUp, func(t trial) error {
		_, err := t.converse(ctx)
		if found := t.session.Options().Model; found.Provider == model && found.ID != "" {
			name = found.Spec()
		}
		if r.Judge != "" {
			_, judgeFault = t.session.Model(r.Judge)
		}
		return err
	})
	return name, fault, judgeFault
}

func (r runner) run(ctx context.Context, model string, c Case, number int) Run {
	run := Run{Model: model, Case: c.Name, Number: number}
	err := r.within(ctx, model, c, func(t trial) (err error) {
		began := time.Now()
		run.Answer, err = t.converse(ctx)
		run.DurationMS, run.spent = time.Since(began).Milliseconds(), t.session.Spent() // Without the judge's share.
		if err == nil {
			run.Reason, err = t.fault(ctx, run.Answer)
		}
		return err
	})
	switch {
	case err != nil:
		run.Status, run.Reason = Errored, err.Error()
	case run.Reason != "":
		run.Status = Failed
	default:
		run.Status, run.Passed = Passed, true
	}
	run.Answer, run.Reason, run.Spend = r.host.Secrets.Mask(run.Answer), r.host.Secrets.Mask(run.Reason), spendOf(run.spent)
	return run
}

// trial is a case in its own session and folder.
type trial struct {
	runner
	Case
	session *session.Session
	printer *headless.Printer
}

// within sets a trial up, uses it, and leaves nothing of it behind.
func (r runner) within(ctx context.Context, model string, c Case, use func(trial) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(r.scratch, "case-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	defer os.RemoveAll(r.stateDir())
	for name, content := range c.Files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
			return err
		}
	}
	t := trial{runner: r, Case: c, printer: headless.Silent(r.host.Secrets)}
	setup := session.Setup{Dir: dir, Model: model, Client: t.printer}
	for _, pattern := range c.Allow {
		setup.Rules = append(setup.Rules, permission.Rule{Tool: "bash", Pattern: strings.TrimSpace(pattern)})
	}
	if t.session, err = r.host.New(setup); err != nil {
		return err
	}
	defer r.host.CloseAll()
	if r.NoThink {
		if err := t.session.SetEffort(providers.Off); err != nil {
			return err
		}
	}
	return use(t)
}

// converse plays the case's turns, and returns the last answer.
func (t trial) converse(ctx context.Context) (answer string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("there was no answer within %s", text.Duration(t.Timeout)))
	defer cancel()
	for _, prompt := range append(slices.Clip(t.SetupTurns), t.Prompt) {
		outcome, result := t.printer.Run(ctx, t.session, []session.Block{{Text: prompt}})
		switch answer = result.Result; {
		case outcome.Err != nil:
			return "", outcome.Err
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case outcome.Mistaken:
			return "", fmt.Errorf("%s: %s", text.Line(prompt, 60), answer)
		}
	}
	return answer, nil
}
