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
	t.Support = cmp.Or(t.Support, under.Support)
	t.Required = t.Required || under.Required
	t.Adaptive = t.Adaptive || under.Adaptive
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
	switch {
	case word == "true":
		return Adaptive, nil
	case word == "false":
		return Off, nil
	case Effort(word).Valid():
		return Effort(word), nil
	}
	return "", fmt.Errorf("must be off, adaptive, one of %s, or a number of tokens", Levels)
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
