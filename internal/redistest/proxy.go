package redistest

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy stands between a client and one of the test's own servers, and makes faults.
type Proxy struct {
	// Addr is where clients connect.
	Addr string

	refusing atomic.Bool
	muted    atomic.Bool
	lose     atomic.Pointer[func(request []byte) bool]
	delay    atomic.Pointer[func() time.Duration]

	mu    sync.Mutex
	conns map[net.Conn]bool
}

// Proxy returns a proxy in front of the server that passes everything on.
func (s *Server) Proxy() *Proxy { return newProxy(s.t, s.Addr) }

func newProxy(t testing.TB, target string) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), conns: map[net.Conn]bool{}}
	t.Cleanup(func() {
		listener.Close()
		p.Refuse(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target)
		}
	}()
	return p
}

// Refuse cuts every connection and turns new ones away, or stops doing so.
func (p *Proxy) Refuse(on bool) {
	if p.refusing.Store(on); on {
		p.Cut()
	}
}

// Cut closes the connections that are open now.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		conn.Close()
	}
	clear(p.conns)
}

// MuteSubscriptions silently drops all that the server sends to connections
// which have subscribed, or stops doing so. One that has missed something stays
// silent, since TCP never loses bytes from the middle of a stream.
func (p *Proxy) MuteSubscriptions(on bool) { p.muted.Store(on) }

// LoseReplies lets each request for which when is true reach the server, and
// then closes its connection in place of the reply. A nil function ends that.
func (p *Proxy) LoseReplies(when func(request []byte) bool) { p.lose.Store(&when) }

// DelayReplies holds each reply for as long as by says. A nil function ends that.
func (p *Proxy) DelayReplies(by func() time.Duration) { p.delay.Store(&by) }

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	p.mu.Lock()
	p.conns[client] = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.conns, client)
	}()
	if p.refusing.Load() {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var subscribed, losing atomic.Bool
	go func() {
		defer server.Close()
		relay(client, server, func(request []byte) bool {
			if bytes.Contains(request, []byte("subscribe\r\n")) {
				subscribed.Store(true)
			}
			if when := p.lose.Load(); when != nil && *when != nil && (*when)(request) {
				losing.Store(true)
			}
			return true
		})
	}()
	var dead bool
	relay(server, client, func([]byte) bool {
		if by := p.delay.Load(); by != nil && *by != nil {
			time.Sleep((*by)())
		}
		if losing.Load() {
			client.Close()
		}
		dead = dead || subscribed.Load() && p.muted.Load()
		return !dead
	})
}

func relay(from, to net.Conn, pass func([]byte) bool) {
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		if pass(buf[:n]) {
			if _, err := to.Write(buf[:n]); err != nil {
				return
			}
		}
	}
}
