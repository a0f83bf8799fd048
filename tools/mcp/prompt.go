package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/retry"
	"maki/internal/text"
)

// Prompt is a message that a server writes from some arguments.
type Prompt struct {
	Name        string // As in server:prompt.
	Description string

	server    *Server
	original  string
	arguments []*sdk.PromptArgument
}

func (s *Server) prompt(p *sdk.Prompt) Prompt {
	return Prompt{
		Name:        s.Prefix + ":" + strings.ReplaceAll(text.Line(p.Name, 100), " ", "-"),
		Description: text.Line(cmp.Or(p.Description, p.Title, "A prompt of the MCP server "+s.Config.Name), 200),
		server:      s, original: p.Name,
		arguments: slices.DeleteFunc(slices.Clone(p.Arguments), func(a *sdk.PromptArgument) bool { return a == nil }),
	}
}

// Hint lists the prompt's arguments, as in "<city> [state]".
func (p Prompt) Hint() string {
	var words []string
	for _, a := range p.arguments {
		if a.Required {
			words = append(words, "<"+a.Name+">")
		} else {
			words = append(words, "["+a.Name+"]")
		}
	}
	return text.Line(strings.Join(words, " "), 200)
}

// Bind gives what the user typed to the prompt's arguments: by name=value, and
// the rest in order. Quotes group words, and the last argument takes all that is
// left. If there are no arguments to take it, that is returned as extra.
func (p Prompt) Bind(typed string) (values map[string]string, extra string, err error) {
	values = map[string]string{}
	var loose []word
	for _, w := range words(typed) {
		name, value, ok := strings.Cut(typed[w.start:w.end], "=")
		if ok && slices.ContainsFunc(p.arguments, func(a *sdk.PromptArgument) bool { return a.Name == name }) {
			values[name] = unquote(value)
		} else {
			loose = append(loose, w)
		}
	}
	open := slices.DeleteFunc(slices.Clone(p.arguments), func(a *sdk.PromptArgument) bool {
		_, given := values[a.Name]
		return given
	})
	for i, a := range open {
		switch {
		case len(loose) == 0 && a.Required:
			return nil, "", fmt.Errorf("the argument %s is required: %s", text.Code(a.Name), text.Code("/"+p.Name+" "+p.Hint()))
		case len(loose) == 0:
		case i == len(open)-1 && len(loose) > 1:
			values[a.Name], loose = join(typed, loose), nil
		default:
			values[a.Name], loose = unquote(typed[loose[0].start:loose[0].end]), loose[1:]
		}
	}
	return values, join(typed, loose), nil
}

// word is a span of typed text. The spaces before it begin at gap.
type word struct{ gap, start, end int }

func words(s string) (all []word) {
	for at := 0; ; {
		w := word{gap: at, start: len(s) - len(strings.TrimLeftFunc(s[at:], unicode.IsSpace))}
		if w.start == len(s) {
			return all
		}
		w.end = len(s) - len(strings.TrimLeftFunc(s[w.start:], func(r rune) bool { return !unicode.IsSpace(r) }))
		// A quote counts at the start of a word or of a value, and only if it is closed.
		opening := w.start
		if s[opening] != '"' && s[opening] != '\'' {
			opening += strings.IndexByte(s[w.start:w.end], '=') + 1
		}
		if opening < w.end && (s[opening] == '"' || s[opening] == '\'') {
			if n := strings.IndexByte(s[opening+1:], s[opening]); n >= 0 {
				w.end = max(w.end, opening+n+2)
			}
		}
		all, at = append(all, w), w.end
	}
}

// join returns words with the spaces that were typed between them.
func join(s string, words []word) string {
	var out strings.Builder
	for _, w := range words {
		out.WriteString(s[w.gap:w.end])
	}
	return strings.TrimSpace(out.String())
}

func unquote(s string) string {
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}

// Get asks the server for the prompt. Its messages become one, from the user.
func (p Prompt) Get(ctx context.Context, values map[string]string) (Content, error) {
	result, err := retry.Do(ctx, func() (*sdk.GetPromptResult, error) {
		return call(ctx, p.server, func(ctx context.Context, session *sdk.ClientSession) (*sdk.GetPromptResult, error) {
			return session.GetPrompt(ctx, &sdk.GetPromptParams{Name: p.original, Arguments: values})
		})
	})
	if err != nil {
		return Content{}, p.server.blame(err)
	}
	var pieces []sdk.Content
	for _, m := range result.Messages {
		if m == nil {
			continue
		}
		if m.Role == "assistant" {
			pieces = append(pieces, &sdk.TextContent{Text: "[The prompt gives this as the assistant's turn:]"})
		}
		pieces = append(pieces, m.Content)
	}
	return contentOf(pieces), nil
}
