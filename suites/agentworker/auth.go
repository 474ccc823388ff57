package agentworker

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// That each operation refuses bad credentials is a generated check. These show that the refused call also did nothing.
func authChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "auth.bad-token/near-miss", Run: nearTokenIsRefused,
			Rule: "The whole of a token is compared: the right one with a character more, or its first character alone, gets 401."},
	},
		badCredentials{client.Wrong, []int{401}}.checks("auth.bad-token", "wrong", "Wrong credentials are refused."),
		badCredentials{client.Missing, []int{401, 503}}.checks("auth.no-token", "missing", "A call with no credentials is refused, never served."),
	)
}

type badCredentials struct {
	credentials client.Credentials
	refusals    []int
}

func (b badCredentials) checks(id, name, rule string) []scripted.Check {
	return append([]scripted.Check{
		{ID: id + "/no-effect-session-" + name, Uses: calling(given("finished_run"), "sessionsPutPolicy", "sessionsDelete"), Run: b.changeNoSession,
			Rule: "A write to a session with wrong or missing credentials is refused, and changes nothing."},
		{ID: id + "/no-effect-run-" + name, Uses: calling(given("running_run"), "runsEvents", "runsCancel", "assistantPreempt"), Run: b.reachNoRun,
			Rule: "With wrong or missing credentials a run can be neither read nor stopped."},
		{ID: id + "/no-effect-decision-" + name, Uses: deciding("approval"), Run: b.decideNothing,
			Rule: "A decision with wrong or missing credentials is refused, and the approval stays pending."},
		{ID: id + "/no-effect-memory-" + name, Uses: calling(given("writable_memory"), "memoryAppend", "memoryClear"), Exclusive: "memory", Run: b.changeNoMemory,
			Rule: "With wrong or missing credentials memory can be neither written nor cleared."},
		{ID: id + "/memoryClear", Uses: calling(given("empty_memory"), "memoryClear"), Exclusive: "memory", Rule: rule, Run: func(f *scripted.Flow) {
			fixture.EmptyMemory.Require(f) // a worker that let the call through would clear it
			b.refused(f, "memoryClear", scripted.Args{})
		}},
	}, eachRoute(scripted.Check{ID: id + "/no-effect-" + name, Uses: given("no_run_of_job"), Rule: "A submit with wrong or missing credentials is refused, and starts no run."},
		submitRoutes(), b.startNoRun)...)
}

func (b badCredentials) send(f *scripted.Flow, op string, args scripted.Args) *scripted.Reply {
	args.Credentials = b.credentials
	return send(f, op, allowing(args, "503"))
}

func (b badCredentials) refused(f *scripted.Flow, op string, args scripted.Args) *scripted.Reply {
	return b.send(f, op, args).Expect(b.refusals...)
}

func (b badCredentials) startNoRun(f *scripted.Flow, op string) {
	fixture.Durable.Require(f)
	noRunOfJob(f, b.refused(f, op, scripted.Args{}).Sent.Get("jobId").Text())
}

func (b badCredentials) changeNoSession(f *scripted.Flow) {
	session := ofSession(fixture.FinishedRun.Given(f))
	b.send(f, "sessionsPutPolicy", withBody(session, object{"rules": object{"toolDeny": []any{"conform_tool"}}}))
	b.refused(f, "sessionsDelete", session)
	f.Because("the refused delete was carried out", func() { f.Call("sessionsGet", session) })
	f.Expect(!mentions(f.Call("sessionsGetPolicy", session, http.StatusOK, http.StatusNotImplemented).JSON, "conform_tool"), "the policy was written")
}

func (b badCredentials) reachNoRun(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	b.refused(f, "runsEvents", run.EventsAfter("1"))
	b.refused(f, "runsCancel", ofRun(run))
	f.Expect(b.send(f, "assistantPreempt", ofRun(run)).Status >= 400, "a preempt was accepted")
	keepsRunning(f, run)
}

func (b badCredentials) decideNothing(f *scripted.Flow) {
	pending := fixture.SuspendedRun.Given(f)
	b.refused(f, "approvalsDecide", withBody(ofSession(pending), pending.Deny))
	stillPending(f, pending)
}

func (b badCredentials) changeNoMemory(f *scripted.Flow) {
	session := fixture.WritableMemory.Given(f)
	appendNote(f, session, "conform kept")
	b.refused(f, "memoryAppend", withBody(inPath(session), object{"content": "conform refused"}))
	b.refused(f, "memoryClear", scripted.Args{})
	content := memoryText(f)
	f.Expect(strings.Contains(content, "conform kept") && !strings.Contains(content, "conform refused"), "a refused call changed the memory")
}

func nearTokenIsRefused(f *scripted.Flow) {
	caller, err := f.T.Caller(config.Owner)
	f.Must(err)
	right := caller.Header.Get("Authorization")
	skipUnless(f, len(right) > len("Bearer x") && !strings.Contains(right, "."), "needs identities.owner with a fixed, opaque bearer token")
	for _, near := range []string{right + "x", right[:len("Bearer x")]} {
		f.Call("modelsList", scripted.Args{Header: object{"Authorization": near}}, http.StatusUnauthorized)
	}
}
