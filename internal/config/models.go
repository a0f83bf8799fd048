package config

// Models is the provider table of maki.setup. The tags are its keys.
type Models struct {
	Default  string   `setup:"default_model"`
	Allowed  []string `setup:"allowed_models"`
	Excluded []string `setup:"excluded_models"`
	Fallback []string `setup:"fallback"`

	ConnectSeconds int `setup:"connect_timeout_secs"`
	IdleSeconds    int `setup:"low_speed_timeout_secs"`
	TotalSeconds   int `setup:"stream_timeout_secs"`

	MaxRetries        int `setup:"max_retries"`
	RetryBaseMS       int `setup:"retry_base_ms"`
	RetryMaxMS        int `setup:"retry_max_ms"`
	RetryAfterSeconds int `setup:"max_retry_after_secs"`
	TimeoutRetries    int `setup:"max_timeout_retries"` // Upstream's; MaxRetries covers timeouts too.

	OllamaWindow    int `setup:"ollama_num_ctx"`
	OllamaMaxWindow int `setup:"ollama_max_ctx"`
}

// DefaultModels returns the settings of a user who has set none. A time limit of 0 is the wire's own.
func DefaultModels() Models {
	return Models{MaxRetries: 5, RetryBaseMS: 500, RetryMaxMS: 30_000, RetryAfterSeconds: 30}
}
