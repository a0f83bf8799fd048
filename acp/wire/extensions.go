package wire

// These are the goal and steering extensions, as other agents have them.

// InitializeMeta advertises the extensions.
type InitializeMeta struct {
	Goal     *GoalCapability `json:"goal"`
	Steering struct {
		Supported bool `json:"supported"`
	} `json:"steering"`
	JetBrains Air[*GoalCapability] `json:"jetbrains,omitzero"`
}

// Air is where JetBrains AIR looks for what others find under "goal".
type Air[G any] struct {
	Air struct {
		Goal G `json:"goal"`
	} `json:"air"`
}

// GoalCapability says how a goal is controlled.
type GoalCapability struct {
	Version       int      `json:"version"`
	ControlMethod string   `json:"controlMethod"`
	Actions       []string `json:"actions"`
}

// GoalRequest is _session/goal.
type GoalRequest struct {
	SessionRequest
	Action    string `json:"action"`
	Objective string `json:"objective"`
}

// InfoMeta carries the goal, or null if there is none. It also answers a GoalRequest.
type InfoMeta struct {
	Goal      *Goal       `json:"goal"`
	JetBrains *Air[*Goal] `json:"jetbrains,omitzero"`
}

// Goal is the state of a goal. Its times are in Unix milliseconds.
type Goal struct {
	Objective     string `json:"objective"`
	Status        string `json:"status"`
	Summary       string `json:"summary,omitzero"`
	CreatedAt     int64  `json:"createdAt"`
	UpdatedAt     int64  `json:"updatedAt"`
	ControlMethod string `json:"controlMethod"`
}

// SteeringRequest is _session/steering.
type SteeringRequest struct {
	PromptRequest
	Meta struct {
		Steering struct {
			IdleBehavior string `json:"idleBehavior"`
		} `json:"steering"`
	} `json:"_meta"`
}

// SteeringResponse says what became of the message.
type SteeringResponse struct {
	Outcome string `json:"outcome"`
}
