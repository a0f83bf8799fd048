package luaplugins

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"maki/internal/jsonx"
	"maki/internal/netguard"
	"maki/internal/secret"
	"maki/providers"
	"maki/providers/httpapi"
)

// served is a plugin's provider at one address, with one set of keys. It wraps
// a wire, and is also that wire's transport, which is where the hooks see requests.
type served struct {
	*providerSpec
	wireOf   providers.Provider
	endpoint *httpapi.Endpoint
	direct   http.RoundTripper // For addresses that the user knows of.
	chosen   bool              // The user has set the base URL.
	listed   sync.Map          // A model's id to its listedRow.

	authorizing sync.Mutex
	credentials *credentials // From the auth hook.
}

type credentials struct {
	BaseURL string            `lua:"base_url"`
	Headers map[string]string `lua:"headers"`
}

func (p *providerSpec) serve(endpoint *httpapi.Endpoint, chosen bool, speak func(*httpapi.Endpoint) providers.Provider) providers.Provider {
	s := &served{providerSpec: p, endpoint: endpoint, direct: endpoint.Client.Transport, chosen: chosen}
	for name, value := range p.OpenAI.Headers {
		if endpoint.Header.Get(name) == "" || strings.EqualFold(name, "User-Agent") {
			endpoint.Header.Set(name, value)
		}
	}
	endpoint.Client = &http.Client{Transport: s, CheckRedirect: endpoint.Client.CheckRedirect}
	s.wireOf = speak(endpoint)
	return s
}

type requestKey struct{}

// Stream implements providers.Provider.
func (s *served) Stream(ctx context.Context, req providers.Request, draft *providers.Draft) error {
	if s.Codec == "openai" {
		s.shape(&req)
	}
	err := s.wireOf.Stream(context.WithValue(ctx, requestKey{}, req), req, draft)
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok || failure.Status == 0 || s.MapError == nil {
		return err
	}
	original := struct {
		Status  int    `lua:"status"`
		Message string `lua:"message"`
	}{failure.Status, failure.Message}
	answer := original
	if s.hook(ctx, s.MapError, &answer, failure.Status, failure.Message) != nil || answer == original {
		return err
	}
	return s.failure(&httpError{answer.Status, answer.Message, failure.RetryAfter})
}

// shape puts the spec's options into a Chat Completions request, in place of the wire's way of asking for effort.
func (s *served) shape(req *providers.Request) {
	o, model := s.OpenAI, &req.Model
	fields := map[string]jsonx.Raw{}
	maps.Copy(fields, o.ExtraBody)
	if stated, ok := model.Thinking.Fields[req.Effort]; ok {
		_ = jsonx.Unmarshal(stated, &fields) // What is no object adds nothing.
	} else if effort := s.effort(*req); effort != "" {
		value := jsonx.Append(nil, effort)
		path := strings.Split(cmp.Or(o.Thinking.Field, "reasoning_effort"), ".")
		for _, name := range slices.Backward(path[1:]) {
			value = jsonx.Append(nil, map[string]jsonx.Raw{name: value})
		}
		fields[path[0]] = value
	}
	if o.CapField != "" && o.CapField != "max_tokens" && model.MaxOutput > 0 {
		fields[o.CapField] = jsonx.Append(nil, model.MaxOutput)
		model.MaxOutput = 0
	}
	if o.SessionID.Field != "" && req.SessionID != "" {
		fields[o.SessionID.Field] = jsonx.Append(nil, req.SessionID)
	}
	model.Thinking.Fields = map[providers.Effort]jsonx.Raw{req.Effort: jsonx.Append(nil, fields)}
}

// effort is the word to send for a request's effort, or "".
func (s *served) effort(req providers.Request) providers.Effort {
	thinking, declared := req.Model.Thinking, s.OpenAI.Thinking
	switch stated := s.row(req.Model.ID).Effort; {
	case declared == nil, thinking.Support == providers.No, declared.OnlyIfKnown && thinking.Support != providers.Yes:
	case req.Effort == providers.Off:
		if stated != nil && stated.SendOff {
			return "none"
		}
	case stated != nil && stated.Supported != nil && len(thinking.Levels) == 0:
	case req.Effort == providers.Adaptive:
		return thinking.Snap(providers.Medium)
	default:
		return req.Effort
	}
	return ""
}

type listedRow struct {
	modelFacts
	ID     string    `lua:"id,required"`
	Extra  jsonx.Raw `lua:"extra"`
	Effort *struct {
		Supported []providers.Effort `lua:"supported"`
		SendOff   bool               `lua:"send_off"`
	} `lua:"effort"`
}

func (s *served) row(id string) listedRow {
	row, _ := s.listed.Load(id)
	known, _ := row.(listedRow)
	return known
}

// Models implements providers.Provider.
func (s *served) Models(ctx context.Context) (models []providers.Model, err error) {
	if s.ListModels == nil {
		return s.wireOf.Models(ctx)
	}
	var rows []listedRow
	if _, err := s.authorize(ctx, nil); err != nil {
		return nil, err
	}
	if err := s.hook(ctx, s.ListModels, &rows); err != nil {
		return nil, err
	}
	for _, row := range rows {
		m := row.model(row.ID)
		if row.Effort != nil {
			m.Thinking.Levels = httpapi.Levels(row.Effort.Supported)
		}
		s.listed.Store(row.ID, row)
		models = append(models, m)
	}
	return models, nil
}

