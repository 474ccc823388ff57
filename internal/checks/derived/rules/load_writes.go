package rules

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/exchange"
)

// stage is what the iterations of a load test share: the things that they name and do not change.
type stage struct {
	fixtures setup.Fixtures
	before   map[string][]any
	as       string
}

// iterate sends an operation's request for things of the run's own. What it changes, it makes first.
func (run *checkRun) iterate(ctx context.Context, op *contract.Operation, renewal renewal) (reply *exchange.Reply, err error) {
	var r check.Request
	var record func(*exchange.Reply) *setup.Creation
	err = run.T.SetUp(func() error {
		shared, err := run.T.Shared(ctx, "things for "+op.Name, true, func(t *check.T) (any, error) { return run.start(t).setStage(ctx, op) })
		if err != nil {
			return err
		}
		s, _ := shared.(stage)
		fixtures := setup.Fixtures{Instances: maps.Clone(s.fixtures.Instances)}
		maps.Copy(run.Before, s.before)
		if r, _, err = run.RequestWith(ctx, op, fixtures, 0); err != nil {
			return err
		}
		if r, err = run.Compose(ctx, setup.As(cmp.Or(r.As, s.as), r), fixtures, run.StrategyFor(op)); err != nil {
			return err
		}
		if machine, known := run.Learnt.StateMachines.Get(run.Graph.Subject(op)); known {
			if err := run.CallActions(ctx, fixtures, machine.Before[op]); err != nil {
				return err
			}
		}
		renewal.body = r.Values.Body
		if r.Values, err = renewal.renew(r.Values, run.T.Number()); err != nil {
			return err
		}
		r, record, err = run.Prepare(ctx, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	reply, err = run.Deliver(ctx, r)
	_ = run.T.SetUp(func() error {
		record(reply)
		return nil
	})
	return reply, err
}

// setStage makes the shared things, and learns how the request is accepted.
func (run *checkRun) setStage(ctx context.Context, op *contract.Operation) (stage, error) {
	fixtures, kind := setup.NewFixtures(""), run.Graph.Subject(op)
	if !op.Safe() && slices.Contains(kind.Actions, op) && run.MakerOf(kind) != nil {
		x := &tester{checkRun: run, f: run.Suite.NewFlow(ctx, run.T)}
		if err := x.f.Try(func() { x.mapStates(kind, false) }); err != nil {
			return stage{}, err
		}
	}
	if reason := run.SkipReason(op); reason != "" {
		return stage{}, check.Skipf("%s: %s", op.Name, reason)
	}
	r, guessed, err := run.RequestWith(ctx, op, fixtures, 0)
	if err != nil {
		return stage{}, err
	}
	if guessed && !run.Creates(op) {
		return stage{}, check.Skipf("nothing could be made or found for the path of %s; pin it under values.operations, or correct resources in conform.yaml", op.Name)
	}
	if !op.Safe() {
		if r, _, _, err = run.SendUntilAccepted(ctx, setup.Lenient(r), fixtures, nil); err != nil {
			return stage{}, err
		}
		delete(fixtures.Instances, kind)
	}
	return stage{fixtures, run.Before, r.As}, nil
}
