// Package serve is Maki's HTTP server: ACP over WebSocket, and single prompts,
// on sessions that outlive their connections.
//
// It may import acp, session, providers and internal.
package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"maki/internal/config"
	"maki/session"
	"maki/session/hub"
)

// Options are a server's settings.
type Options struct {
	Version         string
	Host            string
	Port            uint16
	Root            string
	TLSCert, TLSKey string
	BehindProxy     bool

	MaxBodyMB      int
	MaxConcurrency int        // Of prompts over HTTP and WebSocket connections, together.
	Turnstile      *Turnstile // The host's replies should pass it too.

	HeaderTimeout   time.Duration
	IdleTimeout     time.Duration // For a body to arrive, and for a connection to show life.
	StallTimeout    time.Duration // For a client to read a megabyte.
	SessionIdle     time.Duration
	GracefulTimeout time.Duration
}

// Server is a server that is listening.
type Server struct {
	Options
	URL string
	Key Key

	host     *session.Host
	hub      *hub.Hub
	listener net.Listener
	bodies   *bodies
	slots    chan struct{}   // One for each request in progress.
	sockets  sync.WaitGroup  // The HTTP server does not track them.
	serving  context.Context // Ends once the sessions have closed.
}

// Listen checks the options, settles the key, and takes the port.
func Listen(host *session.Host, o Options) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(strings.Trim(o.Host, "[]"), strconv.Itoa(int(o.Port))))
	if err != nil {
		return nil, session.Invalid("--host: %v", err)
	}
	secure, err := o.secure(address.IP)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(o.Root); err != nil || !info.IsDir() {
		return nil, session.Invalid("--root: %s is not a folder that exists", o.Root)
	}
	s := &Server{Options: o, host: host, bodies: newBodies(int64(o.MaxBodyMB)<<20, o.IdleTimeout), slots: make(chan struct{}, o.MaxConcurrency)}
	if s.hub, err = hub.New(host, o.Root, o.SessionIdle); err != nil {
		return nil, err
	}
	if s.Key, err = findKey(host.Dirs); err != nil {
		return nil, err
	}
	host.Secrets.Add(config.ServeKeyVariable, s.Key.value)
	network := "tcp"
	if address.IP.To4() != nil {
		network = "tcp4" // Else 0.0.0.0 would open IPv6 too.
	}
	if s.listener, err = net.ListenTCP(network, address); err != nil {
		return nil, err
	}
	if s.URL = "http://" + s.listener.Addr().String(); secure != nil {
		s.listener, s.URL = tls.NewListener(s.listener, secure), "https://"+s.listener.Addr().String()
	}
	return s, nil
}

// secure returns the TLS settings, or nil where the key is safe without any.
func (o Options) secure(ip net.IP) (*tls.Config, error) {
	switch {
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return nil, session.Invalid("--tls-cert and --tls-key go together")
	case o.TLSCert != "":
		pair, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
		if err != nil {
			return nil, session.Invalid("--tls-cert and --tls-key: %v", err)
		}
		return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
	case !ip.IsLoopback() && !o.BehindProxy:
		return nil, session.Invalid("--host %q is not loopback, so the key would cross the network unencrypted; "+
			"give --tls-cert and --tls-key, or --behind-proxy if a proxy does the TLS", o.Host)
	}
	return nil, nil
}

// lastWrite is how long clients get to read their last answers.
const lastWrite = 3 * time.Second

// Serve serves until stop ends. Work under way then gets the graceful timeout,
// or until hurry ends, before it is cancelled and saved.
func (s *Server) Serve(stop, hurry context.Context) (err error) {
	defer s.Turnstile.close()
	var stopServing context.CancelFunc
	s.serving, stopServing = context.WithCancel(context.Background())
	defer stopServing()
	var sweeping sync.WaitGroup
	sweeping.Go(func() { s.hub.Sweep(s.serving) })
	server := &http.Server{
		Handler: s.handler(), ReadHeaderTimeout: s.HeaderTimeout, IdleTimeout: s.IdleTimeout, MaxHeaderBytes: 32 << 10,
		DisableGeneralOptionsHandler: true, ErrorLog: zap.NewStdLog(s.host.Log),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err = <-failed:
		err = fmt.Errorf("serve: %w", err)
	case <-stop.Done():
	}

	answering, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	var closing sync.WaitGroup
	closing.Go(func() { _, _ = server.Shutdown(answering), server.Close() }) // Either way, it ends.
	s.drain(hurry)
	s.hub.Close()
	stopServing()
	defer time.AfterFunc(lastWrite, giveUp).Stop()
	closing.Wait()
	s.sockets.Wait()
	sweeping.Wait()
	return err
}

// drain waits for the sessions' work to end.
func (s *Server) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.GracefulTimeout)
	defer cancel()
	// A run that is no longer busy has yet to answer, so it gets one more tick.
	for tick, busy := time.Tick(50*time.Millisecond), true; busy; {
		busy = s.hub.Busy()
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
