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

// dropDelay lets the transport flush a request, which it reports as written while it is still in a buffer.
const dropDelay = time.Millisecond

// writeWatch follows a request onto the wire: it counts the times that the transport sends it again, and drops its
// connection if the call asks for that.
type writeWatch struct {
	trace  httptrace.ClientTrace
	log    *exchange.Log
	length int64 // of the body
	sent   atomic.Bool
	conn   atomic.Pointer[conn]
	before atomic.Int64 // the bytes that the connection had carried
}

func (w *writeWatch) attach(ctx context.Context, drop bool, cancel context.CancelCauseFunc) context.Context {
	w.trace.WroteHeaders = func() {
		if w.sent.Swap(true) {
			w.log.Resends.Add(1)
		}
	}
	if drop {
		w.trace.GotConn = w.gotConn
		w.trace.WroteRequest = func(httptrace.WroteRequestInfo) {
			time.AfterFunc(dropDelay, func() { cancel(w.dropCause()) })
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
		w.before.Store(own.written.Load())
	}
}

func (w *writeWatch) dropCause() error {
	if c := w.conn.Load(); c == nil || c.written.Load()-w.before.Load() <= w.length {
		return ErrNotSent
	}
	return errDropped
}
