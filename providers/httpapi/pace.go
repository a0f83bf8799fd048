package httpapi

import (
	"context"
	"io"
)

type paceKey struct{}

// WithPace returns a context under which each piece of a streamed reply is
// handled only once wait returns. A server uses it to put other work first.
func WithPace(ctx context.Context, wait func(context.Context)) context.Context {
	return context.WithValue(ctx, paceKey{}, wait)
}

func paced(ctx context.Context, body io.Reader) io.Reader {
	wait, ok := ctx.Value(paceKey{}).(func(context.Context))
	if !ok {
		return body
	}
	return pacedReader{body, func() { wait(ctx) }}
}

type pacedReader struct {
	io.Reader
	afterRead func()
}

func (r pacedReader) Read(p []byte) (int, error) {
	defer r.afterRead()
	return r.Reader.Read(p)
}
