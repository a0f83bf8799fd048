package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"maki/acp/wire"
	"maki/session"
)

// Fill implements session.Forms.
func (t *thread) Fill(ctx context.Context, form session.Form) (map[string][]string, error) {
	req := wire.ElicitationRequest{SessionRequest: wire.SessionRequest{SessionID: t.id}, Mode: "form", Message: form.Message}
	req.Schema.Type, req.Schema.Properties = "object", map[string]wire.FormField{}
	for _, f := range form.Fields {
		field := wire.FormField{Type: "string", Title: f.Title, Description: f.Description, Default: f.Default}
		for _, item := range f.Items {
			field.OneOf = append(field.OneOf, wire.FormChoice{Const: item.Value, Title: item.Label})
		}
		if f.Many && f.Items != nil {
			field.Type, field.Items.AnyOf, field.OneOf, field.Default = "array", field.OneOf, nil, ""
		}
		if req.Schema.Properties[f.Name] = field; !f.Optional {
			req.Schema.Required = append(req.Schema.Required, f.Name)
		}
	}
	var resp wire.ElicitationResponse
	if err := t.call(ctx, "elicitation/create", req, &resp); err != nil {
		return nil, cmp.Or(ctx.Err(), errors.ErrUnsupported)
	}
	if resp.Action != "accept" {
		return nil, nil
	}
	answers := map[string][]string{}
	for name, value := range resp.Content {
		values, isList := value.([]any)
		if !isList && value != nil {
			values = []any{value}
		}
		for _, v := range values {
			answers[name] = append(answers[name], fmt.Sprint(v))
		}
	}
	return answers, nil
}
