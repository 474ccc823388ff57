package rules

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

func (x *tester) created(inst *setup.Instance, odd bool) {
	x.readBack(inst, write{op: x.MakerOf(inst.Kind), reply: inst.Reply, sent: inst.Sent, odd: odd})
}

func (x *tester) tryCreate(op *contract.Operation) {
	kind, fixtures := x.Graph.Subject(op), setup.NewFixtures("")
	first := x.make(kind, fixtures)
	x.created(first, false)
	x.agreeWithViews(ruleCreate, op, first)
	made := []*setup.Instance{first}
	// Other values, then the gates, then the least that each field may hold.
	sets := []setup.Row{{}, {}, {}}
	for _, field := range x.FreeFields(op) {
		if value, ok := x.Variant(field, 0); ok && setup.IsStateField(field.Name) {
			sets[1][field.Name] = value
		} else if zero, ok := x.zeroOf(field); ok && !setup.IsEmpty(zero) {
			sets[2][field.Name] = zero
		}
	}
	for i, set := range sets {
		if i > 0 && len(set) == 0 {
			continue
		}
		inst, reply := x.submit(x.draft(kind, fixtures, set), fixtures)
		if inst == nil {
			continue
		}
		if slices.ContainsFunc(made, func(other *setup.Instance) bool { return setup.SameID(other.ID, inst.ID) }) {
			x.judge(reply.Status == http.StatusCreated && len(markersOf(inst)) > 0, reply, "two requests that differ each made a thing, and both have the id %v", inst.ID)
			return
		}
		x.created(inst, false)
		made = append(made, inst)
	}
	x.tryOffsets(kind, fixtures)
	x.untouched(first, "others were created")
}

// tryOffsets writes each time in another zone. It may come back in any zone, but not with the same clock in a different one.
func (x *tester) tryOffsets(kind *resource.Kind, fixtures setup.Fixtures) {
	const clock = "2006-01-02T15:04"
	r, zoned := x.draft(kind, fixtures, nil), setup.Row{}
	for _, field := range x.FreeFields(r.Operation) {
		if at, err := time.Parse(time.RFC3339, expression.Text(x.FieldsOf(r)[field.Name])); err == nil && setup.HasFormat(field.Schema, "date-time") {
			zoned[field.Name] = at.In(time.FixedZone("", -3*60*60)).Format(time.RFC3339)
		}
	}
	if len(zoned) == 0 {
		return
	}
	inst, reply := x.submit(x.WithFields(r, zoned), fixtures)
	if inst == nil {
		return
	}
	x.read(inst)
	for _, field := range x.FreeFields(r.Operation) {
		sent, got := expression.Text(zoned[field.Name]), expression.Text(inst.Row[field.Name])
		given, errGiven := time.Parse(time.RFC3339, sent)
		kept, errKept := time.Parse(time.RFC3339, got)
		if errGiven == nil && errKept == nil && kept.Format(clock) == given.Format(clock) && kept.Sub(given).Abs() > time.Minute {
			x.judge(!guess.SaysWallClock.MatchString(field.Schema.Description()), reply,
				"%s accepted %s = %s, and it is read back as %s, which is another time", r.Operation.Name, field.Name, sent, got)
		}
	}
}

// zeroOf is the value that code most often takes for no value at all, if the field may have it.
func (plan *planner) zeroOf(field resource.Field) (any, bool) {
	for _, zero := range []any{false, 0, []any{}, ""} {
		if setup.IsType(field.Schema, jsonvalue.Type(zero)) || zero == 0 && setup.IsType(field.Schema, "number") {
			return zero, plan.Data.Fits(field.Schema, zero)
		}
	}
	return nil, false
}

// untouched fails if a thing has lost the text that it was given, since other things were written.
func (x *tester) untouched(inst *setup.Instance, since string) {
	before := inst.Row
	after, reply := x.read(inst)
	if after == nil && setup.Denied(reply) && x.Callable(inst.Kind.Read) && x.mayBeHidden(inst) == "" && reply.Status != http.StatusForbidden {
		x.broke(reply, "%s is gone, since %s", inst, since)
	}
	for _, name := range slices.Sorted(maps.Keys(inst.Sent)) {
		// What was given as an id may be shown as that whole thing, which has text and a life of its own.
		ownText := guard.Marker.MatchString(expression.Text(inst.Sent[name])) && guard.Marker.MatchString(expression.Text(before[name]))
		if after != nil && ownText && !setup.Alike(before[name], after[name]) && !setup.Volatile(name) {
			x.broke(reply, "%s of %s went from %s to %s, since %s", name, inst, x.T.Show(before[name]), x.T.Show(after[name]), since)
		}
	}
}

