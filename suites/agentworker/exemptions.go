package agentworker

import (
	"cmp"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
)

func exemptions(f *scripted.Flow, run node) nodes {
	return list(f.Call("approvalsListExemptions", ofSession(run)).JSON.Get("exemptions"))
}

// grantExemption has a tool exempted in a session that has no exemption yet, and gives the row.
func grantExemption(f *scripted.Flow, run node, tool string) (row node) {
	exemptions(f, run)
	f.Hook("grant_exemption", object{"sessionId": run.Get("sessionId").Text(), "toolName": tool})
	if !f.Within(f.T.Env.Settle(), func() bool { return len(exemptions(f, run)) > 0 }) {
		f.Undecidedf("either hooks.grant_exemption had no effect, or the worker does not list a grant")
	}
	return exemptions(f, run)[0]
}

func ofGrant(run, grant node) scripted.Args {
	return scripted.Args{Path: object{"sessionId": run.Get("sessionId").Text(), "toolName": grant.Get("toolName").Text()}}
}

func regrantKeepsItsTime(f *scripted.Flow) {
	run := f.Given("finished_run")
	policy := send(f, "sessionsGetPolicy", ofSession(run)).JSON
	first := grantExemption(f, run, "conform_tool")

	f.Must(check.Pause(f.Context(), 5*time.Millisecond)) // so that a new time would differ
	f.Hook("grant_exemption", object{"sessionId": run.Get("sessionId").Text(), "toolName": "conform_tool"})
	rows := exemptions(f, run)
	f.Expect(len(rows) == 1, "a tool that was granted twice has %d rows", len(rows))
	f.Equal("createdAt after a second grant", first.Get("createdAt"), rows[0].Get("createdAt"))
	f.Equal("the session's policy after a grant", policy.Get("rules"), send(f, "sessionsGetPolicy", ofSession(run)).JSON.Get("rules"))
}

func revokedToolAsksAgain(f *scripted.Flow) {
	tool := f.Given("suspended_run").Get("row", "toolName").Text()
	kept, revoked := f.Given("finished_run"), f.Given("finished_run")
	tool = cmp.Or(tool, f.T.Env.Config.Recipes["approval"].Tool)
	grantExemption(f, kept, tool)
	f.Call("approvalsRevokeExemption", ofGrant(revoked, grantExemption(f, revoked, tool)))
	f.Expect(len(exemptions(f, kept)) == 1, "revoking in one session took another session's exemption")
	asksFirst(f, object{"sessionId": revoked.Get("sessionId").Text()}, "after its exemption was revoked")
}
