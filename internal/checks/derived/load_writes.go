package derived

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/exchange"
)

// stage is what the iterations of a load test share: the things that they name and do not change.
type stage struct {
	scene  scene
	before map[string][]any
	as     string
}

// iterate sends an operation's request for things of the run's own. What it changes, it makes first.
func (run *checkRun) iterate(ctx context.Context, op *contract.Operation, renewal renewal) (reply *exchange.Reply, err error) {
	var r check.Request
	var record func(*exchange.Reply) *creation
	err = run.t.SetUp(func() error {
		shared, err := run.t.Shared(ctx, "things for "+op.Name, true, func(t *check.T) (any, error) { return run.start(t).setStage(ctx, op) })
		if err != nil {
			return err
		}
		s, _ := shared.(stage)
		sc := scene{things: maps.Clone(s.scene.things)}
		maps.Copy(run.before, s.before)
		if r, _, err = run.aimIn(ctx, op, sc, 0); err != nil {
			return err
		}
		if r, err = run.compose(ctx, as(cmp.Or(r.As, s.as), r), sc, run.lessonFor(op)); err != nil {
			return err
		}
		if machine, known := run.Learnt.machines.get(run.Graph.Subject(op)); known {
			if err := run.play(ctx, sc, machine.before[op]); err != nil {
				return err
			}
		}
		renewal.body = r.Values.Body
		if r.Values, err = renewal.renew(r.Values, run.t.Number()); err != nil {
			return err
		}
		r, record, err = run.prepare(ctx, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	reply, err = run.deliver(ctx, r)
	_ = run.t.SetUp(func() error {
		record(reply)
		return nil
	})
	return reply, err
}

// setStage makes the shared things, and learns how the request is accepted.
func (run *checkRun) setStage(ctx context.Context, op *contract.Operation) (stage, error) {
	sc, kind := newScene(""), run.Graph.Subject(op)
	if !op.Safe() && slices.Contains(kind.Actions, op) && run.makerOf(kind) != nil {
		x := &tester{checkRun: run, f: run.Suite.NewFlow(ctx, run.t)}
		if err := x.f.Try(func() { x.mapStates(kind, false) }); err != nil {
			return stage{}, err
		}
	}
	if reason := run.skipReason(op); reason != "" {
		return stage{}, check.Skipf("%s: %s", op.Name, reason)
	}
	r, guessed, err := run.aimIn(ctx, op, sc, 0)
	if err != nil {
		return stage{}, err
	}
	if guessed && !run.creates(op) {
		return stage{}, check.Skipf("nothing could be made or found for the path of %s; pin it under values.operations, or correct resources in conform.yaml", op.Name)
	}
	if !op.Safe() {
		if r, _, _, err = run.persist(ctx, lenient(r), sc, nil); err != nil {
			return stage{}, err
		}
		delete(sc.things, kind)
	}
	return stage{sc, run.before, r.As}, nil
}
