package agentworker

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func bindingChecks() []scripted.Check {
	return slices.Concat(
		each(scripted.Check{ID: "approval.binding-mismatch", Rule: "A decision bound to another call or other arguments is refused, and the approval stays pending."}, []variant[wrongBinding]{
			{"call-id", wrongBinding{"approval", "boundCallId", fixture.Hash}}, {"input-hash", wrongBinding{"approval", "boundInputHash", fixture.Hash}},
			{"question-call-id", wrongBinding{"question", "boundCallId", fixture.Hash}}, {"question-input-hash", wrongBinding{"question", "boundInputHash", fixture.Hash}},
			{"irreversible-call-id", wrongBinding{"irreversible", "boundCallId", fixture.Hash}}, {"irreversible-input-hash", wrongBinding{"irreversible", "boundInputHash", fixture.Hash}},
		}, wrongBindingIsRefused),
		[]scripted.Check{
			shared("approval.binding-mismatch/other-session", "The binding of another session's approval decides neither, and deciding one leaves the other.",
				Driver{}, rules.Find("job.answer/other-token")),
			shared("approval.binding-mismatch/earlier-checkpoint", "The binding of a checkpoint that has ended does not decide the session's next one.",
				Driver{}, rules.Find("job.answer/earlier-token")),
			{ID: "approval.binding-mismatch/edited-input", Uses: starts("approval"), Run: editKeepsTheBinding,
				Rule: "The binding is to the input that was shown, whatever updatedInput holds."},
			{ID: "approval.binding-mismatch/empty", Uses: starts("approval"), Run: emptyBindingIsWrong,
				Rule: "An empty binding is not the right one. A worker that takes it for none gets a warning."},
			{ID: "approval.binding-mismatch/token", Uses: starts("approval"), Run: wrongTokenIsRefused,
				Rule: "A wrong checkpointToken is refused, and the approval stays pending."},
			{ID: "approval.binding-mismatch/verbatim", Uses: starts("approval"), Run: bindingIsComparedVerbatim,
				Rule: "A binding is opaque: in another case, cut short or padded it is wrong, on a denial too."},
		},
		each(scripted.Check{ID: "approval.binding-mismatch/near-miss", Rule: "The whole of a binding is compared, to its last character."},
			[]variant[wrongBinding]{{"call-id", wrongBinding{"approval", "boundCallId", job.Altered}}, {"input-hash", wrongBinding{"approval", "boundInputHash", job.Altered}}}, wrongBindingIsRefused),
	)
}

// A wrongBinding is a member of the binding of a recipe's approval, and a way to make it wrong.
type wrongBinding struct {
	recipe, name string
	alter        func(string) string
}

func (b wrongBinding) uses() scripted.Uses { return starts(b.recipe) }

func isMismatch(f *scripted.Flow, reply *scripted.Reply, fields ...any) {
	reply.Expect(http.StatusConflict)
	f.Equal("errorCode", "approval_binding_mismatch", reply.JSON.Get("errorCode"))
	f.Expect(reply.JSON.Get("field").Is(fields...), "expected field to be %s, got %s", fields[0], f.T.Show(reply.JSON.Get("field").Value))
}

func wrongBindingIsRefused(f *scripted.Flow, field wrongBinding) {
	pending, right := boundBy(f.Recipe(field.recipe), field.name)
	wrong := object{field.name: field.alter(right)}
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
	f.Because("the right binding no longer works", func() { resolve(f, pending, pending.Approve) })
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

// boundBy gives a suspended run whose approval has the member of a binding, with its value.
func boundBy(f *scripted.Flow, name string) (pending fixture.Run, value string) {
	pending = fixture.SuspendedRun.Given(f)
	value = pending.Row.Get(name).Text()
	skipUnless(f, value != "", "the approval's row has no "+name)
	return pending, value
}

func wrongTokenIsRefused(f *scripted.Flow) {
	pending, _ := boundBy(f, "checkpointToken")
	isRefused(f, decide(f, pending, merged(pending.Approve, object{"checkpointToken": newID()})))
	stillPending(f, pending)
}

func editKeepsTheBinding(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	skipUnless(f, jsonvalue.Type(pending.Row.Get("input").Value) == "object", "the approval's row shows no arguments to edit")
	edit := merged(pending.Approve, object{"updatedInput": merged(pending.Row.Get("input"), object{"conformNote": "edited"})})
	if decide(f, pending, edit).Expect(http.StatusOK, http.StatusBadRequest).Status == http.StatusBadRequest {
		stillPending(f, pending)
		f.Skipf("the worker refuses an argument that the tool does not have")
	}
	decided(f, pending)
}

func emptyBindingIsWrong(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	reply := decide(f, pending, merged(pending.Deny, object{"boundCallId": "", "boundInputHash": ""}))
	if reply.Expect(http.StatusOK, http.StatusBadRequest, http.StatusConflict).Status == http.StatusOK {
		f.Warnf("an empty binding is taken for none")
		return
	}
	stillPending(f, pending)
}
