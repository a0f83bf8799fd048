package config

import (
	"slices"
	"strings"
)

// Plugins is the plugins table of maki.setup: the options of built-in tools and
// features. Each also takes enabled, which Setup.Disabled records.
type Plugins struct {
	Bash     Bash     `lua:"bash"`
	Read     Read     `lua:"read"`
	Edit     Edit     `lua:"edit"`
	Glob     Search   `lua:"glob"`
	Grep     Search   `lua:"grep"`
	Index    Index    `lua:"index"`
	Webfetch Webfetch `lua:"webfetch"`
	Skill    Skill    `lua:"skill"`
	Task     Task     `lua:"task"`
	SSH      SSH      `lua:"maki_ssh"`
}

// BuiltIns are the names under plugins that are Maki's own: its features, tools and some commands.
var BuiltIns = strings.Fields(`goal get_goal update_goal monitor monitor_list monitor_stop provider model pin maki_ssh mcp commands undo
	bash read write edit multiedit list glob grep index move todo_write webfetch question memory skill task task_stop tool_search
	ssh_bash ssh_read ssh_write ssh_edit ssh_multiedit ssh_list ssh_glob ssh_grep ssh_index
	help status usage context compact permissions init review pins unpin monitors tasks changes redo reload packupdate packdel`)

// LeftOut are upstream's tools that Maki has not. Settings may name them.
var LeftOut = strings.Fields("batch code_execution edit_lines insert_lines task_message view_image websearch")

// IsBuiltIn reports whether a name under plugins is that of a part of Maki, here or upstream.
func IsBuiltIn(name string) bool {
	return slices.Contains(BuiltIns, name) || slices.Contains(LeftOut, name)
}

// Bash is plugins.bash.
type Bash struct {
	Output
	TimeoutSeconds int `lua:"timeout_secs" min:"1"`

	BackgroundOnTimeout Ignored `lua:"background_on_timeout"`
	BackgroundLogBytes  Ignored `lua:"background_log_bytes"`
}

// Read is plugins.read.
type Read struct {
	Output
	MaxLineBytes int `lua:"max_line_bytes" min:"80"` // 0 for the tool's own.
}

// Edit is plugins.edit.
type Edit struct {
	Multiedit   bool    `lua:"multiedit"`
	EditLines   Ignored `lua:"edit_lines"`
	InsertLines Ignored `lua:"insert_lines"`
}

// Search is plugins.glob or plugins.grep. A zero field is the tool's own default.
type Search struct {
	Output
	Limit        int `lua:"search_result_limit" min:"1"`
	MaxLineBytes int `lua:"max_line_bytes" min:"80"`
}

// Index is plugins.index.
type Index struct {
	MaxFileMB int `lua:"max_file_size_mb" min:"1"`
}

// Webfetch is plugins.webfetch.
type Webfetch struct {
	Output
	MaxResponseBytes int `lua:"max_response_bytes" min:"1024"`
}

// Skill is plugins.skill.
type Skill struct {
	Paths     []string `lua:"paths"` // Folders of skills, searched first.
	PluginDev Ignored  `lua:"plugin_dev"`
}

// Task is plugins.task.
type Task struct {
	MaxConcurrent   int     `lua:"max_concurrent" min:"1"`
	AllowBackground bool    `lua:"allow_background"`
	AllowModel      Ignored `lua:"allow_model"`
}

// SSH is plugins.maki_ssh.
type SSH struct {
	ConnectSeconds int `lua:"connect_timeout_secs" min:"1"`
	CommandSeconds int `lua:"command_timeout_secs" min:"1"`
	MaxReadBytes   int `lua:"max_read_bytes" min:"1"`
	MaxWriteBytes  int `lua:"max_write_bytes" min:"1"`
	MaxOutputLines int `lua:"max_output_lines" min:"1"`
	MaxOutputBytes int `lua:"max_output_bytes" min:"1"`
}

func defaultPlugins() Plugins {
	return Plugins{
		Bash:     Bash{TimeoutSeconds: 120},
		Edit:     Edit{Multiedit: true},
		Index:    Index{MaxFileMB: 2},
		Webfetch: Webfetch{MaxResponseBytes: 5 << 20},
		Task:     Task{MaxConcurrent: 8, AllowBackground: true},
		SSH:      SSH{ConnectSeconds: 10, CommandSeconds: 60, MaxReadBytes: 50_000, MaxWriteBytes: 64 << 10, MaxOutputLines: 2000, MaxOutputBytes: 50_000},
	}
}
