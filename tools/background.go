package tools

import (
	"context"
	"errors"
)

// InBackground returns a call that, if asked to, passes the gate as it is and then returns at once.
func (e *Env) InBackground(call *Call, asked bool) (*Call, error) {
	if !asked {
		return call, nil
	}
	if e.Background == nil {
		return nil, errors.New("invalid parameter 'background': a subagent cannot leave work running")
	}
	return &Call{
		View:  View{Title: call.Title + "  # in the background"},
		Needs: call.Needs,
		Run:   func(context.Context, func(string)) (Result, error) { return e.Background(call.Title, call) },
	}, nil
}