// sibling is another thing under the same parents, or nil.
func (x *tester) sibling(inst *setup.Instance) *setup.Instance {
	other, _ := x.tryMake(inst.Kind, inst.Fixtures.Above(inst.Kind), nil)
	if other == nil || setup.SameID(other.ID, inst.ID) {
		return nil
	}
	x.settled(other)
	return other
}

func (x *tester) tryUpdate(op *contract.Operation) {
	inst := x.make(x.Graph.Subject(op), setup.NewFixtures(""))
	x.settled(inst)
	other := x.sibling(inst)
	for _, view := range setup.ViewsOf(inst.Kind) { // a cache is stale only once it has been filled
		if r, aimed := x.viewRequest(view, inst); aimed {
			x.inView(view, r, inst)
		}
	}
	var last *exchange.Reply
	tried := 0
	change := func(name string, value any) {
		if last = x.update(inst, op, setup.Row{name: value}, false); setup.Accepted(last) {
			tried++
		}
	}
	changeEach := func(fields []resource.Field) {
		for _, field := range fields {
			if value, ok := x.Another(field, inst.Row[field.Name]); ok {
				change(field.Name, value)
			}
		}
	}
	fields := x.Editable(op)
	plain := slices.DeleteFunc(slices.Clone(fields), func(field resource.Field) bool { return setup.IsStateField(field.Name) })
	changeEach(plain)
	changeEach(plain[:min(len(plain), 1)])
	x.agreeWithViews(ruleUpdate, op, inst)
	for _, field := range fields[len(plain):] {
		was := inst.Row[field.Name]
		changeEach([]resource.Field{field})
		changeEach(plain[:min(len(plain), 1)])
		if x.Data.Fits(field.Schema, was) && was != nil {
			change(field.Name, was)
		}
	}
	for _, field := range plain {
		x.leaveOut(inst, op, field)
		if zero, ok := x.zeroOf(field); ok && !setup.IsZero(inst.Row[field.Name]) {
			change(field.Name, zero)
		}
		if x.Data.Fits(field.Schema, nil) && !field.Schema.IsWriteOnly() {
			changeEach([]resource.Field{field})
			change(field.Name, nil)
		}
	}
	if other != nil {
		x.untouched(other, fmt.Sprintf("%s was changed", inst))
	}
	x.triedSome(tried, op, last)
}

// leaveOut sends an update without a field, which a PUT that is said to replace must clear, and without a member of an
// object, which a merge patch must keep.
func (x *tester) leaveOut(inst *setup.Instance, op *contract.Operation, field resource.Field) {
	name, was := field.Name, inst.Row[field.Name]
	members, _ := was.(setup.Row)
	switch {
	case op.Method == http.MethodPut && replaces(op) && strings.Contains(setup.Prose(op)+strings.ToLower(op.Name), "replace") && !field.Required && !setup.Identifying(field) && guard.Marker.MatchString(expression.Text(was)):
		r := x.edit(inst, op, nil)
		delete(x.FieldsOf(r), name)
		if reply := x.ask(r); setup.Accepted(reply) && !x.await(func() bool { return !jsonvalue.Equal(x.settled(inst)[name], was) }) {
			x.broke(reply, "%s is said to replace the thing, and it keeps %s, which the request left out", op.Name, name)
		}
		delete(inst.Sent, name)
	case op.Method == http.MethodPatch && len(members) > 1 && (mergesPatch(op) || guess.SaysMembersStay.MatchString(field.Schema.Description())):
		sent, _ := inst.Sent[name].(setup.Row)
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(sent)), func(member string) bool { return setup.IsZero(members[member]) })
		if len(names) < 2 {
			return
		}
		if reply := x.ask(x.edit(inst, op, setup.Row{name: setup.Row{names[0]: members[names[0]]}})); setup.Accepted(reply) {
			if now, _ := x.settled(inst)[name].(setup.Row); setup.IsZero(now[names[1]]) {
				x.broke(reply, "%s is said to merge, and named only %s.%s, and %s is gone", op.Name, name, names[0], names[1])
			}
		}
	}
}

// triedSome keeps a check from passing where its operation accepted nothing.
func (x *tester) triedSome(accepted int, op *contract.Operation, last *exchange.Reply) {
	switch {
	case last == nil:
		x.f.Skipf("no field of %s has a second value to try", op.Name)
	case accepted == 0:
		x.f.Skipf("%s refuses each generated request, the last with %s; pin values.operations.%[1]s to one that works", op.Name, x.T.Got(last))
	}
}
