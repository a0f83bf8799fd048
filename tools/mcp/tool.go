package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/invopop/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"maki/internal/config"
	"maki/internal/jsonx"
	"maki/internal/retry"
	"maki/internal/text"
	"maki/providers"
	"maki/tools"
)

// maxDescription bounds each text with which a server describes itself.
const maxDescription = 4 << 10

func (s *Server) tool(listed *sdk.Tool) *tools.Tool {
	spec := providers.ToolSpec{
		Name:        toolName(s.Prefix, listed.Name),
		Description: text.Head(s.host.Secrets.Mask(cmp.Or(listed.Description, listed.Title, listed.Name)), maxDescription),
		Schema:      s.host.Secrets.MaskBytes(schemaOf(listed.InputSchema)),
	}
	name, readOnly := listed.Name, listed.Annotations != nil && listed.Annotations.ReadOnlyHint
	return &tools.Tool{
		Name: spec.Name, Kind: tools.Other, ReadOnly: readOnly,
		Spec: func() providers.ToolSpec { return spec },
		Prepare: func(env *tools.Env, args string) (*tools.Call, error) {
			checked, err := tools.CheckArgs(new(jsonschema.Schema), args) // The server has the last word on the rest.
			if err != nil {
				return nil, err
			} else if checked.Kind() != '{' {
				return nil, errors.New("invalid arguments: expected an object")
			}
			title := s.Config.Name + ": " + name
			if string(checked) != "{}" {
				title += " " + string(checked)
			}
			return &tools.Call{
				View:  tools.View{Title: text.Line(s.host.Secrets.Mask(title), 300)},
				Needs: []tools.Need{{Action: tools.Use, Under: "mcp." + s.Config.Name, Scope: name}},
				Run: func(ctx context.Context, _ func(string)) (tools.Result, error) {
					result, err := s.callTool(ctx, name, json.RawMessage(checked), readOnly)
					result.Text = env.Clip(result.Text, config.Output{})
					return result, err
				},
			}, nil
		},
	}
}

func (s *Server) callTool(ctx context.Context, name string, args json.RawMessage, readOnly bool) (tools.Result, error) {
	attempt := func() (*sdk.CallToolResult, error) {
		return call(ctx, s, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
			return session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
		})
	}
	if readOnly {
		once := attempt
		attempt = func() (*sdk.CallToolResult, error) { return retry.Do(ctx, once) }
	}
	answer, err := attempt()
	if err != nil && !readOnly && !refused(err) {
		err = fmt.Errorf("%w\nThe call was not repeated, and may or may not have taken effect", err)
	}
	if err != nil {
		return tools.Result{}, s.blame(err)
	}
	content := contentOf(answer.Content)
	result := tools.Result{Text: content.Text, Failed: answer.IsError}
	if result.Text == "" && answer.StructuredContent != nil {
		result.Text = string(jsonx.Append(nil, answer.StructuredContent))
	}
	if n := len(content.Images); n > 0 {
		if result.Image = content.Images[0]; n > 1 {
			result.Text += fmt.Sprintf("\n[Only the first of %d images is shown.]", n)
		}
		result.Text = cmp.Or(strings.TrimSpace(result.Text), "[An image.]")
	}
	result.Text = cmp.Or(result.Text, "[The tool returned nothing.]")
	return result, nil
}

func (s *Server) blame(err error) error { return fmt.Errorf("MCP server %s: %w", s.Config.Name, err) }

// schemaOf returns a schema that model APIs take. They want an object, with no
// alternatives at the top, and one schema that they reject fails every request.
func schemaOf(listed any) jsonx.Raw {
	given, _ := listed.(map[string]any)
	schema, properties := map[string]any{}, map[string]any{}
	maps.Copy(schema, given)
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		alternatives, _ := schema[key].([]any)
		for _, alternative := range alternatives {
			alternative, _ := alternative.(map[string]any)
			more, _ := alternative["properties"].(map[string]any)
			maps.Copy(properties, more)
		}
		delete(schema, key)
	}
	own, _ := schema["properties"].(map[string]any)
	maps.Copy(properties, own)
	if _, ok := schema["required"].([]any); !ok {
		delete(schema, "required")
	}
	delete(schema, "$schema")
	schema["type"], schema["properties"] = "object", properties
	return jsonx.Append(nil, schema)
}
