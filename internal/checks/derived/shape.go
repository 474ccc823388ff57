package derived

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

func (plan *planner) shape(op *contract.Operation) *check.Check {
	return &check.Check{
		ID:   check.ShapeID(op.Name),
		Rule: check.ShapeRule,
		Run: plan.run(func(ctx context.Context, run *checkRun) error {
			t := run.t
			sc := newScene("")
			request, guessed, err := run.aimIn(ctx, op, sc, 0)
			if err != nil {
				return err
			}
			request.Unlisted = plan.toleratedStatuses(request, guessed)
			_, reply, _, err := run.persist(ctx, request, sc, nil)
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
			frames, err := drain(t, reply.Stream, !plan.Known[op.Name] && run.stir(ctx, sc))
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

// lull is how long a stream that was stirred may be silent before it is taken to have said all.
const lull = 300 * time.Millisecond

// drain validates a stream to its end, or for the configured time, and returns the number of frames with data.
func drain(t *check.T, stream *exchange.Stream, stirred bool) (frames int, err error) {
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
		if frame.HasData && stirred {
			stream.SetTimeout(max(min(timeouts.Scaled(lull), time.Until(ends)), 1))
		}
		if err := t.Audit(); err != nil {
			return frames, err
		}
	}
}

// maxStirred bounds the kinds that are written to for a stream's sake.
const maxStirred = 4

// stir makes, changes and removes things in a scene, so that a stream about it has events. It reports whether it did.
func (run *checkRun) stir(ctx context.Context, sc scene) (stirred bool) {
	if !run.Writes {
		return false
	}
	touch := func(th *thing, operations ...*contract.Operation) {
		for _, op := range operations {
			if !run.callable(op) || run.Known[op.Name] {
				continue
			}
			if r, _, err := run.aimIn(ctx, op, th.scene, 0); err == nil {
				_, reply, _, err := run.persist(ctx, lenient(r), th.scene, nil)
				stirred = stirred || err == nil && reply.Status/100 == 2
			}
		}
	}
	var kinds []*resource.Kind
	for _, kind := range run.Graph.Kinds {
		if th := sc.things[kind]; th != nil && th.own {
			touch(th, slices.Concat(kind.Updates(), run.onward(kind))...)
			kinds = append(kinds, kind.Children...)
		} else if len(sc.things) == 0 && run.makerOf(kind) != nil {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds[:min(len(kinds), maxStirred)] {
		if th, _, _ := run.create(ctx, kind, sc.above(kind), nil); th != nil { // what goes wrong is its own check's to say
			touch(th, append(kind.Updates(), kind.Remove)...)
			stirred = true
		}
	}
	return stirred
}
