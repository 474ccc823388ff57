package derived

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func (plan *planner) filtersThings(op *contract.Operation) bool {
	return op.Safe() && plan.tellsCallersApart(op) && len(plan.exposed(op)) > 0 && !streams(op) && len(plan.openQueries(op)) > 0
}

// openQueries are the parameters of a list that may change which rows it has.
func (plan *planner) openQueries(op *contract.Operation) []*contract.Parameter {
	p := plan.pagerOf(op)
	return slices.DeleteFunc(slices.Clone(plan.Graph.Selectors(op)), func(q *contract.Parameter) bool {
		return q == p.size || q == p.cursor || q == p.offset || q == p.number
	})
}

func (x *tester) tryAccessByFilter(op *contract.Operation) {
	x.needOthers()
	judged := false
	for _, kind := range x.exposed(op) {
		sc := newScene("")
		th := x.owners(kind, sc, nil)
		if th == nil {
			continue
		}
		for _, identity := range x.others(th.as) {
			reason := x.hidden(th, identity, op)
			if s := x.sightOf(th, identity); reason == "" && s.unlisted && s.read == nil {
				reason = "its plain list hides it"
			}
			if reason == "" {
				continue
			}
			r := as(identity, x.request(op, th.scene.with(th)))
			if _, seen := x.sees(r, th); seen {
				continue // no filter is needed, which is another rule's to say
			}
			judged = true
			for _, query := range x.queriesFor(op, th) {
				if reply, seen := x.sees(withQuery(r, query), th); seen {
					x.judge(!publicly.MatchString(prose(op)), reply, "with %s, %s shows %s to %s, though %s", x.t.Show(query), op.Name, th, identity, reason)
				}
			}
		}
	}
	if !judged {
		x.f.Skipf("none of the owner's things is hidden from another identity, so there is nothing to keep it from")
	}
}

// queriesFor lists the values of each parameter that could choose a thing: its own fields, and each of an enum.
func (x *tester) queriesFor(op *contract.Operation, th *thing) []row {
	var queries []row
	for _, p := range x.openQueries(op) {
		one := cmp.Or(resource.Items(p.Schema), p.Schema)
		values := resource.Choices(one)
		values = append(values[:min(len(values), maxStates)], memberCalled(th.row, p.Name), memberCalled(th.row, p.Name+" id"))
		if reference := x.Graph.Referent(op, p.Name, p.Schema); th.scene.things[reference.Kind] != nil {
			values = append(values, th.scene.things[reference.Kind].id, memberCalled(th.scene.things[reference.Kind].row, reference.Key))
		}
		for _, name := range slices.Sorted(maps.Keys(th.row)) {
			switch value := th.row[name]; {
			case searchName.MatchString(resource.Plain(p.Name)) && guard.Marker.MatchString(expression.Text(value)),
				person.MatchString(resource.Plain(p.Name)) && person.MatchString(resource.Plain(name)),
				resource.Stem(p.Name) == resource.Stem(name):
				items, _ := value.([]any)
				values = append(append(values, value, jsonvalue.Node{Value: value}.Get("id").Value), items...)
			}
		}
		for i, value := range values {
			if kind := jsonvalue.Type(value); value != nil && kind != "object" && kind != "array" && !contract.Among(values[:i], value) && x.data.Fits(one, value) && !x.Pinned(op, p) {
				queries = append(queries, filter{parameter: p}.query(value))
			}
		}
	}
	return queries
}

var (
	person = regexp.MustCompile(`^(owner|user|customer|account|author|creator|createdby|tenant|org|member|buyer)`)
	// counterpart names a reference that is meant to name somebody else, or somebody else's thing.
	counterpart = regexp.MustCompile(`^to|recipient|receiver|target|destination|payee|assign|invit|user|member|friend|follow|seller|reviewer|coupon|promo|voucher`)
)

func (plan *planner) refersToThings(op *contract.Operation) bool {
	return !op.Safe() && plan.tellsCallersApart(op) && plan.Graph.Subject(op).Form != "" && len(plan.Graph.References(op)) > 0
}

func (x *tester) tryAccessByReference(op *contract.Operation) {
	x.needOthers()
	judged := false
	for _, reference := range x.Graph.References(op) {
		th := x.owners(reference.Kind, newScene(""), nil)
		if th == nil || !th.own {
			continue
		}
		for _, identity := range x.others(th.as) {
			if reason := x.hidden(th, identity, op); reason != "" && x.referAs(identity, op, reference, th, reason) {
				judged = true
			}
		}
	}
	if !judged {
		x.f.Skipf("no other identity can call %s and is kept from a thing that it could name", op.Name)
	}
}

