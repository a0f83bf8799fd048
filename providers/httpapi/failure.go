package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"maki/internal/jsonx"
	"maki/internal/netguard"
	"maki/internal/text"
	"maki/providers"
)

// Fail returns a failure of this provider.
func (e *Endpoint) Fail(cause providers.Cause, message string) *providers.Error {
	return &providers.Error{Provider: e.Name, Cause: cause, Message: message}
}

func (e *Endpoint) networkFailure(ctx context.Context, err error) error {
	if timeout, ok := errors.AsType[*providers.Error](context.Cause(ctx)); ok {
		return timeout
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	if own, ok := errors.AsType[*providers.Error](err); ok { // From a plugin's hook.
		return own
	} else if refused, ok := errors.AsType[*netguard.RefusedError](err); ok {
		return e.Fail(providers.Rejected, refused.Error())
	}
	err = netguard.WithoutURL(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return e.Fail(providers.Unreachable, "cannot connect: "+err.Error())
	}
	return e.Fail(providers.Transient, "the connection failed: "+err.Error())
}

func (e *Endpoint) statusFailure(resp *http.Response) *providers.Error {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // The status alone will do.
	failure := Classify(resp.StatusCode, body)
	failure.Provider, failure.RetryAfter = e.Name, cmp.Or(RetryAfter(resp.Header), failure.RetryAfter)
	switch should := resp.Header.Get("X-Should-Retry"); {
	case should == "true":
		failure.Cause = providers.Transient
	case should == "false" && failure.Cause == providers.Transient:
		failure.Cause = providers.Rejected
	}
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		failure.Message = fmt.Sprintf("redirected to %s://%s, where Maki will not send the key; if that is right, make it the base URL", to.Scheme, to.Host)
	} else if resp.StatusCode == http.StatusNotFound && !strings.Contains(strings.ToLower(failure.Message), "model") {
		failure.Message += "; is the base URL right? Most end in /v1"
	}
	return failure
}

const longestWait = 24 * time.Hour

// retryDelay reads the wait that Gemini puts in the body of a 429.
func retryDelay(body []byte) time.Duration {
	match := regexp.MustCompile(`"retryDelay"\s*:\s*"([\d.]+s)"`).FindSubmatch(body)
	if match == nil {
		return 0
	}
	wait, _ := time.ParseDuration(string(match[1])) // Zero leaves the wait to the caller.
	return min(wait, longestWait)
}

// RetryAfter is the wait that a response asks for, or 0.
func RetryAfter(h http.Header) time.Duration {
	in := func(value string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(value, 64); err == nil && n >= 0 {
			return max(time.Millisecond, time.Duration(min(n*float64(unit), float64(longestWait))))
		}
		return 0
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Millisecond, time.Until(at))
	}
	return cmp.Or(in(h.Get("Retry-After-Ms"), time.Millisecond), in(h.Get("Retry-After"), time.Second))
}

// Unreadable is the failure for an event that did not decode. Some servers
// send their errors as a list.
func Unreadable(data []byte, err error) *providers.Error {
	if jsonx.Raw(data).Kind() == '[' {
		return Classify(0, data)
	}
	return &providers.Error{Cause: providers.Transient, Message: "unreadable event in the stream: " + jsonx.Explain(err)}
}

// Aborted is the failure for a reply whose finish reason is an error.
func Aborted(reason string) *providers.Error {
	return &providers.Error{Cause: providers.Transient, Message: "the reply ended with " + reason}
}

// Present reports whether a member was sent with a value.
func Present(v jsonx.Raw) bool { return len(v) > 0 && v.Kind() != 'n' }

// problem is an error body, in any of the shapes that servers use.
type problem struct {
	Error    jsonx.Raw `json:"error"`
	Message  jsonx.Raw `json:"message"`
	Detail   jsonx.Raw `json:"detail"`
	Type     string    `json:"type"`
	Code     jsonx.Raw `json:"code"`
	Param    jsonx.Raw `json:"param"`
	Metadata struct {
		Raw string `json:"raw"`
	} `json:"metadata"`
}

func parseProblem(body jsonx.Raw) (message, kind, code string) {
	switch body.Kind() {
	case '"':
		_ = jsonx.Unmarshal(body, &message)
	case '[':
		var list []jsonx.Raw
		if jsonx.Unmarshal(body, &list) == nil && len(list) > 0 {
			return parseProblem(list[0])
		}
	case '{':
		var p problem
		_ = jsonx.Unmarshal(body, &p) // Keep what was read before a bad field.
		for _, inner := range []jsonx.Raw{p.Error, p.Message, p.Detail} {
			if message, kind, code = parseProblem(inner); message != "" {
				break
			}
		}
		if param, _, _ := parseProblem(p.Param); message != "" && !strings.Contains(message, param) {
			message += " (" + param + ")"
		}
		if p.Metadata.Raw != "" {
			message += ": " + p.Metadata.Raw
		}
		kind, code = cmp.Or(kind, p.Type), cmp.Or(code, strings.Trim(string(p.Code), `"`))
	}
	return message, kind, code
}

var (
	// statusOfKind stands in for the status of an error inside a stream.
	statusOfKind = map[string]int{
		"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
		"not_found_error": 404, "request_too_large": 413, "rate_limit_error": 429, "overloaded_error": 529,
		"invalid_prompt": 400, "invalid_image": 400, "invalid_api_key": 401, "rate_limit_exceeded": 429,
	}
	// spentMarks tell a 429 that waiting will not mend.
	spentMarks    = []string{"enforced_spend_limit_reached", "insufficient_quota"}
	spentCodes    = []string{"1113", "1310"} // Z.AI's: no balance, and no quota.
	budgetMarks   = []string{"exceed context limit", "in the completion)", "output tokens and your prompt contains"}
	overflowMarks = []string{
		"context_length_exceeded", "prompt is too long", "prompt too long", "exceeds the context window",
		"maximum context length", "maximum prompt length", "more than max tokens allowed",
		"exceeds the available context size", "longer than the context length", "exceeds the context length",
		"exceed_context_size_error",
	}
)

// Classify makes a failure of an error body. Status is 0 for one inside a stream.
func Classify(status int, body []byte) *providers.Error {
	message, kind, code := parseProblem(body)
	if status == 0 {
		status = cmp.Or(statusOfKind[code], statusOfKind[kind])
		if n, _ := strconv.Atoi(code); n >= 400 && n < 600 {
			status = n
		}
	}
	if message == "" && !strings.HasPrefix(strings.TrimSpace(string(body)), "<") {
		message = string(body)
	}
	failure := &providers.Error{Status: status, Message: cmp.Or(text.Line(message, 2000), http.StatusText(status), "unknown error")}

	lower := strings.ToLower(string(body))
	has := func(marks []string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(lower, mark) })
	}
	switch {
	case has(spentMarks), slices.Contains(spentCodes, code):
		failure.Cause = providers.Rejected
	case status == http.StatusTooManyRequests:
		failure.Cause, failure.RetryAfter = providers.Transient, retryDelay(body)
	case has(budgetMarks):
		failure.Cause = providers.Budget
	case status == http.StatusRequestEntityTooLarge, has(overflowMarks),
		strings.Contains(lower, "input token count") && strings.Contains(lower, "exceeds"):
		failure.Cause = providers.Overflow
	case status == http.StatusUnauthorized, strings.Contains(lower, "api_key_invalid"):
		failure.Cause = providers.Credentials
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500:
		failure.Cause = providers.Transient
	}
	return failure
}
