package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func ownershipChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "owner.no-oracle/near-principal", Uses: with(starts("quick"), "stranger"), Exclusive: "memory", Run: principalIsOpaque,
			Rule: "A principal is opaque: any form is taken, and one that differs in case, prefix or length is someone else."},
		{ID: "owner.no-oracle/staged", Uses: with(starts("quick"), "stranger"), Run: stagedSessionLooksAbsent,
			Rule: "Another principal's session gets 404 before any conflict or refusal that would tell of it."},
	},
		each(scripted.Check{ID: "owner.no-oracle/state", Rule: "In every state, another principal's run and session look like none at all on every route, and are in none of its lists."},
			runStates(), strangerSeesNothing),
	)
}

// looksAbsent demands that a stranger gets the reply for an id that never existed. A surface that is off is left out.
func looksAbsent(f *scripted.Flow, op, name, id string, body any) {
	args := func(id string) scripted.Args { return scripted.Args{Path: object{name: id}, Body: body} }
	stranger := f.As("stranger")
	err := probe.Isolation{
		ID: id, Compare: true, Wanted: "404",
		Request: func(id string) (check.Request, error) { return stranger.Request(op, args(id)), nil },
		Refused: func(reply *exchange.Reply) bool {
			return reply.Status == http.StatusNotFound || reply.Status == http.StatusNotImplemented
		},
	}.Run(f.Context(), f.T)
	if err == nil || check.AsStop(err).Outcome != results.Skip {
		f.Must(err)
	}
}

// refusesStranger is for the routes on which an unknown id is a fresh session.
func refusesStranger(f *scripted.Flow, op string, args scripted.Args) {
	f.As("stranger").Call(op, args, http.StatusNotFound, http.StatusNotImplemented)
}

func strangerSeesNothing(f *scripted.Flow, state runState) {
	fixture.Apart.Require(f)
	run := state.bring(f)
	before := statusOf(f, run)
	for _, op := range []string{"runsGet", "runsEvents", "runsCancel", "assistantPreempt", "assistantResume"} {
		looksAbsent(f, op, "taskId", run.TaskID, nil)
	}
	unknown := steer(f.As("stranger"), fixture.Run{TaskID: fixture.NewJobID()}, "conform").Status // which may be 404 or 409
	f.Equal("the status that a stranger gets for a steer, as for a run that never existed", unknown, steer(f.As("stranger"), run, "conform").Status)
	looksAbsent(f, "assistantPlanReview", "taskId", run.TaskID, object{"decision": "reject"})
	for _, op := range []string{"sessionsGet", "sessionsFork", "sessionsGetPolicy", "sessionSyncManifest", "sessionSyncEntries", "approvalsListExemptions"} {
		looksAbsent(f, op, "sessionId", run.SessionID, nil)
	}
	looksAbsent(f, "sessionsPutPolicy", "sessionId", run.SessionID, object{"rules": object{}})
	looksAbsent(f, "approvalsDecide", "sessionId", run.SessionID, object{"decision": "deny"})
	refusesStranger(f, "sessionsDelete", ofSession(run))
	refusesStranger(f, "sessionSyncPlan", withBody(ofSession(run), object{"entryIds": []any{"x"}}))
	refusesStranger(f, "sessionSyncImport", withBody(ofSession(run), object{"entryIds": []any{"x"}, "snapshots": []any{}, "policy": []any{}, "anchors": []any{}}))
	for _, op := range []string{"sessionsList", "inboxList", "assistantTasks"} {
		for _, owner := range []any{nil, f.Me()} {
			listed := send(f.As("stranger"), op, scripted.Args{Query: object{"owner": owner}, Unlisted: check.Statuses{"4XX"}})
			f.Expect(!mentions(listed.JSON, run.SessionID), "another principal's list has the run or its session")
		}
	}
	if before == "running" {
		stillGoing(f, run)
	}
	f.Because("after the stranger's calls", func() { hasStatus(f, run, before) })
}

func stagedSessionLooksAbsent(f *scripted.Flow) {
	fixture.Apart.Require(f)
	session := syncedSession(f, "a", "b")
	f.Call("sessionsPutPolicy", withBody(inPath(session), object{"rules": object{"toolDeny": []any{"bash"}}}))
	staged := stagePush(f, session, []string{"a", "b", "c"}, nil).Expect()
	stranger := f.As("stranger")
	for _, ids := range [][]string{{"a", "b"}, {"a"}, {"a", "x"}} {
		stagePush(stranger, session, ids, nil).Expect(http.StatusNotFound)
	}
	stagePush(stranger, session, []string{"a", "b", "c"}, object{"snapshots": snapshotOf("a", fixture.Hash(newID()))}).Expect(http.StatusNotFound)
	looksAbsent(f, "sessionsPutPolicy", "sessionId", session, object{"rules": object{"toolDeny": []any{}}})
	refusesStranger(f, "sessionsDelete", inPath(session))
	f.Because("after the stranger's calls", func() { commitPush(f, session, staged, logOf("a", "b", "c")).Expect() })
}

func asPrincipal(args scripted.Args, principal any) scripted.Args {
	args.Header = object{"x-agent-principal": principal}
	return args
}
