package setup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// Instance is one that the run made, found in a list, or only has an id for.
type Instance struct {
	Kind     *resource.Kind
	ID       any
	Own      bool // the run made it
	Guessed  bool // nothing shows that it exists
	Deleted  bool
	As       string   // the identity that made or listed it; "" is the owner
	Fixtures Fixtures // its parents, what it refers to, and itself
	Sent     Row      // the latest value that was accepted for each field
	Row      Row      // as a reply last showed it
	Reply    *exchange.Reply
}

func (inst *Instance) String() string { return inst.Kind.Collection() + "/" + expression.Text(inst.ID) }

// Fixtures is the things that requests name, one of each kind, and the identity that makes those which are lacking.
type Fixtures struct {
	As        string
	Instances map[*resource.Kind]*Instance
}

// NewFixtures returns an empty set, whose things the identity will make.
func NewFixtures(as string) Fixtures { return Fixtures{as, map[*resource.Kind]*Instance{}} }

// With is a copy in which the thing stands for its kind.
func (fixtures Fixtures) With(inst *Instance) Fixtures {
	fixtures.Instances = maps.Clone(fixtures.Instances)
	fixtures.Instances[inst.Kind] = inst
	return fixtures
}

// withKeys adds, in place, the parents that only a thing's own path names.
func (fixtures Fixtures) withKeys(given keys) Fixtures {
	for kind, id := range given {
		if known := fixtures.Instances[kind]; id != nil && (known == nil || kind.PartOf != nil) {
			fixtures.Instances[kind] = &Instance{Kind: kind, ID: id, Fixtures: fixtures}
		}
	}
	return fixtures
}

// Above is new fixtures with only the parents that a thing of the kind has here.
func (fixtures Fixtures) Above(kind *resource.Kind) Fixtures {
	parents := NewFixtures(fixtures.As)
	for parent := kind.Parent; parent != nil && parents.Instances[parent] == nil && fixtures.Instances[parent] != nil; parent = parent.Parent {
		parents.Instances[parent] = fixtures.Instances[parent]
	}
	return parents
}

// find gives a path its thing. It makes one if it may, since one that is listed may go at any moment, and otherwise
// takes one from the list. A write never gets one from the list, not even as a parent. It is nil if there is none.
func (run *Run) find(ctx context.Context, op *contract.Operation, kind *resource.Kind, fixtures Fixtures) (inst *Instance, err error) {
	if !run.enter(run.finding, kind) {
		return nil, nil
	}
	defer delete(run.finding, kind)
	switch maker := run.MakerOf(kind); {
	case kind.PartOf != nil:
		return run.firstPart(ctx, op, kind, fixtures)
	case kind.AliasOf != nil:
		return run.alias(ctx, op, kind, kind.AliasOf, fixtures)
	case kind.Lender != nil && (maker == nil || maker == op):
		return run.borrow(ctx, kind, fixtures)
	case maker == op:
	case maker != nil && slices.Contains(kind.Actions, op): // a kept thing would be left in another state
		inst, _, err = run.Create(ctx, kind, fixtures, nil)
	case maker != nil:
		if inst = run.reuse(ctx, kind, fixtures); inst == nil {
			inst, err = run.obtain(ctx, kind, fixtures)
		}
	case kind.List == nil && op.Safe() && len(run.Shows[op]) > 0 && run.Shows[op][0] != kind:
		inst, err = run.alias(ctx, op, kind, run.Shows[op][0], fixtures)
	}
	if inst == nil && err == nil && op.Safe() {
		inst, err = run.Existing(ctx, kind, fixtures)
	}
	if inst != nil || err != nil || run.MakerOf(kind) != nil {
		return inst, err
	}
	if named := cmp.Or(run.Graph.NamedBy(kind), run.Graph.Namesake(kind), run.Graph.Holder(kind)); named != nil {
		return run.alias(ctx, op, kind, named, fixtures)
	}
	return nil, nil
}

// firstPart gives the owner of /repos/{owner}/{repo}, by finding a whole thing of that kind.
func (run *Run) firstPart(ctx context.Context, op *contract.Operation, kind *resource.Kind, fixtures Fixtures) (_ *Instance, err error) {
	whole := fixtures.Instances[kind.PartOf]
	if whole == nil {
		whole, err = run.find(ctx, op, kind.PartOf, fixtures)
	}
	if whole == nil {
		return nil, err
	}
	fixtures.Instances[kind.PartOf] = whole
	first := *cmp.Or(whole.Fixtures.Instances[kind], &Instance{})
	if first.ID != nil {
		return &first, nil
	}
	if named := run.Graph.NamedBy(kind); fixtures.Instances[named] != nil { // what the thing refers to, as in /books/{shelf_name}/{name}
		return run.alias(ctx, op, kind, named, fixtures)
	}
	return nil, nil
}

