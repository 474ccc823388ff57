package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func (plan *planner) filtersThings(op *contract.Operation) bool {
	return op.Safe() && plan.tellsCallersApart(op) && len(plan.exposed(op)) > 0 && !setup.Streams(op) && len(plan.openQueries(op)) > 0
}

// openQueries are the parameters of a list that may change which rows it has.
func (plan *planner) openQueries(op *contract.Operation) []*contract.Parameter {
	p := plan.PagerOf(op)
	return slices.DeleteFunc(slices.Clone(plan.Graph.Selectors(op)), func(q *contract.Parameter) bool {
		return q == p.Size || q == p.Cursor || q == p.Offset || q == p.Number
	})
}

func (x *tester) tryAccessByFilter(op *contract.Operation) {
	x.needOthers()
	judged := false
	for _, kind := range x.exposed(op) {
		fixtures := setup.NewFixtures("")
		inst := x.owners(kind, fixtures, nil)
		if inst == nil {
			continue
		}
		for _, identity := range x.others(inst.As) {
			reason := x.hidden(inst, identity, op)
			if s := x.visibilityOf(inst, identity); reason == "" && s.unlisted && s.read == nil {
				reason = "its plain list hides it"
			}
			if reason == "" {
				continue
			}
			r := setup.As(identity, x.request(op, inst.Fixtures.With(inst)))
			if _, seen := x.sees(r, inst); seen {
				continue // no filter is needed, which is another rule's to say
			}
			judged = true
			for _, query := range x.queriesFor(op, inst) {
				if reply, seen := x.sees(setup.WithQuery(r, query), inst); seen {
					x.judge(!guess.SaysPublic.MatchString(setup.Prose(op)), reply, "with %s, %s shows %s to %s, though %s", x.T.Show(query), op.Name, inst, identity, reason)
				}
			}
		}
	}
	if !judged {
		x.f.Skipf("none of the owner's things is hidden from another identity, so there is nothing to keep it from")
	}
}

// queriesFor lists the values of each parameter that could choose a thing: its own fields, and each of an enum.
func (x *tester) queriesFor(op *contract.Operation, inst *setup.Instance) []setup.Row {
	var queries []setup.Row
	for _, p := range x.openQueries(op) {
		one := cmp.Or(resource.Items(p.Schema), p.Schema)
		values := resource.Choices(one)
		values = append(values[:min(len(values), maxStates)], setup.MemberCalled(inst.Row, p.Name), setup.MemberCalled(inst.Row, p.Name+" id"))
		if reference := x.Graph.Referent(op, p.Name, p.Schema); inst.Fixtures.Instances[reference.Kind] != nil {
			values = append(values, inst.Fixtures.Instances[reference.Kind].ID, setup.MemberCalled(inst.Fixtures.Instances[reference.Kind].Row, reference.Key))
		}
		for _, name := range slices.Sorted(maps.Keys(inst.Row)) {
			switch value := inst.Row[name]; {
			case guess.Search.MatchString(resource.Plain(p.Name)) && guard.Marker.MatchString(expression.Text(value)),
				guess.Person.MatchString(resource.Plain(p.Name)) && guess.Person.MatchString(resource.Plain(name)),
				resource.Stem(p.Name) == resource.Stem(name):
				items, _ := value.([]any)
				values = append(append(values, value, jsonvalue.Node{Value: value}.Get("id").Value), items...)
			}
		}
		for i, value := range values {
			if kind := jsonvalue.Type(value); value != nil && kind != "object" && kind != "array" && !contract.Among(values[:i], value) && x.Data.Fits(one, value) && !x.Pinned(op, p) {
				queries = append(queries, filter{parameter: p}.query(value))
			}
		}
	}
	return queries
}

func (plan *planner) refersToThings(op *contract.Operation) bool {
	return !op.Safe() && plan.tellsCallersApart(op) && plan.Graph.Subject(op).Form != "" && len(plan.Graph.References(op)) > 0
}

func (x *tester) tryAccessByReference(op *contract.Operation) {
	x.needOthers()
	judged := false
	for _, reference := range x.Graph.References(op) {
		inst := x.owners(reference.Kind, setup.NewFixtures(""), nil)
		if inst == nil || !inst.Own {
			continue
		}
		for _, identity := range x.others(inst.As) {
			if reason := x.hidden(inst, identity, op); reason != "" && x.referAs(identity, op, reference, inst, reason) {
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
func (x *tester) referAs(identity string, op *contract.Operation, reference resource.Reference, inst *setup.Instance, reason string) bool {
	kind := x.Graph.Subject(op)
	var located check.Request
	own := func() (fixtures setup.Fixtures, ok bool) {
		fixtures = setup.NewFixtures(identity)
		err := x.f.Try(func() {
			if x.Creates(op) {
				located = x.draft(kind, fixtures, nil)
			} else {
				fixtures = x.ready(op, kind, fixtures).Fixtures
				located = x.request(op, fixtures)
			}
		})
		x.f.Must(setup.OnlyFailure(err))
		return fixtures, err == nil
	}
	fixtures, ok := own()
	if !ok {
		return false
	}
	if _, control, _, err := x.SendUntilAccepted(x.f.Context(), setup.Lenient(located), fixtures, nil); err != nil || !setup.Accepted(control) {
		x.f.Must(setup.OnlyFailure(err))
		return false
	}
	if fixtures, ok = own(); !ok {
		return false
	}
	r, err := x.Compose(x.f.Context(), located, fixtures, x.StrategyFor(op))
	x.f.Must(err)
	if x.Updates(op) {
		r = x.edit(fixtures.Instances[kind], op, nil)
	}
	if !x.putReference(x.FieldsOf(r), x.Graph.Input(op).Schema, reference, inst, 0) {
		return false
	}
	reply := x.ask(r)
	shown, _ := setup.RowIn(reply.Body, kind)
	if setup.Accepted(reply) && (hasMarker(string(reply.Raw), inst) || carries(shown, reference.Field, inst)) {
		meant := guess.Counterpart.MatchString(resource.Plain(reference.Field)) || guess.Counterpart.MatchString(inst.Kind.Name) && !guess.Person.MatchString(reference.Field)
		x.judge(!meant, reply, "%s lets %s name the owner's thing in %s, though %s", op.Name, identity, reference.Field, reason)
	}
	return true
}

// putReference names a thing in the first place that a reference has in a body, and reports whether it found one.
func (x *tester) putReference(value any, s *contract.Schema, reference resource.Reference, inst *setup.Instance, depth int) bool {
	if items, isList := value.([]any); isList && len(items) > 0 {
		value, s = items[0], resource.Items(s)
	}
	object, _ := value.(setup.Row)
	if own := resource.Property(s, reference.Field); object != nil && own != nil {
		object[reference.Field] = x.NameOf(x.op, inst, reference, own)
		return true
	}
	return object != nil && depth < setup.MaxDepth && slices.ContainsFunc(resource.Fields(s), func(field resource.Field) bool {
		return x.putReference(object[field.Name], field.Schema, reference, inst, depth+1)
	})
}

// carries reports whether a value has the thing's id under that name, at any depth.
func carries(value any, name string, inst *setup.Instance) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return carries(item, name, inst) })
	}
	object, _ := value.(setup.Row)
	for key, member := range object {
		ids, isList := member.([]any)
		if !isList {
			ids = []any{member}
		}
		if key == name && slices.ContainsFunc(ids, func(id any) bool { return setup.SameID(id, inst.ID) || setup.SameID(id, inst.Row["id"]) }) || carries(member, name, inst) {
			return true
		}
	}
	return false
}
