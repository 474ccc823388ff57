package exchange

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
)

// What one log keeps.
const (
	maxExchanges  = 30
	maxViolations = 200
)

// Log gathers the exchanges of one check, and their violations. Its zero value is ready, and safe for concurrent use.
type Log struct {
	// Resends counts the requests that the transport sent again, and Breaks the streams that broke off.
	Resends, Breaks atomic.Int64
	Trace           *Trace

	aside      atomic.Int64
	kept       atomic.Int64 // the bytes that an Intake counts for it
	mu         sync.Mutex
	exchanges  []*Exchange
	omitted    int
	violations []Violation
}

// Aside keeps the exchanges that do makes out of the evidence. Their violations count as any others.
func (l *Log) Aside(do func()) {
	l.aside.Add(1)
	defer l.aside.Add(-1)
	do()
}

func (l *Log) add(e *Exchange, body []byte) {
	if l.aside.Load() > 0 {
		return
	}
	e.record = l.Trace.Add(Record{Exchange: e, Request: e.request, Sent: body, Started: e.Started})
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.exchanges) == maxExchanges {
		l.exchanges = slices.Delete(l.exchanges, 0, 1)
		l.omitted++
	}
	l.exchanges = append(l.exchanges, e)
}

// Report keeps one violation of each kind for each place, so that a repeated one cannot crowd out another.
func (l *Log) Report(violations ...Violation) {
	if len(violations) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range violations {
		if len(l.violations) < maxViolations && !slices.ContainsFunc(l.violations, v.SameAs) {
			l.violations = append(l.violations, v)
		}
	}
}

// Supersede drops an exchange from the evidence, as when a poll is made again.
func (l *Log) Supersede(e *Exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.exchanges = slices.DeleteFunc(l.exchanges, func(known *Exchange) bool { return known == e })
}

// Drop forgets the violations of a reply that says nothing about the target.
func (l *Log) Drop(e *Exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.violations = slices.DeleteFunc(l.violations, func(v Violation) bool { return v.Exchange == e })
}

// HasViolations reports whether TakeViolations has any to give.
func (l *Log) HasViolations() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.violations) > 0
}

// TakeViolations returns the violations found since the last call.
func (l *Log) TakeViolations() []Violation {
	l.mu.Lock()
	defer l.mu.Unlock()
	violations := l.violations
	l.violations = nil
	return violations
}

// Evidence gives the last `most` exchanges, masked, and the number left out. Those that it is about are always among them,
// and the first of those is marked.
func (l *Log) Evidence(secrets *secret.Keeper, most int, about ...*Exchange) (evidence []results.Exchange, omitted int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := l.exchanges[max(0, len(l.exchanges)-most):]
	for _, e := range slices.Backward(about) {
		if e != nil && !slices.Contains(kept, e) {
			kept = append([]*Exchange{e}, kept...)
		}
	}
	for _, e := range kept {
		masked := e.Masked(secrets)
		masked.Culprit = len(about) > 0 && e == about[0]
		evidence = append(evidence, masked)
	}
	return evidence, max(0, l.omitted+len(l.exchanges)-len(kept))
}
