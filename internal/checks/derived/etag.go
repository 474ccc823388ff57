package derived

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/jsonvalue"
)

const ifNoneMatch = "If-None-Match"

func (plan *planner) takesTag(op *contract.Operation) bool {
	kind := plan.Graph.Subject(op)
	changes := slices.ContainsFunc(kind.Updates(), plan.updates) && kind.Read != nil
	return changes && (op == kind.Read && op.Lists("304") || (plan.updates(op) || op == kind.Remove) && (op.Parameter("header", ifMatch) != nil || op.Lists("412")))
}

func (x *tester) tagOf(th *thing) string {
	x.settled(th)
	_, reply := x.read(th)
	if reply.Header.Get("ETag") == "" {
		x.f.Skipf("%s sends no ETag", th.kind.Read.Name)
	}
	return reply.Header.Get("ETag")
}

func (x *tester) tryTags(op *contract.Operation) {
	kind := x.Graph.Subject(op)
	th := x.make(kind, newScene(""))
	update := op
	if !x.updates(op) {
		update = kind.Updates()[slices.IndexFunc(kind.Updates(), x.updates)]
	}
	stale, before := x.tagOf(th), th.row
	changed := x.ask(x.edit(th, update, x.oneNewValue(update, th)))
	if changed.Status == http.StatusPreconditionFailed && !strings.HasPrefix(stale, "W/") {
		x.broke(changed, "%s refuses the tag that was just read, %s, with 412", update.Name, stale)
	}
	if !accepted(changed) || !x.await(func() bool { return difference(before, x.settled(th)) != "" }) {
		x.f.Skipf("%s did not change a thing (%s), so no tag went stale", update.Name, x.t.Got(changed))
	}
	current := x.tagOf(th)
	if op == kind.Read {
		if reply := x.ask(as(th.as, x.request(op, th.scene)).WithHeader(ifNoneMatch, stale)); reply.Status == http.StatusNotModified {
			x.judge(!strings.HasPrefix(stale, "W/") || stale != current, reply, "%s has changed, and the tag from before, %s, still gets 304", th, stale)
		}
		if reply := x.ask(as(th.as, x.request(op, th.scene)).WithHeader(ifNoneMatch, current)); reply.Status != http.StatusNotModified {
			x.warnf(reply, "the current tag gets %d, where the contract has 304", reply.Status)
		}
		return
	}
	tagged := func(tag string) check.Request {
		if op == kind.Remove {
			return x.request(op, th.scene).WithHeader(ifMatch, tag)
		}
		return x.edit(th, op, x.oneNewValue(op, th)).WithHeader(ifMatch, tag)
	}
	if op != kind.Remove {
		x.actionsChangeTag(kind)
	}
	before = th.row
	r := tagged(stale)
	reply := x.ask(r)
	if accepted(reply) {
		x.broke(reply, "%s has changed, and a write with the tag from before, %s, is accepted with %d", th, stale, reply.Status)
	}
	x.unmoved(th, before, r, reply)
	for round := 0; round < rounds && op != kind.Remove; round++ {
		tag := x.tagOf(th)
		var requests []check.Request
		for range copies {
			requests = append(requests, tagged(tag))
		}
		replies, _ := x.together(requests...)
		var won []row
		for i, reply := range replies {
			if accepted(reply) && !slices.ContainsFunc(won, func(other row) bool { return jsonvalue.Equal(other, x.fieldsOf(requests[i])) }) {
				won = append(won, x.fieldsOf(requests[i]))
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
	actions := x.actionsOf(kind)
	for _, op := range actions[:min(len(actions), maxAdvance)] {
		th := x.make(kind, newScene(""))
		tag, from := x.tagOf(th), stateOf(th)
		if !accepted(x.act(th, op)) || strings.HasPrefix(tag, "W/") {
			continue
		}
		if shown, reply := x.read(th); shown != nil && stateOf(th) != from && reply.Header.Get("ETag") == tag {
			x.broke(reply, "%s took %s from %s to %s, and its strong tag is still %s", op.Name, th, from, stateOf(th), tag)
		}
	}
}
