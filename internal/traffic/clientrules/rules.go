// Package clientrules judges a client from the wire: what it sends again, how it resumes, and what it echoes.
package clientrules

import (
	"fmt"
	"slices"
	"sync"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/exchange"
)

// Rules follows one body of traffic. It is told of each step before the client can act on it, and is safe for
// concurrent use.
type Rules struct {
	binding *Binding

	mu        sync.Mutex
	repeats   repeats
	resumes   resumes
	decisions decisions
	cursors   cursors
	novelties novelties
}

// New returns rules that have seen nothing.
func New(b *Binding) *Rules {
	return &Rules{
		binding: b, repeats: repeats{Binding: b}, resumes: resumes{Binding: b}, decisions: decisions{Approvals: b.Approvals}, cursors: cursors{Binding: b},
		novelties: novelties{Binding: b},
	}
}

// Request takes in a call as it arrives.
func (r *Rules) Request(c *Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.repeats.request(c)
	r.resumes.request(c)
	r.decisions.request(c)
	r.cursors.request(c)
	r.novelties.request(c)
}

// Answer takes in a whole reply, the head of a stream, or the loss of either.
func (r *Rules) Answer(c *Call, a Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.repeats.answer(c, a)
	r.resumes.answer(c, a)
	r.decisions.answer(c, a)
	r.cursors.answer(c, a)
}

// Event takes in a frame that the client gets whole.
func (r *Rules) Event(c *Call, frame exchange.Frame) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resumes.event(c, frame)
	r.novelties.event(c, frame)
}

// End takes in the end of a stream.
func (r *Rules) End(c *Call, how Ending) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resumes.end(c, how)
	r.novelties.end(c, how)
}

// Novelty notes that a reply was given an unknown field, or an unknown member of an open set.
func (r *Rules) Novelty(c *Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.novelties.given(c)
}

// rule is one promise, and what was found of it.
type rule struct {
	id, sentence string
	lacking      string // the situation that it needs
	bound        bool
	*findings
}

func (r *Rules) all() []rule {
	b := r.binding
	return []rule{
		{"client.idempotency/retry", "A submit is retried only with a key, and then with the same one.",
			"no submit lost its reply or was turned away; --provoke does that", len(b.Keys) > 0, &r.repeats.sameKey},
		{"client.idempotency/new-key", "A new submit has a new key.",
			"fewer than two different submits had a key", len(b.Keys) > 0, &r.repeats.newKey},
		{"client.retry/after", "Retry-After is waited out.",
			"no reply had Retry-After; --provoke sends one", true, &r.repeats.waits},
		{"client.retry/at-most-once", "A call that is not idempotent is never retried.",
			"no such call lost its reply; --provoke drops one", len(b.AtMostOnce) > 0, &r.repeats.once},
		{"client.retry/unchanged", "A request that got 413 or 422 is not sent again unchanged.",
			"no request got 413 or 422", true, &r.repeats.unchanged},
		{"client.resume/last-event-id", "A cut stream is resumed with the Last-Event-ID of its last whole event.",
			"no stream was cut and opened again; --provoke cuts some", len(b.Resumable) > 0, &r.resumes.lastID},
		{"client.resume/afresh", "A stream that cannot be resumed starts afresh.",
			"no such stream was opened again after a cut; --provoke cuts some", len(b.Afresh) > 0, &r.resumes.afresh},
		{"client.evicted/recovery", "After an eviction the client reads what it lost, then resumes from the first event that is kept.",
			"no stream was opened again after an eviction; --provoke refuses some resumes", b.Eviction != nil, &r.resumes.recovery},
		{"client.binding/echo", "A decision echoes its binding verbatim.",
			"no decision carried a binding that a list had shown", b.Approvals != nil, &r.decisions.echo},
		{"client.binding/refetch", "After a mismatch or a stale approval the client fetches again, and does not repeat the decision.",
			"no decision was refused as mismatched or stale; --provoke refuses some", b.Approvals != nil, &r.decisions.refetch},
		{"client.cursor/verbatim", "A cursor goes back as it came.",
			"no second page was asked for", len(b.Cursors) > 0, &r.cursors.verbatim},
		{"client.open/tolerated", "Unknown fields, and unknown members of an open set, are tolerated.",
			"the client was not seen to go on after an unknown field; --provoke adds some", true, &r.novelties.tolerated},
	}
}

