package rules

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// statedUnique reports whether the contract says that no two things share a field.
func (plan *planner) statedUnique(op *contract.Operation, field resource.Field) bool {
	for _, said := range []string{field.Schema.Description(), resource.Property(plan.Graph.Subject(op).Schema, field.Name).Description()} {
		if guess.SaysUnique.MatchString(said) {
			return !guess.SaysNotUnique.MatchString(said)
		}
	}
	said := ""
	if conflict := op.Response(http.StatusConflict); conflict != nil {
		said = strings.ToLower(conflict.Description)
	}
	for sentence := range strings.SplitSeq(setup.Prose(op), ".") {
		if guess.SaysUnique.MatchString(sentence) && !guess.SaysNotUnique.MatchString(sentence) && !strings.Contains(sentence, "idempotency") {
			said += ". " + sentence
		}
	}
	// Where two fields are named, it may be the pair that is unique.
	named := slices.DeleteFunc(plan.FreeFields(op), func(other resource.Field) bool { return !setup.Mentions(said, other.Name) })
	return guess.SaysTaken.MatchString(said) && setup.Mentions(said, field.Name) && !strings.Contains(said, "idempotency "+field.Name) && (len(named) == 1 || !strings.Contains(said, " and "))
}

// demandsUnique reports whether a second thing with the same value admits no legal reading.
func (plan *planner) demandsUnique(op *contract.Operation, field resource.Field) bool {
	return op.Lists("409") || !guess.SaysUniqueName.MatchString(field.Schema.Description()+resource.Property(plan.Graph.Subject(op).Schema, field.Name).Description())
}

func (plan *planner) mayConflict(op *contract.Operation) bool {
	return op == plan.Graph.Subject(op).Create && (op.Lists("409") || slices.ContainsFunc(plan.FreeFields(op), func(field resource.Field) bool {
		return setup.Identifying(field) && plan.statedUnique(op, field)
	}))
}

func (x *tester) tryUnique(op *contract.Operation) {
	kind, fixtures := x.Graph.Subject(op), setup.NewFixtures("")
	first := x.make(kind, fixtures)
	x.settled(first)
	second, reply := x.insist(kind, fixtures, nil)
	if reply.Status == http.StatusConflict { // one for each parent, or for each thing that it refers to
		if !saysTaken(op, reply) { // it may have run out of something, such as stock
			x.f.Skipf("a second create for the same things got %s, which does not say that there can be only one", x.T.Got(reply))
		}
		x.raceToCreate(kind, func(setup.Fixtures) setup.Row { return nil }, "for the same things")
		return
	}
	judged := second != nil && x.tryTakenTime(op, first, second)
	for _, field := range x.FreeFields(op) {
		name, value := field.Name, first.Sent[field.Name]
		if second == nil || !setup.Identifying(field) || value == nil || !setup.Alike(value, first.Row[name]) || setup.Alike(value, second.Sent[name]) {
			continue
		}
		sharing := func(inst *setup.Instance) bool {
			return inst != nil && !setup.SameID(inst.ID, first.ID) && jsonvalue.Equal(x.settled(inst)[name], first.Row[name])
		}
		duplicated, reply := x.insist(kind, fixtures, setup.Row{name: value})
		if sharing(duplicated) && x.statedUnique(op, field) {
			x.judge(x.demandsUnique(op, field), reply, "the contract says that %s is unique, and %s and %s both have %s", name, first, duplicated, x.T.Show(value))
		}
		if !setup.Refused(reply) || setup.Denied(reply) {
			continue
		}
		judged = true
		if shouted := strings.ToUpper(expression.Text(value)); x.Data.Fits(field.Schema, shouted) {
			if duplicated, reply = x.submit(x.draft(kind, fixtures, setup.Row{name: shouted}), fixtures); sharing(duplicated) {
				x.broke(reply, "a %s that is taken is refused, and yet in upper case it is accepted, and kept as the same value", name)
			} else if duplicated != nil && !setup.SameID(duplicated.ID, first.ID) && guess.SaysAnyCase.MatchString(field.Schema.Description()) && x.statedUnique(op, field) {
				x.broke(reply, "the contract says that %s is unique in any letter case, and one that is taken is accepted in upper case", name)
			}
		}
		x.renameTo(first, field, sharing)
		x.raceToCreate(kind, func(fixtures setup.Fixtures) setup.Row {
			return setup.Row{name: x.FieldsOf(x.draft(kind, fixtures, nil))[name]}
		}, "with one "+name)
	}
	if !judged {
		x.f.Skipf("%s takes the same value twice in each field that was tried, so none is known to be unique", op.Name)
	}
}

