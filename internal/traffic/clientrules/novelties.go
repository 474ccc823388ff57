package clientrules

import (
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/recent"
	"github.com/conform/conform/internal/wire/exchange"
)

// The innocent readings of what follows something unknown.
const (
	unlessOtherCause = "the wire cannot tell whether that is why, so look at the client's own output"
	unlessHadEnough  = "that is legal if the client had all that it wanted, and came again for another reason"
)

// OpenFrameAfter is how many events come before one of an unknown kind, since the first two may have fixed places.
const OpenFrameAfter = 2

// novelties judges client.open. That a client choked shows only in its own tests, unless it drops a stream and comes again.
type novelties struct {
	*Binding
	tolerated findings

	last     *exchange.Exchange
	survived int
	visits   recent.Map[string, *visit] // the latest, by digest
	hangUps  int                        // at an unknown event
	content  bool                       // the client has left a stream at that place with no unknown event there
}

// visit is one connection to a stream that may have events of an unknown kind.
type visit struct {
	exchange  *exchange.Exchange
	events    int
	atUnknown bool // such an event was the last to come
	left      bool
	next      *exchange.Exchange // the same request again
}

func (n *novelties) given(c *Call) { n.last = c.Exchange }

func (n *novelties) request(c *Call) {
	if n.last != nil {
		n.survived++
	}
	if _, open := n.OpenFrames[c.Operation.Name]; !open {
		return
	}
	if before := n.visits.Get(c.Digest); before != nil {
		before.next = c.Exchange
		n.judge(before)
	}
	c.visit = &visit{exchange: c.Exchange}
	n.visits.Put(c.Digest, c.visit)
}

func (n *novelties) event(c *Call, frame exchange.Frame) {
	if c.visit != nil && frame.HasData {
		c.visit.events++
		c.visit.atUnknown = frame.Name == Unknown || jsonvalue.Equal(frame.Data, n.OpenFrames[c.Operation.Name].Data)
	}
}

func (n *novelties) end(c *Call, how Ending) {
	if v := c.visit; v != nil && how == HungUp {
		v.left, n.content = true, n.content || !v.atUnknown && v.events <= OpenFrameAfter
		if v.atUnknown {
			n.hangUps++
		}
		n.judge(v)
	}
}

// judge is called for the hang-up and for the next request, which may be seen in either order.
func (n *novelties) judge(v *visit) {
	if v.atUnknown && v.left && v.next != nil {
		n.tolerated.suspect(unlessHadEnough, "the client hung up at an event of an unknown kind, and opened the stream again", v.exchange, v.next)
	}
}

func (n *novelties) conclude(failed bool) {
	again := n.tolerated.doubt(unlessHadEnough)
	if habit := again.count >= 2 || failed && n.hangUps >= 2; habit && !n.content { // it may have run out of tries
		n.tolerated.prove(again)
	}
	if !failed {
		n.tolerated.tested = n.survived
	} else if n.last != nil {
		n.tolerated.suspect(unlessOtherCause, "the client failed, and this was the last reply to have an unknown field or member", n.last)
	}
}
