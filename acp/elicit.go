package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"maki/acp/wire"
	"maki/session"
)

// Pick implements session.Client, with a form of one field.
func (t *thread) Pick(ctx context.Context, menu session.Menu) (string, error) {
	if !bool(t.can.Elicitation.Form) || t.drain {
		return "", errors.ErrUnsupported
	}
	field := wire.FormField{Type: "string", Title: menu.Question}
	for _, item := range menu.Items {
		if field.OneOf = append(field.OneOf, wire.FormChoice{Const: item.Value, Title: item.Label}); item.Value == menu.Current {
			field.Default = item.Value
		}
	}
	req := wire.ElicitationRequest{SessionRequest: wire.SessionRequest{SessionID: t.id}, Mode: "form", Message: menu.Question}
	req.Schema.Type, req.Schema.Properties, req.Schema.Required = "object", map[string]wire.FormField{menu.Field: field}, []string{menu.Field}
	var resp wire.ElicitationResponse
	if err := t.conn.Call(ctx, "elicitation/create", req, &resp); err != nil {
		return "", cmp.Or(ctx.Err(), errors.ErrUnsupported)
	}
	pick := resp.Content[menu.Field]
	if resp.Action != "accept" || !slices.ContainsFunc(menu.Items, func(item session.Item) bool { return item.Value == pick }) {
		return "", nil
	}
	return pick, nil
}
