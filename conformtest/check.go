package conformtest

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/wire/exchange"
)

// Check is a promise of your own. Checks run side by side.
type Check struct {
	ID   string // such as orders.total/rounding
	Rule string // the promise, as a sentence
	// Run returns nil for a pass. An error of Call or Events keeps its own outcome, and any other is a failure.
	Run func(ctx context.Context, c *Client) error
}

func (c Check) planned(h *harness.Harness) *check.Check {
	needs := check.Needs{Optional: slices.Sorted(maps.Keys(h.Config.Identities))}
	return &check.Check{ID: c.ID, Rule: c.Rule, Needs: needs, Run: func(ctx context.Context, t *check.T) error {
		client := &Client{t: t}
		err := c.Run(ctx, client)
		if _, decided := errors.AsType[*check.Stop](err); decided || err == nil {
			return err
		}
		return check.Failf(client.last, "%v", err)
	}}
}

// Client calls the target for one check, and holds each reply to the contract. One goroutine at a time may use it.
type Client struct {
	t    *check.T
	last *exchange.Exchange
}

// Request is a call of an operation. Values are written as the contract says.
type Request struct {
	As                  string // an identity of the config; "" is the owner
	Path, Query, Header map[string]any
	Body                any // a JSON value
}

// Reply is the target's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   any // the decoded JSON, or nil
	Raw    []byte

	stream *exchange.Stream
}

// Event is one of a stream.
type Event struct {
	ID, Name string
	Data     any
}

// Call sends a request to the operation with that operationId.
func (c *Client) Call(ctx context.Context, operation string, r Request) (*Reply, error) {
	op, found := c.t.Env.Client.Contract.Operation(operation)
	if !found {
		return nil, check.Undecidedf(nil, "the contract has no operation %s; `conform list` shows those that it has", operation)
	}
	values := request.Values{Path: r.Path, Query: r.Query, Header: r.Header, Body: r.Body, HasBody: r.Body != nil}
	reply, err := c.t.Send(ctx, check.Request{Operation: op, As: r.As, Values: values})
	if err != nil {
		return nil, check.AsStop(err)
	}
	c.last = reply.Exchange
	if stop := c.t.Inconclusive(reply); stop != nil {
		return nil, stop
	}
	if reply.Stream != nil {
		reply.Stream.SetTimeout(c.t.Env.RunTime())
	}
	return &Reply{Status: reply.Status, Header: reply.Header, Body: reply.Body, Raw: reply.Raw, stream: reply.Stream}, nil
}

// Events reads a stream to its end, or until it has given so many events. It waits no longer than timeouts.run.
func (r *Reply) Events(most int) (events []Event, err error) {
	for r.stream != nil && len(events) < most {
		frame, err := r.stream.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return events, check.AsStop(err)
		}
		if frame.HasData {
			events = append(events, Event{ID: frame.ID, Name: frame.Name, Data: frame.Data})
		}
	}
	return events, nil
}

// Cleanup has undo called when the check has ended, however it did. If undo fails, what is reported as left on the target.
func (c *Client) Cleanup(what string, undo func(context.Context) error) {
	c.t.Defer(func() string { return what }, undo)
}
