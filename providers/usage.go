package providers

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

// KnownCost returns the cost, or nil if it is not known.
func (u Usage) KnownCost() *float64 {
	if !u.Priced {
		return nil
	}
	return &u.Cost
}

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

// at prices u, unless its provider has already said what it cost.
func (u Usage) at(p *Price) Usage {
	if !u.Priced && p != nil {
		u.Priced = true
		u.Cost = (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
			float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
	}
	return u
}
