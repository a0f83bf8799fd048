package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"maki/internal/config"
	"maki/internal/text"
	"maki/tools"
)

// SearchName is the name of the SearchTool.
const SearchName = "tool_search"

const (
	maxFound = 5
	// maxIndex bounds the names that the search tool's description lists.
	maxIndex = 2 << 10
)

type searchInput struct {
	Query string `json:"query" jsonschema:"minLength=1,description=Keywords; or exact tool names"`
}

// SearchTool returns the tool that finds deferred tools, which are in order of
// server. It gives those that it finds to load, which must have them offered.
func SearchTool(deferred []*tools.Tool, load func(names []string) error) *tools.Tool {
	description := "Find MCP tools and load them, so that you can call them from your next step on. By server:" + index(deferred)
	return tools.Define(tools.Tool{Name: SearchName, Kind: tools.Searches, ReadOnly: true}, description,
		func(env *tools.Env, in searchInput) (*tools.Call, error) {
			return &tools.Call{
				View: tools.View{Title: "Find tools: " + text.Line(in.Query, 100)},
				Run: func(context.Context, func(string)) (tools.Result, error) {
					found, more := search(deferred, in.Query)
					if len(found) == 0 {
						return tools.Result{Text: "No tool matches. Try other words, or a name:" + index(deferred)}, nil
					}
					var names []string
					answer := "These tools are now loaded:"
					for _, t := range found {
						names = append(names, t.Name)
						answer += fmt.Sprintf("\n- %s: %s\n  %s", t.Name, text.Line(t.Spec().Description, 300), t.Spec().Schema)
					}
					if len(more) > 0 {
						answer += "\nThese match less well; search by name to load one: " + text.Line(strings.Join(more, ", "), maxIndex)
					}
					return tools.Result{Text: env.Clip(answer, config.Output{})}, load(names)
				},
			}, nil
		})
}

// index lists each server with as many of its tools as fit its share.
func index(deferred []*tools.Tool) string {
	var prefixes []string
	names := map[string][]string{}
	for _, t := range deferred {
		prefix, name, _ := strings.Cut(t.Name, "__")
		if names[prefix] == nil {
			prefixes = append(prefixes, prefix)
		}
		names[prefix] = append(names[prefix], name)
	}
	var out strings.Builder
	for _, prefix := range prefixes {
		listed := text.Line(strings.Join(names[prefix], ", "), max(maxIndex/len(prefixes), 40))
		fmt.Fprintf(&out, "\n%s (%d): %s", prefix, len(names[prefix]), listed)
	}
	return out.String()
}

// search returns the tools that a query names, or else its best matches and the names of the rest.
func search(deferred []*tools.Tool, query string) (found []*tools.Tool, more []string) {
	query = strings.ToLower(text.Head(query, 2<<10))
	named := strings.FieldsFunc(query, func(r rune) bool { return !text.IsName(string(r), 1) })
	for _, t := range deferred {
		full := strings.ToLower(t.Name)
		if _, bare, _ := strings.Cut(full, "__"); slices.Contains(named, full) || bare == strings.TrimSpace(query) {
			found = append(found, t)
		}
	}
	if found != nil {
		return found, nil
	}

	// A word counts for more in a name, and for less the more tools have it.
	scores := map[*tools.Tool]float64{}
	for _, keyword := range strings.FieldsFunc(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(keyword) > 3 {
			keyword = strings.TrimSuffix(keyword, "s")
		}
		hits := map[*tools.Tool]float64{}
		for _, t := range deferred {
			if strings.Contains(strings.ToLower(t.Name), keyword) {
				hits[t] += 2
			}
			if strings.Contains(strings.ToLower(t.Spec().Description), keyword) {
				hits[t]++
			}
		}
		for t, weight := range hits {
			scores[t] += weight * float64(min(len(keyword), 4)) / float64(len(hits))
		}
	}
	found = slices.DeleteFunc(slices.Clone(deferred), func(t *tools.Tool) bool { return scores[t] == 0 })
	slices.SortStableFunc(found, func(a, b *tools.Tool) int { return cmp.Compare(scores[b], scores[a]) })
	best := min(len(found), maxFound)
	for _, t := range found[best:] {
		more = append(more, t.Name)
	}
	return found[:best], more
}
