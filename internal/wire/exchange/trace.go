package exchange

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// A trace stops growing at maxTraced bytes, and keeps no body over maxTracedBody.
const maxTraced, maxTracedBody = 8 << 20, 256 << 10

// Trace keeps all that one check did, whole and unmasked, so that a script can do it again. A nil one keeps nothing.
type Trace struct {
	mu      sync.Mutex
	records []*Record
	shared  []*Trace
	size    int
}

// Record is an exchange, or a hook's call or command.
type Record struct {
	Exchange  *Exchange // nil for a hook
	Hook      string
	Command   []string
	Container string        // the service in which the command ran
	Request   *http.Request // nil for a command, and for a hook that conform carries out itself
	Sent      []byte
	TooLarge  bool // Sent is not the whole body

	Started, Ended time.Time
	Status         int
	Header         http.Header
	Body           []byte
	Events         []Event
	// Streamed says that the reply was a stream, and Whole that the server ended it.
	Streamed, Whole bool
}

// Event is a frame with data, and when the check read it.
type Event struct {
	ID, Name, Data string
	At             time.Time
}

// Add keeps a record, and returns it unless the trace is full.
func (t *Trace) Add(r Record) *Record {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size > maxTraced {
		return nil
	}
	if len(r.Sent) > maxTracedBody || r.Request != nil && r.Request.ContentLength > int64(len(r.Sent)) {
		r.Sent, r.TooLarge = nil, true
	}
	t.size += len(r.Sent) + 1<<10
	t.records = append(t.records, &r)
	return &r
}

// grow lets change add so many bytes to a record, if there is room.
func (t *Trace) grow(size int, change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if size <= maxTracedBody && t.size <= maxTraced {
		t.size += size
		change()
	}
}

// Include adds the trace of a fixture that several checks share.
func (t *Trace) Include(shared *Trace) {
	if t == nil || shared == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.shared, shared) {
		t.shared = append(t.shared, shared)
	}
}

// Size is about the bytes that it holds.
func (t *Trace) Size() int {
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.size
}

// Discard frees what it holds, and has it keep no more.
func (t *Trace) Discard() {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.records {
		r.Sent, r.Body, r.Events = nil, nil, nil // its exchange may outlive the trace
	}
	t.records, t.shared, t.size = nil, nil, maxTraced+1
}

// Records gives a copy of each, in the order in which they began.
func (t *Trace) Records() []*Record {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	var all []*Record
	for _, r := range t.records {
		all = append(all, new(*r))
	}
	shared := slices.Clone(t.shared)
	t.mu.Unlock()
	for _, r := range all {
		if e := r.Exchange; e != nil {
			e.mu.Lock()
			r.Status, r.Header, r.Ended = e.status, e.replyHeader, e.ended
			e.mu.Unlock()
		}
	}
	for _, other := range shared {
		all = append(all, other.Records()...)
	}
	slices.SortStableFunc(all, func(a, b *Record) int { return a.Started.Compare(b.Started) })
	return slices.CompactFunc(all, func(a, b *Record) bool { return a.Exchange == b.Exchange && a.Started.Equal(b.Started) })
}

// trace changes the exchange's record, if it has one.
func (e *Exchange) trace(size int, change func(*Record)) {
	if e.record != nil {
		e.log.Trace.grow(size, func() { change(e.record) })
	}
}
