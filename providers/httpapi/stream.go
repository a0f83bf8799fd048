package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"maki/internal/lines"
	"maki/internal/text"
	"maki/providers"
)

// Decoder turns one wire's events into a reply.
type Decoder interface {
	// Event takes the data of one event, and reports whether it was the last.
	Event(data []byte) (last bool, err error)
	// End is called when no more events come. It reports whether the reply is whole.
	End() (whole bool)
}

// drainTimeout is how long a finished stream may take to close. Reading it to
// its end lets the next request reuse the connection.
const drainTimeout = 25 * time.Millisecond

var errTooLong = fmt.Errorf("an event is larger than %d MiB", maxEvent>>20)

// Stream posts body and feeds the events of the answer to decoder. It flushes
// draft whenever it would otherwise wait with text unshown.
func (e *Endpoint) Stream(ctx context.Context, path string, body [][]byte, draft *providers.Draft, decoder Decoder) error {
	return e.stream(ctx, path, body, draft, decoder, ReadEvents)
}

// StreamLines is Stream for an answer that has one event on each line.
func (e *Endpoint) StreamLines(ctx context.Context, path string, body [][]byte, draft *providers.Draft, decoder Decoder) error {
	return e.stream(ctx, path, body, draft, decoder, readLines)
}

// framing splits an answer into events.
type framing func(r io.Reader, handle func(data []byte) (last bool, err error)) error

func (e *Endpoint) stream(ctx context.Context, path string, body [][]byte, draft *providers.Draft, decoder Decoder, read framing) error {
	reqCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := func(d time.Duration, what string) *time.Timer {
		return time.AfterFunc(d, func() {
			failure := e.Fail(providers.Transient, "timed out: "+what+" "+text.Duration(d))
			failure.TimedOut = true
			cancel(failure)
		})
	}
	idleTimeout := cmp.Or(e.Idle, defaultIdle)
	idle := limit(idleTimeout, "no data for")
	defer idle.Stop()
	defer limit(cmp.Or(e.Total, defaultTotal), "the reply was not complete after").Stop()

	resp, err := e.do(reqCtx, http.MethodPost, e.BaseURL+path, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	in := &watchedReader{paced(ctx, resp.Body), func() {
		draft.Flush()
		idle.Reset(idleTimeout)
	}}
	contentType := resp.Header.Get("Content-Type")
	if strings.HasPrefix(contentType, "text/html") {
		return e.Fail(providers.Rejected, "the answer is a web page, not a model's reply; check the base URL")
	}
	err = read(in, decoder.Event)
	whole := decoder.End()
	draft.Flush()
	if failure, ok := errors.AsType[*providers.Error](err); ok {
		failure.Provider = e.Name
		return failure
	}
	switch {
	case errors.Is(err, errTooLong):
		return e.Fail(providers.Rejected, err.Error())
	case whole && ctx.Err() == nil:
		idle.Reset(drainTimeout)
		_, _ = io.CopyN(io.Discard, resp.Body, 4<<10)
		return nil
	case err != nil || ctx.Err() != nil:
		return e.networkFailure(reqCtx, err)
	}
	return e.Fail(providers.Transient, "the stream ended before the reply was complete")
}

type watchedReader struct {
	io.Reader
	beforeRead func()
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.beforeRead()
	return r.Reader.Read(p)
}

func readLines(r io.Reader, handle func(data []byte) (last bool, err error)) error {
	in := lines.NewReader(r, maxEvent)
	defer in.Release()
	for {
		line, size, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case size > maxEvent:
			return errTooLong
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if last, err := handle(line); last || err != nil {
				return err
			}
		}
	}
}

// ReadEvents passes the data of each server-sent event to handle, until that
// reports the last or the stream ends. Bare JSON counts as data too: servers
// answer so when they fail, or when they ignore the request to stream.
func ReadEvents(r io.Reader, handle func(data []byte) (last bool, err error)) error {
	in := lines.NewReader(r, maxEvent)
	defer in.Release()

	var data []byte
	bare := false
	for first := true; ; first = false {
		line, size, err := in.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(data)+size > maxEvent {
			return errTooLong
		}
		if first {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		line = bytes.TrimSuffix(line, []byte("\r"))
		value, isData := bytes.CutPrefix(line, []byte("data:"))
		bare = !isData && len(line) > 0 && (bare || line[0] == '{' || line[0] == '[')
		switch {
		case isData || bare:
			if len(data) > 0 {
				data = append(data, '\n')
			}
			data = append(data, bytes.TrimPrefix(value, []byte(" "))...)
		case len(line) == 0 && len(data) > 0:
			if last, err := handle(data); last || err != nil {
				return err
			}
			data = data[:0]
		}
		if err != nil {
			return nil
		}
	}
}
