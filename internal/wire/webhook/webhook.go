// Package webhook listens for the calls that a target makes to conform.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// The most that is kept of one head, one body and one inbox, which then drops its oldest deliveries.
const maxHeader, maxBody, maxKept = 8 << 10, 1 << 20, 8 << 20

// Listener starts with its first inbox, and again after it has been closed.
type Listener struct {
	Address string // to listen on; "" is a free port on loopback
	URL     string // by which the target reaches it; "" is the address itself

	mu      sync.Mutex
	server  *http.Server
	base    string
	inboxes map[string]*Inbox
	reached bool
}

// Delivery is one call.
type Delivery struct {
	Method string
	Header http.Header
	Body   []byte
	Cut    bool // the body is longer than is kept
}

// Inbox is an address of its own, which cannot be guessed, with what came to it.
type Inbox struct {
	URL string

	listener   *Listener
	status     int
	deliveries []Delivery
	size       int
}

// Open gives a new inbox, which answers each call with the status.
func (l *Listener) Open(ctx context.Context, status int) (*Inbox, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server == nil {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(l.Address, "127.0.0.1:0"))
		if err != nil {
			return nil, fmt.Errorf("cannot listen for push notifications: %w; choose another webhook.listen in conform.yaml", err)
		}
		server := &http.Server{Handler: http.HandlerFunc(l.receive), ReadTimeout: time.Minute, MaxHeaderBytes: maxHeader}
		l.server, l.inboxes, l.base = server, map[string]*Inbox{}, cmp.Or(strings.TrimSuffix(l.URL, "/"), "http://"+listener.Addr().String())
		go func() { _ = server.Serve(listener) }() // ends with Close
	}
	name := rand.Text()
	l.inboxes[name] = &Inbox{URL: l.base + "/" + name, listener: l, status: status}
	return l.inboxes[name], nil
}

func (l *Listener) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	l.mu.Lock()
	defer l.mu.Unlock()
	inbox := l.inboxes[path.Base(r.URL.Path)]
	if inbox == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	l.reached = true
	inbox.deliveries, inbox.size = append(inbox.deliveries, Delivery{r.Method, r.Header, body, len(body) > maxBody}), inbox.size+len(body)+maxHeader
	for inbox.size > maxKept {
		inbox.deliveries, inbox.size = inbox.deliveries[1:], inbox.size-len(inbox.deliveries[0].Body)-maxHeader
	}
	w.WriteHeader(inbox.status)
}

// Reached reports whether any inbox has had a delivery.
func (l *Listener) Reached() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reached
}

// Deliveries are those so far, in the order in which they came.
func (i *Inbox) Deliveries() []Delivery {
	i.listener.mu.Lock()
	defer i.listener.mu.Unlock()
	return slices.Clone(i.deliveries)
}

// Close forgets the inbox.
func (i *Inbox) Close() {
	i.listener.mu.Lock()
	defer i.listener.mu.Unlock()
	delete(i.listener.inboxes, path.Base(i.URL))
}

// Close stops listening. It does nothing to a nil Listener.
func (l *Listener) Close() {
	if l == nil {
		return
	}
	l.mu.Lock()
	server := l.server
	l.server = nil
	l.mu.Unlock()
	if server != nil {
		_ = server.Close() // a delivery that is cut off has no one to read it
	}
}
