package clientrules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/recent"
	"github.com/conform/conform/internal/wire/exchange"
)

const maxShown = 8

// The innocent readings of a decision.
const (
	unlessOldWorker = "the contract says that it should, so that it cannot approve an action which nobody saw"
	unlessAccepted  = "the server took it, so the client may know the binding from elsewhere"
	unlessNextGate  = "that is legal if it is for the next approval"
)

// bound is the members of a row, or of a decision, that bind it.
type bound map[string]string

// subject is what a client was shown and told of one thing to decide.
type subject struct {
	shown   []bound
	list    *exchange.Exchange
	refusal *refusal
}

type refusal struct {
	exchange *exchange.Exchange
	status   int
	bound    bound
	fetches  int  // how many had been answered before it
	reshown  bool // a later list still had that binding
}

// decisions judges client.binding.
type decisions struct {
	*Approvals
	echo, refetch findings

	subjects  recent.Map[string, *subject]
	unfetched []*finding
	fetches   int
	blind     bool // a list's body was not seen
	// By whether they deny: how many decisions had a hash, and how many lacked the one that their list showed.
	hashed, bare map[bool]int
}

func (d *decisions) boundOf(object jsonvalue.Node) bound {
	b := bound{}
	for _, member := range d.Members {
		if text := object.Get(member).Text(); text != "" {
			b[member] = text
		}
	}
	return b
}

// within reports whether a decision's members are all those of a row.
func (b bound) within(row bound) bool {
	for member, value := range b {
		if row[member] != value {
			return false
		}
	}
	return true
}

func (d *decisions) subject(name string) *subject {
	s := d.subjects.Get(name)
	if s == nil {
		s = &subject{}
		d.subjects.Put(name, s)
	}
	return s
}

func (d *decisions) request(c *Call) {
	if d.Approvals == nil || c.Operation.Name != d.Decide {
		return
	}
	s, sent := d.subject(c.Path[d.Subject]), d.boundOf(c.Body)
	if r := s.refusal; r != nil {
		after := fmt.Sprintf("after %d, ", r.status)
		switch fetched := d.fetches > r.fetches; {
		case !fetched && len(sent)+len(r.bound) == 0:
			d.refetch.suspect(unlessNextGate, after+"a decision came with no fetch before it", r.exchange, c.Exchange)
		case !fetched:
			d.refetch.fail(after+"the client decided again without fetching the approval", r.exchange, c.Exchange)
		case len(sent) > 0 && maps.Equal(sent, r.bound) && !r.reshown && !d.blind:
			d.refetch.fail(after+"the client repeated the decision with the binding that was refused", r.exchange, c.Exchange)
		}
		s.refusal = nil
	}
	if len(s.shown) == 0 || d.blind {
		return
	}
	latest := s.shown[len(s.shown)-1]
	if latest[d.Hash] != "" {
		d.tally(c, sent[d.Hash] != "")
	}
	if len(sent) == 0 {
		return
	}
	d.echo.tested++
	if slices.ContainsFunc(s.shown, sent.within) {
		return
	}
	for _, member := range d.Members {
		// A row may give a member under another name too, so only one that it has is compared.
		if sent[member] != "" && latest[member] != "" && sent[member] != latest[member] {
			c.unbound = "the decision's " + member + " is not the one that the list showed"
		}
	}
}

func (d *decisions) tally(c *Call, hashed bool) {
	if d.hashed == nil {
		d.hashed, d.bare = map[bool]int{}, map[bool]int{}
	}
	denies := c.Body.Get(d.Verdict).Is(d.Deny)
	if hashed {
		d.hashed[denies]++
		return
	}
	d.bare[denies]++
	d.echo.suspect(unlessOldWorker, "the decision does not carry the "+d.Hash+" that the list showed", c.Exchange)
}

// conclude fails a client that binds one kind of decision and never the other, since it knows that the server takes a binding.
func (d *decisions) conclude() {
	for denies := range d.bare {
		if d.hashed[denies] == 0 && d.hashed[!denies] > 0 {
			d.echo.prove(d.echo.doubt(unlessOldWorker))
		}
	}
}

func (d *decisions) answer(c *Call, a Answer) {
	switch name := c.Operation.Name; {
	case d.Approvals == nil:
	case name == d.Decide:
		d.decided(c, a)
	case slices.Contains(d.Refetch, name) && a.succeeded():
		d.fetches++
		for _, f := range d.unfetched {
			f.clear()
		}
		d.unfetched = nil
		if name == d.List {
			d.listed(c, a)
		}
	}
}

func (d *decisions) listed(c *Call, a Answer) {
	d.blind = d.blind || a.Unseen
	for _, row := range a.Body.Get(d.Rows).Items() {
		s, b := d.subject(row.Get(d.Subject).Text()), d.boundOf(row)
		if s.refusal != nil && s.refusal.bound.within(b) {
			s.refusal.reshown = true
		}
		s.shown = slices.DeleteFunc(s.shown, func(old bound) bool { return maps.Equal(old, b) })
		s.shown, s.list = append(s.shown[max(0, len(s.shown)-maxShown+1):], b), c.Exchange
	}
}

func (d *decisions) decided(c *Call, a Answer) {
	s := d.subject(c.Path[d.Subject])
	switch {
	case c.unbound == "":
	case a.succeeded():
		d.echo.suspect(unlessAccepted, c.unbound, c.Exchange)
	default:
		d.echo.fail(c.unbound, s.list, c.Exchange)
	}
	mismatch := a.Status == d.Mismatch.Status && a.Body.Get(d.Code).Is(d.Mismatch.Body[d.Code])
	if !mismatch && a.Status != d.Stale.Status {
		return
	}
	d.refetch.tested++
	s.refusal = &refusal{exchange: c.Exchange, status: a.Status, bound: d.boundOf(c.Body), fetches: d.fetches}
	if len(d.unfetched) < maxExamples {
		d.unfetched = append(d.unfetched, d.refetch.suspect(unlessGaveUp, fmt.Sprintf("after %d the client never fetched the approvals again", a.Status), c.Exchange))
	}
}
