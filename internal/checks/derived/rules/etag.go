package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/jsonvalue"
)

const ifNoneMatch = "If-None-Match"

func (plan *planner) takesTag(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	changes := slices.ContainsFunc(kind.Updates(), plan.Updates) && kind.Read != nil
	return changes && (op == kind.Read && op.Lists("304") || (plan.Updates(op) || op == kind.Remove) && (op.Parameter("header", setup.IfMatch) != nil || op.Lists("412")))
}

func (x *tester) tagOf(inst *setup.Instance) string {
	x.settled(inst)
	_, reply := x.read(inst)
	if reply.Header.Get("ETag") == "" {
		x.f.Skipf("%s sends no ETag", inst.Kind.Read.Name)
	}
	return reply.Header.Get("ETag")
}

func (x *tester) tryTags(op *contract.Operation) {
	kind := x.Graph.Subject(op)
	inst := x.make(kind, setup.NewFixtures(""))
	update := op
	if !x.Updates(op) {
		update = kind.Updates()[slices.IndexFunc(kind.Updates(), x.Updates)]
	}
	stale, before := x.tagOf(inst), inst.Row
	changed := x.ask(x.edit(inst, update, x.oneNewValue(update, inst)))
	if changed.Status == http.StatusPreconditionFailed && !strings.HasPrefix(stale, "W/") {
		x.broke(changed, "%s refuses the tag that was just read, %s, with 412", update.Name, stale)
	}
	if !setup.Accepted(changed) || !x.await(func() bool { return setup.Difference(before, x.settled(inst)) != "" }) {
		x.f.Skipf("%s did not change a thing (%s), so no tag went stale", update.Name, x.T.Got(changed))
	}
	current := x.tagOf(inst)
	if op == kind.Read {
		if reply := x.ask(setup.As(inst.As, x.request(op, inst.Fixtures)).WithHeader(ifNoneMatch, stale)); reply.Status == http.StatusNotModified {
			x.judge(!strings.HasPrefix(stale, "W/") || stale != current, reply, "%s has changed, and the tag from before, %s, still gets 304", inst, stale)
		}
		if reply := x.ask(setup.As(inst.As, x.request(op, inst.Fixtures)).WithHeader(ifNoneMatch, current)); reply.Status != http.StatusNotModified {
			x.warnf(reply, "the current tag gets %d, where the contract has 304", reply.Status)
		}
		return
	}
	tagged := func(tag string) check.Request {
		if op == kind.Remove {
			return x.request(op, inst.Fixtures).WithHeader(setup.IfMatch, tag)
		}
		return x.edit(inst, op, x.oneNewValue(op, inst)).WithHeader(setup.IfMatch, tag)
	}
	if op != kind.Remove {
		x.actionsChangeTag(kind)
	}
	before = inst.Row
	r := tagged(stale)
	reply := x.ask(r)
	if setup.Accepted(reply) {
		x.broke(reply, "%s has changed, and a write with the tag from before, %s, is accepted with %d", inst, stale, reply.Status)
	}
	x.unmoved(inst, before, r, reply)
	for round := 0; round < rounds && op != kind.Remove; round++ {
		tag := x.tagOf(inst)
		var requests []check.Request
		for range copies {
			requests = append(requests, tagged(tag))
		}
		replies, _ := x.together(requests...)
		var won []setup.Row
		for i, reply := range replies {
			if setup.Accepted(reply) && !slices.ContainsFunc(won, func(other setup.Row) bool { return jsonvalue.Equal(other, x.FieldsOf(requests[i])) }) {
				won = append(won, x.FieldsOf(requests[i]))
			}
			if len(won) > 1 {
				x.broke(reply, "of %d writes sent at once with the tag %s, more than one is accepted", copies, tag)
			}
		}
		if len(won) == 0 && replies[0].Status == http.StatusPreconditionFailed && !strings.HasPrefix(tag, "W/") && x.ask(tagged(tag)).Status == http.StatusPreconditionFailed {
			x.broke(replies[0], "%s refuses the tag that was just read, %s, with 412", op.Name, tag)
		}
	}
}

// actionsChangeTag fails if an action moves a thing and leaves its strong tag.
func (x *tester) actionsChangeTag(kind *resource.Kind) {
	actions := x.ActionsOf(kind)
	for _, op := range actions[:min(len(actions), setup.MaxAdvance)] {
		inst := x.make(kind, setup.NewFixtures(""))
		tag, from := x.tagOf(inst), stateOf(inst)
		if !setup.Accepted(x.act(inst, op)) || strings.HasPrefix(tag, "W/") {
			continue
		}
		if shown, reply := x.read(inst); shown != nil && stateOf(inst) != from && reply.Header.Get("ETag") == tag {
			x.broke(reply, "%s took %s from %s to %s, and its strong tag is still %s", op.Name, inst, from, stateOf(inst), tag)
		}
	}
}
