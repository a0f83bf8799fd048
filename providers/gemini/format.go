package gemini

import (
	"strings"

	"maki/internal/jsonx"
	"maki/providers"
	"maki/providers/httpapi"
)

// unsigned stands in for the signature of a call that another model made.
const unsigned = "skip_thought_signature_validator"

// format writes conversations. The Opaque of any part is its signature.
type format struct{}

type tool struct {
	Functions []declaration `json:"functionDeclarations"`
}

type declaration struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Schema      jsonx.Raw `json:"parametersJsonSchema"`
}

type content struct {
	Role  string `json:"role,omitzero"`
	Parts []part `json:"parts"`
}

type part struct {
	Text      *string   `json:"text,omitzero"` // Sent even when empty, if signed.
	Thought   bool      `json:"thought,omitzero"`
	Image     *blob     `json:"inlineData,omitzero"`
	Call      *call     `json:"functionCall,omitzero"`
	Result    *result   `json:"functionResponse,omitzero"`
	Signature jsonx.Raw `json:"thoughtSignature,omitzero"`
}

type blob struct {
	MediaType string `json:"mimeType"`
	Data      string `json:"data"`
}

type call struct {
	ID   string    `json:"id,omitzero"`
	Name string    `json:"name"`
	Args jsonx.Raw `json:"args"`
}

type result struct {
	ID       string `json:"id,omitzero"`
	Name     string `json:"name"`
	Response struct {
		Output *string `json:"output,omitzero"`
		Error  *string `json:"error,omitzero"`
	} `json:"response"`
}

func (format) Preamble(system string, specs []providers.ToolSpec) (out []byte) {
	if len(specs) > 0 {
		functions := make([]declaration, len(specs))
		for i, spec := range specs {
			functions[i] = declaration{spec.Name, spec.Description, httpapi.Schema(spec)}
		}
		out = httpapi.Member(out, "tools", []tool{{functions}})
	}
	if system != "" {
		out = httpapi.Member(out, "systemInstruction", content{Parts: []part{{Text: &system}}})
	}
	return append(out, `"contents":[`...)
}

func (format) Message(dst []byte, m providers.Message, _ bool) []byte {
	if m.Role == providers.Assistant {
		return appendTurn(dst, "model", m.Parts)
	}
	if dst = appendTurn(dst, "user", m.Parts); m.Role == providers.Tool {
		dst = appendTurn(dst, "user", httpapi.ResultImages(m.Parts))
	}
	return dst
}

func appendTurn(dst []byte, role string, parts []providers.Part) []byte {
	turn, called, said := content{Role: role}, false, false
	for _, p := range parts {
		out := part{Signature: p.Opaque}
		switch p.Kind {
		case providers.CallPart:
			// Of parallel calls, only the first is signed.
			if out.Call = (&call{p.CallID, p.Name, p.Input()}); !called && p.Opaque == nil {
				out.Signature = jsonx.Raw(`"` + unsigned + `"`)
			}
			called = true
		case providers.ResultPart:
			if out.Result = (&result{ID: p.CallID, Name: p.Name}); p.Failed {
				out.Result.Response.Error = &p.Text
			} else {
				out.Result.Response.Output = &p.Text
			}
		case providers.ImagePart:
			out.Image = &blob{p.Image.MediaType, p.Image.Data}
		default:
			out.Text, out.Thought = &p.Text, p.Kind == providers.ThoughtPart
			if out.Thought || strings.TrimSpace(p.Text) == "" { // Worth sending only for a signature.
				if p.Opaque != nil {
					turn.Parts = append(turn.Parts, out)
				}
				continue
			}
		}
		turn.Parts, said = append(turn.Parts, out), true
	}
	if !said {
		return dst
	}
	return httpapi.Item(dst, &turn)
}
