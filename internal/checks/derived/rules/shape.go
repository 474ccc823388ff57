package rules

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

// warnOfOddStatus warns of replies to bad input that are legal, but that the contract's readers would not expect.
func (plan *planner) warnOfOddStatus(t *check.T, reply *exchange.Reply, input string) {
	switch op := reply.Exchange.Operation; {
	case reply.Status/100 == 4 && !reply.Documented && !plan.Known[op.Name]:
		t.Warn(check.Failf(reply.Exchange, "%s is refused with %d, which the contract does not list", input, reply.Status))
	case reply.Status/100 == 5 && reply.Documented && t.Inconclusive(reply) == nil:
		t.Warn(check.Failf(reply.Exchange, "%s gets a server error, %s", input, t.Got(reply)))
	}
}

// notReached gives the outcome where a request with valid credentials was turned away before the operation saw it.
// It is nil for any other reply.
func (run *checkRun) notReached(reply *exchange.Reply) error {
	op := reply.Exchange.Operation
	switch reply.Status {
	case http.StatusUnauthorized:
		if !run.needsCredentials(op) && op.Body != nil {
			return nil // a login, which refuses the generated body
		}
	case http.StatusNotImplemented, http.StatusTooManyRequests, http.StatusServiceUnavailable:
	default:
		return nil
	}
	if inconclusive := run.T.Inconclusive(reply); inconclusive != nil {
		return inconclusive
	}
	switch reply.Status {
	case http.StatusUnauthorized:
		return check.Skipf("%s refuses credentials that other operations accept (401); give ones that it takes under identities", op.Name)
	case http.StatusNotImplemented:
		return nil // undocumented, which the operation's shape check reports
	}
	return check.Undecidedf(reply.Exchange, "the target turned the request away with %s", run.T.Got(reply))
}

func (plan *planner) shape(op *contract.Operation) *check.Check {
	return &check.Check{
		ID:   check.ShapeID(op.Name),
		Rule: check.ShapeRule,
		Run: plan.runSharing(check.ShapeID(op.Name), op, func(ctx context.Context, run *checkRun) error {
			t := run.T
			fixtures := setup.NewFixtures("")
			request, guessed, err := run.RequestWith(ctx, op, fixtures, 0)
			if err != nil {
				return err
			}
			request.Unlisted = plan.toleratedStatuses(request, guessed)
			_, reply, _, err := run.SendUntilAccepted(ctx, request, fixtures, nil)
			silent := setup.Streams(op) && op.Safe() && !plan.Known[op.Name] && errors.Is(err, exchange.ErrTimeout)
			if silent && run.causeEvents(ctx, fixtures) { // a stream with nothing to send yet may keep its head back too
				_, reply, _, err = run.SendUntilAccepted(ctx, request, fixtures, nil)
			}
			if err != nil {
				return err
			}
			if err := run.notReached(reply); err != nil {
				return err
			}
			plan.warnOfOddStatus(t, reply, "a generated request")
			if reply.Stream == nil {
				return nil
			}
			frames, err := drain(t, reply.Stream, !plan.Known[op.Name] && run.causeEvents(ctx, fixtures))
			if err == nil && frames == 0 {
				return check.Skipf("the stream sent no event, so no frame was checked; pin values.operations.%s to a stream that has events, or raise timeouts.stream", op.Name)
			}
			return err
		}),
	}
}

// toleratedStatuses are the unlisted statuses that may be caused by generated input, and so are only warnings.
func (plan *planner) toleratedStatuses(r check.Request, guessed bool) check.Statuses {
	var statuses check.Statuses
	op := r.Operation
	if op.Lifecycle == contract.Gated {
		statuses = append(statuses, "501")
	}
	if plan.Known[op.Name] {
		return statuses
	}
	if plan.needsCredentials(op) {
		statuses = append(statuses, "401", "403")
	}
	if plan.Pins(op) == nil && (guessed || r.Values.HasBody || len(r.Values.Query)+len(r.Values.Header)+len(r.Values.Cookie) > 0) {
		statuses = append(statuses, "400", "403", "404", "409", "410", "422")
	}
	return statuses
}

// quietPeriod is how long a stream whose events were caused may be silent before it is taken to have said all.
const quietPeriod = 300 * time.Millisecond

// drain validates a stream to its end, or for the configured time, and returns the number of frames with data.
func drain(t *check.T, stream *exchange.Stream, eventsCaused bool) (frames int, err error) {
	defer stream.Close()
	timeouts := t.Env.Config.Timeouts
	ends := time.Now().Add(timeouts.Stream)
	stream.SetTimeout(timeouts.Stream)
	for {
		frame, err := stream.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, exchange.ErrTimeout) {
			return frames, t.Audit()
		} else if err != nil {
			return frames, err
		}
		if frame.HasData {
			frames++
		}
		if frame.HasData && eventsCaused {
			stream.SetTimeout(max(min(timeouts.Scaled(quietPeriod), time.Until(ends)), 1))
		}
		if err := t.Audit(); err != nil {
			return frames, err
		}
	}
}

// maxKindsWritten bounds the kinds that are written to for a stream's sake.
const maxKindsWritten = 4

// causeEvents makes, changes and removes things among the fixtures, so that a stream about it has events. It reports whether it did.
func (run *checkRun) causeEvents(ctx context.Context, fixtures setup.Fixtures) (eventsCaused bool) {
	if !run.Writes {
		return false
	}
	touch := func(inst *setup.Instance, operations ...*contract.Operation) {
		for _, op := range operations {
			if !run.Callable(op) || run.Known[op.Name] {
				continue
			}
			if r, _, err := run.RequestWith(ctx, op, inst.Fixtures, 0); err == nil {
				_, reply, _, err := run.SendUntilAccepted(ctx, setup.Lenient(r), inst.Fixtures, nil)
				eventsCaused = eventsCaused || err == nil && reply.Status/100 == 2
			}
		}
	}
	var kinds []*resource.Kind
	for _, kind := range run.Graph.Kinds {
		if inst := fixtures.Instances[kind]; inst != nil && inst.Own {
			touch(inst, slices.Concat(kind.Updates(), run.ForwardActions(kind))...)
			kinds = append(kinds, kind.Children...)
		} else if len(fixtures.Instances) == 0 && run.MakerOf(kind) != nil {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds[:min(len(kinds), maxKindsWritten)] {
		if inst, _, _ := run.Create(ctx, kind, fixtures.Above(kind), nil); inst != nil { // what goes wrong is its own check's to say
			touch(inst, append(kind.Updates(), kind.Remove)...)
			eventsCaused = true
		}
	}
	return eventsCaused
}
