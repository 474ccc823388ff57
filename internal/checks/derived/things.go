package derived

import (
	"cmp"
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

// withKeys adds, in place, the parents that only a thing's own path names.
func (sc scene) withKeys(given keys) scene {
	for kind, id := range given {
		if known := sc.things[kind]; id != nil && (known == nil || kind.PartOf != nil) {
			sc.things[kind] = &thing{kind: kind, id: id, scene: sc}
		}
	}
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
	case kind.PartOf != nil:
		return run.firstPart(ctx, op, kind, sc)
	case kind.AliasOf != nil:
		return run.alias(ctx, op, kind, kind.AliasOf, sc)
	case kind.Lender != nil && (maker == nil || maker == op):
		return run.borrow(ctx, kind, sc)
	case maker == op:
	case maker != nil && slices.Contains(kind.Actions, op): // a kept thing would be left in another state
		th, _, err = run.create(ctx, kind, sc, nil)
	case maker != nil:
		th, err = run.obtain(ctx, kind, sc)
	case kind.List != nil || !op.Safe():
	case len(run.shows[op]) > 0 && run.shows[op][0] != kind:
		return run.alias(ctx, op, kind, run.shows[op][0], sc)
	default:
		if named := run.Graph.Referent(op, kind.ID.Name, kind.ID.Schema).Kind; named != nil {
			return run.alias(ctx, op, kind, named, sc)
		}
	}
	if th != nil || err != nil || !op.Safe() {
		return th, err
	}
	return run.existing(ctx, kind, sc)
}

// firstPart gives the owner of /repos/{owner}/{repo}, by finding a whole thing of that kind.
func (run *checkRun) firstPart(ctx context.Context, op *contract.Operation, kind *resource.Kind, sc scene) (*thing, error) {
	whole, err := run.find(ctx, op, kind.PartOf, sc)
	if whole == nil {
		return nil, err
	}
	sc.things[kind.PartOf] = whole
	first := *cmp.Or(whole.scene.things[kind], &thing{})
	if first.id == nil {
		return nil, nil
	}
	return &first, nil
}

// borrow gives a link, such as a task's label, the id of the thing that it links to.
func (run *checkRun) borrow(ctx context.Context, kind *resource.Kind, sc scene) (*thing, error) {
	lent, err := run.obtain(ctx, kind.Lender, sc)
	if parent := sc.things[kind.Parent]; lent != nil && parent != nil {
		return &thing{kind: kind, id: lent.id, own: parent.own, as: parent.as, scene: sc}, nil
	}
	return nil, err
}

// alias reaches a thing by another key, as /products/by-sku/{sku} does. That is the run's own only if the key has its marker.
func (run *checkRun) alias(ctx context.Context, op *contract.Operation, kind, shown *resource.Kind, sc scene) (th *thing, err error) {
	if th = sc.things[shown]; th == nil {
		th, err = run.find(ctx, op, shown, sc)
	}
	if th == nil {
		return nil, err
	}
	key := memberCalled(th.row, kind.ID.Name)
	if key == nil && resource.IsID(kind.ID.Name) {
		key = th.id
	}
	if key == nil || !op.Safe() && !run.ledger.IsMadeUp(key) {
		return nil, nil
	}
	sc.things[shown] = th
	return &thing{kind: kind, id: key, as: th.as, scene: sc, guessed: kind.AliasOf == nil && run.shows[op] == nil}, nil
}

// makerOf is the operation that may be called to make a thing of the kind, or nil.
func (plan *planner) makerOf(kind *resource.Kind) *contract.Operation {
	maker := kind.Create
	if maker == nil && kind.AliasOf == nil && kind.ID != nil && resource.HasManyValues(kind.ID.Schema) {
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
	if kept, has := run.Learnt.kept.get(key); has {
		return new(*kept), nil
	}
	th, _, err := run.create(ctx, kind, sc, nil)
	if th != nil && !run.callable(kind.Remove) && kind.Parent == nil && len(run.Graph.References(run.makerOf(kind))) == 0 {
		run.Learnt.kept.set(key, new(*th))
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
	if len(set) == 0 && sc.as == "" {
		run.noteObstacle(kind, reply, made, err)
	}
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
	// Some services take a child of a parent that does not exist, and then cannot show it.
	if parent := sc.things[kind.Parent]; parent != nil && parent.guessed && run.obstacle(kind.Parent) != "" {
		return r, check.Skipf("%s", run.obstacle(kind.Parent))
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
	th.scene = sc.with(th).withKeys(made.keys)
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
	reply, err := run.t.Send(ctx, lenient(r))
	if err != nil || !accepted(reply) {
		return nil, onlyFailure(err)
	}
	for _, listed := range rowsIn(reply.Body, kind) {
		if candidates := candidatesIn(listed, kind, run.keysOf(r), ""); len(candidates) > 0 {
			at := run.pathOf(ctx, kind, sc.as, candidates)
			th := &thing{kind: kind, id: at[kind], as: sc.as, row: listed}
			th.scene = sc.with(th).withKeys(at)
			return th, nil
		}
	}
	return nil, nil
}

// pathOf finds out, once for each kind, which member of a listed row its path takes.
func (run *checkRun) pathOf(ctx context.Context, kind *resource.Kind, as string, candidates []candidate) keys {
	if len(candidates) == 1 || kind.IDField() != "" && (kind.Parent == nil || kind.Parent.PartOf == nil) {
		return candidates[0].keys
	}
	for _, one := range candidates[:min(len(candidates), maxCandidates)] {
		reply := run.look(ctx, kind.Read, as, one.keys)
		if shown, _ := rowIn(reply.Body, kind); accepted(reply) && isSameThing(shown, one, kind) {
			kind.SetIDField(one.member)
			return one.keys
		}
	}
	return candidates[0].keys
}

// pagesBefore is how much of a list is read to learn what was there before a create.
const pagesBefore = 2

// listed returns the ids at the start of a list. It is nil only where no list could be read.
func (run *checkRun) listed(ctx context.Context, kind *resource.Kind, as string, given keys) []any {
	list := run.rows(ctx, kind, as, given, pagesBefore)
	if list.first == nil || !accepted(list.first) {
		return nil
	}
	ids := []any{}
	for _, listed := range list.rows {
		ids = append(ids, idOf(listed, kind))
	}
	return ids
}

// rows reads a kind's list for another call's sake.
func (run *checkRun) rows(ctx context.Context, kind *resource.Kind, as string, given keys, pages int) listing {
	if !run.callable(kind.List) {
		return listing{}
	}
	r, err := run.at(kind.List, as, given)
	if err != nil {
		return listing{}
	}
	return run.walk(r, kind, nil, pages, func(r check.Request) *exchange.Reply { return run.quietly(ctx, r) })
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
