// Package web fetches pages for a model, and turns them into Markdown.
//
// It may import tools, providers and internal.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"maki/internal/netguard"
	"maki/internal/retry"
	"maki/internal/text"
)

const (
	maxURL       = 8 << 10
	maxRedirects = 10
)

// fetcher gets pages through a guard.
type fetcher struct {
	guard    *netguard.Guard
	maxBytes int // Of a response, after decompression.
	// forbids says why a redirect to a URL may not be followed.
	forbids func(address string) error
}

// response is a page as it came.
type response struct {
	address     string // After redirects.
	contentType string
	body        []byte
}

// normalize checks a URL, and spells it in one way, so that a permission rule
// cannot be passed by another.
func normalize(address string) (string, error) {
	if address = strings.TrimSpace(address); len(address) > maxURL {
		return "", fmt.Errorf("the URL is longer than %d KiB", maxURL>>10)
	}
	if before, after, _ := strings.Cut(address, ":"); strings.ContainsAny(before, "./") || after == "" || after[0] >= '0' && after[0] <= '9' {
		address = "https://" + strings.TrimPrefix(address, "//") // It has no scheme.
	}
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return "", fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
	case u.Scheme != "http" && u.Scheme != "https":
		return "", fmt.Errorf("refused: only http and https URLs can be fetched, not %q", u.Scheme)
	case u.Hostname() == "":
		return "", errors.New("the URL names no host")
	case u.User != nil:
		return "", errors.New("refused: the URL holds a user name or password")
	}
	host := strings.ToLower(strings.TrimRight(strings.TrimSuffix(u.Host, ":"+u.Port()), "."))
	if port, err := strconv.Atoi(u.Port()); err == nil && port != map[string]int{"http": 80, "https": 443}[u.Scheme] {
		host += ":" + strconv.Itoa(port)
	}
	u = u.ResolveReference(new(url.URL)) // Removes dot segments.
	u.Host, u.Path, u.Fragment, u.RawQuery = host, cmp.Or(u.Path, "/"), "", strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u.String(), nil
}

func (f fetcher) fetch(ctx context.Context, address, accept string) (response, error) {
	client := f.guard.Client()
	defer client.CloseIdleConnections()
	client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return fmt.Errorf("more than %d redirects", maxRedirects)
		}
		next, err := normalize(req.URL.String())
		if err == nil {
			err = f.forbids(next)
		}
		return err
	}
	return retry.Do(ctx, func() (response, error) { return f.get(ctx, client, address, accept) })
}

func (f fetcher) get(ctx context.Context, client *http.Client, address, accept string) (response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return response{}, err
	}
	req.Header.Set("Accept", accept)
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Maki)")
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if err = retry.Network(failure.Err); failure.URL != address {
			err = fmt.Errorf("redirected to %s: %w", text.Line(failure.URL, 200), err)
		}
		return response{}, err
	}
	defer resp.Body.Close()
	r := response{address: resp.Request.URL.String(), contentType: resp.Header.Get("Content-Type")}
	if resp.StatusCode/100 != 2 {
		r.body, _ = io.ReadAll(io.LimitReader(resp.Body, 16<<10)) // The status alone will do.
		if excerpt, err := r.text(); err == nil && strings.TrimSpace(excerpt) != "" {
			return response{}, fmt.Errorf("%w: %s", retry.Status(resp), text.Line(plainText(excerpt), 300))
		}
		return response{}, retry.Status(resp)
	}
	if coding := resp.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return response{}, fmt.Errorf("the response is compressed with %s, which was not asked for", text.Line(coding, 40))
	}
	if resp.ContentLength <= int64(f.maxBytes) {
		r.body, err = io.ReadAll(io.LimitReader(resp.Body, int64(f.maxBytes)+1))
	}
	if max(resp.ContentLength, int64(len(r.body))) > int64(f.maxBytes) {
		return response{}, fmt.Errorf("the response is too large: the limit is %d bytes", f.maxBytes)
	}
	return r, retry.Network(err)
}

func (r response) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(r.contentType)
	if mediaType == "" {
		mediaType, _, _ = strings.Cut(http.DetectContentType(r.body), ";")
	}
	return mediaType
}

// text returns the body as UTF-8. Its content decides whether it is text, since
// servers give source files all sorts of types.
func (r response) text() (string, error) {
	encoding, _, declared := charset.DetermineEncoding(r.body, r.contentType)
	body := r.body
	if declared || !utf8.Valid(body) { // The guess rests on the first KiB alone.
		body, _ = encoding.NewDecoder().Bytes(body) // Decoders replace; they do not fail.
	}
	if r.mediaType() == "application/pdf" || strings.ContainsRune(string(text.Head(body, 8<<10)), 0) {
		return "", fmt.Errorf("it is binary (%s, %d bytes), not text", r.mediaType(), len(r.body))
	}
	return strings.TrimPrefix(string(body), "\uFEFF"), nil
}
