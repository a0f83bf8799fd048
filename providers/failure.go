package providers

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Cause sorts failures by what can be done about them.
type Cause int

// The causes of an Error.
const (
	Rejected    Cause = iota // The same request would fail again.
	Transient                // It may pass.
	Unreachable              // Nothing answers at that address.
	Credentials              // The key is missing or wrong.
	Budget                   // The request would fit with a lower cap on the reply.
	Overflow                 // The conversation does not fit the window.
)

// Error is a provider's failure.
type Error struct {
	Provider   string
	Cause      Cause
	Status     int // The HTTP status, or 0.
	Message    string
	RetryAfter time.Duration
	TimedOut   bool // One of our time limits ran out.
}

func (e *Error) Error() string {
	switch {
	case e.Provider == "":
		return e.Message
	case e.Status != 0:
		return fmt.Sprintf("%s: %s (HTTP %d)", e.Provider, e.Message, e.Status)
	}
	return e.Provider + ": " + e.Message
}

// MayBeAboutImages reports whether the request's content, and so perhaps an image, was refused.
func (e *Error) MayBeAboutImages() bool {
	return e.Cause == Rejected && (e.Status == 400 || e.Status == 415 || e.Status == 422) || e.Status == 413 ||
		e.Cause != Credentials && strings.Contains(strings.ToLower(e.Message), "image")
}

// Is reports whether err is a provider's failure with the given cause.
func (c Cause) Is(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Cause == c
}

// Retries is a policy for failures that may pass.
type Retries struct {
	Most        int
	First, Last time.Duration // The waits double from one to the other.
	Patience    time.Duration // The longest Retry-After that is obeyed.
}

// A server that is not running rarely starts within seconds.
const maxUnreachableRetries = 2

// mayPass reports whether the same request could succeed later.
func (e *Error) mayPass() bool { return e.Cause == Transient || e.Cause == Unreachable }

// Unavailable reports whether the failure is the provider's and not the
// request's, so that another might serve it.
func (e *Error) Unavailable() bool { return e.mayPass() || e.Status == 402 || e.Status == 429 }

// Backoff decides what follows a failure, after the given number of retries:
// a wait and another try, or the error that ends the attempt.
func (r Retries) Backoff(err error, retries int) (time.Duration, error) {
	failure, ok := errors.AsType[*Error](err)
	switch {
	case !ok || !failure.mayPass():
		return 0, err
	case failure.RetryAfter > r.Patience:
		return 0, fmt.Errorf("%w; it asks for a wait of %v", err, failure.RetryAfter.Round(time.Second))
	case r.Most == 0:
		return 0, err
	case retries >= r.Most, failure.Cause == Unreachable && retries >= maxUnreachableRetries:
		return 0, fmt.Errorf("%w; gave up after %d tries", err, retries+1)
	case failure.RetryAfter > 0:
		return failure.RetryAfter, nil
	}
	wait := min(r.First<<min(retries, 16), r.Last)
	return wait/2 + rand.N(wait/2+1), nil
}