// authorize returns the auth hook's answer. It asks again if that is the one that has been refused.
func (s *served) authorize(ctx context.Context, refused *credentials) (*credentials, error) {
	if s.Auth == nil {
		return new(credentials), nil
	}
	s.authorizing.Lock()
	defer s.authorizing.Unlock()
	if s.credentials != nil && s.credentials != refused {
		return s.credentials, nil
	}
	answer, purpose := new(credentials), "resolve"
	if refused != nil {
		purpose = "refresh"
	}
	err := s.hookWith(ctx, new(credentials), s.Auth, answer, purpose)
	answer.BaseURL = strings.TrimRight(answer.BaseURL, "/")
	if err == nil && answer.BaseURL != "" && answer.BaseURL != s.endpoint.BaseURL {
		err = s.failure(s.checkBase(answer.BaseURL))
	}
	if err != nil {
		s.credentials = nil
		return nil, err
	}
	for name, value := range answer.Headers {
		if secret.Header(name) {
			s.o.rt.m.host.Secrets.Add(s.Slug+".auth", value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	s.credentials = answer
	return answer, nil
}

// RoundTrip implements http.RoundTripper.
func (s *served) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, req := req.Context(), req.Clone(req.Context())
	if asked, ok := ctx.Value(requestKey{}).(providers.Request); ok {
		if header := s.OpenAI.SessionID.Header; header != "" && asked.SessionID != "" {
			req.Header.Set(header, asked.SessionID)
		}
		if err := s.rebuild(req, asked); err != nil {
			return nil, err
		}
	}
	var refused *credentials
	for {
		current, err := s.authorize(ctx, refused)
		if err != nil {
			return nil, err
		}
		resp, err := s.send(req, current)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || s.Auth == nil || refused != nil {
			return resp, err
		}
		_ = resp.Body.Close()
		refused = current
	}
}

func (s *served) rebuild(req *http.Request, asked providers.Request) error {
	if s.BuildBody == nil || req.Body == nil || !strings.HasPrefix(s.wire, "openai") {
		return nil
	}
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	body := jsonx.Raw(data)
	err = s.hook(req.Context(), s.BuildBody, &body, withNulls(data), asked.Model.ID, struct {
		Thinking providers.Effort `lua:"thinking"`
		Info     jsonx.Raw        `lua:"model_info"`
	}{asked.Effort, s.row(asked.Model.ID).Extra})
	req.ContentLength = int64(len(body))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return err
}

func (s *served) send(req *http.Request, with *credentials) (_ *http.Response, err error) {
	req = req.Clone(req.Context())
	if rest, ok := strings.CutPrefix(req.URL.String(), s.endpoint.BaseURL); ok && with.BaseURL != "" {
		if s.wire == "anthropic" && strings.HasSuffix(with.BaseURL, "/v1") {
			rest = strings.TrimPrefix(rest, "/v1")
		}
		if req.URL, err = url.Parse(with.BaseURL + rest); err != nil {
			return nil, err
		}
		req.Host = req.URL.Host
	}
	for name, value := range with.Headers {
		req.Header.Set(name, value)
	}
	if req.GetBody != nil {
		req.Body, _ = req.GetBody() // Neither source of it can fail.
	}
	return s.transportTo(req.URL).RoundTrip(req)
}

// transportTo guards an address that the plugin has chosen, unless it is plainly on
// this machine: then net_hosts, which the user has approved, says so as plainly.
func (s *served) transportTo(u *url.URL) http.RoundTripper {
	base, _ := url.Parse(s.endpoint.BaseURL) // The registry has checked it.
	if s.chosen && address(u) == address(base) || s.o.kind == builtIn || netguard.PlainlyLocal(u) && s.o.Reaches(u.Hostname(), port(u)) {
		return s.direct
	}
	r := network{m: s.o.rt.m, o: s.o}
	r.guard.Allowed = s.o.rt.setup.Net.AllowedPrivateHosts
	return r.transport()
}

// Meter implements registry.Metered.
func (s *served) Meter(ctx context.Context) (string, error) {
	var usage struct {
		Plan   string `lua:"plan"`
		Limits []struct {
			Label      string   `lua:"label"`
			Percentage *float64 `lua:"percentage"`
			ResetAt    float64  `lua:"reset_at"`
			Detail     string   `lua:"detail"`
		} `lua:"limits"`
	}
	if s.FetchUsage == nil {
		return "", nil
	}
	if _, err := s.authorize(ctx, nil); err != nil {
		return "", err
	}
	err := s.hook(ctx, s.FetchUsage, &usage)
	out := strings.TrimSuffix(s.Name+": "+usage.Plan, ": ")
	for _, l := range usage.Limits {
		out += "\n- " + l.Label + ":"
		if l.Percentage != nil {
			out += fmt.Sprintf(" %.0f%% used.", *l.Percentage)
		}
		if l.ResetAt > 1e11 { // In milliseconds.
			l.ResetAt /= 1000
		}
		if l.ResetAt > 0 {
			out += " It resets at " + time.Unix(int64(l.ResetAt), 0).Format("2006-01-02 15:04") + "."
		}
		out = strings.TrimSpace(out + " " + l.Detail)
	}
	return out, err
}
