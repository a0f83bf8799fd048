package session

import (
	"context"
	"errors"
	"slices"
)

// Forms is a client that can show the user a form.
type Forms interface {
	// Fill returns the answers by field name, or nil if the user declines. Its
	// error is errors.ErrUnsupported if the form could not be shown after all.
	Fill(context.Context, Form) (map[string][]string, error)
}

// Form is one or more questions.
type Form struct {
	Message string
	Fields  []Field
}

// Field is a choice among items or, without any, free text.
type Field struct {
	Name, Title, Description string
	Items                    []Item
	Many                     bool // Several items may be chosen.
	Optional                 bool
	Default                  string
}

// Item is one of the choices of a Field or a Menu.
type Item struct{ Value, Label string }

// Menu is a choice of one among many.
type Menu struct {
	Question string
	Field    string // What is being chosen, in a word.
	Items    []Item
	Current  string
}

// Forms returns the client's forms, or nil if it has none.
func (s *Session) Forms() Forms { return s.opened.Forms }

// Pick returns the value that the user chooses, or "". Its error is
// errors.ErrUnsupported if the client cannot show a menu.
func (s *Session) Pick(ctx context.Context, menu Menu) (string, error) {
	if s.Forms() == nil {
		return "", errors.ErrUnsupported
	}
	offered := func(value string) bool {
		return slices.ContainsFunc(menu.Items, func(item Item) bool { return item.Value == value })
	}
	field := Field{Name: menu.Field, Title: menu.Question, Items: menu.Items}
	if offered(menu.Current) {
		field.Default = menu.Current
	}
	answers, err := s.Forms().Fill(ctx, Form{Message: menu.Question, Fields: []Field{field}})
	if picked := answers[menu.Field]; len(picked) == 1 && offered(picked[0]) {
		return picked[0], nil
	}
	return "", err
}
