package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"maki/internal/jsonx"
)

// Model is what is known of a model. A zero field means unknown.
type Model struct {
	Provider, ID, Name string

	Window, MaxOutput int // In tokens.
	// MaxWindow is the most that Window could be, on a server that lets a request choose.
	MaxWindow   int
	Temperature *float64 // Only ever the user's.
	MayCut      bool     // Its server may drop part of a long prompt without saying so.
	Vision      Support
	Thinking    Thinking
	Price       *Price
	Tier        Tier
	// SystemPrefix is what its provider wants at the start of the system prompt.
	SystemPrefix string
}

// Support says whether a model can do something.
type Support int8

// The zero Support is unknown, and worth trying.
const (
	No  Support = -1
	Yes Support = 1
)

// Supports converts a flag that may be absent.
func Supports(flag *bool) Support {
	switch {
	case flag == nil:
		return 0
	case *flag:
		return Yes
	}
	return No
}

// Thinking is how a model's reasoning is controlled.
type Thinking struct {
	Support  Support
	Required bool     // It cannot be turned off.
	Adaptive bool     // The model picks its own budget.
	Levels   []Effort // Ascending.

	// Fields replaces the wire's own way of asking: for each effort, an object
	// whose members are added to the request.
	Fields map[Effort]jsonx.Raw
}

// Spec is the model's name for users: provider/id.
func (m Model) Spec() string {
	if m.ID == "" {
		return m.Provider
	}
	return m.Provider + "/" + m.ID
}

// Leaving returns the model with its cap lowered to what a prompt leaves of its window.
func (m Model) Leaving(prompt int) Model {
	m.MaxOutput = min(m.MaxOutput, max(1024, (m.Window-prompt)*9/10))
	return m
}

// Over fills what m does not know from a lesser source.
func (m Model) Over(lesser Model) Model {
	m.Name = cmp.Or(m.Name, lesser.Name)
	m.Window = cmp.Or(m.Window, lesser.Window)
	m.MaxOutput = cmp.Or(m.MaxOutput, lesser.MaxOutput)
	m.MaxWindow = cmp.Or(m.MaxWindow, lesser.MaxWindow)
	m.Temperature = cmp.Or(m.Temperature, lesser.Temperature)
	m.Vision = cmp.Or(m.Vision, lesser.Vision)
	m.Price = cmp.Or(m.Price, lesser.Price)
	m.Tier = cmp.Or(m.Tier, lesser.Tier)
	m.SystemPrefix = cmp.Or(m.SystemPrefix, lesser.SystemPrefix)
	t, under := &m.Thinking, lesser.Thinking
	t.Support, t.Required, t.Adaptive = cmp.Or(t.Support, under.Support), t.Required || under.Required, t.Adaptive || under.Adaptive
	if len(t.Levels) == 0 {
		t.Levels = under.Levels
	}
	if t.Fields == nil {
		t.Fields = under.Fields
	}
	return m
}

// Effort is how hard a model should think.
type Effort string

// Adaptive leaves the choice to the model and its provider. The rest are levels.
const (
	Adaptive Effort = "adaptive"
	Off      Effort = "off"
	Minimal  Effort = "minimal"
	Low      Effort = "low"
	Medium   Effort = "medium"
	High     Effort = "high"
	XHigh    Effort = "xhigh"
	Max      Effort = "max"
)

// Levels are the efforts that are levels, ascending.
var Levels = []Effort{Minimal, Low, Medium, High, XHigh, Max}

// Valid reports whether e is one of the efforts.
func (e Effort) Valid() bool { return e == Adaptive || e == Off || slices.Contains(Levels, e) }

// ParseEffort takes an effort's name, a boolean or a number of tokens.
func ParseEffort(word string) (Effort, error) {
	word = strings.ToLower(strings.TrimSpace(word))
	if tokens, err := strconv.Atoi(word); err == nil && tokens >= 0 {
		level, _ := slices.BinarySearch([]int{0, 1024, 4096, 16 << 10, 32 << 10, 64 << 10}, tokens)
		return append([]Effort{Off}, Levels...)[level], nil
	}
	effort := cmp.Or(map[string]Effort{"true": Adaptive, "false": Off}[word], Effort(word))
	if !effort.Valid() {
		return "", fmt.Errorf("must be off, adaptive, one of %s, or a number of tokens", Levels)
	}
	return effort, nil
}

// Efforts lists the efforts that are worth offering for the model.
func (t Thinking) Efforts() []Effort {
	efforts := []Effort{Adaptive}
	if t.Support == No {
		return efforts
	}
	if !t.Required {
		efforts = append(efforts, Off)
	}
	return append(efforts, t.levels()...)
}

func (t Thinking) levels() []Effort {
	if len(t.Levels) == 0 {
		return []Effort{Low, Medium, High}
	}
	return t.Levels
}

// Snap returns e if the model has it, else the nearest level below, else the lowest.
func (t Thinking) Snap(e Effort) Effort {
	switch {
	case t.Support == No, e == Adaptive, e == "":
		return Adaptive
	case e == Off && !t.Required:
		return Off
	}
	levels := t.levels()
	snapped := levels[0]
	for _, level := range levels {
		if slices.Index(Levels, level) <= slices.Index(Levels, e) {
			snapped = level
		}
	}
	return snapped
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
}

// Usage counts the tokens of one or more requests. The four counts do not overlap.
type Usage struct {
	Input      int `json:"input,omitzero"`
	Output     int `json:"output,omitzero"`
	CacheRead  int `json:"cache_read,omitzero"`
	CacheWrite int `json:"cache_write,omitzero"`

	Cost   float64 `json:"cost,omitzero"`   // In US dollars.
	Priced bool    `json:"priced,omitzero"` // Whether Cost is known.
}

// Total is the number of tokens. For one request, it is the size of the context.
func (u Usage) Total() int { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// Sent is the number of tokens that went to the model, cached or not.
func (u Usage) Sent() int { return u.Input + u.CacheRead + u.CacheWrite }

// Plus adds two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Input: u.Input + v.Input, Output: u.Output + v.Output,
		CacheRead: u.CacheRead + v.CacheRead, CacheWrite: u.CacheWrite + v.CacheWrite,
		Cost: u.Cost + v.Cost, Priced: u.Priced || v.Priced,
	}
}

// Minus returns what has been added to v to make u.
func (u Usage) Minus(v Usage) Usage {
	return u.Plus(Usage{Input: -v.Input, Output: -v.Output, CacheRead: -v.CacheRead, CacheWrite: -v.CacheWrite, Cost: -v.Cost})
}

// At prices u, unless its provider has already said what it cost.
func (u Usage) At(p *Price) Usage {
	if !u.Priced && p != nil {
		u.Priced = true
		u.Cost = (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
			float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
	}
	return u
}
