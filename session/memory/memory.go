// Package memory lets the model keep notes on a project from one session to the
// next. They are stored outside the project, so a clone cannot bring any.
//
// It may import session, tools and internal.
package memory

import (
	"context"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/frontmatter"
	"maki/internal/text"
	"maki/session"
	"maki/tools"
)

// maxIndexed is how many notes the system prompt names.
const maxIndexed = 30

type input struct {
	Command string   `json:"command" jsonschema:"enum=list,enum=read,enum=write,enum=delete"`
	Path    string   `json:"path,omitempty" jsonschema:"description=A note's name; as in build.md"`
	Content string   `json:"content,omitempty"`
	Tags    []string `json:"tags,omitempty"`
}

// Extension adds the project's notes to a session.
func Extension(s *session.Session) session.Feature {
	project, _ := s.Project()
	b := &notebook{dir: folder(s.StateDir(), project.Root), cache: frontmatter.Cache[note]{Digest: digest}}
	tool := tools.Define(tools.Tool{Name: "memory", Kind: tools.Thinks},
		"Notes on this project that last across sessions. Save what was hard to learn, and what the user asks you to remember; "+
			"never secrets. write replaces a note; begin it with a one-line summary.", b.prepare)
	return session.Feature{
		Name: "memory", Tools: []*tools.Tool{tool},
		Commands: []session.Command{{
			Name: "memory", Description: "List the model's notes on this project",
			Takes: func(args string) bool { return args == "" },
			Run: func(*session.Invocation) (string, error) {
				return describe(b.list()) + "\n\nThey are kept as files in " + text.Code(b.dir) + ".", nil
			},
		}},
		Guide: func(_ context.Context, prompt session.PromptID) string {
			notes := b.list()
			if len(notes) == 0 || !slices.Contains(s.Tools(prompt.Audience()), tool) {
				return ""
			}
			return "Your notes on this project, which may be out of date. Read those that bear on the task with the memory tool.\n" +
				text.Fence(text.Some(lines(notes), maxIndexed))
		},
	}
}

func (b *notebook) prepare(env *tools.Env, in input) (_ *tools.Call, err error) {
	byTags := in.Command == "read" && in.Path == "" && len(in.Tags) > 0
	if in.Command == "list" || byTags {
		in.Path = ""
	} else if in.Path, err = noteName(env.Secrets.Mask(in.Path)); err != nil {
		return nil, err
	}
	in.Content = env.Secrets.Mask(in.Content)
	in.Tags = splitTags(env.Secrets.Mask(strings.Join(in.Tags, ",")))
	return &tools.Call{
		View: tools.View{Title: strings.TrimSpace("Memory: " + in.Command + " " + in.Path)},
		Run: func(context.Context, func(string)) (tools.Result, error) {
			answer, err := b.obey(in)
			return tools.Result{Text: env.Clip(answer, config.Output{})}, err
		},
	}, nil
}

func (b *notebook) obey(in input) (string, error) {
	switch {
	case in.Command == "write":
		return "Saved " + in.Path + ".", b.write(in.Path, in.Content, in.Tags)
	case in.Command == "delete":
		return "Deleted " + in.Path + ".", b.delete(in.Path)
	case in.Path != "":
		return b.read(in.Path)
	}
	notes := slices.DeleteFunc(b.list(), func(n note) bool {
		return len(in.Tags) > 0 && !slices.ContainsFunc(in.Tags, func(tag string) bool { return slices.Contains(n.tags, tag) })
	})
	switch {
	case len(notes) == 0 && len(in.Tags) > 0:
		return "No note has such a tag.", nil
	case in.Command == "list":
		return describe(notes), nil
	}
	var all []string
	for _, n := range notes {
		content, err := b.read(n.name)
		if err != nil {
			return "", err
		}
		all = append(all, n.name+":\n"+text.Fence(content))
	}
	return strings.Join(all, "\n\n"), nil
}
