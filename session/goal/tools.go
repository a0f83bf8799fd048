package goal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"maki/internal/text"
	"maki/tools"
)

const (
	getName    = "get_goal"
	updateName = "update_goal"
)

func getTool(k *keeper) *tools.Tool {
	return tools.Define(tools.Tool{Name: getName, Kind: tools.Thinks, Audience: tools.Main, ReadOnly: true}, "Show the goal that the user set with /goal, if any, and its ids.",
		func(*tools.Env, struct{}) (*tools.Call, error) {
			return &tools.Call{View: tools.View{Title: "Check the goal"}, Run: func(context.Context, func(string)) (tools.Result, error) {
				k.mu.Lock()
				defer k.mu.Unlock()
				if k.goal == nil {
					return tools.Result{Text: noGoal}, nil
				}
				return tools.Result{Text: k.current().report(false)}, nil
			}}, nil
		})
}

type update struct {
	GoalID      string `json:"goal_id"`
	ExecutionID string `json:"execution_id"`
	Status      Status `json:"status" jsonschema:"enum=complete,enum=blocked"`
	Summary     string `json:"summary" jsonschema:"description=What was done and how it was verified; or what is needed"`
}

func updateTool(k *keeper) *tools.Tool {
	return tools.Define(tools.Tool{Name: updateName, Kind: tools.Other, Audience: tools.Main}, "End the active goal: complete once it is verified, or blocked if only the user can move it on.",
		func(_ *tools.Env, in update) (*tools.Call, error) {
			if in.Summary = strings.TrimSpace(text.Head(in.Summary, 8<<10)); in.Summary == "" {
				return nil, errors.New("invalid parameter 'summary': must not be blank")
			}
			return &tools.Call{View: tools.View{Title: "Mark the goal " + string(in.Status)}, Run: func(ctx context.Context, _ func(string)) (tools.Result, error) {
				return k.update(ctx, in)
			}}, nil
		})
}

// updatable returns the goal if the update is for it as it now is.
func (k *keeper) updatable(in update) (*Goal, error) {
	switch g := k.current(); {
	case g == nil:
		return nil, errors.New(noGoal) //nolint:staticcheck // The same sentence as everywhere else.
	case in.GoalID != g.ID || in.ExecutionID != g.ExecutionID:
		return nil, errors.New("those ids are out of date; call get_goal for the current goal")
	case g.Status == Active, g.Status == Blocked && in.Status == Complete:
		return g, nil
	default:
		return nil, fmt.Errorf("the goal is %s, not active; only the user can change that", g.Status)
	}
}

func (k *keeper) update(ctx context.Context, in update) (tools.Result, error) {
	k.mu.Lock()
	g, err := k.updatable(in)
	k.mu.Unlock()
	if err != nil {
		return tools.Result{}, err
	}
	// Verifying may be slow, and the user must be able to pause meanwhile.
	message, closing := "Goal blocked: "+in.Summary+"\n\n"+resumeAdvice, "Tell the user what you need, and end your turn."
	if in.Status == Complete {
		changed, err := k.verify(ctx, g, in.Summary)
		if err != nil {
			return tools.Result{}, err
		}
		message, closing = "Goal complete: "+in.Summary+"\n\n"+changed, changed+"\n\nNow give the user your closing answer."
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := k.updatable(in); err != nil {
		return tools.Result{}, cmp.Or(ctx.Err(), err)
	}
	k.settle(in.Status, k.s.Env().Secrets.Mask(in.Summary), message)
	return tools.Result{Text: k.current().report(false) + "\n\n" + closing}, nil
}
