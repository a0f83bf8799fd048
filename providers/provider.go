package providers

import (
	"context"
	"slices"
)

// Provider is a model service, reached through one wire.
type Provider interface {
	// Stream makes one request and writes the answer to draft as it arrives.
	// After an error, draft holds what came before it.
	Stream(ctx context.Context, req Request, draft *Draft) error
	// Models asks the service which models it has.
	Models(ctx context.Context) ([]Model, error)
}

// Inspector is a Provider that can tell more of one model than its listing does.
type Inspector interface {
	Inspect(ctx context.Context, id string) (Model, error)
}

// Request asks a model for its next message.
type Request struct {
	Model        Model
	Conversation *Conversation
	Effort       Effort // Already snapped to the model.
	SessionID    string // Lets a gateway route to a warm cache.
	NoCalls      bool   // The model must answer in words, though the conversation has tools.
}

// Finish is why a model stopped writing.
type Finish int

// Whether a reply has calls is told by its parts: servers misreport it.
const (
	Complete Finish = iota
	Truncated
	Refused
)

// Draft collects a reply while it streams. It gathers the text that arrives
// between two calls of Flush, and shows it as one piece.
type Draft struct {
	Finish Finish
	Usage  Usage

	show  func(kind Kind, text string)
	parts []Part
	open  bool   // The last part takes more text.
	text  []byte // The last part's text so far.
	shown int    // How much of it was shown.
}

// NewDraft returns a Draft that passes text and thoughts to show.
func NewDraft(show func(kind Kind, text string)) *Draft { return &Draft{show: show} }

// Write adds text or thought. It continues the last part if that is open and
// of the same kind.
func (d *Draft) Write(kind Kind, text string) {
	if text == "" {
		return
	}
	if !d.open || d.parts[len(d.parts)-1].Kind != kind {
		d.Add(Part{Kind: kind})
	}
	d.text = append(d.text, text...)
}

// Add starts a new part and returns its index.
func (d *Draft) Add(p Part) int {
	d.seal()
	d.parts, d.open = append(d.parts, p), true
	return len(d.parts) - 1
}

// Part returns the part at an index. The pointer is valid until the next Add or Write.
func (d *Draft) Part(index int) *Part { return &d.parts[index] }

// Flush shows what has arrived. Wires call it before they wait for more.
func (d *Draft) Flush() {
	if d.shown < len(d.text) {
		d.show(d.parts[len(d.parts)-1].Kind, string(d.text[d.shown:]))
		d.shown = len(d.text)
	}
}

func (d *Draft) seal() {
	if d.open {
		d.Flush()
		d.parts[len(d.parts)-1].Text = string(d.text)
		d.open, d.text, d.shown = false, d.text[:0], 0
	}
}

// Parts ends the last part and returns them all.
func (d *Draft) Parts() []Part {
	d.seal()
	return d.parts
}

// Charge returns what a request used and cost. Where a server has answered but
// given no figures, they are estimated, or a budget would never run out.
func (d *Draft) Charge(req Request) Usage {
	u := d.Usage
	if u.Total() == 0 && len(d.Parts()) == 0 {
		return u
	}
	if u.Total() == 0 {
		u.Input, u.Output = req.Conversation.Tokens(), Estimate(d.parts...)
	}
	return u.at(req.Model.Price)
}

// Shown returns the text and thoughts alone: what remains of a broken reply.
func (d *Draft) Shown() []Part {
	parts := slices.DeleteFunc(slices.Clone(d.Parts()), func(p Part) bool { return p.Text == "" })
	for i := range parts {
		parts[i].Opaque = nil
	}
	return parts
}
