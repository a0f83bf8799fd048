// Package retry repeats work that changes nothing, after failures that may pass.
//
// It may import no other package of Maki.
package retry

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// pauses come before the second attempt, and the third.
var pauses = [...]time.Duration{250 * time.Millisecond, time.Second}

// Transient marks a failure as one that may pass.
type Transient struct {
	Err   error
	After time.Duration // The least wait, if the other side named one.
}

func (t *Transient) Error() string { return t.Err.Error() }
func (t *Transient) Unwrap() error { return t.Err }

// Do makes up to three attempts, while their failures are Transient and ctx has time left.
func Do[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	for n := 0; ; n++ {
		result, err := attempt()
		transient, ok := errors.AsType[*Transient](err)
		if !ok || n == len(pauses) {
			return result, err
		}
		pause := max(pauses[n], transient.After)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause {
			return result, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

// Status returns the failure that a response's status stands for.
func Status(resp *http.Response) error {
	err := errors.New("HTTP " + strconv.Itoa(resp.StatusCode) + " " + http.StatusText(resp.StatusCode))
	switch resp.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		after := resp.Header.Get("Retry-After")
		if at, bad := http.ParseTime(after); bad == nil {
			return &Transient{err, time.Until(at)}
		}
		seconds, _ := strconv.ParseUint(after, 10, 32) // Zero, if there is none.
		return &Transient{err, time.Duration(seconds) * time.Second}
	}
	return err
}

// Network marks err as Transient if a connection failed or broke. A name that
// does not exist, or a bad certificate, will be the same next time.
func Network(err error) error {
	op, broke := errors.AsType[*net.OpError](err)
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		broke = dns.Temporary()
	} else if broke {
		broke = op.Op != "remote error" // A TLS alert.
	}
	if broke || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Transient{Err: err}
	}
	return err
}
