package luaplugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"maki/internal/lines"
	"maki/internal/netguard"
	"maki/luaplugins/pack"
)

func netAPI() topic {
	return topic{"Network", "A host must be among net_hosts, if that is set. Its address must be public, unless the user has put it in net.allowed_private_hosts " +
		"or made it the base URL of the plugin's own provider. Both hold at every redirect.", []*function{
		def("net.request(url, opts?)", request, "Makes a request, over https unless the user has allowed the host. The defaults are 30 seconds (120 at most), 5 MB, "+
			"and three retries of a 5xx. line_match keeps only the lines that match a regular expression.").needs(pack.Net).waits(),
		def("net.connect(host, port, opts?)", connect, "Opens a TCP connection to a host that net_hosts names.").needs(pack.Net).waits(),
		def("Conn:read()", (*connection).read, "What has arrived, or nil at the end.").waits(),
		def("Conn:write(data)", (*connection).write, "Sends data.").waits(),
		def("Conn:close()", func(c *connection) { c.close() }, "Closes the connection."),
	}}
}

// network is where one call may connect.
type network struct {
	m      *Manager
	o      *owner
	guard  netguard.Guard
	chosen []string // The hosts and ports of the owner's providers, where the user has set them.
}

func (c *call) network() *network {
	r := &network{m: c.rt.m, o: c.o}
	for _, base := range append(c.userBases(), c.origin) {
		if u, err := url.Parse(base); err == nil && u.Host != "" {
			r.chosen = append(r.chosen, address(u))
		}
	}
	r.guard.Allowed = slices.Concat(c.rt.setup.Net.AllowedPrivateHosts, r.chosen)
	return r
}

func port(u *url.URL) int {
	if n, _ := strconv.Atoi(u.Port()); n != 0 {
		return n
	}
	if u.Scheme == "http" {
		return 80
	}
	return 443
}

func address(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), strconv.Itoa(port(u)))
}

// admit checks a URL, and makes it https if it must be.
func (r *network) admit(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("the URL must begin with https:// or http://")
	}
	if u.Scheme == "http" && !r.guard.Allows(u.Hostname(), port(u)) {
		u.Scheme, u.Host = "https", strings.TrimSuffix(u.Host, ":80")
	}
	if !slices.Contains(r.chosen, address(u)) && !r.o.Reaches(u.Hostname(), port(u)) {
		return fmt.Errorf("permission denied: %s is not among this plugin's net_hosts", u.Host)
	}
	return nil
}

// transport is shared by the calls that may reach the same, so that they share connections.
func (r *network) transport() http.RoundTripper {
	key := strings.Join(r.guard.Allowed, " ")
	known, ok := r.m.clients.Load(key)
	if !ok {
		known, _ = r.m.clients.LoadOrStore(key, r.guard.Client().Transport)
	}
	return known.(http.RoundTripper)
}

func (r *network) redirect(next *http.Request, via []*http.Request) error {
	if len(via) > 10 {
		return errors.New("there are too many redirects")
	}
	err := r.admit(next.URL)
	if address(next.URL) != address(via[0].URL) {
		next.Header = http.Header{"User-Agent": {"maki"}} // Any of the rest may hold a key.
	}
	return err
}

type requestOptions struct {
	Method    string            `lua:"method"`
	Headers   map[string]string `lua:"headers"`
	Body      string            `lua:"body"`
	Timeout   float64           `lua:"timeout" min:"0"`
	MaxBytes  int               `lua:"max_bytes" min:"0"`
	Retries   *int              `lua:"retry" min:"0"`
	LineMatch string            `lua:"line_match"`
}

type response struct {
	Status      int               `lua:"status,required"`
	Body        string            `lua:"body"`
	ContentType string            `lua:"content_type"`
	Headers     map[string]string `lua:"headers"`
}

func request(c *call, target string, opts requestOptions) (*response, error) {
	r := c.network()
	u, err := url.Parse(strings.TrimSpace(target))
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	if err := r.admit(u); err != nil {
		return nil, err
	}
	return fetch(c.ctx, &http.Client{Transport: r.transport(), CheckRedirect: r.redirect}, u, opts)
}

func fetch(ctx context.Context, client *http.Client, u *url.URL, opts requestOptions) (*response, error) {
	limit := duration(min(cmp.Or(opts.Timeout, 30), 120), time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the request %w after %v", errTimeout, limit))
	defer cancel()
	for try := 0; ; try++ {
		answer, err := fetchOnce(ctx, client, u, opts)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), netguard.WithoutURL(err))
		}
		if answer.Status/100 != 5 || try >= min(valueOr(opts.Retries, 3), 10) || pause(ctx, 50*time.Millisecond<<try) != nil {
			return answer, nil
		}
	}
}

func fetchOnce(ctx context.Context, client *http.Client, u *url.URL, opts requestOptions) (*response, error) {
	req, err := http.NewRequestWithContext(ctx, strings.ToUpper(opts.Method), u.String(), strings.NewReader(opts.Body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "maki")
	for name, value := range opts.Headers {
		req.Header.Set(name, value)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer := &response{Status: resp.StatusCode, ContentType: resp.Header.Get("Content-Type"), Headers: lowerCased(resp.Header)}
	answer.Body, err = readBody(resp.Body, min(cmp.Or(opts.MaxBytes, 5<<20), maxRead), opts.LineMatch)
	return answer, err
}

func lowerCased(h http.Header) map[string]string {
	headers := map[string]string{}
	for name, values := range h {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return headers
}

// readBody returns a body of at most some bytes or, with lineMatch, as much of its matching lines.
func readBody(body io.Reader, most int, lineMatch string) (_ string, err error) {
	var kept strings.Builder
	if lineMatch == "" {
		_, err = io.Copy(&kept, io.LimitReader(body, int64(most)+1))
	} else {
		err = copyMatches(&kept, body, most, lineMatch)
	}
	if kept.Len() > most {
		return "", fmt.Errorf("the response is too large: over max_bytes, which is %d", most)
	}
	return kept.String(), err
}

// copyMatches copies the lines that match, and stops once it has more than most bytes.
func copyMatches(kept *strings.Builder, body io.Reader, most int, lineMatch string) error {
	pattern, err := regexp.Compile(lineMatch)
	if err != nil {
		return fmt.Errorf("line_match: %w", err)
	}
	in := lines.NewReader(body, most+1)
	defer in.Release()
	for kept.Len() <= most {
		line, _, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if pattern.Match(line) {
			kept.Write(line)
			kept.WriteByte('\n')
		}
	}
	return nil
}
