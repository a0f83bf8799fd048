package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

// Pool has one connection for each Target in use. Its zero value is ready.
type Pool struct {
	mu    sync.Mutex
	hosts map[Target]*host
}

func (p *Pool) acquire(t Target) *host {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[t]
	if h == nil {
		h = &host{Target: t}
		h.ctx, h.close = context.WithCancel(context.Background())
		if p.hosts == nil {
			p.hosts = map[Target]*host{}
		}
		p.hosts[t] = h
	}
	h.users++
	return h
}

func (p *Pool) release(h *host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h.users--; h.users == 0 {
		delete(p.hosts, h.Target)
		h.close()
	}
}

// host connects when first needed, and again after a drop.
type host struct {
	Target
	ctx   context.Context // Its end closes the connection.
	close context.CancelFunc
	users int // Guarded by the pool's lock.

	badPassword bool // It is not sent again. Only the attempt under way touches this.

	mu     sync.Mutex
	latest *attempt
	site   *site    // As last seen; nil before the first connection.
	litter []string // Temporary files that a drop has left.
}

// attempt is one try at connecting, which all who need the host share.
type attempt struct {
	done  chan struct{}
	link  *link
	err   error
	until time.Time // The error stands until then.
}

func (a *attempt) spent() bool {
	select {
	case <-a.done:
		return a.err == nil && a.link.lost() || a.err != nil && !time.Now().Before(a.until)
	default:
		return false
	}
}

func (h *host) connect(ctx context.Context, timeout time.Duration) (*link, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	if h.latest == nil || h.latest.spent() {
		h.latest = &attempt{done: make(chan struct{})}
		go h.try(h.latest, timeout)
	}
	a := h.latest
	h.mu.Unlock()
	select {
	case <-a.done:
		return a.link, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// forget lets the next call try again, whatever became of the last.
func (h *host) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest != nil {
		h.latest.until = time.Time{}
	}
}

// connectError is why a host cannot be used. It wraps nothing, lest a missing
// key file or root pass for a missing file of the workspace.
type connectError string

func (e connectError) Error() string { return string(e) }

func (h *host) try(a *attempt, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(h.ctx, timeout)
	defer cancel()
	l := newLink(h.ctx, h.String())
	stop := context.AfterFunc(ctx, l.close)
	err := h.dial(ctx, l)
	if err == nil {
		err = l.start(ctx, h.Root)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	defer close(a.done)
	if !stop() { // The several steps of one call should not each wait so long.
		err, a.until = fmt.Errorf("it did not answer within %v, the connect_timeout_secs", timeout), time.Now().Add(timeout/2)
	} else if _, ok := errors.AsType[refusal](err); ok {
		a.until = time.Now().Add(time.Minute)
	}
	if err != nil {
		l.close()
		a.err = connectError(fmt.Sprintf("cannot connect to the SSH host %s: %v", h, err))
		return
	}
	go l.keepAlive(timeout, l.answers)
	go func(litter []string) {
		for _, file := range litter {
			_ = l.sftp.Remove(file) // It may never have been made.
		}
	}(h.litter)
	a.link, h.site, h.litter = l, &l.site, nil
}

// dial logs in to each hop through the one before.
func (h *host) dial(ctx context.Context, l *link) error {
	route, err := h.route()
	if err != nil {
		return refusal{err}
	}
	dial := new(net.Dialer).DialContext
	for i, hop := range route {
		attempt, last := &login{hop: hop, home: h.Home}, i == len(route)-1
		if last && h.badPassword {
			attempt.sentPassword = true
		} else if last {
			attempt.password = h.Password
		}
		keys, err := h.hostKeys(hop)
		if err != nil {
			return refusal{err}
		}
		conn, err := dial(ctx, "tcp", hop.address())
		if err == nil {
			l.client, err = attempt.handshake(ctx, l.carry(conn, last), keys)
		}
		if _, refused := errors.AsType[refusal](err); refused && attempt.sentPassword {
			h.badPassword = true
		}
		if err != nil && !last {
			return fmt.Errorf("its jump host %s: %w", hop.alias, err)
		} else if err != nil {
			return err
		}
		dial = l.client.DialContext
	}
	return nil
}

func (h *host) connected() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.latest != nil && h.latest.link != nil && !h.latest.link.lost()
}

// known returns what the latest connection found, or nil.
func (h *host) known() *site {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.site
}

func (h *host) sweepLater(file string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.litter = append(h.litter, file)
}
