package derived

import (
	"context"
	"maps"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// thing is one that the run made, found in a list, or only has an id for.
type thing struct {
	kind    *resource.Kind
	id      any
	own     bool // the run made it
	guessed bool // nothing shows that it exists
	deleted bool
	as      string // the identity that made or listed it; "" is the owner
	scene   scene  // its parents, what it refers to, and itself
	sent    row    // the latest value that was accepted for each field
	row     row    // as a reply last showed it
	reply   *exchange.Reply
}

func (th *thing) String() string { return th.kind.Collection() + "/" + expression.Text(th.id) }

// scene is the things that requests name, one of each kind, and the identity that makes those which are lacking.
type scene struct {
	as     string
	things map[*resource.Kind]*thing
}

func newScene(as string) scene { return scene{as, map[*resource.Kind]*thing{}} }

// with is a copy in which the thing stands for its kind.
func (sc scene) with(th *thing) scene {
	sc.things = maps.Clone(sc.things)
	sc.things[th.kind] = th
	return sc
}

// above is a new scene with only the parents that a thing of the kind has here.
func (sc scene) above(kind *resource.Kind) scene {
	parents := newScene(sc.as)
	for parent := kind.Parent; parent != nil && parents.things[parent] == nil && sc.things[parent] != nil; parent = parent.Parent {
		parents.things[parent] = sc.things[parent]
	}
	return parents
}

// find gives a path its thing. It makes one if it may, since one that is listed may go at any moment, and otherwise
// takes one from the list. A write never gets one from the list, not even as a parent. It is nil if there is none.
func (run *checkRun) find(ctx context.Context, op *contract.Operation, kind *resource.Kind, sc scene) (th *thing, err error) {
	if !run.enter(run.finding, kind) {
		return nil, nil
	}
	defer delete(run.finding, kind)
	switch maker := run.makerOf(kind); {
	case kind.Lender != nil && (maker == nil || maker == op):
		return run.borrow(ctx, kind, sc)
	case maker == op:
	case maker != nil && slices.Contains(kind.Actions, op): // a kept thing would be left in another state
		th, _, err = run.create(ctx, kind, sc, nil)
	case maker != nil:
		th, err = run.obtain(ctx, kind, sc)
	case kind.List == nil && len(run.shows[op]) > 0 && run.shows[op][0] != kind:
		return run.alias(ctx, op, kind, sc)
	}
	if th != nil || err != nil || !op.Safe() {
		return th, err
	}
	return run.existing(ctx, kind, sc)
}

// borrow gives a link, such as a task's label, the id of the thing that it links to.
func (run *checkRun) borrow(ctx context.Context, kind *resource.Kind, sc scene) (*thing, error) {
	lent, err := run.obtain(ctx, kind.Lender, sc)
	if parent := sc.things[kind.Parent]; lent != nil && parent != nil {
		return &thing{kind: kind, id: lent.id, own: parent.own, as: parent.as, scene: sc}, nil
	}
	return nil, err
}

// alias serves a read by another key, such as /products/by-sku/{sku}.
func (run *checkRun) alias(ctx context.Context, op *contract.Operation, kind *resource.Kind, sc scene) (th *thing, err error) {
	if run.making[kind] { // what the read shows lies under the kind itself
		return nil, nil
	}
	run.making[kind] = true
	defer delete(run.making, kind)
	shown := run.shows[op][0]
	if th = sc.things[shown]; th == nil {
		th, err = run.find(ctx, op, shown, sc)
	}
	if th == nil || memberCalled(th.row, kind.ID.Name) == nil {
		return nil, err
	}
	sc.things[shown] = th
	return &thing{kind: kind, id: memberCalled(th.row, kind.ID.Name), scene: sc}, nil
}

// makerOf is the operation that may be called to make a thing of the kind, or nil.
func (plan *planner) makerOf(kind *resource.Kind) *contract.Operation {
	maker := kind.Create
	if maker == nil && kind.ID != nil && hasManyValues(kind.ID) {
		maker = kind.Replace
	}
	if !plan.callable(maker) || plan.Known[maker.Name] {
		return nil
	}
	return maker
}

// obtain gives a thing of the run's own that is only there for another's sake. One that cannot be deleted is made once.
func (run *checkRun) obtain(ctx context.Context, kind *resource.Kind, sc scene) (*thing, error) {
	key := kind.Form + " " + sc.as
	if kept, has := run.learnt.kept.get(key); has {
		return new(*kept), nil
	}
	th, _, err := run.create(ctx, kind, sc, nil)
	if th != nil && !run.callable(kind.Remove) && kind.Parent == nil && len(run.Graph.References(run.makerOf(kind))) == 0 {
		run.learnt.kept.set(key, new(*th))
	}
	return th, err
}

// create makes a thing, after its parents and what it refers to. The thing is nil if that may not be done or is refused.
func (run *checkRun) create(ctx context.Context, kind *resource.Kind, sc scene, set row) (*thing, *exchange.Reply, error) {
	if !run.enter(run.making, kind) {
		return nil, nil, nil
	}
	defer delete(run.making, kind)
	r, err := run.creating(ctx, kind, sc)
	if err != nil {
		return nil, nil, onlyFailure(err)
	}
	r, reply, made, err := run.persist(ctx, lenient(r), sc, set)
	return run.thingFrom(r, reply, made, sc), reply, onlyFailure(err)
}

// creating is the request for a new thing, with its path filled in.
func (run *checkRun) creating(ctx context.Context, kind *resource.Kind, sc scene) (check.Request, error) {
	maker := run.makerOf(kind)
	if maker == nil {
		return check.Request{}, check.Skipf("nothing may be called to make one of %s", kind.Name)
	}
	r, err := run.valid(maker)
	if err != nil {
		return r, err
	}
	delete(sc.things, kind)
	defer delete(sc.things, kind)
	if _, err := run.locate(ctx, &r, sc, nil); err != nil {
		return r, err
	}
	return r, run.checkPath(r)
}

// thingFrom describes what a request made, or is nil.
func (run *checkRun) thingFrom(r check.Request, reply *exchange.Reply, made *creation, sc scene) *thing {
	if made == nil || made.id == nil {
		return nil
	}
	th := &thing{kind: run.Graph.Subject(r.Operation), id: made.id, own: true, as: r.As, sent: maps.Clone(run.fieldsOf(r)), reply: reply}
	if th.kind.ID == nil {
		return nil
	}
	th.row, _ = rowIn(reply.Body, th.kind)
	th.scene = sc.with(th)
	run.made = append(run.made, th)
	return th
}

// existing takes a thing from its list, to read or to refer to.
func (run *checkRun) existing(ctx context.Context, kind *resource.Kind, sc scene) (*thing, error) {
	if !run.callable(kind.List) {
		return nil, nil
	}
	r, err := run.valid(kind.List)
	if err == nil {
		_, err = run.locate(ctx, &r, sc, nil)
	}
	if err != nil {
		return nil, onlyFailure(err)
	}
	rows, err := run.firstPage(ctx, kind, r)
	at := slices.IndexFunc(rows, func(listed row) bool { return idOf(listed, kind) != nil })
	if at < 0 {
		return nil, err
	}
	th := &thing{kind: kind, id: idOf(rows[at], kind), as: sc.as, row: rows[at]}
	th.scene = sc.with(th)
	return th, nil
}

// listed returns the ids in the list that stands beside a request. It is nil only where no list could be read.
func (run *checkRun) listed(ctx context.Context, kind *resource.Kind, beside check.Request) ([]any, error) {
	if !run.callable(kind.List) {
		return nil, nil
	}
	r, err := run.at(kind.List, beside.As, run.idsOf(beside))
	if err != nil {
		return nil, nil
	}
	rows, err := run.firstPage(ctx, kind, r)
	if rows == nil {
		return nil, err
	}
	ids := []any{}
	for _, listed := range rows {
		ids = append(ids, idOf(listed, kind))
	}
	return ids, nil
}

func (run *checkRun) firstPage(ctx context.Context, kind *resource.Kind, r check.Request) ([]row, error) {
	reply, err := run.t.Send(ctx, lenient(r))
	if err != nil || reply.Status/100 != 2 {
		return nil, onlyFailure(err)
	}
	return append([]row{}, rowsIn(reply.Body, kind)...), nil
}

// memberCalled finds a member by its name in any case style, or by the end of that name, as sku for productSku.
func memberCalled(object row, name string) any {
	parts := resource.Words(name)
	var exact, last any
	for key, value := range object {
		switch plain := resource.Plain(key); {
		case plain == resource.Plain(name):
			exact = value
		case len(parts) > 1 && plain == parts[len(parts)-1]:
			last = value
		}
	}
	if exact != nil {
		return exact
	}
	return last
}
