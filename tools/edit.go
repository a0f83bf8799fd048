package tools

import (
	"cmp"
	"fmt"

	"maki/internal/text"
	"maki/tools/replace"
	"maki/tools/workspace"
)

type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all,omitempty"`
}

type editInput struct {
	Path string `json:"path" jsonschema:"minLength=1"`
	replacement
}

type multieditInput struct {
	Path  string        `json:"path" jsonschema:"minLength=1"`
	Edits []replacement `json:"edits" jsonschema:"minItems=1"`
}

func editTool() *Tool {
	return Define(Tool{Name: "edit", Kind: Edits},
		"Replace old_string with new_string in a file. Copy old_string exactly, without line numbers, "+
			"and with enough context to be unique, unless replace_all is set.",
		func(env *Env, in editInput) (*Call, error) {
			return env.edit(in.Path, []replacement{in.replacement}, false)
		})
}

func multieditTool() *Tool {
	return Define(Tool{Name: "multiedit", Kind: Edits},
		"Make several edits to one file, in order, each on the result of the last. If one fails, none is made.",
		func(env *Env, in multieditInput) (*Call, error) { return env.edit(in.Path, in.Edits, true) })
}

func (e *Env) edit(path string, edits []replacement, numbered bool) (*Call, error) {
	size := 0
	for _, edit := range edits {
		size += len(edit.New)
	}
	t, err := e.locate(path)
	if err = cmp.Or(err, e.limits().admit(size)); err != nil {
		return nil, err
	}
	c := &change{env: e, target: t, apply: func(content string) (string, string, error) {
		message, notes := "edited "+t.name, ""
		if numbered {
			message = fmt.Sprintf("applied %s to %s", text.Count(len(edits), "edit"), t.name)
		}
		for i, edit := range edits {
			label := ""
			if numbered {
				label = fmt.Sprintf("edit %d of %d: ", i+1, len(edits))
			}
			outcome, err := replace.Apply(content, replace.Edit(edit), workspace.MaxFileSize)
			if err != nil {
				return "", "", fmt.Errorf("%s%w. The file is unchanged", label, err)
			}
			content = outcome.Content
			if outcome.Count > 1 {
				notes += fmt.Sprintf("\n[%sreplaced %d occurrences]", label, outcome.Count)
			}
			if outcome.Loose {
				notes += fmt.Sprintf("\n[%swhite space differed; the file's indentation was kept]", label)
			}
		}
		return content, message + notes, nil
	}}
	return c.call("Edit"), nil
}
