package agentworker

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func bindingChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "approval.binding-mismatch/verbatim", Uses: starts("approval"), Run: bindingIsComparedVerbatim,
			Rule: "A binding is opaque: in another case, cut short or padded it is wrong, on a denial too."},
		{ID: "approval.binding-mismatch/other-session", Uses: starts("approval"), RunsAtOnce: 2, Run: bindingOfAnotherSession,
			Rule: "The binding of another session's approval decides neither, and deciding one leaves the other."},
	},
		each(scripted.Check{ID: "approval.binding-mismatch", Rule: "A decision bound to another call or other arguments is refused, and the approval stays pending."}, []variant[boundField]{
			{"call-id", boundField{"approval", "boundCallId"}}, {"input-hash", boundField{"approval", "boundInputHash"}},
			{"question-call-id", boundField{"question", "boundCallId"}}, {"question-input-hash", boundField{"question", "boundInputHash"}},
			{"irreversible-call-id", boundField{"irreversible", "boundCallId"}}, {"irreversible-input-hash", boundField{"irreversible", "boundInputHash"}},
		}, wrongBindingIsRefused),
	)
}

type boundField struct{ recipe, name string }

func (b boundField) uses() scripted.Uses { return starts(b.recipe) }

func isMismatch(f *scripted.Flow, reply *scripted.Reply, fields ...any) {
	reply.Expect(http.StatusConflict)
	f.Equal("errorCode", "approval_binding_mismatch", reply.JSON.Get("errorCode"))
	f.Expect(reply.JSON.Get("field").Is(fields...), "expected field to be %s, got %s", fields[0], f.T.Show(reply.JSON.Get("field").Value))
}

func wrongBindingIsRefused(f *scripted.Flow, field boundField) {
	pending := fixture.SuspendedRun.Given(f.Recipe(field.recipe))
	skipUnless(f, !pending.Row.Get(field.name).IsNil(), "the approval's row has no "+field.name)
	wrong := object{field.name: hashOf(pending.Row.Get(field.name).Text())}
	approval := merged(pending.Approve, wrong)
	refused := func(body object, alsoLegal check.Statuses, fields ...any) {
		if reply := decide(f, pending, body); !alsoLegal.Has(reply.Status) {
			isMismatch(f, reply, fields...)
		}
		stillPending(f, pending)
	}
	refused(approval, nil, field.name)
	refused(merged(pending.Deny, wrong), nil, field.name)
	// An edit or half a binding may get 400, and a missing token any 4xx, as a wrong one may.
	refused(merged(approval, object{"updatedInput": merged(pending.Row.Get("input"), nil)}), check.Statuses{"400"}, field.name)
	refused(merged(approval, object{"checkpointToken": nil}), check.Statuses{"4XX"}, field.name)
	half := merged(merged(approval, object{"boundCallId": nil, "boundInputHash": nil}), wrong)
	refused(half, check.Statuses{"400"}, field.name, "boundCallId", "boundInputHash") // the absent half is wrong too
	f.Because("the right binding no longer works", func() { approve(f, pending) })
}

func bindingIsComparedVerbatim(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	for _, name := range []string{"boundCallId", "boundInputHash"} {
		right := pending.Row.Get(name).Text()
		for _, near := range []string{strings.ToUpper(right), strings.ToLower(right), right[:len(right)/2], right + "0", " " + right} {
			if right != "" && near != "" && near != right {
				reply := decide(f, pending, merged(pending.Deny, object{name: near}))
				if reply.Status != http.StatusBadRequest {
					isMismatch(f, reply, name)
				}
			}
		}
	}
	if token := pending.Row.Get("checkpointToken").Text(); token != "" {
		for _, body := range []object{merged(pending.Deny, object{"checkpointToken": token + "0"}), {"decision": "deny", "checkpointToken": newID()}} {
			f.Expect(decide(f, pending, body).Status/100 == 4, "a denial with a wrong checkpointToken was not refused")
		}
	}
	stillPending(f, pending)
}

func bindingOfAnotherSession(f *scripted.Flow) {
	a, b := fixture.BoundRun.Given(f), fixture.BoundRun.Given(f)
	skipUnless(f, !a.Deny.Is(b.Deny.Value), "both checkpoints have one binding")
	f.Expect(decide(f, a, b.Deny).Status/100 == 4, "the binding of another session's approval was not refused")
	stillPending(f, a)
	stillPending(f, b)
	f.Call("approvalsDecide", withBody(ofSession(a), a.Deny))
	decided(f, a)
	stillPending(f, b)
}
