package derived

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
)

// checkRun is one generated check at work: it finds or makes the things that its requests name, and removes what it made.
type checkRun struct {
	*planner
	t *check.T
	// before holds, by list, the ids that were there before the check made anything.
	before  map[string][]any
	origins origins
	// undeleted holds the paths of what the check made and has not deleted, each with what strikes it from the journal.
	undeleted map[string]func()
}

// run gives a check its checkRun.
func (plan *planner) run(body func(context.Context, *checkRun) error) func(context.Context, *check.T) error {
	return func(ctx context.Context, t *check.T) error {
		return body(ctx, &checkRun{planner: plan, t: t, before: map[string][]any{}, origins: newOrigins(), undeleted: map[string]func(){}})
	}
}

// maxDepth bounds the calls that are made for the sake of other calls.
const maxDepth = 4

// aim makes a valid request for things that exist. guessed says that some id could not be found.
func (run *checkRun) aim(ctx context.Context, op *contract.Operation, depth int) (r check.Request, guessed bool, err error) {
	owned, err := run.ownedIDs(ctx, op) // first, since it may change who the owner is
	if err != nil {
		return r, false, err
	}
	if r, err = run.valid(op); err != nil || run.Known[op.Name] {
		return r, false, err
	}
	known, err := run.followLinks(ctx, r, depth)
	if err != nil {
		return r, false, err
	}
	var ids []any
	for _, p := range run.routes.parameters(op) {
		if id, isOwned := owned[p.Name]; isOwned {
			r.Values.Path[p.Name] = id
		} else if !known[p.Name] && !run.pinned(op, p) {
			id, err := run.find(ctx, op, p, ids)
			switch {
			case err != nil:
				return r, false, err
			case id != nil:
				r.Values.Path[p.Name] = id
			default:
				guessed = true
			}
		}
		ids = append(ids, r.Values.Path[p.Name])
	}
	return r, guessed, cmp.Or(run.checkPath(r), run.secure(r))
}

// changes reports whether the operation may change the thing that the parameter names. Adding to its collection does not.
func (plan *planner) changes(op *contract.Operation, p *contract.Parameter) bool {
	parameters := plan.routes.parameters(op)
	if p.In != "path" && len(parameters) == 0 {
		return plan.restricted(op) && plan.routes.inCollection[op].create == nil && (p.In == "query" && plan.mayNameThing(p.Name))
	}
	return !op.Safe() && plan.routes.inCollection[op].create == nil && len(parameters) > 0 && parameters[len(parameters)-1] == p
}

// find makes a thing if it may, since one that is listed may go at any moment, and otherwise takes one from the list.
// A write never gets one from the list, not even as a parent.
func (run *checkRun) find(ctx context.Context, op *contract.Operation, p *contract.Parameter, parents []any) (any, error) {
	things := run.routes.resource(op, p)
	id, err := run.create(ctx, op, things, parents)
	if id != nil {
		run.origins.created[run.thingKey(op, p, append(slices.Clone(parents), id))] = true
	}
	if id != nil || err != nil || !op.Safe() {
		return id, err
	}
	ids, err := run.listed(ctx, things, parents)
	if len(ids) == 0 {
		return nil, err
	}
	return ids[0], err
}

func (run *checkRun) create(ctx context.Context, op *contract.Operation, things resource, parents []any) (any, error) {
	maker := things.create
	if maker == nil && things.put != op && hasManyValues(things.id) {
		maker = things.put
	}
	if !run.Writes || !run.callable(maker) {
		return nil, nil
	}
	if id, kept := run.kept.Load(fmt.Sprint(maker.Name, parents)); kept {
		return id, nil
	}
	r, err := run.at(maker, parents)
	if err != nil || run.checkPath(r) != nil || run.secure(r) != nil {
		return nil, nil
	}
	_, made, err := run.send(ctx, lenient(r))
	if made == nil {
		return nil, err
	}
	return made.id, err
}

// listed returns the ids in the list of such things. It is nil only where no list could be read.
func (run *checkRun) listed(ctx context.Context, things resource, parents []any) ([]any, error) {
	if !run.callable(things.list) {
		return nil, nil
	}
	r, err := run.at(things.list, parents)
	if err != nil {
		return nil, nil
	}
	reply, err := run.t.Send(ctx, lenient(r))
	if err != nil || reply.Status/100 != 2 {
		return nil, onlyFailure(err)
	}
	return append([]any{}, idsIn(reply.Body, things.id, 0)...), nil
}

// onlyFailure lets a check go on with a guess where a call for its sake got no answer.
func onlyFailure(err error) error {
	if err != nil && check.AsStop(err).Outcome == results.Fail {
		return err
	}
	return nil
}

// lenient is for a call made for another's sake: its own check judges how it refuses.
func lenient(r check.Request) check.Request {
	r.Unlisted = check.Statuses{"4XX", "5XX"}
	return r
}

// callable reports whether an operation may be called for another's sake.
func (run *checkRun) callable(op *contract.Operation) bool {
	return run.available(op) && run.skipReason(op) == ""
}

func (run *checkRun) available(op *contract.Operation) bool {
	return op != nil && check.Lacks(check.Needs{Operations: []string{op.Name}}, run.Config, run.Contract) == ""
}

// at is a valid request whose path starts with the given ids.
func (run *checkRun) at(op *contract.Operation, ids []any) (check.Request, error) {
	r, err := run.valid(op)
	for i, p := range run.routes.parameters(op) {
		if err == nil && i < len(ids) {
			r.Values.Path[p.Name] = ids[i]
		}
	}
	return r, err
}

func (run *checkRun) idsOf(r check.Request) []any {
	var ids []any
	for _, p := range run.routes.parameters(r.Operation) {
		ids = append(ids, r.Values.Path[p.Name])
	}
	return ids
}
