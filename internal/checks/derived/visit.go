package derived

import (
	"context"
	"fmt"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
)

// visit is one generated check at work: it finds or makes the things that its requests name, and removes what it made.
type visit struct {
	*maker
	t *check.T
	// before holds, by list, the ids that were there before the check made anything.
	before map[*contract.Operation][]string
	// standing holds the paths of what the check made and has not deleted.
	standing map[string]bool
}

// run gives a check its visit.
func (m *maker) run(body func(context.Context, *visit) error) func(context.Context, *check.T) error {
	return func(ctx context.Context, t *check.T) error {
		return body(ctx, &visit{maker: m, t: t, before: map[*contract.Operation][]string{}, standing: map[string]bool{}})
	}
}

// maxDepth bounds the calls that are made for the sake of other calls.
const maxDepth = 4

// aim makes a valid request for things that exist. guessed says that some id could not be found.
func (v *visit) aim(ctx context.Context, op *contract.Operation, depth int) (r check.Request, guessed bool, err error) {
	if r, err = v.valid(v.t, op); err != nil || v.Known[op.Name] {
		return r, false, err
	}
	known, err := v.followLinks(ctx, r, depth)
	if err != nil {
		return r, false, err
	}
	var ids []any
	for _, p := range v.routes.parameters(op) {
		if !known[p.Name] && !v.pinned(op, p) {
			id, err := v.find(ctx, op, p, ids)
			switch {
			case err != nil:
				return r, false, err
			case id != nil:
				r.Values.Path[p.Name] = id
			case v.changes(op, p) && !roomy(p):
				return r, false, check.Skipf("any value of %s may name what this run did not make; pin values.operations.%s to one that may be changed", p.Name, op.Name)
			default:
				guessed = true
			}
		}
		ids = append(ids, r.Values.Path[p.Name])
	}
	v.nameInBody(r)
	return r, guessed, nil
}

// changes reports whether the operation may change the thing that the parameter names. Adding to its collection does not.
func (m *maker) changes(op *contract.Operation, p *contract.Parameter) bool {
	parameters := m.routes.parameters(op)
	return !op.Safe() && m.routes.inCollection[op].create == nil && len(parameters) > 0 && parameters[len(parameters)-1] == p
}

// find makes a thing if it may, since one that is listed may go at any moment, and otherwise takes one from the list.
func (v *visit) find(ctx context.Context, op *contract.Operation, p *contract.Parameter, parents []any) (any, error) {
	things := v.routes.resource(op, p)
	if id, err := v.create(ctx, op, things, parents); id != nil || err != nil || v.changes(op, p) {
		return id, err
	}
	ids, err := v.listed(ctx, things, parents)
	if len(ids) == 0 {
		return nil, err
	}
	return ids[0], err
}

func (v *visit) create(ctx context.Context, op *contract.Operation, things resource, parents []any) (any, error) {
	maker := things.create
	if maker == nil && things.put != op && roomy(things.id) {
		maker = things.put
	}
	if !v.Writes || !v.callable(maker) {
		return nil, nil
	}
	if id, kept := v.kept.Load(fmt.Sprint(maker.Name, parents)); kept {
		return id, nil
	}
	r, err := v.at(maker, parents)
	if err != nil {
		return nil, nil
	}
	v.nameInBody(r)
	_, id, err := v.send(ctx, lenient(r))
	return id, err
}

func (v *visit) listed(ctx context.Context, things resource, parents []any) ([]any, error) {
	if !v.callable(things.list) {
		return nil, nil
	}
	r, err := v.at(things.list, parents)
	if err != nil {
		return nil, nil
	}
	reply, err := v.t.Send(ctx, lenient(r))
	if err != nil || reply.Status/100 != 2 {
		return nil, setUp(err)
	}
	return idsIn(reply.Body, things.id, 0), nil
}

// setUp lets a check go on with a guess where a call for its sake got no answer.
func setUp(err error) error {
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

func (v *visit) callable(op *contract.Operation) bool {
	return op != nil && check.Lacks(check.Needs{Operations: []string{op.Name}}, v.Config, v.Contract) == ""
}

// at is a valid request whose path starts with the given ids.
func (v *visit) at(op *contract.Operation, ids []any) (check.Request, error) {
	r, err := v.valid(v.t, op)
	for i, p := range v.routes.parameters(op) {
		if err == nil && i < len(ids) {
			r.Values.Path[p.Name] = ids[i]
		}
	}
	return r, err
}

func (v *visit) idsOf(r check.Request) []any {
	var ids []any
	for _, p := range v.routes.parameters(r.Operation) {
		ids = append(ids, r.Values.Path[p.Name])
	}
	return ids
}