// borrow gives a link, such as a task's label, the id of the thing that it links to.
func (run *Run) borrow(ctx context.Context, kind *resource.Kind, fixtures Fixtures) (*Instance, error) {
	lent, err := run.obtain(ctx, kind.Lender, fixtures)
	if parent := fixtures.Instances[kind.Parent]; lent != nil && parent != nil {
		// That an author is a user is a guess, and a short id may as well be that of another's author.
		stem := resource.Stem(kind.Lender.Collection())
		named := resource.Stem(kind.Collection()) == stem || strings.HasPrefix(resource.Plain(kind.ID.Name), stem)
		sure := named || run.Ledger.IsMadeUp(lent.ID) || len(expression.Text(lent.ID)) >= tooLongToCollide
		return &Instance{Kind: kind, ID: lent.ID, Own: parent.Own && sure, As: parent.As, Fixtures: fixtures}, nil
	}
	return nil, err
}

// alias reaches a thing by another key, as /products/by-sku/{sku} does. That is the run's own only if the key has its marker.
func (run *Run) alias(ctx context.Context, op *contract.Operation, kind, shown *resource.Kind, fixtures Fixtures) (inst *Instance, err error) {
	if inst = fixtures.Instances[shown]; inst == nil {
		inst, err = run.find(ctx, op, shown, fixtures)
	}
	if inst == nil {
		return nil, err
	}
	key := MemberCalled(inst.Row, kind.ID.Name)
	if _, isObject := key.(Row); isObject {
		key = nil
	}
	if key == nil && (resource.IsID(kind.ID.Name) || shown == run.Graph.NamedBy(kind)) {
		key = inst.ID
	}
	if key == nil || !op.Safe() && !run.Ledger.IsMadeUp(key) {
		return nil, nil
	}
	fixtures.Instances[shown] = inst
	return &Instance{Kind: kind, ID: key, As: inst.As, Fixtures: fixtures, Guessed: kind.AliasOf == nil && run.Shows[op] == nil}, nil
}

// MakerOf is the operation that may be called to make a thing of the kind, or nil.
func (plan *Planner) MakerOf(kind *resource.Kind) *contract.Operation {
	maker := kind.Create
	if maker == nil && kind.AliasOf == nil && kind.ID != nil && resource.HasManyValues(kind.ID.Schema) {
		maker = kind.CreateAt
	}
	if !plan.Callable(maker) || plan.Known[maker.Name] {
		return nil
	}
	return maker
}

// maxFailedCreates is how often a kind that was never made is tried for another's sake. Each try may take a timeout.
const maxFailedCreates = 3

// obtain gives a thing of the run's own that is only there for another's sake. One that cannot be deleted is made once.
func (run *Run) obtain(ctx context.Context, kind *resource.Kind, fixtures Fixtures) (*Instance, error) {
	key := kind.Form + " " + fixtures.As
	if kept, has := run.Learnt.kept.Get(key); has {
		return new(*kept), nil
	}
	if failures, _ := run.Learnt.failedCreates.Get(kind); failures >= maxFailedCreates && fixtures.As == "" {
		return nil, nil
	}
	run.obtaining++
	inst, _, err := run.Create(ctx, kind, fixtures, nil)
	run.obtaining--
	if inst != nil && !run.Callable(kind.Remove) && kind.Parent == nil && len(run.Graph.References(run.MakerOf(kind))) == 0 {
		run.Learnt.kept.Set(key, new(*inst))
	}
	return inst, err
}

// Create makes a thing, after its parents and what it refers to. The thing is nil if that may not be done or is refused.
func (run *Run) Create(ctx context.Context, kind *resource.Kind, fixtures Fixtures, set Row) (*Instance, *exchange.Reply, error) {
	if !run.enter(run.making, kind) {
		return nil, nil, nil
	}
	defer delete(run.making, kind)
	r, err := run.Creating(ctx, kind, fixtures)
	if err != nil {
		return nil, nil, OnlyFailure(err)
	}
	r, reply, made, err := run.SendUntilAccepted(ctx, Lenient(r), fixtures, set)
	if len(set) == 0 && fixtures.As == "" {
		run.noteObstacle(kind, reply, made, err)
	}
	return run.InstanceFrom(r, reply, made, fixtures), reply, OnlyFailure(err)
}

