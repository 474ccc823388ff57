package clientrules

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// Call is one request of a client, for an operation of the contract.
type Call struct {
	Operation *contract.Operation
	Exchange  *exchange.Exchange
	Request   *http.Request // without its body
	Path      map[string]string
	Query     url.Values
	Body      jsonvalue.Node
	Started   time.Time

	// Caller and Digest are set by Identify. Requests with one Digest differ at most in headers; "" is equal to none.
	Caller, Digest string

	attempt *attempt
	reader  *reader
	visit   *visit
	unbound string // how a decision's binding differs from what was shown
}

// Identify works out who made a call, and what it asked for. unread is the length of a body of which raw is only
// the start, or -1 if that is not known.
func (b *Binding) Identify(c *Call, raw []byte, unread int64) {
	c.Caller = c.Request.Header.Get(b.PrincipalHeader)
	if b.PrincipalHeader == "" {
		c.Caller = c.Request.Header.Get("Authorization")
	}
	if unread < 0 {
		return
	}
	if !c.Body.IsNil() {
		raw, _ = jsonvalue.Encode(c.Body.Value) // in one order, whichever it was sent in
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q %d ", c.Caller, c.Operation.Name, c.Request.URL.Path, c.Query.Encode(), unread)
	hash.Write(raw)
	c.Digest = string(hash.Sum(nil))
}

// Answer is a reply as the client got it.
type Answer struct {
	Status int // 0 if no whole reply came
	Header http.Header
	Body   jsonvalue.Node
	At     time.Time
	Stream bool
	// Unseen says that the body is not known, as where a recording left it out.
	Unseen bool
}

func (a Answer) succeeded() bool { return a.Status/100 == 2 }

// Ending says how a stream ended for its client.
type Ending string

// The endings. Closed is an orderly end, or one of which no more is known.
const (
	Closed Ending = "closed"
	Broken Ending = "broken"
	HungUp Ending = "hung up"
)
