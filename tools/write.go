package tools

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

type writeInput struct {
	Path    string `json:"path" jsonschema:"minLength=1"`
	Content string `json:"content"`
	Append  bool   `json:"append,omitempty"`
}

func writeTool() *Tool {
	return Define(Tool{Name: "write", Kind: Edits},
		"Create a file and its folders, replace a whole file, or append to one. To change part of a file, use {edit}.",
		func(env *Env, in writeInput) (*Call, error) {
			if strings.HasSuffix(in.Path, "/") {
				return nil, errors.New("invalid parameter 'path': it names a folder; folders are made when a file is written in them")
			}
			t, err := env.locate(in.Path)
			if err = cmp.Or(err, env.limits().admit(len(in.Content))); err != nil {
				return nil, err
			}
			c := &change{env: env, target: t, creates: true, replaces: !in.Append, apply: func(old string) (string, string, error) {
				content := in.Content
				crlf := strings.Count(old, "\r\n")
				if !in.Append {
					old = ""
				} else if crlf > 0 && crlf == strings.Count(old, "\n") && !strings.Contains(content, "\r") {
					content = strings.ReplaceAll(content, "\n", "\r\n") // The model cannot see the endings.
				}
				return old + content, fmt.Sprintf("wrote %d bytes to %s", len(content), t.name), nil
			}}
			if in.Append {
				return c.call("Append to"), nil
			}
			return c.call("Write"), nil
		})
}
