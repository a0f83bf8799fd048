package serve

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"time"

	"maki/acp"
	"maki/acp/socket"
	"maki/internal/config"
	"maki/internal/jsonx"
)

// Route is a method and a path.
type Route struct {
	Method, Path string
	Public       bool // It needs no key.
	limited      bool // It counts toward MaxConcurrency.
	handle       func(*Server, http.ResponseWriter, *http.Request)
}

// Routes lists all that a server answers.
func Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/health", Public: true, handle: (*Server).health},
		{Method: http.MethodGet, Path: "/status", handle: (*Server).status},
		{Method: http.MethodGet, Path: "/acp", limited: true, handle: (*Server).acp},
		{Method: http.MethodPost, Path: "/execute", limited: true, handle: (*Server).execute},
	}
}

func (s *Server) handler() http.Handler {
	routes := map[string]Route{}
	for _, route := range Routes() {
		routes[route.Path] = route
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, known := routes[r.URL.Path]
		fits := r.Method == route.Method || route.Public && r.Method == http.MethodHead
		switch {
		case (!route.Public || !fits) && !s.Key.opens(r.Header.Get("Authorization")):
			w.Header().Set("WWW-Authenticate", "Bearer")
			s.refuse(w, r, http.StatusUnauthorized, "the key is missing or wrong; send the server's "+config.ServeKeyVariable+" as Authorization: Bearer KEY")
		case r.Header["Origin"] != nil:
			s.refuse(w, r, http.StatusForbidden, "requests from browsers are refused; send no Origin header")
		case !known:
			s.refuse(w, r, http.StatusNotFound, "there is no such route")
		case !fits:
			w.Header().Set("Allow", route.Method)
			s.refuse(w, r, http.StatusMethodNotAllowed, route.Path+" takes only "+route.Method)
		case route.limited:
			s.limited(route, w, r)
		default:
			route.handle(s, w, r)
		}
	})
}

func (s *Server) limited(route Route, w http.ResponseWriter, r *http.Request) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
		s.Turnstile.Pass(r.Context())
		route.handle(s, w, r)
	default:
		s.refuse(w, r, http.StatusServiceUnavailable, fmt.Sprintf("the server is at its --max-concurrency of %d; try again later", s.MaxConcurrency))
	}
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, http.StatusOK, struct {
		Status  string `json:"status"`
		Version string `json:"version"`
	}{"ok", s.Version})
}

// Status is the answer of /status.
type Status struct {
	Sessions   int `json:"sessions"` // In memory.
	Requests   int `json:"requests"` // That count toward MaxConcurrency.
	Goroutines int `json:"goroutines"`
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, http.StatusOK, Status{s.hub.Open(), len(s.slots), runtime.NumGoroutine()})
}

func (s *Server) acp(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		w.Header().Set("Upgrade", "websocket")
		s.refuse(w, r, http.StatusUpgradeRequired, "/acp is a WebSocket; a proxy must pass the Upgrade header on")
		return
	}
	s.sockets.Add(1)
	defer s.sockets.Done()
	conn, err := socket.Accept(w, r, socket.Limits{Message: s.bodies.limit, Stall: s.StallTimeout, Silence: s.IdleTimeout})
	if err != nil {
		return
	}
	defer conn.Close("it is shutting down") // Else the client has ended it.
	acp.Serve(s.serving, s.host, paced{conn, s.Turnstile}, conn, acp.Options{Version: s.Version, Guest: s.hub.Guest()})
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, why string) {
	s.answer(w, r, status, struct {
		Error string `json:"error"`
	}{why})
}

// A client that sends its whole body before it reads would see a reset in place
// of an early answer, so this much of what it still sends is taken and dropped.
const (
	lingerBytes = 64 << 20
	lingerTime  = 2 * time.Second
)

// answer sends some JSON. Its errors are those of a client that has gone.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, status int, v any) {
	body := append(s.host.Secrets.MaskBytes(jsonx.Append(nil, v)), '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	control := http.NewResponseController(w)
	early := r.Body != http.NoBody
	if early {
		w.Header().Set("Connection", "close")
		_, _ = control.EnableFullDuplex(), control.SetReadDeadline(time.Now().Add(lingerTime))
	}
	_ = control.SetWriteDeadline(time.Now().Add(s.StallTimeout * time.Duration(1+len(body)>>20)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
	if early && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, lingerBytes)
	}
}