// Creating is the request for a new thing, with its path filled in.
func (run *Run) Creating(ctx context.Context, kind *resource.Kind, fixtures Fixtures) (check.Request, error) {
	maker := run.MakerOf(kind)
	if maker == nil {
		return check.Request{}, check.Skipf("nothing may be called to make one of %s", kind.Name)
	}
	r, err := run.Valid(maker)
	if err != nil {
		return r, err
	}
	delete(fixtures.Instances, kind)
	defer delete(fixtures.Instances, kind)
	if kind.Lender != nil && run.finding[kind] { // the maker's own path must still be given the id of what it links to
		delete(run.finding, kind)
		defer func() { run.finding[kind] = true }()
	}
	if _, err := run.locate(ctx, &r, fixtures, nil); err != nil {
		return r, err
	}
	// Some services take a child of a parent that does not exist, and then cannot show it.
	if parent := fixtures.Instances[kind.Parent]; parent != nil && parent.Guessed && run.Obstacle(kind.Parent) != "" {
		return r, check.Skipf("%s", run.Obstacle(kind.Parent))
	}
	return r, run.CheckPath(r)
}

// InstanceFrom describes what a request made, or is nil.
func (run *Run) InstanceFrom(r check.Request, reply *exchange.Reply, made *Creation, fixtures Fixtures) *Instance {
	if made == nil || made.ID == nil {
		return nil
	}
	inst := &Instance{Kind: run.Graph.Subject(r.Operation), ID: made.ID, Own: true, As: r.As, Sent: maps.Clone(run.FieldsOf(r)), Reply: reply}
	if inst.Kind.ID == nil {
		return nil
	}
	inst.Row, _ = RowIn(reply.Body, inst.Kind)
	inst.Fixtures = fixtures.With(inst).withKeys(made.Keys)
	run.Made = append(run.Made, inst)
	return inst
}

// Existing takes a thing from its list, to read or to refer to.
func (run *Run) Existing(ctx context.Context, kind *resource.Kind, fixtures Fixtures) (*Instance, error) {
	if !run.Callable(kind.List) || !run.enter(run.listing, kind) {
		return nil, nil
	}
	defer delete(run.listing, kind)
	r, err := run.Valid(kind.List)
	if err == nil {
		_, err = run.locate(ctx, &r, fixtures, nil)
	}
	if err == nil { // its query may have to name a thing
		r, err = run.Compose(ctx, r, fixtures, RequestStrategy{})
	}
	if err != nil {
		return nil, OnlyFailure(err)
	}
	reply, err := run.T.Send(ctx, Lenient(r))
	if err != nil || !Accepted(reply) {
		return nil, OnlyFailure(err)
	}
	for _, listed := range RowsIn(reply.Body, kind) {
		if candidates := candidatesIn(listed, kind, run.KeysOf(r), ""); len(candidates) > 0 {
			at := run.pathOf(ctx, kind, fixtures.As, candidates)
			inst := &Instance{Kind: kind, ID: at[kind], As: fixtures.As, Row: listed}
			inst.Fixtures = fixtures.With(inst).withKeys(at)
			return inst, nil
		}
	}
	return nil, nil
}

// pathOf finds out, once for each kind, which member of a listed row its path takes.
func (run *Run) pathOf(ctx context.Context, kind *resource.Kind, as string, candidates []candidate) keys {
	if len(candidates) == 1 || kind.IDField() != "" && (kind.Parent == nil || kind.Parent.PartOf == nil) {
		return candidates[0].Keys
	}
	for _, one := range candidates[:min(len(candidates), maxCandidates)] {
		reply := run.look(ctx, kind.Read, as, one.Keys)
		if shown, _ := RowIn(reply.Body, kind); Accepted(reply) && isSameThing(shown, one, kind) {
			kind.SetIDField(one.member)
			return one.Keys
		}
	}
	return candidates[0].Keys
}

// pagesBefore is how much of a list is read to learn what was there before a create.
const pagesBefore = 2

// listed returns the ids at the start of a list. It is nil only where no list could be read.
func (run *Run) listed(ctx context.Context, kind *resource.Kind, as string, given keys) []any {
	list := run.rows(ctx, kind, as, given, pagesBefore)
	if list.First == nil || !Accepted(list.First) {
		return nil
	}
	ids := []any{}
	for _, listed := range list.Rows {
		ids = append(ids, IDOf(listed, kind))
	}
	return ids
}

// rows reads a kind's list for another call's sake.
func (run *Run) rows(ctx context.Context, kind *resource.Kind, as string, given keys, pages int) Listing {
	if !run.Callable(kind.List) {
		return Listing{}
	}
	r, err := run.at(kind.List, as, given)
	if err != nil {
		return Listing{}
	}
	return run.Walk(r, kind, nil, pages, func(r check.Request) *exchange.Reply { return run.quietly(ctx, r) })
}

// MemberCalled finds a member by its name in any case style, or by the end of that name, as sku for productSku.
func MemberCalled(object Row, name string) any {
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
