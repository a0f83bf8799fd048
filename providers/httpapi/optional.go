package httpapi

import (
	"errors"
	"net/http"
	"regexp"
	"slices"

	"maki/providers"
)

// Optional is a field that a request can do without.
type Optional struct {
	name  string // A regular expression for how errors name it.
	value any    // Set if other values may yet be accepted.
	sent  func() bool
	drop  func()
}

// Field makes an Optional of a setting that is left out when it is zero.
func Field[T comparable](name string, setting *T) Optional {
	var zero T
	return Optional{name: name, sent: func() bool { return *setting != zero }, drop: func() { *setting = zero }}
}

// Choice is Field for a setting of which a server may refuse only some values.
func Choice[T comparable](name string, setting *T) Optional {
	field := Field(name, setting)
	field.value = *setting
	return field
}

type refusal struct {
	model, name string
	value       any
}

// Negotiate calls send, and again without each field that the server refuses
// by name. If that helps, the model is not sent the field again.
func (e *Endpoint) Negotiate(model string, draft *providers.Draft, send func() error, fields ...Optional) error {
	for _, f := range fields {
		if _, known := e.refused.Load(refusal{model, f.name, f.value}); known {
			f.drop()
		}
	}
	var dropped []refusal
	for previous := ""; ; {
		err := send()
		if err == nil {
			for _, r := range dropped {
				e.refused.Store(r, true)
			}
			return nil
		}
		failure, ok := errors.AsType[*providers.Error](err)
		if !ok || failure.Cause != providers.Rejected || len(draft.Parts()) > 0 ||
			failure.Status != http.StatusBadRequest && failure.Status != http.StatusUnprocessableEntity {
			return err
		}
		i := slices.IndexFunc(fields, func(f Optional) bool {
			return f.sent() && regexp.MustCompile(`\b(`+f.name+`)\b`).MatchString(failure.Message)
		})
		if i < 0 || failure.Message == previous {
			return err
		}
		previous = failure.Message
		fields[i].drop()
		dropped = append(dropped, refusal{model, fields[i].name, fields[i].value})
	}
}
