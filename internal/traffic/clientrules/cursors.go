package clientrules

import (
	"fmt"
	"slices"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/traffic/recent"
	"github.com/conform/conform/internal/wire/exchange"
)

const unlessSaved = "that is legal if the client saved it earlier"

// page is the last one of a list that gave a cursor.
type page struct {
	exchange *exchange.Exchange
	cursor   string
}

// cursors judges client.cursor.
type cursors struct {
	*Binding
	verbatim findings

	given recent.Map[string, bool]
	open  recent.Map[callerKey, *page] // by caller and list: the page whose cursor has not come back
	blind bool                         // a page's body was not seen
}

func (r *cursors) request(c *Call) {
	cursor, pages := r.Cursors[c.Operation.Name]
	sent := c.Query.Get(cursor.Parameter)
	if !pages || sent == "" {
		return
	}
	list, shown := callerKey{c.Caller, c.Request.URL.Path}, jsonvalue.Brief(sent)
	switch last := r.open.Get(list); {
	case r.given.Get(sent):
		r.verbatim.tested++
		if last != nil && last.cursor == sent {
			r.open.Take(list)
		}
	case r.blind, sent == secret.Unnamed: // a recording may have masked it
	case last != nil:
		r.verbatim.fail(fmt.Sprintf("the page gave the cursor %s, and %s came back", jsonvalue.Brief(last.cursor), shown), last.exchange, c.Exchange)
	case slices.Contains([]string{"undefined", "null", "None"}, sent):
		r.verbatim.fail(fmt.Sprintf("the cursor is %s, where none was meant", shown), c.Exchange)
	default:
		r.verbatim.suspect(unlessSaved, fmt.Sprintf("no page gave the cursor %s", shown), c.Exchange)
	}
}

func (r *cursors) answer(c *Call, a Answer) {
	cursor, pages := r.Cursors[c.Operation.Name]
	if !pages || !a.succeeded() {
		return
	}
	next := a.Body.Get(cursor.Member)
	// Only a string is opaque.
	r.blind = r.blind || a.Unseen || !next.IsNil() && jsonvalue.Type(next.Value) != "string"
	if text := next.Text(); text != "" {
		r.given.Put(text, true)
		r.open.Put(callerKey{c.Caller, c.Request.URL.Path}, &page{c.Exchange, text})
	}
}
