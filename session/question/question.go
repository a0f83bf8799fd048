// Package question lets the model put questions to the user, as a form.
//
// It may import session, tools and internal.
package question

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"maki/internal/text"
	"maki/session"
	"maki/tools"
)

const maxQuestions, maxOptions = 9, 30

type input struct {
	Questions []question `json:"questions" jsonschema:"minItems=1"`
}

type question struct {
	Question string   `json:"question" jsonschema:"minLength=1"`
	Header   string   `json:"header,omitempty"`
	Options  []option `json:"options,omitempty"`
	Many     bool     `json:"multiSelect,omitempty"`
}

type option struct {
	Label       string `json:"label" jsonschema:"minLength=1"`
	Description string `json:"description,omitempty"`
}

// Extension adds the question tool to a session whose client has forms.
func Extension(s *session.Session) session.Feature {
	feature := session.Feature{Name: "question"}
	if s.Forms() == nil {
		return feature
	}
	feature.Tools = []*tools.Tool{tools.Define(tools.Tool{Name: "question", Kind: tools.Other, Audience: tools.Main},
		"Ask the user and wait, when a choice is theirs to make. They can always type their own answer. Never ask for secrets.",
		func(_ *tools.Env, in input) (*tools.Call, error) {
			form, err := in.form()
			if err != nil {
				return nil, err
			}
			return &tools.Call{
				View: tools.View{Title: "Ask: " + text.Line(in.Questions[0].Question, 200)},
				Run: func(ctx context.Context, _ func(string)) (tools.Result, error) {
					answers, err := s.Forms().Fill(ctx, form)
					if errors.Is(err, errors.ErrUnsupported) {
						err = errors.New("the editor could not show the form; ask in your reply instead")
					}
					return tools.Result{Text: in.report(answers)}, err
				},
			}, nil
		})}
	return feature
}

// The fields of the question at an index: its answer, and the words beside a choice.
func fieldNames(i int) (answer, other string) {
	answer = fmt.Sprintf("q%d", i+1)
	return answer, answer + "_other"
}

func (in input) form() (session.Form, error) {
	form := session.Form{Message: in.Questions[0].Question}
	if n := len(in.Questions); n > maxQuestions {
		return form, fmt.Errorf("ask at most %d questions at once", maxQuestions)
	} else if n > 1 {
		form.Message = fmt.Sprintf("Maki has %d questions.", n)
	}
	for i, q := range in.Questions {
		if len(q.Options) > maxOptions {
			return form, fmt.Errorf("a question may have at most %d options", maxOptions)
		}
		name, other := fieldNames(i)
		field := session.Field{Name: name, Title: q.Question, Many: q.Many, Optional: true}
		if q.Header != "" {
			field.Title, field.Description = q.Header, q.Question
		}
		for _, o := range q.Options {
			if slices.ContainsFunc(field.Items, func(have session.Item) bool { return have.Value == o.Label }) {
				return form, fmt.Errorf("two options have the label %q", text.Line(o.Label, 80))
			}
			field.Items = append(field.Items, session.Item{Value: o.Label, Label: strings.TrimSuffix(o.Label+": "+o.Description, ": ")})
		}
		if form.Fields = append(form.Fields, field); field.Items != nil {
			form.Fields = append(form.Fields, session.Field{Name: other, Title: "Or in your own words", Optional: true})
		}
	}
	return form, nil
}

func (in input) report(answers map[string][]string) string {
	if answers == nil {
		return "The user declined to answer. Do not ask again: use your judgement, or stop."
	}
	var lines []string
	for i, q := range in.Questions {
		name, other := fieldNames(i)
		given := slices.DeleteFunc(slices.Concat(answers[name], answers[other]), func(s string) bool { return strings.TrimSpace(s) == "" })
		if len(given) == 0 {
			given = []string{"(no answer)"}
		}
		lines = append(lines, "Q: "+text.Line(q.Question, 300)+"\nA: "+strings.Join(given, "; "))
	}
	return strings.Join(lines, "\n")
}
