package derived

import (
	"context"
	"maps"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
)

// checkRun is one generated check at work: it finds or makes the things that its requests name, and removes what it made.
type checkRun struct {
	*planner
	t *check.T
	// before holds, by list, the ids that were there before the check made anything.
	before  map[string][]any
	ledger  *guard.Ledger
	tracked []*tracked
	made    []*thing
	// making and finding hold the kinds that are under way, since kinds may lead to each other in a ring.
	making, finding map[*resource.Kind]bool
	sought          int // the things that were made or sought for the sake of the one in hand
}

func (plan *planner) start(t *check.T) *checkRun {
	return &checkRun{
		planner: plan, t: t, before: map[string][]any{}, ledger: &guard.Ledger{},
		making: map[*resource.Kind]bool{}, finding: map[*resource.Kind]bool{},
	}
}

// run gives a check its checkRun.
func (plan *planner) run(body func(context.Context, *checkRun) error) func(context.Context, *check.T) error {
	return func(ctx context.Context, t *check.T) error { return body(ctx, plan.start(t)) }
}

// maxDepth bounds the calls that are made for the sake of other calls.
const maxDepth = 4

// maxNested bounds the things that are made or sought for the sake of one. Where each kind refers to many others, their
// number would otherwise grow with each level.
const maxNested = 40

// enter marks a kind as under way, unless it is already or too much has been done for one thing's sake.
func (run *checkRun) enter(underWay map[*resource.Kind]bool, kind *resource.Kind) (entered bool) {
	if len(run.making)+len(run.finding) == 0 {
		run.sought = 0
	}
	if underWay[kind] || run.sought == maxNested {
		return false
	}
	underWay[kind] = true
	run.sought++
	return true
}

// aim makes a valid request for things that exist. guessed says that some id could not be found.
func (run *checkRun) aim(ctx context.Context, op *contract.Operation, depth int) (r check.Request, guessed bool, err error) {
	return run.aimIn(ctx, op, newScene(""), depth)
}

// aimIn is aim for the things of a scene, to which it adds those that are lacking.
func (run *checkRun) aimIn(ctx context.Context, op *contract.Operation, sc scene, depth int) (r check.Request, guessed bool, err error) {
	owned, err := run.ownedIDs(ctx, op) // first, since it may change who the owner is
	if err != nil {
		return r, false, err
	}
	if r, err = run.valid(op); err != nil || run.Known[op.Name] {
		return r, false, err
	}
	known := map[string]bool{}
	if len(sc.things) == 0 {
		if known, err = run.followLinks(ctx, r, depth); err != nil {
			return r, false, err
		}
	}
	for name, id := range owned {
		r.Values.Path[name], known[name] = id, true
	}
	if guessed, err = run.locate(ctx, &r, sc, known); err != nil {
		return r, false, err
	}
	if err := run.checkPath(r); err != nil {
		return r, false, err
	}
	r, err = run.compose(ctx, r, sc, run.lessonFor(op).atMost(fresh))
	return r, guessed, err
}

// locate fills in the path from the scene, but for the known parameters, and says who is to call.
func (run *checkRun) locate(ctx context.Context, r *check.Request, sc scene, known map[string]bool) (guessed bool, err error) {
	op := r.Operation
	r.As = sc.as
	for _, p := range run.Graph.Parameters(op) {
		kind := run.Graph.Named(op, p)
		given := known[p.Name] || run.Pinned(op, p)
		if sc.things[kind] == nil && !given {
			if sc.things[kind], err = run.find(ctx, op, kind, sc); err != nil {
				return false, err
			}
		}
		if sc.things[kind] == nil || given {
			sc.things[kind] = &thing{kind: kind, id: r.Values.Path[p.Name], guessed: !given, scene: sc}
		}
		th := sc.things[kind]
		r.Values.Path[p.Name], guessed = th.id, guessed || th.guessed
		if th.own {
			run.ledger.Own(run.Address(op, p, r.Values))
		}
		if th.own && kind == run.Graph.Subject(op) && !op.Safe() {
			r.As = th.as
		}
	}
	return guessed, nil
}

// onlyFailure lets a check go on with a guess where a call for its sake got no answer.
func onlyFailure(err error) error {
	if err != nil && check.AsStop(err).Outcome == results.Fail {
		return err
	}
	return nil
}

// lenient is for a call made for another's sake: its own check judges how it refuses. A 500 is no refusal.
func lenient(r check.Request) check.Request {
	r.Unlisted = check.Statuses{"4XX", "501", "502", "503", "504"}
	return r
}

// callable reports whether an operation may be called for another's sake.
func (plan *planner) callable(op *contract.Operation) bool {
	return plan.available(op) && plan.skipReason(op) == ""
}

func (plan *planner) available(op *contract.Operation) bool {
	return op != nil && check.Lacks(check.Needs{Operations: []string{op.Name}}, plan.Config, plan.Contract) == ""
}

// keys are the values of a path, by the kinds that they name.
type keys map[*resource.Kind]any

func (run *checkRun) keysOf(r check.Request) keys {
	found := keys{}
	for _, p := range run.Graph.Parameters(r.Operation) {
		found[run.Graph.Named(r.Operation, p)] = r.Values.Path[p.Name]
	}
	return found
}

// with is a copy that has one more.
func (k keys) with(kind *resource.Kind, id any) keys {
	more := keys{}
	maps.Copy(more, k)
	more[kind] = id
	return more
}

// at is a valid request whose path has the given keys.
func (run *checkRun) at(op *contract.Operation, as string, given keys) (check.Request, error) {
	r, err := run.valid(op)
	if err != nil {
		return r, err
	}
	r.As = as
	for _, p := range run.Graph.Parameters(op) {
		if id := given[run.Graph.Named(op, p)]; id != nil {
			r.Values.Path[p.Name] = id
		} else if !run.Pinned(op, p) && !resource.IsEnumerated(p.Schema) {
			return r, check.Skipf("nothing gives %s its %s", op.Name, p.Name)
		}
	}
	return r, nil
}

func (run *checkRun) checkPath(r check.Request) error {
	return run.CheckPath(r.Operation, r.Values, run.ledger)
}
