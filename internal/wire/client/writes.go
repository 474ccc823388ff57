package client

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/wire/exchange"
)

var errDropped = errors.New("dropped on purpose")

// ErrNotSent means that a request which was to be dropped after it had left was dropped before.
var ErrNotSent = errors.New("the request had not left when its connection was dropped")

// The transport reports a request as written while it is still in a buffer, so its connection is watched for a while.
const flushPoll, flushPolls = time.Millisecond, 100

// writeWatch follows a request onto the wire: it counts the times that the transport sends it again, and drops its
// connection if the call asks for that.
type writeWatch struct {
	trace    httptrace.ClientTrace
	log      *exchange.Log
	exchange *exchange.Exchange
	// graceful says that a request is only sent again where the server said that it had not begun on it, as HTTP/2
	// does when it retires a connection.
	graceful   bool
	length     int64 // of the body
	sent       atomic.Bool
	gotRetired atomic.Bool // so none of the request has left
	conn       atomic.Pointer[conn]
	before     atomic.Int64 // the bytes that the connection had carried
}

func (w *writeWatch) attach(ctx context.Context, drop bool, cancel context.CancelCauseFunc) context.Context {
	w.trace.WroteHeaders = func() {
		w.exchange.Written()
		if !w.gotRetired.Load() && w.sent.Swap(true) && !w.graceful {
			w.log.Resends.Add(1)
		}
	}
	w.trace.GotConn = w.gotConn
	if drop {
		w.trace.WroteRequest = func(httptrace.WroteRequestInfo) {
			go func() { cancel(w.awaitFlush(ctx)) }()
		}
	}
	return httptrace.WithClientTrace(ctx, &w.trace)
}

func (w *writeWatch) gotConn(info httptrace.GotConnInfo) {
	raw := info.Conn
	for secured, isTLS := raw.(*tls.Conn); isTLS; secured, isTLS = raw.(*tls.Conn) {
		raw = secured.NetConn()
	}
	if own, ok := raw.(*conn); ok {
		w.conn.Store(own)
		w.gotRetired.Store(own.retired.Load())
		w.before.Store(own.written.Load())
	}
}

// retire keeps later requests off the connection that this one used.
func (w *writeWatch) retire() {
	if c := w.conn.Load(); c != nil {
		c.retired.Store(true)
	}
}

// awaitFlush gives the cause with which to drop the request: that it has left, or that it did not.
func (w *writeWatch) awaitFlush(ctx context.Context) error {
	for range flushPolls {
		select {
		case <-time.After(flushPoll):
		case <-ctx.Done():
			return nil
		}
		if c := w.conn.Load(); c != nil && c.written.Load()-w.before.Load() > w.length {
			return errDropped
		}
	}
	return ErrNotSent
}
