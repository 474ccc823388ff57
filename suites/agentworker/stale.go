package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func staleChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "approval.stale/later-run", Uses: starts("approval", "quick"), Run: staleAfterALaterRun,
			Rule: "A checkpoint that was decided is still stale once its session has had another run."},
		{ID: "approval.stale/expired-run", Uses: expiring("approval"), Run: func(f *scripted.Flow) { expiredIsStale(f, expiry{"approval", false}) },
			Rule: "A checkpoint that expired leaves the inbox, is stale to a denial too, and stays so."},
	},
		each(scripted.Check{ID: "approval.stale", Rule: "Deciding a checkpoint that was decided gets 410 approval_stale, with terminal resolved."},
			[]variant[decision]{{"resolved", decision{"approval", true}}, {"denied", decision{"approval", false}}, {"answered", decision{"question", true}}}, decidedIsStale),
		each(scripted.Check{ID: "approval.stale/expired", Rule: "Deciding a checkpoint that expired gets 410 approval_stale, with terminal expired_abort or expired_sla."},
			[]variant[expiry]{{"approval", expiry{"approval", true}}, {"question", expiry{"question", true}}}, expiredIsStale),
	)
}

// An expiry is a decision that comes once its checkpoint has expired.
type expiry decision

func (e expiry) uses() scripted.Uses { return expiring(e.recipe) }

func isStale(f *scripted.Flow, pending fixture.Run, body node, terminal ...any) {
	saysStale(f, decide(f, pending, body), terminal...)
}

func saysStale(f *scripted.Flow, reply *scripted.Reply, terminal ...any) {
	body := reply.Expect(http.StatusGone).JSON
	f.Equal("errorCode", "approval_stale", body.Get("errorCode"))
	f.Expect(body.Get("terminal").Is(terminal...), "expected terminal to be one of %v, got %s", terminal, f.T.Show(body.Get("terminal").Value))
}

func decidedIsStale(f *scripted.Flow, d decision) {
	pending := fixture.BoundRun.Given(f.Recipe(d.recipe))
	resolve(f, pending, d.body(pending))
	// While a later checkpoint waits, or the run holds its session, 409 is a true answer too.
	decide(f, pending, pending.Deny).Expect(http.StatusConflict, http.StatusGone)
	atRest(f, pending)
	fixture.End(f, pending)
	isStale(f, pending, pending.Approve, "resolved")
	isStale(f, pending, pending.Deny, "resolved")
}

func expiredIsStale(f *scripted.Flow, e expiry) {
	pending := fixture.BoundRun.Given(f.Recipe(e.recipe))
	f.Hook("expire_approval", inSession(pending))
	unlisted := func() bool {
		row := pendingRow(f, pending)
		same := func(name string) bool { return row.Get(name).Is(pending.Row.Get(name).Value) }
		return row.IsNil() || !same("boundCallId") || !same("createdAt")
	}
	left := f.Within(f.T.Env.Settle(), unlisted) // a worker may notice an expiry only when the checkpoint is next decided
	reply := decide(f, pending, decision(e).body(pending))
	if !left && reply.Status == http.StatusOK {
		f.Undecidedf("hooks.expire_approval had no effect")
	}
	askedAgain := reply.JSON.Get("errorCode").Is("approval_binding_mismatch") || !e.approves && reply.Status == http.StatusConflict
	retryUnless(f, !askedAgain, "the run asked again once its approval had expired")
	saysStale(f, reply, "expired_abort", "expired_sla")
	f.Eventually("the expired checkpoint to leave the pending approvals", unlisted)
	if !e.approves {
		f.Eventually("the expired checkpoint to leave the inbox", func() bool { return inboxRow(f, pending).IsNil() || !pendingRow(f, pending).IsNil() })
		finish(f, pending)
		isStale(f, pending, pending.Approve, "expired_abort", "expired_sla")
	}
}

func staleAfterALaterRun(f *scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	finish(f, pending)
	fixture.FinishedRun.Given(f, inSession(pending))
	isStale(f, pending, pending.Approve, "resolved")
}
