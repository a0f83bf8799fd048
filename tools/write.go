package tools

import "fmt"

type writeInput struct {
	Path    string `json:"path" jsonschema:"minLength=1"`
	Content string `json:"content"`
	Append  bool   `json:"append,omitempty"`
}

func writeTool() *Tool {
	return Define(Tool{Name: "write", Kind: Edits},
		"Create a file and its folders, replace a whole file, or append to one. To change part of a file, use edit.",
		func(env *Env, in writeInput) (*Call, error) {
			t, err := env.locate(in.Path)
			if err != nil {
				return nil, err
			}
			c := &change{env: env, target: t, creates: true, replaces: !in.Append, apply: func(old string) (string, string, error) {
				if !in.Append {
					old = ""
				}
				return old + in.Content, fmt.Sprintf("wrote %d bytes to %s", len(in.Content), t.name), nil
			}}
			if in.Append {
				return c.call("Append to"), nil
			}
			return c.call("Write"), nil
		})
}
