package session_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"maki/fixtures/editor"
	"maki/fixtures/model"
	"maki/fixtures/outside"
	"maki/fixtures/rig"
	"maki/internal/config"
	"maki/session"
	"maki/session/goal"
	"maki/session/headless"
	"maki/session/monitor"
	"maki/session/task"
)

// These tests shorten the waits that take minutes in the real program.

func TestMain(m *testing.M) {
	goal.Silences = []time.Duration{10 * time.Millisecond, 30 * time.Millisecond, 90 * time.Millisecond}
	goleak.VerifyTestMain(m)
}

var done = model.Say("done")

func serve(t testing.TB, wake config.Wake) *rig.Rig {
	r := rig.New(t)
	host := r.Host(goal.Extension, monitor.Extension, task.Extension)
	host.Settings.Wake, host.Waits = wake, session.Waits{Hold: 20 * time.Millisecond, Question: 20 * time.Millisecond}
	r.Serve(host)
	r.Answer("allow_once")
	return r
}

func watch(command string) model.Reply {
	return model.Use("monitor", model.Args{"command": command, "label": "job", "wake": true})
}

func TestHoldRunsOutOnce(t *testing.T) {
	r := serve(t, config.WakeHold)
	rig.Like(t, r.Prompt("go", watch("sleep 300"), done).Text(), "done...Waiting for `job`...No longer waiting...")
	rig.Equal(t, r.Prompt("more", done).Text(), "done")
}

func TestQuestionInAWokenTurnHasADeadline(t *testing.T) {
	r := serve(t, config.WakePush)
	r.Prompt("go", watch("until [ -e go ]; do sleep 0.01; done"), done)
	r.Handle("session/request_permission", nil)
	r.Model.Queue(model.Bash("touch a"), model.Say("denied"))
	r.Write("go", "")
	r.Until(editor.Pending{}, `{"method":"$/cancel_request"}`)
	r.Until(editor.Pending{}, `{"params":{"update":{"content":{"text":"denied"}}}}`)
	rig.Equal(t, r.Read("a"), "<missing>")
}

func TestQuestionOfABackgroundSubagentHasADeadline(t *testing.T) {
	r := serve(t, config.WakeNextPrompt)
	idle := make(chan struct{})
	r.Model.Answer(func(req model.Request) model.Reply {
		if req.Results() != nil {
			return model.Say(req.Final().Text)
		}
		<-idle
		return model.Bash("touch a")
	})
	r.Handle("session/request_permission", nil)
	r.Prompt("go", model.Use("task", model.Args{"description": "d", "prompt": "p", "subagent_type": "general", "background": true}))
	close(idle)
	r.Until(editor.Pending{}, `{"method":"$/cancel_request"}`)
}

func TestSilenceGetsThreeTurnsAndThenPauses(t *testing.T) {
	r := serve(t, config.WakeHold)
	rig.Like(t, r.Prompt("/goal ship it", watch("sleep 300"), done, done, done, done).Text(), "...Goal paused: no report from `job` in 90ms...")
	for i, silence := range []string{"10ms", "30ms", "90ms"} {
		rig.Like(t, r.Model.Requests()[2+i].Final().Text, "...no report from `job` for "+silence+"...")
	}
}

// BenchmarkWake is the time from a matching line to the model's request.
func BenchmarkWake(b *testing.B) {
	r := serve(b, config.WakePush)
	rig.Must(b, exec.Command(outside.Need(b, "mkfifo"), r.Path("pipe")).Run())
	asked := make(chan time.Time)
	r.Model.Answer(func(model.Request) model.Reply { asked <- time.Now(); return done })
	var total time.Duration
	for b.Loop() {
		r.NewSession()
		r.Prompt("go", watch("cat pipe; sleep 300"), done)
		pipe, err := os.OpenFile(r.Path("pipe"), os.O_WRONLY, 0)
		rig.Must(b, err)
		sent := time.Now()
		_, err = pipe.WriteString("line\n")
		total += (<-asked).Sub(sent)
		rig.Must(b, errors.Join(err, pipe.Close()))
		r.Call("session/close", r.With())
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/wake")
}

// BenchmarkGoalTurns runs 1,000 goal turns in the real program's code, with a
// client and a model that keep nothing, and reports what has grown between turns 100 and 1,000.
func BenchmarkGoalTurns(b *testing.B) {
	type sample struct{ heap, history, goroutines float64 }
	var samples []sample
	requests := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet {
			return
		}
		size, _ := io.Copy(io.Discard, req.Body)
		if requests++; requests == 200 || requests == 2000 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC()
			runtime.ReadMemStats(&stats)
			samples = append(samples, sample{float64(stats.HeapAlloc), float64(size), float64(runtime.NumGoroutine())})
		}
		message := `"content":"More."`
		if requests%2 == 1 {
			message = fmt.Sprintf(`"tool_calls":[{"function":{"name":"read","arguments":{"path":"%d"}}}]`, requests)
		}
		fmt.Fprintf(w, `{"choices":[{"message":{%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":1}}`, message)
	}))
	defer server.Close()
	r := rig.New(b)
	host := r.Host(goal.Extension)
	r.Write("~/config/.env", r.Read("~/config/.env")+"\nVLLM_BASE_URL="+server.URL)
	r.Write("~/config/providers.toml", "[[vllm.models]]\nid = 'scripted'\ncontext_window = 9000000")
	for b.Loop() {
		requests, samples = 0, nil
		printer := &headless.Printer{Out: io.Discard, Log: io.Discard}
		s, err := host.New(session.Setup{Dir: r.Project, Client: printer})
		rig.Must(b, err)
		printer.Run(b.Context(), s, []session.Block{{Text: "/goal --max-turns 999 go on"}})
		host.CloseAll()
	}
	b.ReportMetric((samples[1].heap-samples[0].heap)/900, "heap-B/turn")
	b.ReportMetric((samples[1].history-samples[0].history)/900, "history-B/turn")
	b.ReportMetric(samples[1].goroutines-samples[0].goroutines, "goroutines")
}

// BenchmarkIdleMonitors reports the CPU that 100 silent monitors cost Maki in a second.
func BenchmarkIdleMonitors(b *testing.B) {
	r := serve(b, config.WakeNextPrompt)
	r.Prompt("go", model.Reply{Calls: slices.Repeat(watch("sleep 300").Calls, 100)}, done)
	rig.Equal(b, strings.Count(r.Prompt("/monitors").Text(), "sleep"), 100)
	runtime.GC()
	cpu := func() (total float64) { // In nanoseconds, over all threads.
		files, _ := filepath.Glob("/proc/self/task/*/schedstat")
		for _, file := range files {
			var ran float64
			data, _ := os.ReadFile(file)
			_, _ = fmt.Sscan(string(data), &ran)
			total += ran
		}
		return total
	}
	if cpu() == 0 {
		outside.Missing(b, "Linux's /proc")
	}
	before := cpu()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric((cpu()-before)/1e6/float64(b.N), "cpu-ms/s")
}
