package tools

import (
	"context"
	"sync"
)

// writing maps each file that a tool of the process is changing to a channel that closes when it is done.
var writing sync.Map

type holding string

// exclusively waits until no other tool is changing a file, and keeps them from it
// until unlock is called. Calls that are made with the returned context need not wait.
func exclusively(ctx context.Context, real string) (held context.Context, unlock func(), err error) {
	if ctx.Value(holding(real)) != nil {
		return ctx, func() {}, nil
	}
	for mine := make(chan struct{}); ; {
		theirs, taken := writing.LoadOrStore(real, mine)
		if !taken {
			return context.WithValue(ctx, holding(real), true), func() {
				writing.Delete(real)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}
