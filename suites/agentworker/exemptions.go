package agentworker

import (
	"cmp"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func exemptionChecks() []scripted.Check {
	exempting := scripted.Uses{Recipes: []string{"quick", "approval"}, Operations: []string{"runsCreate"}, Hooks: []string{"grant_exemption:sessionId,toolName"}}
	return []scripted.Check{
		{ID: "exemptions/regrant", Uses: exempting, Run: regrantKeepsItsTime,
			Rule: "Granting again keeps one row with its first time, and a grant leaves the policy alone."},
		{ID: "exemptions/asks-again", Uses: exempting, RunsAtOnce: 2, Run: revokedToolAsksAgain,
			Rule: "A tool asks in a session that has no exemption for it, or whose exemption was revoked, whatever other sessions have."},
	}
}

func exemptions(f *scripted.Flow, run fixture.Run) nodes {
	return list(f.Call("approvalsListExemptions", ofSession(run)).JSON.Get("exemptions"))
}

// grantExemption has a tool exempted in a session that has no exemption yet, and gives the row.
func grantExemption(f *scripted.Flow, run fixture.Run, tool string) (row node) {
	exemptions(f, run)
	f.Hook("grant_exemption", object{"sessionId": run.SessionID, "toolName": tool})
	if !f.Within(f.T.Env.Settle(), func() bool { return len(exemptions(f, run)) > 0 }) {
		f.Undecidedf("either hooks.grant_exemption had no effect, or the worker does not list a grant")
	}
	return exemptions(f, run)[0]
}

func ofGrant(run fixture.Run, grant node) scripted.Args {
	return scripted.Args{Path: object{"sessionId": run.SessionID, "toolName": grant.Get("toolName").Text()}}
}

func regrantKeepsItsTime(f *scripted.Flow) {
	run := fixture.FinishedRun.Given(f)
	policy := send(f, "sessionsGetPolicy", ofSession(run)).JSON
	first := grantExemption(f, run, "conform_tool")

	f.Must(check.Pause(f.Context(), 5*time.Millisecond)) // so that a new time would differ
	f.Hook("grant_exemption", object{"sessionId": run.SessionID, "toolName": "conform_tool"})
	rows := exemptions(f, run)
	f.Expect(len(rows) == 1, "a tool that was granted twice has %d rows", len(rows))
	f.Equal("createdAt after a second grant", first.Get("createdAt"), rows[0].Get("createdAt"))
	f.Equal("the session's policy after a grant", policy.Get("rules"), send(f, "sessionsGetPolicy", ofSession(run)).JSON.Get("rules"))
}

func revokedToolAsksAgain(f *scripted.Flow) {
	tool := fixture.SuspendedRun.Given(f).Row.Get("toolName").Text()
	kept, revoked := fixture.FinishedRun.Given(f), fixture.FinishedRun.Given(f)
	tool = cmp.Or(tool, f.T.Env.Config.Recipes["approval"].Tool)
	grantExemption(f, kept, tool)
	f.Call("approvalsRevokeExemption", ofGrant(revoked, grantExemption(f, revoked, tool)))
	f.Expect(len(exemptions(f, kept)) == 1, "revoking in one session took another session's exemption")
	asksFirst(f, object{"sessionId": revoked.SessionID}, "after its exemption was revoked")
}
