package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

// Protocol is a version of HTTP. The zero value is whichever the target agrees to, as in any other command.
type Protocol string

// The protocols. HTTP2 with no TLS is spoken from the first byte, with no upgrade.
const (
	HTTP1 Protocol = "HTTP/1.1"
	HTTP2 Protocol = "HTTP/2"
)

// DefaultSpread is the number of connections that take turns, unless the user says otherwise.
const DefaultSpread = 16

// keptHTTP2 is how long an idle HTTP/2 connection is kept. A server says when it closes one, so no request is lost.
const keptHTTP2 = 5 * time.Minute

// Spread says how a load test uses connections.
type Spread struct {
	Protocol    Protocol
	Connections int // that take turns. HTTP/1.1 opens more while all are busy, and HTTP/2 while all are full.
	// Fewer lets HTTP/1.1 use fewer at a low rate, at which each would be closed before its next turn.
	Fewer bool
	// Queue says that no request holds its connection for long, so that one is worth waiting for amid many handshakes.
	Queue bool
}

// Pool is the transport of a load test. A balancer that picks a replica for each connection would otherwise send all
// of HTTP/2, and all of a low rate, to one.
type Pool struct {
	Protocol Protocol

	target   *url.URL
	standard *http.Transport // for other hosts, such as a hook's
	direct   *direct         // nil unless it is HTTP/1.1 with no proxy
	lanes    []*http.Transport
	turn     atomic.Uint64
	census   census
}

// census counts connections.
type census struct{ opened, open, peak atomic.Int64 }

func (c *census) add() {
	c.opened.Add(1)
	open := c.open.Add(1)
	for peak := c.peak.Load(); open > peak && !c.peak.CompareAndSwap(peak, open); {
		peak = c.peak.Load()
	}
}

func (c *census) remove() { c.open.Add(-1) }

// NewPool returns a pool with the settings of a client from NewHTTP. Over TLS it connects once, to learn the protocol.
func NewPool(ctx context.Context, standard *http.Client, target *url.URL, spread Spread) (*Pool, error) {
	transport, isStandard := standard.Transport.(*http.Transport)
	if !isStandard {
		return nil, errors.New("the connections are already pooled")
	}
	p := &Pool{Protocol: cmp.Or(spread.Protocol, HTTP1), target: target, standard: transport}
	if target.Scheme == "https" && spread.Protocol != HTTP1 {
		var err error
		if p.Protocol, err = negotiate(ctx, transport, target); err != nil {
			return nil, fmt.Errorf("cannot connect to %s: %w; check the URL, and target.tls", target, err)
		}
		if p.Protocol != cmp.Or(spread.Protocol, p.Protocol) {
			return nil, fmt.Errorf("%s does not offer HTTP/2; leave --protocol out", target)
		}
	}
	proxy, err := proxyFor(&http.Request{URL: target})
	switch {
	case err != nil:
		return nil, err
	case proxy != nil && p.Protocol == HTTP2 && target.Scheme == "http":
		return nil, errors.New("HTTP/2 with no TLS cannot pass HTTP_PROXY; add the target to NO_PROXY, or leave --protocol out")
	case proxy == nil && p.Protocol == HTTP1 && canPeek:
		p.direct = newDirect(transport, target, spread, &p.census)
	}
	for range spread.Connections {
		p.lanes = append(p.lanes, p.newLane())
	}
	return p, nil
}

func negotiate(ctx context.Context, transport *http.Transport, target *url.URL) (Protocol, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	protocol := HTTP1
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{TLSHandshakeDone: func(state tls.ConnectionState, _ error) {
		protocol = HTTP1 // a proxy's handshake may have come first
		if state.NegotiatedProtocol == "h2" {
			protocol = HTTP2
		}
	}})
	conn, err := transport.NewClientConn(ctx, target.Scheme, Address(target))
	if err != nil {
		return "", err
	}
	_ = conn.Close() // it has served its purpose
	return protocol, nil
}

// newLane returns a transport of the pool's protocol, which over HTTP/2 keeps one connection.
func (p *Pool) newLane() *http.Transport {
	lane := p.standard.Clone()
	lane.Protocols, lane.TLSNextProto, lane.TLSClientConfig.NextProtos = new(http.Protocols), nil, nil
	if p.Protocol == HTTP1 {
		lane.Protocols.SetHTTP1(true)
	} else {
		lane.Protocols.SetHTTP2(true)
		lane.Protocols.SetUnencryptedHTTP2(true)
		lane.MaxConnsPerHost, lane.IdleConnTimeout = 1, keptHTTP2
		lane.HTTP2.MaxReceiveBufferPerStream = streamWindow
	}
	lane.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		c, err := dialWatched(ctx, address)
		if err != nil {
			return nil, err
		}
		p.census.add()
		c.onClose = p.census.remove
		return c, nil
	}
	return lane
}

// streamWindow is how much of a reply HTTP/2 may take in before it is read. With the 4 MiB of net/http,
// the replies that wait for room would fill the memory.
const streamWindow = 256 << 10

// RoundTrip sends a request on the connection whose turn it is.
func (p *Pool) RoundTrip(req *http.Request) (*http.Response, error) { return p.send(req, nil) }

// send may be given the request as it is written in HTTP/1.1.
func (p *Pool) send(req *http.Request, wire []byte) (*http.Response, error) {
	switch {
	case req.URL.Host != p.target.Host || req.URL.Scheme != p.target.Scheme:
		return p.standard.RoundTrip(req)
	case p.direct != nil && p.direct.suits(req):
		return p.direct.send(req, wire)
	}
	return p.lanes[p.turn.Add(1)%uint64(len(p.lanes))].RoundTrip(req)
}

// Connections gives the number that have been opened, and the most that were open at once.
func (p *Pool) Connections() (opened, peak int64) {
	return p.census.opened.Load(), p.census.peak.Load()
}

// Open is the number of connections that are open now.
func (p *Pool) Open() int64 { return p.census.open.Load() }

// CloseIdleConnections is what http.Client's method of that name calls.
func (p *Pool) CloseIdleConnections() {
	p.standard.CloseIdleConnections()
	for _, lane := range p.lanes {
		lane.CloseIdleConnections()
	}
	if p.direct != nil {
		p.direct.closeIdle()
	}
}
