package luaplugins

import (
	"context"
	"errors"
	"slices"
	"sync"
)

type semaphore struct{ taken chan struct{} }

func (*semaphore) Class() string { return "Semaphore" }

func newSemaphore(permits int) *semaphore {
	return &semaphore{make(chan struct{}, max(1, min(permits, 1<<30)))}
}

type permit struct {
	giveBack func()
	released bool
}

func (*permit) Class() string { return "Permit" }

func (s *semaphore) permit(c *call) *permit {
	p := &permit{giveBack: sync.OnceFunc(func() { <-s.taken })}
	c.permits = append(slices.DeleteFunc(c.permits, func(p *permit) bool { return p.released }), p)
	return p
}

func (s *semaphore) acquire(c *call) (_ *permit, err error) {
	if p := s.tryAcquire(c); p != nil {
		return p, nil
	}
	c.wait(func() {
		select {
		case s.taken <- struct{}{}:
		case <-c.ctx.Done():
			err = context.Cause(c.ctx)
		}
	})
	if err != nil {
		return nil, err
	}
	return s.permit(c), nil
}

func (s *semaphore) tryAcquire(c *call) *permit {
	select {
	case s.taken <- struct{}{}:
		return s.permit(c)
	default:
		return nil
	}
}

func (p *permit) release() error {
	if p.released {
		return errors.New("the permit has been released already")
	}
	p.released = true
	p.giveBack()
	return nil
}
