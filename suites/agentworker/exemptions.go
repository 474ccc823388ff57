package agentworker

import (
	"cmp"
	"net/http"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func exemptionChecks() []scripted.Check {
	exempting := scripted.Uses{Recipes: []string{"quick", "approval"}, Operations: []string{"runsCreate"}, Hooks: []string{"grant_exemption:sessionId,toolName"}}
	return []scripted.Check{
		{ID: "exemptions/revoke", Uses: calling(given("exempt_session"), "approvalsRevokeExemption"), Run: grantIsRevokedOnce,
			Rule: "A grant is listed; revoking it gets 200 once and then 404, and leaves the session's other grants."},
		{ID: "exemptions/listed", Uses: given("exempt_session"), Run: grantIsPerSession,
			Rule: "A grant is listed under its own session alone, with its time in epoch ms."},
		{ID: "exemptions/never-granted", Uses: calling(given("shared_run"), "approvalsRevokeExemption"), Rule: "Revoking what was never granted gets 404.",
			Run: func(f *scripted.Flow) { revoke(f, fixture.SharedRun.Given(f), "conform_tool", http.StatusNotFound) }},
		{ID: "exemptions/regrant", Uses: exempting, Run: regrantKeepsItsTime,
			Rule: "Granting again keeps one row with its first time, and a grant leaves the policy alone."},
		{ID: "exemptions/deny-wins", Uses: exempting, Run: denyOutranksAGrant,
			Rule: "A tool that the session's policy denies does not run, though it is exempt from approval."},
		{ID: "exemptions/one-decision", Uses: starts("approval"), Run: decisionIsNoGrant,
			Rule: "A decision holds for one call: with no exemption, the session's next run asks again."},
		{ID: "exemptions/asks-again", Uses: exempting, RunsAtOnce: 2, Run: revokedToolAsksAgain,
			Rule: "An exempt tool does not ask. It asks in a session that has no exemption for it, or whose exemption was revoked, whatever other sessions have."},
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

func revoke(f *scripted.Flow, run fixture.Run, tool string, statuses ...int) {
	f.Call("approvalsRevokeExemption", scripted.Args{Path: object{"sessionId": run.SessionID, "toolName": tool}}, statuses...)
}

func grantIsRevokedOnce(f *scripted.Flow) {
	run := fixture.ExemptSession.Given(f)
	tool := run.Grant.Get("toolName").Text()
	f.Hook("grant_exemption", object{"sessionId": run.SessionID, "toolName": "conform_other"})
	revoke(f, run, tool, http.StatusOK)
	revoke(f, run, tool, http.StatusNotFound)
	left := exemptions(f, run).texts("toolName")
	f.Expect(len(left) == 1 && left[0] != tool, "expected only the other of two grants to be left, got %s", f.T.Show(left))
}

func grantIsPerSession(f *scripted.Flow) {
	f.Expect(fixture.ExemptSession.Do(f).Grant.Get("createdAt").Float() > 1e11, "a grant's createdAt is not in epoch ms")
	f.Expect(len(exemptions(f, fixture.FinishedRun.Do(f))) == 0, "a session lists the exemption of another")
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
	for range 2 {
		granted := grantExemption(f, revoked, tool).Get("toolName").Text()
		grantHolds(f, revoked, granted) // a worker may remember what it found
		revoke(f, revoked, granted)
		f.Expect(len(exemptions(f, kept)) == 1, "revoking in one session took another session's exemption")
		finish(f, asksFirst(f, inSession(revoked), "after its exemption was revoked"))
	}
}

// grantHolds takes a run of recipes.approval in the session to its end. A neverAuto rule outranks a grant, so a gate is
// let pass if it is irreversible or the worker's policy speaks of such a rule.
func grantHolds(f *scripted.Flow, session fixture.Run, tool string) {
	run := fixture.StartedRun.Given(f.Recipe("approval"), inSession(session))
	if !atRest(f, run).Get("status").Is("suspended") {
		return
	}
	outranked := mentions(send(f, "policyGet", scripted.Args{}).JSON, "neverAuto") || !awaitInbox(f, run).Get("gateKind").Is("human")
	f.Expect(outranked || !pendingRow(f, run).Get("toolName").Is(tool),
		"the tool %s asked in a session that lists an exemption for it; if it is neverAuto, give recipes.approval a tool that is not", f.T.Show(tool))
	finish(f, run)
}

// toolRuns takes a run of recipes.approval in the session to its end, and reports whether its tool ran unasked.
func toolRuns(f *scripted.Flow, session fixture.Run) bool {
	run := fixture.StartedRun.Given(f.Recipe("approval"), inSession(session))
	if atRest(f, run).Get("status").Is("suspended") {
		finish(f, run)
		return false
	}
	return toolSucceeded(f, run)
}

func decisionIsNoGrant(f *scripted.Flow) {
	run := fixture.SuspendedRun.Given(f)
	f.SetUp(func() { resolve(f, run, run.Approve) })
	atRest(f, run)
	finish(f, run)
	skipUnless(f, len(list(send(f, "approvalsListExemptions", ofSession(run)).JSON.Get("exemptions"))) == 0, "the worker takes an approval for a grant")
	finish(f, asksFirst(f, inSession(run), "after an earlier call was approved"))
	asksFirst(f, inSession(run), "after an earlier call was denied")
}

// denyOutranksAGrant first shows that the deny binds by itself, since a policy may know the tool by another name.
func denyOutranksAGrant(f *scripted.Flow) {
	run := fixture.SuspendedRun.Given(f)
	tool := cmp.Or(run.Row.Get("toolName").Text(), f.T.Env.Config.Recipes["approval"].Tool)
	finish(f, run)
	f.SetUp(func() {
		f.Call("sessionsPutPolicy", withBody(ofSession(run), object{"rules": object{"toolDeny": []string{tool}}}))
	})
	control := fixture.StartedRun.Given(f.Recipe("approval"), inSession(run))
	if atRest(f, control).Get("status").Is("suspended") {
		control.Row = pendingRow(f, control)
		retryUnless(f, control.Row.Get("toolName").Is(tool), "the run of recipes.approval asked about another tool")
		decide(f, control, merged(fixture.Binding(control.Row), object{"decision": "approve"}))
		decided(f, control)
		atRest(f, control)
		finish(f, control)
	}
	if toolSucceeded(f, control) {
		f.Warnf("the tool %s ran in a session whose toolDeny has that name", f.T.Show(tool))
		f.Skipf("needs a worker whose policy knows recipes.approval.tool by that name")
	}
	grantExemption(f, run, tool)
	f.Expect(!toolRuns(f, run), "a tool that toolDeny had stopped ran once it was exempt from approval")
}
