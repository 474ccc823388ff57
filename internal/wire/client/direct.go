package client

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// maxDirectBody is the most that is written before any reply is read. A server may refuse more early.
	maxDirectBody = 32 << 10
	// A connection reads with smallBuffer, which is what an idle stream holds, until it has carried a longer reply.
	smallBuffer, largeBuffer = 2 << 10, 8 << 10
	// busyTurn is the time between a connection's turns above which Spread.Fewer opens no more.
	busyTurn = time.Second
	// A body that is closed early is read to its end only within these.
	maxDrain, drainTime = 64 << 10, 5 * time.Millisecond
	// While manyHandshakes are going on, Spread.Queue waits up to queueTime for a connection to come free.
	manyHandshakes, queueTime = 16, 250 * time.Millisecond
)

// direct makes HTTP/1.1 exchanges on the caller's goroutine, with net/http's own writer. http.Transport hands
// each one to two goroutines of its connection, which is most of a generator's CPU and of an open stream's memory.
type direct struct {
	standard *http.Transport
	address  string
	tls      *tls.Config // nil for plain HTTP
	spread   Spread
	census   *census
	writers  sync.Pool

	handshakes atomic.Int64
	closes     atomic.Bool      // the latest reply ended its connection
	freed      chan *directConn // to a request that is queued

	mu    sync.Mutex
	idle  []*directConn // the longest idle first
	count int           // of those that are open or being opened
}

func newDirect(standard *http.Transport, target *url.URL, spread Spread, census *census) *direct {
	d := &direct{standard: standard, address: Address(target), spread: spread, census: census, freed: make(chan *directConn)}
	if target.Scheme == "https" {
		d.tls = standard.TLSClientConfig.Clone()
		d.tls.ServerName, d.tls.NextProtos = target.Hostname(), []string{"http/1.1"}
	}
	return d
}

type directConn struct {
	net.Conn
	socket    syscall.RawConn // under any TLS
	reader    *bufio.Reader
	allowance int64 // of bytes, which bounds a reply's head
	draining  bool  // only what has already come may be read
	since     time.Time
	hangUp    func()
	peeked    [1]byte
	quiet     bool
}

// isQuiet reports, without waiting, whether the connection is still open and has nothing to be read.
func (c *directConn) isQuiet() bool { return c.socket.Control(c.peek) == nil && c.quiet }

// writeAndWait returns once there may be something to read, which spares a read that would find nothing yet. The
// write is inside the wait, so that a quick reply cannot be missed.
func (c *directConn) writeAndWait(write func() error) (err error) {
	if !c.quiet { // a new connection, on which the server may have spoken first
		return write()
	}
	written := false
	waitErr := c.socket.Read(func(uintptr) (done bool) {
		if written {
			return true
		}
		written, err = true, write()
		return err != nil
	})
	return cmp.Or(err, waitErr)
}

var (
	errLongHead = errors.New("the reply's headers are over the limit")
	errNotYet   = errors.New("the rest of the reply has not come")
)

func (c *directConn) Read(data []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errLongHead
	}
	if c.draining && c.isQuiet() {
		return 0, errNotYet
	}
	n, err := c.Conn.Read(data)
	c.allowance -= int64(n)
	return n, err
}

func (d *direct) suits(req *http.Request) bool {
	if req.ContentLength > maxDirectBody || req.Body != nil && req.ContentLength <= 0 {
		return false
	}
	trace := httptrace.ContextClientTrace(req.Context())
	return trace == nil || trace.WroteRequest == nil // or else it is to be dropped
}

func (d *direct) send(req *http.Request, wire []byte) (*http.Response, error) {
	repeatable := req.Body == nil && (req.Method == http.MethodGet || req.Method == http.MethodHead)
	if conn := d.take(req.Context()); conn != nil {
		// A server may close a connection just as it is used again, which is no fault of the server's.
		response, unanswered, err := d.exchange(conn, req, wire)
		if !unanswered || !repeatable || req.Context().Err() != nil {
			return response, err
		}
		d.recount(1)
	}
	conn, err := d.dial(req.Context())
	if err != nil {
		d.recount(-1)
		return nil, err
	}
	response, _, err := d.exchange(conn, req, wire)
	return response, err
}

func (d *direct) recount(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count += change
}

func (d *direct) dial(ctx context.Context) (*directConn, error) {
	if d.tls != nil {
		d.handshakes.Add(1)
		defer d.handshakes.Add(-1)
	}
	socket, err := Dial(ctx, d.address)
	if err != nil {
		return nil, err
	}
	conn := &directConn{Conn: socket, hangUp: func() { _ = socket.Close() }}
	conn.socket, _ = socket.(syscall.Conn).SyscallConn() // it fails only for a connection that was never made
	if d.tls != nil {
		secured := tls.Client(socket, d.tls)
		if err := secured.HandshakeContext(ctx); err != nil {
			conn.hangUp()
			return nil, err
		}
		conn.Conn = secured
	}
	conn.reader = bufio.NewReaderSize(conn, smallBuffer)
	d.census.add()
	return conn, nil
}

func (d *direct) close(conn *directConn) {
	_ = conn.Close()
	d.census.remove()
	d.recount(-1)
}