// IDs lists the checks that a binding has, beside those of each request.
func IDs(b *Binding) []string {
	var ids []string
	for _, rule := range New(b).all() {
		if rule.bound {
			ids = append(ids, rule.id)
		}
	}
	return ids
}

// Conclude gives each rule its outcome, once the traffic has ended. failed says that the client's own tests failed.
func (r *Rules) Conclude(secrets *secret.Keeper, failed bool) (checks []results.Check, warnings []results.Note) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.repeats.conclude()
	r.resumes.conclude()
	r.decisions.conclude()
	r.novelties.conclude(failed)
	for _, rule := range r.all() {
		if !rule.bound {
			continue
		}
		c := results.Check{ID: rule.id, Rule: rule.sentence, Outcome: results.Pass}
		switch f := rule.failure; {
		case f != nil:
			last := f.exchanges[len(f.exchanges)-1]
			c.Outcome, c.Reason = results.Fail, secrets.Mask(f.reason)+Times(rule.failures)
			c.Request, c.Operation = secrets.Mask(last.Line()), last.Operation.Name
			for _, e := range f.exchanges {
				c.Evidence = append(c.Evidence, e.Masked(secrets))
			}
		case rule.tested == 0:
			c.Outcome, c.Reason = results.Skip, rule.lacking
		}
		checks = append(checks, c)
		for _, d := range rule.doubts {
			if f := d.example(); f != nil && !d.proven {
				last := f.exchanges[len(f.exchanges)-1]
				reason := secrets.Mask(last.Line()+": "+f.reason) + Times(d.count) + "; " + d.unless
				warnings = append(warnings, results.Note{ID: rule.id, Reason: reason, Operation: last.Operation.Name})
			}
		}
	}
	return checks, warnings
}

// Times says how often something came, where that was more than once.
func Times(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf(" (%d times)", n)
}

// finding is one sighting, with the exchanges that show it. The last is the one that it is about.
type finding struct {
	reason    string
	exchanges []*exchange.Exchange
	doubt     *doubt // that counts it, until it is cleared
}

func newFinding(reason string, exchanges []*exchange.Exchange) *finding {
	return &finding{reason: reason, exchanges: slices.DeleteFunc(exchanges, func(e *exchange.Exchange) bool { return e == nil })}
}

// clear takes back a doubt that later traffic has explained. It reports whether there was one.
func (f *finding) clear() bool {
	if f == nil || f.doubt == nil {
		return false
	}
	d := f.doubt
	d.count--
	d.examples = slices.DeleteFunc(d.examples, func(other *finding) bool { return other == f })
	f.doubt = nil
	return true
}

// doubt counts what looks like a fault, and has an innocent reading too. It is a warning unless it is proven.
type doubt struct {
	unless   string // the innocent reading
	count    int
	examples []*finding
	proven   bool
}

const maxExamples = 64

func (d *doubt) example() *finding {
	if len(d.examples) == 0 {
		return nil
	}
	return d.examples[0]
}

// findings is what was seen of one rule.
type findings struct {
	tested   int // how often its situation came
	failure  *finding
	failures int
	doubts   []*doubt
}

func (f *findings) fail(reason string, exchanges ...*exchange.Exchange) {
	if f.failures++; f.failure == nil {
		f.failure = newFinding(reason, exchanges)
	}
}

// doubt returns the count of one kind of sighting, which its innocent reading names.
func (f *findings) doubt(unless string) *doubt {
	i := slices.IndexFunc(f.doubts, func(d *doubt) bool { return d.unless == unless })
	if i < 0 {
		i, f.doubts = len(f.doubts), append(f.doubts, &doubt{unless: unless})
	}
	return f.doubts[i]
}

func (f *findings) suspect(unless, reason string, exchanges ...*exchange.Exchange) *finding {
	d, found := f.doubt(unless), newFinding(reason, exchanges)
	found.doubt = d
	if d.count++; len(d.examples) < maxExamples {
		d.examples = append(d.examples, found)
	}
	return found
}

// prove makes a failure of a doubt that came too regularly for its innocent reading.
func (f *findings) prove(d *doubt) {
	if example := d.example(); example != nil {
		d.proven = true
		if f.failures += d.count; f.failure == nil {
			f.failure = example
		}
	}
}
