package clientrules

import "github.com/conform/conform/internal/wire/exchange"

const unlessOtherCause = "the wire cannot tell whether that is why, so look at the client's own output"

// novelties judges client.open. That a client choked shows only in its own tests, so this rule can only warn.
type novelties struct {
	tolerated findings

	last     *exchange.Exchange
	survived int
}

func (n *novelties) given(c *Call) { n.last = c.Exchange }

func (n *novelties) request() {
	if n.last != nil {
		n.survived++
	}
}

func (n *novelties) conclude(failed bool) {
	if !failed {
		n.tolerated.tested = n.survived
	} else if n.last != nil {
		n.tolerated.suspect(unlessOtherCause, "the client failed, and this was the last reply to have an unknown field or member", n.last)
	}
}
