package clientrules

import (
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// Binding ties the rules to a contract. Derive fills in what the contract's own structure shows, and a suite adds what
// only its prose says. Operations are given by name.
type Binding struct {
	// PrincipalHeader names the caller. Without it, callers are told apart by their credentials.
	PrincipalHeader string
	// NoPrincipal lists the operations that declare that header and do not need it.
	NoPrincipal []string
	// Refuses says what is wrong with a request that fits its schemas, or returns "".
	Refuses func(*Call) string
	// Unlisted gives the refusals that some requests may get, beside those that the contract or the suite lists.
	Unlisted map[string][]int

	// Keys gives, for each submit, the header of its idempotency key.
	Keys map[string]string
	// AtMostOnce lists the operations that are never retried.
	AtMostOnce []string
	// Cursors gives the cursor of each list that pages by one.
	Cursors map[string]Cursor

	// Resumable streams take Last-Event-ID, and those of Afresh must start again without it.
	Resumable, Afresh []string
	// LogParameter, if set, is the path parameter that names a log of events, where several operations read one.
	LogParameter string
	// Ends reports whether a stream has no more to say after an event, and Pauses whether it may close for a while.
	// Without Ends, only a broken connection is a cut.
	Ends, Pauses func(exchange.Frame) bool

	Eviction  *Eviction
	Approvals *Approvals

	// OpenReply adds an unknown member of an open set to a reply's body, and reports whether it had a place for one.
	OpenReply func(operation string, body jsonvalue.Node) bool
	// OpenEvent does so to an event's data.
	OpenEvent func(operation string, data jsonvalue.Node) bool
	// OpenFrames gives, for a stream, the data of an event of an unknown kind that it may send at any time.
	OpenFrames map[string]exchange.Frame

	// Directory is the operation whose reply gives the URLs of the others, which may then be under any path.
	Directory string
	// Payload is the member of an envelope that holds a reply's own fields.
	Payload string

	// Controls is the start of the paths of a mock's own routes, which are no part of the contract.
	Controls string
}

// Cursor is a query parameter, and the member of a page that gives its next value.
type Cursor struct{ Parameter, Member string }

// Eviction describes the refusal of a resume point that is too old, and the way back.
type Eviction struct {
	Status   int
	Member   string // of the refusal: the first id that is still kept, a number
	Recovery string // the operation that gives what was lost
}

// Approvals describes decisions that are bound to the pending action which a list showed.
type Approvals struct {
	Decide string
	// Subject is the path parameter of Decide, and the member of a row, that names what is decided.
	Subject string
	// List shows the rows, with their bindings, in its member Rows. Refetch are all the reads that count as looking again.
	List, Rows string
	Refetch    []string
	// Members are those that a decision echoes. Hash is the one that changes with the action.
	Members []string
	Hash    string
	// Verdict is the member of a decision that has the value Deny where it says no.
	Verdict, Deny string
	// Mismatch and Stale are the two refusals. Each is known by its status and its member Code.
	Mismatch, Stale Refusal
	Code            string
}

// Refusal is a reply that turns a request down.
type Refusal struct {
	Status int
	Body   map[string]any
}

// Unknown is the member of an open set that a provocation adds, and the subject of a row that it makes up.
const Unknown = "conform_unknown"

// Derive binds the general rules to any contract.
func Derive(c *contract.Contract) Binding {
	b := Binding{Keys: map[string]string{}, Cursors: map[string]Cursor{}}
	for _, op := range c.Operations {
		for _, p := range op.Parameters {
			name := normal(p.Name)
			switch {
			case p.In == "header" && (name == "idempotencykey" || name == "xidempotencykey") && !op.Safe():
				b.Keys[op.Name] = p.Name
			case p.In == "header" && name == "lasteventid":
				b.Resumable = append(b.Resumable, op.Name)
			case p.In == "query" && slices.Contains([]string{"cursor", "pagetoken", "nexttoken", "continuationtoken"}, name):
				if member := nextMember(op, name); member != "" {
					b.Cursors[op.Name] = Cursor{p.Name, member}
				}
			}
		}
	}
	return b
}

// nextMember finds the member of a page that is named after its parameter. A list that also pages backwards has none.
func nextMember(op *contract.Operation, parameter string) (member string) {
	page := op.Response(200)
	if page == nil {
		return ""
	}
	for _, media := range page.Content {
		for _, part := range media.Schema.Any() {
			for _, p := range part.Properties {
				switch name := normal(p.Name); {
				case name == "prev"+parameter, name == "previous"+parameter:
					return ""
				case name == "next"+parameter, name == parameter && member == "":
					member = p.Name
				}
			}
		}
	}
	return member
}

// Log names the log of events that a call reads.
func (b *Binding) Log(c *Call) string {
	if id := c.Path[b.LogParameter]; id != "" {
		return id
	}
	return c.Request.URL.Path
}

// Settles reports whether a stream may close after the event.
func (b *Binding) Settles(frame exchange.Frame) bool {
	return b.Ends != nil && b.Ends(frame) || b.Pauses != nil && b.Pauses(frame)
}
