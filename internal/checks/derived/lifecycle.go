package derived

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

func (x *tester) created(th *thing, odd bool) {
	x.readBack(th, write{op: x.makerOf(th.kind), reply: th.reply, sent: th.sent, odd: odd})
}

func (x *tester) tryCreate(op *contract.Operation) {
	kind, sc := x.Graph.Subject(op), newScene("")
	first := x.make(kind, sc)
	x.created(first, false)
	x.agreeWithViews(ruleCreate, op, first)
	made := []*thing{first}
	// Other values, then the gates, then the least that each field may hold.
	sets := []row{{}, {}, {}}
	for _, field := range x.freeFields(op) {
		if value, ok := x.variant(field, 0); ok && isGate(field.Name) {
			sets[1][field.Name] = value
		} else if zero, ok := x.zeroOf(field); ok && !isEmpty(zero) {
			sets[2][field.Name] = zero
		}
	}
	for i, set := range sets {
		if i > 0 && len(set) == 0 {
			continue
		}
		th, reply := x.submit(x.draft(kind, sc, set), sc)
		if th == nil {
			continue
		}
		if slices.ContainsFunc(made, func(other *thing) bool { return sameID(other.id, th.id) }) {
			x.judge(reply.Status == http.StatusCreated && len(markersOf(th)) > 0, reply, "two requests that differ each made a thing, and both have the id %v", th.id)
			return
		}
		x.created(th, false)
		made = append(made, th)
	}
	x.untouched(first, "others were created")
}

// zeroOf is the value that code most often takes for no value at all, if the field may have it.
func (plan *planner) zeroOf(field resource.Field) (any, bool) {
	for _, zero := range []any{false, 0, []any{}, ""} {
		if isType(field.Schema, jsonvalue.Type(zero)) || zero == 0 && isType(field.Schema, "number") {
			return zero, plan.data.Fits(field.Schema, zero)
		}
	}
	return nil, false
}

// untouched fails if a thing has lost the text that it was given, since other things were written.
func (x *tester) untouched(th *thing, since string) {
	before := th.row
	after, reply := x.read(th)
	if after == nil && denied(reply) && x.callable(th.kind.Read) && x.mayBeHidden(th) == "" && reply.Status != http.StatusForbidden {
		x.broke(reply, "%s is gone, since %s", th, since)
	}
	for _, name := range slices.Sorted(maps.Keys(th.sent)) {
		if after != nil && guard.Marker.MatchString(expression.Text(before[name])) && !alike(before[name], after[name]) && !volatile(name) {
			x.broke(reply, "%s of %s went from %s to %s, since %s", name, th, x.t.Show(before[name]), x.t.Show(after[name]), since)
		}
	}
}

// sibling is another thing under the same parents, or nil.
func (x *tester) sibling(th *thing) *thing {
	other, _ := x.tryMake(th.kind, th.scene.above(th.kind), nil)
	if other == nil || sameID(other.id, th.id) {
		return nil
	}
	x.settled(other)
	return other
}

func (x *tester) tryUpdate(op *contract.Operation) {
	th := x.make(x.Graph.Subject(op), newScene(""))
	x.settled(th)
	other := x.sibling(th)
	for _, view := range viewsOf(th.kind) { // a cache is stale only once it has been filled
		if r, aimed := x.viewRequest(view, th); aimed {
			x.inView(view, r, th)
		}
	}
	var last *exchange.Reply
	tried := 0
	change := func(name string, value any) {
		if last = x.update(th, op, row{name: value}, false); accepted(last) {
			tried++
		}
	}
	changeEach := func(fields []resource.Field) {
		for _, field := range fields {
			if value, ok := x.another(field, th.row[field.Name]); ok {
				change(field.Name, value)
			}
		}
	}
	fields := x.editable(op)
	plain := slices.DeleteFunc(slices.Clone(fields), func(field resource.Field) bool { return isGate(field.Name) })
	changeEach(plain)
	changeEach(plain[:min(len(plain), 1)])
	x.agreeWithViews(ruleUpdate, op, th)
	for _, field := range fields[len(plain):] {
		was := th.row[field.Name]
		changeEach([]resource.Field{field})
		changeEach(plain[:min(len(plain), 1)])
		if x.data.Fits(field.Schema, was) && was != nil {
			change(field.Name, was)
		}
	}
	for _, field := range plain {
		x.leaveOut(th, op, field)
		if zero, ok := x.zeroOf(field); ok && !isZero(th.row[field.Name]) {
			change(field.Name, zero)
		}
		if x.data.Fits(field.Schema, nil) && !field.Schema.IsWriteOnly() {
			changeEach([]resource.Field{field})
			change(field.Name, nil)
		}
	}
	if other != nil {
		x.untouched(other, fmt.Sprintf("%s was changed", th))
	}
	x.triedSome(tried, op, last)
}

// leaveOut sends an update without a field, which a PUT that is said to replace must clear, and without a member of an
// object, which a merge patch must keep.
func (x *tester) leaveOut(th *thing, op *contract.Operation, field resource.Field) {
	name, was := field.Name, th.row[field.Name]
	members, _ := was.(row)
	switch {
	case op.Method == http.MethodPut && replaces(op) && strings.Contains(prose(op)+strings.ToLower(op.Name), "replace") && !field.Required && !identifying(field) && guard.Marker.MatchString(expression.Text(was)):
		r := x.edit(th, op, nil)
		delete(x.fieldsOf(r), name)
		if reply := x.ask(r); accepted(reply) && !x.await(func() bool { return !jsonvalue.Equal(x.settled(th)[name], was) }) {
			x.broke(reply, "%s is said to replace the thing, and it keeps %s, which the request left out", op.Name, name)
		}
		delete(th.sent, name)
	case op.Method == http.MethodPatch && mergesPatch(op) && len(members) > 1:
		sent, _ := th.sent[name].(row)
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(sent)), func(member string) bool { return isZero(members[member]) })
		if len(names) < 2 {
			return
		}
		if reply := x.ask(x.edit(th, op, row{name: row{names[0]: members[names[0]]}})); accepted(reply) {
			if now, _ := x.settled(th)[name].(row); now[names[1]] == nil {
				x.broke(reply, "a merge patch named only %s.%s, and %s is gone", name, names[0], names[1])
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
		x.f.Skipf("%s refuses each generated request, the last with %s; pin values.operations.%[1]s to one that works", op.Name, x.t.Got(last))
	}
}
