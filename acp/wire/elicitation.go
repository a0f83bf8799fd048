package wire

// ElicitationRequest is elicitation/create, for a form.
type ElicitationRequest struct {
	SessionRequest
	Mode    string `json:"mode"`
	Message string `json:"message"`
	Schema  struct {
		Type       string               `json:"type"`
		Properties map[string]FormField `json:"properties"`
		Required   []string             `json:"required,omitzero"`
	} `json:"requestedSchema"`
}

// FormField is text, a single choice, or with Items a multiple one.
type FormField struct {
	Type        string       `json:"type"`
	Title       string       `json:"title"`
	Description string       `json:"description,omitzero"`
	Default     string       `json:"default,omitzero"`
	OneOf       []FormChoice `json:"oneOf,omitzero"`
	Items       struct {
		AnyOf []FormChoice `json:"anyOf"`
	} `json:"items,omitzero"`
}

// FormChoice is a value of a FormField.
type FormChoice struct {
	Const string `json:"const"`
	Title string `json:"title"`
}

// ElicitationResponse is the filled form, if Action is "accept".
type ElicitationResponse struct {
	Action  string         `json:"action"`
	Content map[string]any `json:"content"`
}