// referAs has an identity make a call with things of its own, and then with one of the owner's among them.
// It reports whether the first was accepted.
func (x *tester) referAs(identity string, op *contract.Operation, reference resource.Reference, th *thing, reason string) bool {
	kind := x.Graph.Subject(op)
	var located check.Request
	own := func() (sc scene, ok bool) {
		sc = newScene(identity)
		err := x.f.Try(func() {
			if x.creates(op) {
				located = x.draft(kind, sc, nil)
			} else {
				sc = x.ready(op, kind, sc).scene
				located = x.request(op, sc)
			}
		})
		x.f.Must(onlyFailure(err))
		return sc, err == nil
	}
	sc, ok := own()
	if !ok {
		return false
	}
	if _, control, _, err := x.persist(x.f.Context(), lenient(located), sc, nil); err != nil || !accepted(control) {
		x.f.Must(onlyFailure(err))
		return false
	}
	if sc, ok = own(); !ok {
		return false
	}
	r, err := x.compose(x.f.Context(), located, sc, x.lessonFor(op))
	x.f.Must(err)
	if x.updates(op) {
		r = x.edit(sc.things[kind], op, nil)
	}
	if !x.putReference(x.fieldsOf(r), x.Graph.Input(op).Schema, reference, th, 0) {
		return false
	}
	reply := x.ask(r)
	shown, _ := rowIn(reply.Body, kind)
	if accepted(reply) && (hasMarker(string(reply.Raw), th) || carries(shown, reference.Field, th)) {
		meant := counterpart.MatchString(resource.Plain(reference.Field)) || counterpart.MatchString(th.kind.Name) && !person.MatchString(reference.Field)
		x.judge(!meant, reply, "%s lets %s name the owner's thing in %s, though %s", op.Name, identity, reference.Field, reason)
	}
	return true
}

// putReference names a thing in the first place that a reference has in a body, and reports whether it found one.
func (x *tester) putReference(value any, s *contract.Schema, reference resource.Reference, th *thing, depth int) bool {
	if items, isList := value.([]any); isList && len(items) > 0 {
		value, s = items[0], resource.Items(s)
	}
	object, _ := value.(row)
	if own := resource.Property(s, reference.Field); object != nil && own != nil {
		object[reference.Field] = x.nameOf(x.op, th, reference, own)
		return true
	}
	return object != nil && depth < maxDepth && slices.ContainsFunc(resource.Fields(s), func(field resource.Field) bool {
		return x.putReference(object[field.Name], field.Schema, reference, th, depth+1)
	})
}

// carries reports whether a value has the thing's id under that name, at any depth.
func carries(value any, name string, th *thing) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return carries(item, name, th) })
	}
	object, _ := value.(row)
	for key, member := range object {
		ids, isList := member.([]any)
		if !isList {
			ids = []any{member}
		}
		if key == name && slices.ContainsFunc(ids, func(id any) bool { return sameID(id, th.id) || sameID(id, th.row["id"]) }) || carries(member, name, th) {
			return true
		}
	}
	return false
}

// nested is the last kind in the operation's path that lies under another there, or that it lists under one.
func (plan *planner) nested(op *contract.Operation) *resource.Kind {
	kind := plan.Graph.Listed(op)
	if kind == nil && len(plan.Graph.Parameters(op)) > 1 {
		kind = plan.Graph.Last(op)
	}
	if kind == nil || kind.Parent == nil || kind.Create == nil || kind.Parent.Create == nil || len(plan.Graph.Parameters(op)) == 0 {
		return nil
	}
	return kind
}

func (plan *planner) hasParent(op *contract.Operation) bool { return plan.nested(op) != nil }

func (x *tester) tryWrongParent(op *contract.Operation) {
	kind := x.nested(op)
	child := x.ready(op, kind, newScene(""))
	if op == kind.List && !x.awaitListed(child, false) {
		x.f.Skipf("%s does not show a new thing under its own parent", op.Name)
	}
	for _, p := range x.Graph.Parameters(op) {
		above := x.Graph.Named(op, p)
		if parent := child.scene.things[above]; above == kind || parent == nil || !parent.own {
			continue
		}
		other := x.make(above, child.scene.above(above))
		sc := child.scene.with(other)
		if op.Safe() {
			if reply, seen := x.sees(x.request(op, sc), child); seen {
				x.broke(reply, "%s shows %s under %s, though it was made under %s", op.Name, child, other, child.scene.things[above])
			}
			continue
		}
		before := x.settled(child)
		r := x.request(op, sc)
		if x.updates(op) {
			r = x.edit(child, op, x.oneNewValue(op, child))
			r.Values.Path[p.Name] = other.id
		}
		reply, made := x.call(r)
		after, _ := x.read(child)
		if name := difference(before, after); after == nil || accepted(reply) && name != "" || made != nil && x.Graph.Made(op) != nil {
			x.broke(reply, "%s reaches %s through %s, though it was made under %s", op.Name, child, other, child.scene.things[above])
		}
	}
}
