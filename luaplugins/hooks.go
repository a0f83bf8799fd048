package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/text"
	"maki/luaplugins/bind"
	"maki/luaplugins/vm"
	"maki/providers"
	"maki/providers/httpapi"
	"maki/providers/registry"
)

// A login waits for a person.
const hookLimit, loginLimit = time.Minute, 30 * time.Minute

// httpError is a response that a hook fails with.
type httpError struct {
	Status int
	Body   string
	Wait   time.Duration // Before a retry.
}

func newHTTPError(r response) *httpError {
	header := http.Header{}
	for name, value := range r.Headers {
		header.Set(name, value)
	}
	return &httpError{r.Status, text.Head(r.Body, 64<<10), httpapi.RetryAfter(header)}
}

func (*httpError) Class() string { return "HTTPError" }

func (e *httpError) Error() string {
	return fmt.Sprintf("HTTP %d: %s", e.Status, text.Line(e.Body, 500))
}

// failure makes a provider's error of a hook's.
func (p *providerSpec) failure(err error) error {
	if response, ok := errors.AsType[*httpError](err); ok {
		failure := httpapi.Classify(response.Status, []byte(response.Body))
		failure.Provider, failure.RetryAfter = p.Slug, response.Wait
		return failure
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &providers.Error{Provider: p.Slug, Message: text.Line(p.o.blame(err).Error(), 1000)}
}

// callHook calls a hook with the ctx that about makes, and decodes its answer, unless that is nil.
func (p *providerSpec) callHook(ctx context.Context, limit time.Duration, fn *lua.LFunction, about func(*call) any, answer any, args ...any) error {
	e, letGo := p.o.rt.errandFor(ctx, nil)
	defer letGo()
	defer e.release()
	e.inProvider = true
	return e.doWithin(p.o, limit, func(c *call) (err error) {
		values := []any{about(c)}
		for _, arg := range args {
			if data, ok := arg.(withNulls); ok {
				if arg, err = bind.FromJSON(c.L, data, bind.Nulls{}); err != nil {
					return err
				}
			}
			values = append(values, arg)
		}
		results, err := c.invoke(fn, values...)
		cause := second(results)
		if thrown, ok := errors.AsType[*vm.Error](err); ok {
			cause = thrown.Value
		}
		if held, ok := cause.(*lua.LUserData); ok && !lua.LVAsBool(first(results)) {
			if response, ok := held.Value.(*httpError); ok {
				return response
			}
		}
		switch {
		case err != nil:
			return err
		case !lua.LVAsBool(first(results)) && cause != lua.LNil:
			return errors.New(vm.ToString(c.L, cause))
		case answer == nil:
			return nil
		}
		return definedAt(fn, bind.Under("its answer", bind.Decode(first(results), answer)))
	})
}

type loginPrompt struct {
	Label  string `lua:"label"`
	Secret bool   `lua:"secret"`
}

// dialogue returns a login or logout hook as the registry takes it, or nil.
func (p *providerSpec) dialogue(fn *lua.LFunction) func(context.Context, registry.Terminal) error {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, t registry.Terminal) error {
		return p.failure(p.callHook(ctx, loginLimit, fn, func(c *call) any {
			about := map[string]lua.LValue{"slug": lua.LString(p.Slug), "base_url": lua.LString(p.BaseURL)}
			for _, f := range []*function{
				def("print(text)", t.Print, ""),
				def("open_url(url)", func(url string) error { t.Print("Open " + url); return nil }, ""),
				def("prompt(opts)", func(q loginPrompt) (string, error) { return t.Ask(q.Label, q.Secret) }, "").waits(),
			} {
				about[f.name] = c.L.NewFunction(f.bound(p.o))
			}
			return about
		}, nil))
	}
}

// withNulls is JSON that must survive a trip through Lua whole.
type withNulls []byte

func (s *served) hook(ctx context.Context, fn *lua.LFunction, answer any, args ...any) error {
	s.authorizing.Lock()
	with := cmp.Or(s.credentials, new(credentials))
	s.authorizing.Unlock()
	return s.hookWith(ctx, with, fn, answer, args...)
}

func (s *served) hookWith(ctx context.Context, with *credentials, fn *lua.LFunction, answer any, args ...any) error {
	base, header := cmp.Or(with.BaseURL, s.endpoint.BaseURL), s.endpoint.Credentials()
	for name, value := range with.Headers {
		header.Set(name, value)
	}
	about := func(c *call) any {
		if s.chosen {
			c.origin = s.endpoint.BaseURL
		}
		getJSON := def("get_json(target)", func(c *call, target string) (spread, error) {
			return s.getJSON(c, base, lowerCased(header), target)
		}, "")
		return struct {
			Slug    string            `lua:"slug"`
			BaseURL string            `lua:"base_url"`
			Headers map[string]string `lua:"headers"`
			GetJSON *lua.LFunction    `lua:"get_json"`
		}{s.Slug, base, lowerCased(header), c.L.NewFunction(getJSON.bound(s.o))}
	}
	return s.failure(s.callHook(ctx, hookLimit, fn, about, answer, args...))
}

func (s *served) getJSON(c *call, base string, headers map[string]string, target string) (_ spread, err error) {
	if !strings.Contains(target, "://") {
		target = base + "/" + strings.TrimPrefix(target, "/")
	}
	u, err := url.Parse(target)
	own, _ := url.Parse(base) // It has been checked.
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	var resp *response
	c.wait(func() {
		opts := requestOptions{Retries: new(0), MaxBytes: 32 << 20}
		if u.Scheme != own.Scheme || address(u) != address(own) {
			resp, err = request(c, target, opts)
			return
		}
		opts.Headers = headers
		resp, err = fetch(c.ctx, &http.Client{Transport: s.transportTo(u), CheckRedirect: s.endpoint.Client.CheckRedirect}, u, opts)
	})
	if err != nil {
		return nil, err
	}
	if resp.Status/100 != 2 {
		return spread{lua.LNil, c.encode(newHTTPError(*resp))}, nil
	}
	value, err := bind.FromJSON(c.L, []byte(resp.Body), bind.Nulls{Object: true, Array: true})
	return spread{value}, err
}
