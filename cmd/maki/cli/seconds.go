package cli

import (
	"errors"
	"time"
)

// seconds is the value of a flag that takes a duration, or a number of seconds.
type seconds time.Duration

func (s *seconds) String() string { return time.Duration(*s).String() }
func (*seconds) Type() string     { return "duration" }

func (s *seconds) Set(value string) error {
	d, err := time.ParseDuration(value)
	if err != nil {
		d, err = time.ParseDuration(value + "s")
	}
	if err != nil || d < 0 {
		return errors.New("give a number of seconds, or a duration such as 90s or 5m")
	}
	*s = seconds(d)
	return nil
}
