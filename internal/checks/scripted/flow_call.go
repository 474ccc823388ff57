package scripted

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// Args are the keys of a call in YAML. A submit's Body is laid over its recipe's.
type Args struct {
	Path, Query, Header Object
	Body                any
	MediaType           string
	Omit, Waive         []string
	Unlisted            check.Statuses
	Credentials         client.Credentials
}

// Reply is a reply to a Flow.
type Reply struct {
	*exchange.Reply
	JSON, Sent jsonvalue.Node // the two bodies

	flow *Flow
	size int
}

// Request makes a call's request, for a probe or for Send.
func (f *Flow) Request(operation string, args Args) check.Request {
	op, found := f.suite.contract.Operation(operation)
	if !found {
		f.Skipf("the contract has no operation %s", operation)
	}
	r := check.Request{Operation: op, As: f.state.as, Unlisted: args.Unlisted, Waived: args.Waive, Credentials: args.Credentials}
	values := &r.Values
	values.Path, _ = jsonvalue.Plain(args.Path).(Object)
	values.Query, _ = jsonvalue.Plain(args.Query).(Object)
	values.Header, _ = jsonvalue.Plain(args.Header).(Object)
	body, err := f.state.compose(op, jsonvalue.Plain(args.Body), args.Omit)
	f.Must(err)
	values.Body, values.HasBody, values.MediaType = body, body != nil, args.MediaType
	return r
}

// Send sends a request, and takes any status.
func (f *Flow) Send(r check.Request) *Reply {
	reply, err := f.T.Send(f.ctx, r)
	f.Must(err)
	*f.last = reply.Exchange
	return &Reply{Reply: reply, JSON: jsonvalue.Node{Value: reply.Body}, Sent: jsonvalue.Node{Value: r.Values.Body}, flow: f}
}

// Call makes a call, and demands one of the given statuses or, with none, a success.
func (f *Flow) Call(operation string, args Args, statuses ...int) *Reply {
	return f.Send(f.Request(operation, args)).Expect(statuses...)
}

// Expect demands one of the statuses or, with none, a success. A reply that says nothing about the rule, such as a
// 501 or shed load, is a skip or leaves the check undecided.
func (r *Reply) Expect(statuses ...int) *Reply {
	if slices.Contains(statuses, r.Status) || len(statuses) == 0 && r.Status/100 == 2 {
		return r
	}
	wanted := []string{"a success (2xx)"}
	if len(statuses) > 0 {
		wanted = nil
	}
	for _, status := range statuses {
		wanted = append(wanted, strconv.Itoa(status))
	}
	r.flow.Must(r.flow.T.Unexpected(r.Reply, strings.Join(wanted, " or ")))
	return r
}

// Event is a frame of a stream that has data.
type Event struct {
	Name, ID string
	Data     jsonvalue.Node
}

// Ending says why a Read stopped.
type Ending int

// A stream that has timed out is closed.
const (
	Met Ending = iota
	Closed
	TimedOut
)

// Read reads on in the reply's stream until an event meets the condition, which may be nil, or the server closes it,
// or the time is up.
func (r *Reply) Read(within time.Duration, until func(Event) bool) ([]Event, Ending) {
	f := r.flow
	*f.last = r.Exchange
	if r.Stream == nil {
		f.Must(f.T.Unexpected(r.Reply, "a stream"))
	}
	r.Stream.SetTimeout(max(within, 1))
	defer r.Stream.SetTimeout(0)
	var events []Event
	for {
		frame, err := r.Stream.Next()
		f.Must(f.T.Audit())
		switch {
		case errors.Is(err, io.EOF):
			return events, Closed
		case errors.Is(err, exchange.ErrTimeout):
			return events, TimedOut
		}
		f.Must(err)
		if !frame.HasData {
			continue
		}
		r.size += frame.Size + 200
		if r.size > exchange.MaxBody {
			f.Must(fmt.Errorf("the stream is over the limit of %d MiB, or has no end", exchange.MaxBody>>20))
		}
		event := Event{Name: frame.Name, ID: frame.ID, Data: jsonvalue.Node{Value: frame.Data}}
		events = append(events, event)
		if until != nil && until(event) {
			return events, Met
		}
	}
}

// Close drops the reply's stream, if it has one.
func (r *Reply) Close() {
	if r.Stream != nil {
		r.Stream.Close()
	}
}

// Hold keeps the reply's stream open until the load test is over. Its frames are validated, and not kept.
func (r *Reply) Hold() {
	if r.Stream == nil {
		r.flow.Must(r.flow.T.Unexpected(r.Reply, "a stream"))
	}
	Hold(r.flow.T, r.Reply)
}
