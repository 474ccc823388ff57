package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxDirectBody is the most that is written before any reply is read. A server may refuse more early.
	maxDirectBody = 32 << 10
	// readBuffer takes a small reply in one read, and is what an idle stream holds.
	readBuffer = 2 << 10
	// justUsed is how long a connection is taken to be open with no look at it, for a request that can be repeated.
	justUsed = 100 * time.Millisecond
)

// ForLoad returns a client that makes plain HTTP/1.1 exchanges on the caller's goroutine. The standard transport
// hands each one to two goroutines of its connection, which is most of a generator's CPU and of an open stream's
// memory. TLS, proxies and large bodies still go through it.
func ForLoad(standard *http.Client) *http.Client {
	transport, isStandard := standard.Transport.(*http.Transport)
	if !isStandard || !canPeek {
		return standard
	}
	client := *standard
	client.Transport = &direct{standard: transport, idle: map[string][]*directConn{}}
	return &client
}

type direct struct {
	standard *http.Transport
	writers  sync.Pool

	mu   sync.Mutex
	idle map[string][]*directConn // by host, the longest idle first
}

type directConn struct {
	net.Conn
	reader    *bufio.Reader
	allowance int64 // of bytes, which bounds a reply's head
	since     time.Time
}

var errLongHead = errors.New("the reply's headers are over the limit")

func (c *directConn) Read(data []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errLongHead
	}
	n, err := c.Conn.Read(data)
	c.allowance -= int64(n)
	return n, err
}

func (d *direct) RoundTrip(req *http.Request) (*http.Response, error) {
	if !d.suits(req) {
		return d.standard.RoundTrip(req)
	}
	repeatable := req.Body == nil && (req.Method == http.MethodGet || req.Method == http.MethodHead)
	if conn := d.take(req.URL.Host, repeatable); conn != nil {
		// A server may close a connection just as it is used again, which is no fault of the server's.
		response, unanswered, err := d.exchange(conn, req)
		if !unanswered || !repeatable || req.Context().Err() != nil {
			return response, err
		}
	}
	conn, err := d.dial(req)
	if err != nil {
		return nil, err
	}
	response, _, err := d.exchange(conn, req)
	return response, err
}

func (d *direct) suits(req *http.Request) bool {
	if req.URL.Scheme != "http" || req.ContentLength > maxDirectBody || req.Body != nil && req.ContentLength <= 0 {
		return false
	}
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil && trace.WroteRequest != nil {
		return false // a request that is to be dropped
	}
	proxy, err := d.standard.Proxy(req)
	return proxy == nil && err == nil
}

func (d *direct) dial(req *http.Request) (*directConn, error) {
	address := req.URL.Host
	if req.URL.Port() == "" {
		address = net.JoinHostPort(req.URL.Hostname(), "80")
	}
	raw, err := Dial(req.Context(), address)
	if err != nil {
		return nil, err
	}
	conn := &directConn{Conn: raw}
	conn.reader = bufio.NewReaderSize(conn, readBuffer)
	return conn, nil
}

func (d *direct) exchange(conn *directConn, req *http.Request) (response *http.Response, unanswered bool, err error) {
	body := &directBody{owner: d, conn: conn, host: req.URL.Host}
	body.unwatch = context.AfterFunc(req.Context(), func() { _ = conn.Close() })
	conn.allowance = d.standard.MaxResponseHeaderBytes
	if err = d.write(conn, req); err == nil {
		_, err = conn.reader.Peek(1)
	}
	unanswered = err != nil
	for err == nil && (response == nil || response.StatusCode/100 == 1 && response.StatusCode != http.StatusSwitchingProtocols) {
		response, err = http.ReadResponse(conn.reader, req)
	}
	if err != nil {
		body.finish(false)
		return nil, unanswered, err
	}
	conn.allowance = math.MaxInt64
	body.source, body.reusable = response.Body, !response.Close && !req.Close && response.StatusCode >= http.StatusOK
	if response.Body == http.NoBody {
		body.finish(true)
	} else {
		response.Body = body
	}
	return response, false, nil
}

func (d *direct) write(conn *directConn, req *http.Request) error {
	writer, _ := d.writers.Get().(*bufio.Writer)
	if writer == nil {
		writer = bufio.NewWriter(nil)
	}
	defer d.writers.Put(writer)
	writer.Reset(conn.Conn)
	if err := req.Write(writer); err != nil {
		return err
	}
	return writer.Flush()
}

func (d *direct) take(host string, repeatable bool) *directConn {
	for {
		d.mu.Lock()
		idle := d.idle[host]
		if len(idle) == 0 {
			d.mu.Unlock()
			return nil
		}
		conn := idle[len(idle)-1]
		idle[len(idle)-1], d.idle[host] = nil, idle[:len(idle)-1]
		d.mu.Unlock()
		if age := time.Since(conn.since); repeatable && age < justUsed || age < d.standard.IdleConnTimeout && isQuiet(conn.Conn) {
			return conn
		}
		_ = conn.Close()
	}
}

// put keeps a connection, and closes one that has been idle for too long, so that a burst's are let go in time.
func (d *direct) put(host string, conn *directConn) {
	conn.since = time.Now()
	d.mu.Lock()
	idle := d.idle[host]
	idle = append(idle, conn)
	oldest := idle[0]
	expired := conn.since.Sub(oldest.since) > d.standard.IdleConnTimeout
	if expired {
		idle[0], idle = nil, idle[1:]
	}
	d.idle[host] = idle
	d.mu.Unlock()
	if expired {
		_ = oldest.Close()
	}
}

// CloseIdleConnections is what http.Client's method of that name calls.
func (d *direct) CloseIdleConnections() {
	d.standard.CloseIdleConnections()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, idle := range d.idle {
		for _, conn := range idle {
			_ = conn.Close()
		}
	}
	clear(d.idle)
}

// directBody gives its connection back at the end of the body, and drops it if it is closed before.
type directBody struct {
	owner    *direct
	conn     *directConn
	host     string
	source   io.Reader
	reusable bool
	unwatch  func() bool
	finished atomic.Bool
}

func (b *directBody) Read(data []byte) (int, error) {
	n, err := b.source.Read(data)
	if err != nil {
		b.finish(errors.Is(err, io.EOF))
	}
	return n, err
}

func (b *directBody) Close() error {
	b.finish(false)
	return nil
}

func (b *directBody) finish(whole bool) {
	if b.finished.Swap(true) {
		return
	}
	if b.unwatch() && whole && b.reusable && b.conn.reader.Buffered() == 0 {
		b.owner.put(b.host, b.conn)
	} else {
		_ = b.conn.Close()
	}
}
