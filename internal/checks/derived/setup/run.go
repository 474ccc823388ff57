package setup

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Run is one generated check at work: it finds or makes the things that its requests name, and removes what it made.
type Run struct {
	*Planner
	T *check.T
	// Before holds, by list, the ids that were there before the check made anything.
	Before  map[string][]any
	Ledger  *guard.Ledger
	tracked []*Tracked
	// searched holds the lists that the clean-up has read. Nothing is made after it begins, so once is enough.
	searched map[string]Listing
	Made     []*Instance
	// making, finding and listing hold the kinds that are under way, since kinds may lead to each other in a ring.
	making, finding, listing map[*resource.Kind]bool
	obtaining                int       // how many things are under way that are only there for another's sake
	turn                     string    // set where the check may use a parent that those of its turn share
	shared                   *Instance // the one that it uses
	sought                   int       // the things that were made or sought for the sake of the one in hand
	// Resumable has each write set any flag such as stream_resumable, without which its events need not be kept for a resume.
	Resumable bool
}

// Start begins one check's run, with a ledger of its own.
func (plan *Planner) Start(t *check.T) *Run {
	return &Run{
		Planner: plan, T: t, Before: map[string][]any{}, Ledger: &guard.Ledger{}, searched: map[string]Listing{},
		making: map[*resource.Kind]bool{}, finding: map[*resource.Kind]bool{}, listing: map[*resource.Kind]bool{},
	}
}

// MaxDepth bounds the calls that are made for the sake of other calls.
const MaxDepth = 4

// maxNested bounds the things that are made or sought for the sake of one. Where each kind refers to many others, their
// number would otherwise grow with each level.
const maxNested = 40

// enter marks a kind as under way, unless it is already or too much has been done for one thing's sake.
func (run *Run) enter(underWay map[*resource.Kind]bool, kind *resource.Kind) (entered bool) {
	if len(run.making)+len(run.finding)+len(run.listing) == 0 {
		run.sought = 0
	}
	if underWay[kind] || run.sought == maxNested {
		return false
	}
	underWay[kind] = true
	run.sought++
	return true
}

// RequestFor makes a valid request for things that exist. guessed says that some id could not be found.
func (run *Run) RequestFor(ctx context.Context, op *contract.Operation, depth int) (r check.Request, guessed bool, err error) {
	return run.RequestWith(ctx, op, NewFixtures(""), depth)
}

// RequestWith is RequestFor with the instances of the fixtures, to which it adds those that are lacking.
func (run *Run) RequestWith(ctx context.Context, op *contract.Operation, fixtures Fixtures, depth int) (r check.Request, guessed bool, err error) {
	owned, err := run.ownedIDs(ctx, op) // first, since it may change who the owner is
	if err != nil {
		return r, false, err
	}
	if r, err = run.Valid(op); err != nil || run.Known[op.Name] {
		return r, false, err
	}
	known := map[string]bool{}
	if len(fixtures.Instances) == 0 {
		if known, err = run.followLinks(ctx, r, depth); err != nil {
			return r, false, err
		}
	}
	for name, id := range owned {
		r.Values.Path[name], known[name] = id, true
	}
	if guessed, err = run.locate(ctx, &r, fixtures, known); err != nil {
		return r, false, err
	}
	if err := run.CheckPath(r); err != nil {
		return r, false, err
	}
	r, err = run.Compose(ctx, r, fixtures, run.StrategyFor(op).AtMost(OwnText))
	return r, guessed, err
}

// locate fills in the path from the fixtures, but for the known parameters, and says who is to call.
func (run *Run) locate(ctx context.Context, r *check.Request, fixtures Fixtures, known map[string]bool) (guessed bool, err error) {
	op := r.Operation
	r.As = fixtures.As
	for _, p := range run.Graph.Parameters(op) {
		kind := run.Graph.Named(op, p)
		given := known[p.Name] || run.Pinned(op, p)
		if fixtures.Instances[kind] == nil && !given {
			if fixtures.Instances[kind], err = run.find(ctx, op, kind, fixtures); err != nil {
				return false, err
			}
		}
		if fixtures.Instances[kind] == nil || given {
			fixtures.Instances[kind] = &Instance{Kind: kind, ID: r.Values.Path[p.Name], Guessed: !given, Fixtures: fixtures}
		}
		inst := fixtures.Instances[kind]
		r.Values.Path[p.Name], guessed = keyFor(inst, op, p), guessed || inst.Guessed
		if inst.Own {
			run.Ledger.Own(run.Address(op, p, r.Values))
		}
		if inst.Own && kind == run.Graph.Subject(op) && !op.Safe() {
			r.As = inst.As
		}
	}
	return guessed, nil
}

// keyFor is the thing's id, but for a read that asks for another of its members, as /reports/{key}/latest does beside /reports/{id}.
func keyFor(inst *Instance, op *contract.Operation, p *contract.Parameter) any {
	other, isText := inst.Row[p.Name].(string)
	if op.Safe() && isText && other != "" && p.Name != inst.Kind.ID.Name && !resource.IsID(p.Name) && resource.IsID(inst.Kind.ID.Name) {
		return other
	}
	return inst.ID
}

// OnlyFailure lets a check go on with a guess where a call for its sake got no answer.
func OnlyFailure(err error) error {
	if err != nil && check.AsStop(err).Outcome == results.Fail {
		return err
	}
	return nil
}

// Lenient is for a call made for another's sake: its own check judges how it refuses. A 500 is no refusal.
func Lenient(r check.Request) check.Request {
	r.Unlisted = check.Statuses{"4XX", "501", "502", "503", "504"}
	return r
}

// Callable reports whether an operation may be called for another's sake.
func (plan *Planner) Callable(op *contract.Operation) bool {
	return plan.available(op) && plan.SkipReason(op) == ""
}

func (plan *Planner) available(op *contract.Operation) bool {
	return op != nil && check.Lacks(check.Needs{Operations: []string{op.Name}}, plan.Config, plan.Contract) == ""
}

// keys are the values of a path, by the kinds that they name.
type keys map[*resource.Kind]any

// KeysOf gives the values of a request's path, by the kind that each names.
func (run *Run) KeysOf(r check.Request) keys {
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
func (run *Run) at(op *contract.Operation, as string, given keys) (check.Request, error) {
	r, err := run.Valid(op)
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

// CheckPath refuses a write whose path may name a thing that is not this run's.
func (run *Run) CheckPath(r check.Request) error {
	return run.Guard.CheckPath(r.Operation, r.Values, run.Ledger)
}

// Accepted reports whether the status is a 2xx.
func Accepted(reply *exchange.Reply) bool { return reply.Status/100 == 2 }

// Refused reports whether the status is a 4xx.
func Refused(reply *exchange.Reply) bool { return reply.Status/100 == 4 }

// Denied reports whether a reply keeps a thing from its caller, or says that there is none.
func Denied(reply *exchange.Reply) bool {
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone}, reply.Status)
}
