package httpapi

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"maki/providers"
)

func events(t *testing.T, r io.Reader) (all []string) {
	if err := ReadEvents(r, func(data []byte) (bool, error) {
		all = append(all, string(data))
		return false, nil
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestReadEvents(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	got := events(t, strings.NewReader("\uFEFFdata:a\r\n\r\n: comment\nevent: e\ndata:  b\ndata: c\n\n\ndata: "+long+"\n\n{\n \"bare\": 1\n}\n\ndata: last"))
	if want := []string{"a", " b\nc", long, "{\n\"bare\": 1\n}", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}

func FuzzReadEvents(f *testing.F) {
	f.Add("data: a\r\n\n{\n}\n:\ndata:")
	f.Fuzz(func(t *testing.T, stream string) {
		whole := events(t, strings.NewReader(stream))
		if dribbled := events(t, iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(whole, dribbled) || slices.Contains(whole, "") {
			t.Errorf("%q, but byte by byte %q", whole, dribbled)
		}
		if payload := strings.TrimLeft(stream, "\n"); payload != "" { // Sent as an event, any text arrives.
			sent := "data: " + strings.ReplaceAll(payload, "\n", "\r\ndata: ") + "\r\n\r\n"
			if got := events(t, strings.NewReader(sent+sent)); !slices.Equal(got, []string{payload, payload}) {
				t.Errorf("%q arrived as %q", payload, got)
			}
		}
	})
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, message string
		cause         providers.Cause
	}{
		{400, `{"message":"flat","code":400}`, "flat", providers.Rejected},
		{404, `{"error":"a string"}`, "a string", providers.Rejected},
		{503, `[{"error":{"message":"in a list"}}]`, "in a list", providers.Transient},
		{502, "<html>proxy</html>", "Bad Gateway", providers.Transient},
		{408, "plain\ntext", "plain text", providers.Transient},
		{0, `{"error":{"code":402,"message":"upstream","metadata":{"raw":"no credit"}}}`, "upstream: no credit", providers.Rejected},
		{0, `{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`, "busy", providers.Transient},
		{429, `{"error":{"message":"maximum context length a minute"}}`, "maximum context length a minute", providers.Transient},
		{429, `{"error":{"message":"m","details":{"error_code":"enforced_spend_limit_reached"}}}`, "m", providers.Rejected},
		{429, `{"error":{"code":"1113","message":"no balance"}}`, "no balance", providers.Rejected},
		{429, `{"error":{"code":"1310","message":"no quota"}}`, "no quota", providers.Rejected},
		{429, `{"error":{"code":"1302","message":"too fast"}}`, "too fast", providers.Transient},
		{400, `{"error":{"code":400,"message":"bad key","details":[{"reason":"API_KEY_INVALID"}]}}`, "bad key", providers.Credentials},
		{400, `[{"error":{"message":"The input token count (9) exceeds 8"}}]`, "The input token count (9) exceeds 8", providers.Overflow},
		{0, `{"error":{"type":"exceed_context_size_error","message":"m"}}`, "m", providers.Overflow},
		{500, `{"error":{"message":"Exceeds the available context size"}}`, "Exceeds the available context size", providers.Overflow},
	} {
		if got := Classify(c.status, []byte(c.body)); got.Message != c.message || got.Cause != c.cause {
			t.Errorf("%s: got %+v", c.body, *got)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	date := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for value, want := range map[string]time.Duration{"120": 2 * time.Minute, date: time.Hour, "soon": 0, "-5": 0, "1e99": 24 * time.Hour} {
		if got := RetryAfter(http.Header{"Retry-After": {value}}).Round(time.Minute); got != want {
			t.Errorf("%s: got %v", value, got)
		}
	}
}

func TestRetryDelayInTheBody(t *testing.T) {
	body := io.NopCloser(strings.NewReader(`{"error":{"code":429,"details":[{"retryDelay": "38.5s"}]}}`))
	if got := new(Endpoint).statusFailure(&http.Response{StatusCode: http.StatusTooManyRequests, Body: body}); got.RetryAfter != 38500*time.Millisecond {
		t.Errorf("got %+v", *got)
	}
}

func FuzzThinkSplitter(f *testing.F) {
	for _, text := range []string{"\n<think>a<b</think>\nc", "<think>a</thi", "<thin", " a<think>", "<think><</think>"} {
		f.Add(text)
	}
	split := func(pieces ...string) string {
		var s ThinkSplitter
		draft := providers.NewDraft(func(providers.Kind, string) {})
		for _, piece := range pieces {
			s.Write(draft, piece)
		}
		s.End(draft)
		return providers.Join(draft.Parts(), providers.ThoughtPart, "") + "|" + providers.Join(draft.Parts(), providers.TextPart, "")
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, dribbled := split(text), split(strings.Split(text, "")...)
		if whole != dribbled || !strings.HasPrefix(strings.TrimSpace(text), thinkOpen) && whole != "|"+text {
			t.Errorf("%q, but letter by letter %q", whole, dribbled)
		}
	})
}
