package task

import (
	"fmt"
	"path/filepath"

	"maki/internal/atomicfile"
	"maki/internal/text"
	"maki/session/background"
	"maki/tools"
)

const (
	// maxReport leaves a result room among the reports of one step.
	maxReport = 24 << 10
	// sureToFit is what is left of each, if all the tasks report at once.
	sureToFit = 1 << 10
)

// report says how background work ended. A result that might be cut is saved where the model can read it.
func report(env *tools.Env, w *background.Work, result tools.Result) string {
	how := "finished"
	if result.Exit != nil && !result.Exit.Stopped {
		how = fmt.Sprint("exited with ", result.Exit.Code)
	} else if result.Failed {
		how = "failed"
	}
	heading := fmt.Sprintf("[%s] %s: %s", w.Label, how, text.Line(w.What, 100))
	body := env.Secrets.Mask(result.Text)
	path := filepath.Join(env.SpillDir, fmt.Sprintf("task-%d.log", w.ID))
	if len(body) > sureToFit && env.Remote() == nil && atomicfile.WritePrivate(path, []byte(body)) == nil {
		heading += "\n[If this is cut short, read " + path + "]"
	}
	return heading + "\n" + text.Ends(body, maxReport)
}
