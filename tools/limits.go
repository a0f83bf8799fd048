package tools

import (
	"cmp"
	"fmt"
	"time"

	"maki/internal/config"
)

// limits are the settings as they apply to the workspace tools, here or on an SSH host.
type limits struct {
	bash, read, glob, grep, other config.Output
	timeout                       int // Seconds.
	readLine, grepLine            int
	globFiles, grepMatches        int
	write                         int // 0 for no limit.
}

func limitsOf(settings *config.Setup, remote bool) limits {
	p, wider := &settings.Plugins, settings.Agent.Output
	l := limits{
		timeout:  p.Bash.TimeoutSeconds,
		readLine: cmp.Or(p.Read.MaxLineBytes, 2000), grepLine: cmp.Or(p.Grep.MaxLineBytes, 500),
		globFiles: cmp.Or(p.Glob.Limit, 100), grepMatches: cmp.Or(p.Grep.Limit, 100),
	}
	if !remote {
		l.bash, l.read = p.Bash.Over(wider), p.Read.Over(wider)
		l.glob, l.grep = p.Glob.Over(wider), p.Grep.Over(wider)
		l.other = wider
		return l
	}
	all := config.Output{MaxBytes: p.SSH.MaxOutputBytes, MaxLines: p.SSH.MaxOutputLines}
	l.bash, l.read, l.glob, l.grep, l.other = all, all, all, all, all
	l.timeout = p.SSH.CommandSeconds
	l.read.MaxBytes, l.write = p.SSH.MaxReadBytes, p.SSH.MaxWriteBytes
	return l
}

func (e *Env) limits() limits { return limitsOf(e.Settings(), e.Remote() != nil) }

func (l limits) timeoutOf(seconds int) time.Duration {
	const longest = 24 * 60 * 60
	return time.Duration(min(cmp.Or(seconds, l.timeout), longest)) * time.Second
}

// admit refuses a call that brings too much new text.
func (l limits) admit(size int) error {
	if l.write > 0 && size > l.write {
		return fmt.Errorf("the new text has %d bytes, and max_write_bytes lets one call carry %d; nothing was written. Send it in parts, with append or further edits", size, l.write)
	}
	return nil
}
