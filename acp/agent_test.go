package acp_test

import (
	"context"
	"io"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"maki/acp"
	"maki/fixtures/editor"
	"maki/fixtures/model"
	"maki/fixtures/rig"
	"maki/internal/config"
	"maki/internal/secret"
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
		Commands: []session.Command{{Name: "faulty", Run: func(string) (string, error) { panic("command") }}},
	}
}

func TestPanicFailsOnlyItsTurn(t *testing.T) {
	world, err := rig.NewWorld("", t.TempDir())
	rig.Must(t, err)
	defer world.Model.Close()
	t.Setenv("VLLM_BASE_URL", world.Model.URL+"/v1")
	dirs := config.Dirs{Home: world.Home, Config: world.Path("~/config"), Data: world.Path("~/data"), State: world.Path("~/state")}
	host := session.NewHost(t.Context(), dirs, config.Settings{Model: rig.Spec}, new(secret.Set), zap.NewNop(), faulty)

	agentIn, editorOut := io.Pipe()
	editorIn, agentOut := io.Pipe()
	go func() {
		acp.Serve(t.Context(), host, agentIn, agentOut, acp.Options{})
		_ = agentOut.Close()
	}()
	r := &rig.Rig{World: world, Editor: editor.Connect(editorIn, editorOut), T: t}
	r.NewSession()

	late := model.Use("faulty", model.Args{})
	for _, reply := range []model.Reply{late, model.Use("faulty", model.Args{"early": true}), {Calls: append(late.Calls, late.Calls...)}} {
		r.Expect(r.End(r.BeginPrompt("go", reply)).Last(), `{"error":{"code":-32603,"message":"a defect in Maki..."}}`)
	}
	r.Expect(r.End(r.BeginPrompt("/faulty")).Last(), `{"error":{"code":-32603}}`)
	r.Prompt("go", model.Say("alive"))
	rig.Must(t, r.Close())
	rig.CheckProtocol(t, r.Received())
	rig.Equal(t, len(world.Model.Faults()), 0)
}
