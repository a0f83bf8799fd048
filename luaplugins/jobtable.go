package luaplugins

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// jobTable is the jobs of a process.
type jobTable struct {
	mu     sync.Mutex
	lastID int
	jobs   []*job
}

// add numbers a job and starts it. The oldest of its plugin's that have ended make room.
func (t *jobTable) add(j *job, start func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	running, ended := 0, 0
	for i, other := range slices.Backward(t.jobs) {
		if other.plugin != j.plugin {
			continue
		}
		if other.running() {
			running++
			continue
		}
		ended++
		if ended > maxEndedJobs {
			t.jobs = slices.Delete(t.jobs, i, i+1)
		} else if ended > 8 { // Nobody is still to wait for it.
			other.forgetOutput()
		}
	}
	if running >= maxRunningJobs {
		return fmt.Errorf("the plugin has %d jobs running, which is the most", maxRunningJobs)
	}
	j.id = t.lastID + 1
	if err := start(); err != nil {
		return err
	}
	t.lastID = j.id
	t.jobs = append(t.jobs, j)
	return nil
}

func (t *jobTable) find(match func(*job) bool) []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.jobs), func(j *job) bool { return !match(j) })
}

func (t *jobTable) forget(match func(*job) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.jobs = slices.DeleteFunc(t.jobs, match)
}

// stopAll kills some jobs, and waits a moment for their processes to go.
func (t *jobTable) stopAll(match func(*job) bool) {
	found := t.find(match)
	for _, j := range found {
		j.kill()
	}
	patience, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, j := range found {
		_ = await(patience, j.exited)
	}
	t.forget(match)
}