// insist tries a refused create again with its other values made up anew, since two, such as days, may be the same by chance.
func (x *tester) insist(kind *resource.Kind, fixtures setup.Fixtures, set setup.Row) (inst *setup.Instance, reply *exchange.Reply) {
	for range 4 {
		if inst, reply = x.submit(x.draft(kind, fixtures, set), fixtures); !setup.Refused(reply) {
			break
		}
	}
	return inst, reply
}

// tryTakenTime is for things of which only one may be at a time, as bookings are. It reports whether these are such.
func (x *tester) tryTakenTime(op *contract.Operation, first, second *setup.Instance) bool {
	kind, fixtures := first.Kind, first.Fixtures.With(first)
	timesOf := func(fields setup.Row) setup.Row {
		times := setup.Row{}
		for _, field := range x.FreeFields(op) {
			if field.Required && (setup.HasFormat(field.Schema, "date") || setup.HasFormat(field.Schema, "date-time")) {
				times[field.Name] = fields[field.Name]
			}
		}
		return times
	}
	taken := timesOf(first.Sent)
	if len(taken) == 0 {
		return false
	}
	refused := x.draft(kind, fixtures, taken)
	if _, reply := x.submit(refused, fixtures); reply.Status != http.StatusConflict {
		return false
	}
	if another, _ := x.insist(kind, fixtures, nil); another == nil { // then it was not the time
		return false
	}
	x.moveToTakenTime(second, x.FieldsOf(refused), taken)
	x.raceToCreate(kind, func(fixtures setup.Fixtures) setup.Row { return timesOf(x.FieldsOf(x.draft(kind, fixtures, nil))) }, "for the same time")
	return true
}

// moveToTakenTime gives a thing, by each update that lists a 409, all the values of a create that was refused with one.
func (x *tester) moveToTakenTime(inst *setup.Instance, refused, taken setup.Row) {
	for _, op := range inst.Kind.Updates() {
		if !x.Callable(op) || !op.Lists("409") {
			continue
		}
		set := setup.Row{}
		for _, field := range x.Editable(op) {
			if value, has := refused[field.Name]; has {
				set[field.Name] = value
			}
		}
		x.settled(inst)
		reply := x.ask(x.edit(inst, op, set))
		shown := x.settled(inst)
		differs := slices.ContainsFunc(slices.Collect(maps.Keys(refused)), func(name string) bool {
			return !setup.Alike(refused[name], shown[name]) || taken[name] != nil && !setup.SameInstant(taken[name], shown[name])
		})
		if setup.Accepted(reply) && !differs {
			x.broke(reply, "a create is refused for %s, which is taken, and yet %s moves %s there", x.T.Show(taken), op.Name, inst)
		}
	}
}

// saysTaken reports whether a conflict, or what the contract says of it, is about a thing that exists.
func saysTaken(op *contract.Operation, conflict *exchange.Reply) bool {
	said := string(conflict.Raw)
	if documented := op.Response(conflict.Status); documented != nil {
		said += " " + documented.Description
	}
	return guess.SaysTaken.MatchString(strings.ToLower(said)) || guess.SaysOnlyOne.MatchString(said+" "+setup.Prose(op))
}

// renameTo gives another thing, by each update, a value that a create would have refused.
func (x *tester) renameTo(first *setup.Instance, field resource.Field, sharing func(*setup.Instance) bool) {
	for _, op := range first.Kind.Updates() {
		if !x.Callable(op) || !slices.ContainsFunc(x.Editable(op), func(own resource.Field) bool { return own.Name == field.Name }) {
			continue
		}
		other, _ := x.tryMake(first.Kind, first.Fixtures.With(first), nil)
		if other == nil {
			return
		}
		x.settled(other)
		if reply := x.ask(x.edit(other, op, setup.Row{field.Name: first.Sent[field.Name]})); setup.Accepted(reply) && sharing(other) {
			x.broke(reply, "a create refuses a %s that is taken, and yet %s gives %s that of %s", field.Name, op.Name, other, first)
		}
	}
}

// raceToCreate sends at once some creates of which, in turn, only one would be accepted.
func (x *tester) raceToCreate(kind *resource.Kind, shared func(setup.Fixtures) setup.Row, how string) {
	for range rounds {
		fixtures := setup.NewFixtures("")
		set := shared(fixtures)
		var requests []check.Request
		for range copies {
			requests = append(requests, x.draft(kind, fixtures, set))
		}
		replies, made := x.together(requests...)
		var ids []any
		for i, one := range made {
			if one != nil && !slices.ContainsFunc(ids, func(id any) bool {
				return setup.SameID(id, one.ID) && replies[i].Status != http.StatusCreated
			}) {
				ids = append(ids, one.ID)
			}
			if len(ids) > 1 {
				x.broke(replies[i], "in turn, a second create %s is refused; of %d sent at once, more than one is accepted", how, copies)
			}
		}
	}
}