func (d *direct) exchange(conn *directConn, req *http.Request, wire []byte) (response *http.Response, unanswered bool, err error) {
	body := &directBody{owner: d, conn: conn, unwatch: context.AfterFunc(req.Context(), conn.hangUp)}
	conn.allowance = d.standard.MaxResponseHeaderBytes
	if err = conn.writeAndWait(func() error { return d.write(conn, req, wire) }); err == nil {
		_, err = conn.reader.Peek(1)
	}
	if unanswered = err != nil; !unanswered {
		response = readPlain(conn.reader, req)
	}
	for err == nil && (response == nil || response.StatusCode/100 == 1 && response.StatusCode != http.StatusSwitchingProtocols) {
		response, err = http.ReadResponse(conn.reader, req)
	}
	if err != nil {
		body.finish(false)
		return nil, unanswered, err
	}
	conn.allowance = math.MaxInt64
	d.closes.Store(response.Close)
	body.source, body.reusable = response.Body, !response.Close && !req.Close && response.StatusCode >= http.StatusOK
	// A 503 is how a server sheds load, and a new connection for each would add to that load.
	if mayClose(response) && response.StatusCode != http.StatusServiceUnavailable {
		body.reusable = false
	}
	if response.Body == http.NoBody {
		body.finish(true)
	} else {
		response.Body = body
	}
	return response, false, nil
}

func (d *direct) write(conn *directConn, req *http.Request, wire []byte) error {
	if wire != nil {
		if trace := httptrace.ContextClientTrace(req.Context()); trace != nil && trace.WroteHeaders != nil {
			trace.WroteHeaders()
		}
		_, err := conn.Write(wire)
		return err
	}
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

// take gives the connection whose turn it is. With nil, the caller is to open one, which is already counted.
func (d *direct) take(ctx context.Context) *directConn {
	for {
		conn, age := d.nextIdle()
		if conn == nil {
			return d.queue(ctx)
		}
		// What a server wrote on an idle connection, such as a 408, is no reply to the next request.
		if age < d.standard.IdleConnTimeout && conn.isQuiet() {
			return conn
		}
		d.close(conn)
	}
}

// nextIdle counts one more connection where it gives none.
func (d *direct) nextIdle() (conn *directConn, age time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.idle) > 0 {
		age = time.Since(d.idle[0].since)
	}
	if len(d.idle) == 0 || d.count < d.spread.Connections && (age < busyTurn || !d.spread.Fewer) {
		d.count++
		return nil, 0
	}
	conn = d.idle[0]
	d.idle[0], d.idle = nil, d.idle[1:]
	return conn, age
}

// queue may give a connection that has come free, in place of the one that was to be opened. A handshake costs a
// server many requests, so one for each request that meets a short stall makes a longer stall, and so on without end.
func (d *direct) queue(ctx context.Context) *directConn {
	if !d.spread.Queue || d.handshakes.Load() < manyHandshakes || d.closes.Load() {
		return nil
	}
	select {
	case conn := <-d.freed:
		d.recount(-1)
		return conn
	case <-time.After(queueTime):
	case <-ctx.Done():
	}
	return nil
}

func (d *direct) put(conn *directConn) {
	if carried := math.MaxInt64 - conn.allowance; carried > 0 && conn.reader.Size() < largeBuffer {
		conn.reader = bufio.NewReaderSize(conn, largeBuffer) // the reply took more than one read
	}
	select {
	case d.freed <- conn:
		return
	default:
	}
	conn.since = time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, conn)
}

func (d *direct) closeIdle() {
	d.mu.Lock()
	idle := d.idle
	d.idle = nil
	d.mu.Unlock()
	for _, conn := range idle {
		d.close(conn)
	}
}

// directBody gives its connection back at the end of the body, and drops it if it is closed before that has come.
type directBody struct {
	owner    *direct
	conn     *directConn
	source   io.Reader
	reusable bool
	unwatch  func() bool
	reading  sync.Mutex
	finished atomic.Bool
}

func (b *directBody) Read(data []byte) (int, error) {
	b.reading.Lock()
	defer b.reading.Unlock()
	n, err := b.source.Read(data)
	if err != nil {
		b.finish(errors.Is(err, io.EOF))
	}
	return n, err
}

func (b *directBody) Close() error {
	b.finish(b.drain())
	return nil
}

// drain reports whether the rest of the body had already come. To hang up then would tell the server nothing, and
// cost both sides a new connection.
func (b *directBody) drain() (whole bool) {
	if !b.reusable || !b.reading.TryLock() {
		return false
	}
	defer b.reading.Unlock()
	if b.finished.Load() {
		return false
	}
	conn := b.conn
	conn.draining, conn.allowance = true, maxDrain
	err := conn.SetReadDeadline(time.Now().Add(drainTime)) // for a TLS record of which only a part has come
	if err == nil {
		_, err = io.Copy(io.Discard, b.source)
	}
	conn.draining = false
	return err == nil && conn.SetReadDeadline(time.Time{}) == nil
}

func (b *directBody) finish(whole bool) {
	if b.finished.Swap(true) {
		return
	}
	if b.unwatch() && whole && b.reusable && b.conn.reader.Buffered() == 0 {
		b.owner.put(b.conn)
	} else {
		b.owner.close(b.conn)
	}
}
