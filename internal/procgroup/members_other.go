//go:build unix && !linux

package procgroup

import "syscall"

// members returns the leader while its process group has any member. Without
// /proc there is no portable way to list a session.
func members(leader int) []int {
	if syscall.Kill(-leader, 0) != nil {
		return nil
	}
	return []int{leader}
}
