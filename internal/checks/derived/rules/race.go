package rules

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

func (plan *planner) mayRace(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	return op == kind.Create || op == kind.Patch && len(plan.Editable(op)) > 1 || kind.Create != nil && op.Method == http.MethodPost && slices.Contains(kind.Actions, op)
}

func (x *tester) tryRace(op *contract.Operation) {
	switch kind := x.Graph.Subject(op); op {
	case kind.Create:
		x.raceCreates(kind)
	case kind.Patch:
		x.racePatches(kind)
	default:
		x.raceAction(kind, op)
	}
}

// raceCreates demands that each thing made at one instant has its own id, and its own fields.
func (x *tester) raceCreates(kind *resource.Kind) {
	fixtures := setup.NewFixtures("")
	x.make(kind, fixtures)
	var requests []check.Request
	for range copies {
		requests = append(requests, x.draft(kind, fixtures, nil))
	}
	replies, made := x.together(requests...)
	var instances []*setup.Instance
	for i, reply := range replies {
		inst := x.InstanceFrom(requests[i], reply, made[i], fixtures)
		if inst == nil {
			continue
		}
		if reply.Status == http.StatusCreated && len(markersOf(inst)) > 0 && slices.ContainsFunc(instances, func(other *setup.Instance) bool { return setup.SameID(other.ID, inst.ID) }) {
			x.broke(reply, "two creates that differ, sent at once, both got the id %v", inst.ID)
		}
		instances = append(instances, inst)
	}
	if len(instances) < 2 {
		x.f.Skipf("fewer than two of %d creates sent at once were accepted", copies)
	}
	for _, inst := range instances {
		x.created(inst, false)
	}
}

// racePatches demands that no update is lost, where each names a field of its own.
func (x *tester) racePatches(kind *resource.Kind) {
	inst, op, overlapped := x.make(kind, setup.NewFixtures("")), kind.Patch, false
	if slices.ContainsFunc(x.Graph.Input(op).Fields, func(field resource.Field) bool { return field.Required }) {
		x.f.Skipf("each %s names the same required fields, so the last one wins", op.Name)
	}
	x.settled(inst)
	var fields []resource.Field
	for _, field := range x.Editable(op) {
		if value, ok := x.Another(field, inst.Row[field.Name]); ok && !setup.IsStateField(field.Name) && len(fields) < copies && !setup.Identifying(field) || ok && len(fields) == 0 {
			if setup.Accepted(x.ask(x.edit(inst, op, setup.Row{field.Name: value}))) && setup.Alike(value, x.settled(inst)[field.Name]) {
				fields = append(fields, field)
			}
		}
	}
	for round := 0; round < rounds && len(fields) > 1; round++ {
		var requests []check.Request
		for _, field := range fields {
			value, _ := x.Another(field, inst.Row[field.Name])
			requests = append(requests, x.edit(inst, op, setup.Row{field.Name: value}))
		}
		before := inst.Row
		replies, _ := x.together(requests...)
		for i, reply := range replies {
			name := fields[i].Name
			if !setup.Accepted(reply) {
				continue
			}
			overlapped = true
			if !x.await(func() bool { return !jsonvalue.Equal(x.settled(inst)[name], before[name]) }) {
				x.broke(reply, "%d updates, each of a field of its own, were sent at once; that of %s was accepted, and is lost", len(replies), name)
			}
		}
	}
	if !overlapped {
		x.f.Skipf("%s has no two fields that can be set each by itself", op.Name)
	}
}

// raceAction demands one winner of an action that, in turn, is accepted once.
func (x *tester) raceAction(kind *resource.Kind, op *contract.Operation) {
	inst := x.ready(op, kind, setup.NewFixtures(""))
	if first, second := x.act(inst, op), x.ask(x.request(op, inst.Fixtures)); !setup.Accepted(first) || !setup.Refused(second) {
		x.f.Skipf("%s is not one that is accepted once, and then refused", op.Name)
	}
	for range rounds / 2 {
		inst = x.ready(op, kind, setup.NewFixtures(""))
		var requests []check.Request
		for range copies {
			requests = append(requests, x.request(op, inst.Fixtures))
		}
		replies, _ := x.together(requests...)
		if won := slices.DeleteFunc(replies, func(reply *exchange.Reply) bool { return !setup.Accepted(reply) }); len(won) > 1 {
			x.broke(won[1], "in turn, a second %s is refused; of %d sent at once, %d are accepted", op.Name, copies, len(won))
		}
	}
}
