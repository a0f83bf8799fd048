package acp_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"maki/fixtures/model"
	"maki/fixtures/rig"
	"maki/session"
	"maki/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// faulty is a feature with a defect in each place that a feature can have one.
func faulty(*session.Session) session.Feature {
	type input struct {
		Early bool `json:"early,omitempty"`
	}
	tool := tools.Define(tools.Tool{Name: "faulty", Kind: tools.Other, ReadOnly: true}, "Panics.", func(_ *tools.Env, in input) (*tools.Call, error) {
		if in.Early {
			panic("early")
		}
		return &tools.Call{View: tools.View{Title: "Panic"}, Run: func(context.Context, func(string)) (tools.Result, error) { panic("late") }}, nil
	})
	return session.Feature{
		Tools:    []*tools.Tool{tool},
		Commands: []session.Command{{Name: "faulty", Run: func(*session.Invocation) (string, error) { panic("command") }}},
	}
}

func TestPanicFailsOnlyItsTurn(t *testing.T) {
	r := rig.New(t)
	r.Serve(r.Host(faulty))
	late := model.Use("faulty", model.Args{})
	for _, reply := range []model.Reply{late, model.Use("faulty", model.Args{"early": true}), {Calls: append(late.Calls, late.Calls...)}} {
		r.Expect(r.End(r.BeginPrompt("go", reply)).Last(), `{"error":{"code":-32603,"message":"a defect in Maki..."}}`)
	}
	r.Expect(r.End(r.BeginPrompt("/faulty")).Last(), `{"error":{"code":-32603}}`)
	r.Prompt("go", model.Say("alive"))
}

func TestCommandsNeverGoBackToAnOlderList(t *testing.T) {
	r := rig.New(t)
	host := r.Host(func(*session.Session) session.Feature {
		version := 0
		return session.Feature{Late: func() ([]*tools.Tool, []session.Command) {
			version++
			return nil, []session.Command{{Name: "counted", Description: strconv.Itoa(version)}}
		}}
	})
	r.Serve(host)
	for range 20 {
		r.NewSession()
		s, err := host.Get(r.Session)
		rig.Must(t, err)
		var changing sync.WaitGroup
		changing.Go(func() {
			for range 20 {
				s.Refresh()
			}
		})
		r.Prompt("/status")
		changing.Wait()
	}
	latest := map[string]int{}
	for _, m := range r.Received() {
		commands := m.Get("params.update.availableCommands").Items()
		if len(commands) == 0 {
			continue
		}
		version, _ := strconv.Atoi(commands[len(commands)-1].Str("description"))
		id := m.Str("params.sessionId")
		if version < max(1, latest[id]) {
			t.Fatalf("list %d came after list %d", version, latest[id])
		}
		latest[id] = version
	}
}
