package agentworker

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func ownershipChecks() []scripted.Check {
	absent := scripted.Check{ID: "owner.no-oracle", Rule: "Another principal's id gets the same 404 as one that never existed, and the attempt changes nothing."}
	refused := scripted.Check{ID: "owner.no-oracle", Rule: "Another principal's session gets 404, and the attempt changes nothing."}
	one := func(name, setUp string, run func(*scripted.Flow)) scripted.Check {
		op, _, _ := strings.Cut(name, "-")
		return scripted.Check{ID: absent.ID + "/" + name, Rule: absent.Rule, Uses: calling(given(setUp), op), Run: run}
	}
	return withTwoTenants(slices.Concat([]scripted.Check{
		one("runsSteerSubagent", "running_run:subagent", subagentLooksAbsent),
		one("runsEvents-evicted", "evicted_run", evictedRunLooksAbsent),
		one("sessionsPutPolicy", "finished_run", policyLooksAbsent),
		one("approvalsRevokeExemption", "exempt_session", exemptionLooksAbsent),
		one("sessionSyncGetBlob", "session_with_blob", blobLooksAbsent),
		one("sessionSyncImportEntries", "synced_session", stagingLooksAbsent),
		{ID: "owner.no-oracle/sessionSyncImportEntries-fresh", Uses: given("synced_session"), Run: firstStagingIsTheOwners,
			Rule: "Another principal's staging id gets 404, also for a session that has no owner yet."},
		{ID: "owner.no-oracle/near-principal", Uses: starts("quick"), Exclusive: "memory", Run: principalIsOpaque,
			Rule: "A principal is opaque: any form is taken, and one that differs in case, prefix or length is someone else."},
		{ID: "owner.no-oracle/staged", Uses: starts("quick"), Run: stagedSessionLooksAbsent,
			Rule: "Another principal's session gets 404 before any conflict or refusal that would tell of it."},
	},
		each(absent, slices.Concat(
			attempts(fixture.SharedRun, "", "runsGet", "runsEvents", "runsEvents-resumed", "runsCancel-finished", "runsSteer-finished", "traceStream",
				"assistantPreempt-finished", "assistantResume-finished", "assistantPlanReview-finished", "approvalsListExemptions", "approvalsDecide-idle",
				"sessionsGet", "sessionsFork", "sessionsGetPolicy", "sessionSyncManifest", "sessionSyncEntries", "sessionSyncEntries-resumed"),
			attempts(fixture.RunningRun, "long", "runsGet-running", "runsEvents-running", "runsCancel", "assistantPreempt", "runsSteer"),
			attempts(fixture.GatedRun, "approval", "runsCancel-suspended", "assistantPreempt-suspended", "assistantResume-wrong-gate", "assistantPlanReview-wrong-gate"),
			attempts(fixture.GatedRun, "resource_limit", "assistantResume"),
			attempts(fixture.GatedRun, "plan_review", "assistantPlanReview"),
		), attemptChangesNothing),
		each(scripted.Check{ID: absent.ID, Rule: "Another principal's trace gets the same 404 as one that never existed. Serving it is a warning, since this surface trusts the token."},
			attempts(fixture.SharedRun, "", "traceTurns", "traceArtifacts"), traceLooksAbsent),
		each(absent, slices.Concat(attempts(fixture.SuspendedRun, "approval", "approvalsDecide-approval"), attempts(fixture.SuspendedRun, "question", "approvalsDecide-question")),
			approvalLooksAbsent),
		each(refused, slices.Concat(attempts(fixture.FinishedRun, "", "sessionsDelete-idle"), attempts(fixture.RunningRun, "long", "sessionsDelete-running")),
			strangerDeletesNothing),
		each(refused, syncAttempts(), strangerPushesNothing),
		each(scripted.Check{ID: "owner.no-oracle/submit", Rule: "A submit into another principal's session is refused, and names none of its runs."},
			submitAttempts(), strangerSubmitsNothing),
		each(scripted.Check{ID: "owner.no-oracle/state", Rule: "In every state, another principal's run and session look like none at all on every route, and are in none of its lists."},
			runStates(), strangerSeesNothing),
	)...)
}

// An attempt is a stranger's call on a run or a session that a fixture makes.
type attempt struct {
	op      string
	fixture fixture.RunKind
	recipe  string
	args    scripted.Args
}

func (a attempt) uses() scripted.Uses { return calling(given(string(a.fixture)+":"+a.recipe), a.op) }

func (a attempt) given(f *scripted.Flow) fixture.Run { return a.fixture.Given(f.Recipe(a.recipe)) }

// attempts makes a variant of each name, which is that of its operation, and perhaps more after a hyphen.
func attempts(kind fixture.RunKind, recipe string, names ...string) (variants []variant[attempt]) {
	for _, name := range names {
		op, _, _ := strings.Cut(name, "-")
		variants = append(variants, variant[attempt]{name, attempt{op, kind, recipe, argsOfAttempt(name, op)}})
	}
	return variants
}

func argsOfAttempt(name, op string) scripted.Args {
	switch name {
	case "runsEvents-resumed":
		return scripted.Args{Header: object{"Last-Event-ID": "1"}}
	case "sessionSyncEntries-resumed":
		return scripted.Args{Query: object{"afterSeq": 1}}
	}
	return scripted.Args{Body: object{
		"assistantPlanReview": object{"decision": "reject"}, "approvalsDecide": object{"decision": "deny"},
		"runsSteer": object{"text": "Carry on."}, "sessionsPutPolicy": object{"rules": object{}},
	}[op]}
}

func submitAttempts() (variants []variant[attempt]) {
	for _, route := range submitRoutes() {
		variants = append(variants,
			variant[attempt]{route.name + "-idle", attempt{op: route.value, fixture: fixture.FinishedRun}},
			variant[attempt]{route.name + "-busy", attempt{op: route.value, fixture: fixture.RunningRun}})
	}
	return variants
}

// A syncAttempt is a call for which an unknown id is a fresh session, so that there is no reply to compare with.
type syncAttempt struct {
	op   string
	body any
}

func (a syncAttempt) uses() scripted.Uses { return calling(given("synced_session"), a.op) }

func syncAttempts() []variant[syncAttempt] {
	longer := []string{"a", "b", "c"}
	return []variant[syncAttempt]{
		{"sessionSyncPlan", syncAttempt{"sessionSyncPlan", object{"entryIds": longer}}},
		{"sessionSyncPutBlob", syncAttempt{"sessionSyncPutBlob", "conform"}},
		{"sessionSyncImport", syncAttempt{"sessionSyncImport", importOf(longer, nil)}},
		{"sessionSyncImport-overwrite", syncAttempt{"sessionSyncImport", importOf([]string{"x"}, object{"resolution": "overwrite-dst"})}},
	}
}

// idLooksAbsent demands that a stranger gets the reply for an id that never existed, which is a 404 or one of the others.
func idLooksAbsent(f *scripted.Flow, op, name, id string, args scripted.Args, others ...int) {
	f.Must(probe.Isolation{
		ID: id, Compare: true, Wanted: "404",
		Refused: func(reply *exchange.Reply) bool {
			return reply.Status == http.StatusNotFound || slices.Contains(others, reply.Status)
		},
		Request: func(id string) (check.Request, error) {
			args.Path = merged(args.Path, object{name: id})
			return f.As("stranger").Request(op, args), nil
		},
	}.Run(f.Context(), f.T))
}

// looksAbsent is idLooksAbsent for a run or for its session, whichever the operation takes.
func looksAbsent(f *scripted.Flow, op string, run fixture.Run, args scripted.Args, others ...int) {
	if f.Request(op, args).Operation.Parameter("path", "taskId") != nil {
		idLooksAbsent(f, op, "taskId", run.TaskID, args, others...)
	} else {
		idLooksAbsent(f, op, "sessionId", run.SessionID, args, others...)
	}
}

// looksAbsentIfOn leaves out a surface that is off.
func looksAbsentIfOn(f *scripted.Flow, op string, run fixture.Run, args scripted.Args) {
	err := f.Try(func() { looksAbsent(f, op, run, args, http.StatusNotImplemented) })
	if err != nil && check.AsStop(err).Outcome != results.Skip {
		f.Must(err)
	}
}

func attemptChangesNothing(f *scripted.Flow, a attempt) {
	run := a.given(f)
	looksAbsent(f, a.op, run, a.args)
	switch a.fixture {
	case fixture.RunningRun:
		keepsRunning(f, run)
	case fixture.GatedRun:
		stillGated(f, run)
	}
}

func traceLooksAbsent(f *scripted.Flow, a attempt) {
	run := a.given(f)
	if f.As("stranger").Call(a.op, ofRun(run), http.StatusOK, http.StatusNotFound).Status == http.StatusOK {
		f.Warnf("another principal's trace is served")
		return
	}
	looksAbsent(f, a.op, run, a.args)
}

func subagentLooksAbsent(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f.Recipe("subagent"))
	args := scripted.Args{Path: object{"target": cmp.Or(f.T.Env.Config.Recipes["subagent"].Name, "scout")}, Body: object{"content": "Carry on."}}
	looksAbsent(f, "runsSteerSubagent", run, args, http.StatusConflict) // the contract gives that too for an unknown run
}

func approvalLooksAbsent(f *scripted.Flow, a attempt) {
	pending := a.given(f)
	for _, body := range []any{pending.Approve, pending.Deny, a.args.Body, merged(pending.Deny, object{"boundCallId": "other"})} {
		looksAbsent(f, a.op, pending, scripted.Args{Body: body})
	}
	stillPending(f, pending)
	f.Call(a.op, withBody(ofSession(pending), pending.Deny))
	looksAbsent(f, a.op, pending, scripted.Args{Body: pending.Deny})
}

func evictedRunLooksAbsent(f *scripted.Flow) {
	run := fixture.EvictedRun.Given(f)
	looksAbsent(f, "runsEvents", run, run.EventsAfter(run.Frames.Texts("id")[0]))
}

func strangerDeletesNothing(f *scripted.Flow, a attempt) {
	run := a.given(f)
	f.As("stranger").Call(a.op, ofSession(run), http.StatusNotFound)
	f.Because("the refused delete was carried out", func() {
		recordOf(f, run)
		f.Call("sessionsGet", ofSession(run))
	})
}

func policyLooksAbsent(f *scripted.Flow) {
	run := fixture.FinishedRun.Given(f)
	before := f.Call("sessionsGetPolicy", ofSession(run)).JSON.Get("rules")
	for _, rev := range []any{nil, 99} {
		body := merged(object{"rules": object{"toolDeny": []any{"conform_tool"}}}, object{"expectedRev": rev})
		looksAbsent(f, "sessionsPutPolicy", run, scripted.Args{Body: body})
	}
	f.Equal("the rules after the attempt", before, f.Call("sessionsGetPolicy", ofSession(run)).JSON.Get("rules"))
}

func exemptionLooksAbsent(f *scripted.Flow) {
	run := fixture.ExemptSession.Given(f)
	looksAbsent(f, "approvalsRevokeExemption", run, scripted.Args{Path: object{"toolName": run.Grant.Get("toolName")}})
	f.Expect(len(exemptions(f, run)) == 1, "the exemption was revoked")
}

func strangerSubmitsNothing(f *scripted.Flow, a attempt) {
	run, stranger := a.given(f), f.As("stranger")
	reply := send(stranger, a.op, allowing(scripted.Args{Body: inSession(run)}, "4XX"))
	isRefused(f, reply)
	warnUnless(f, !strings.Contains(string(reply.Raw), run.TaskID), "the refusal names a run of another principal")
	noRunOfJob(stranger, reply.Sent.Get("jobId").Text())
}

func blobLooksAbsent(f *scripted.Flow) {
	session, hash := sessionWithBlob(f)
	idLooksAbsent(f, "sessionSyncGetBlob", "sessionId", session, scripted.Args{Path: object{"key": "b", "hash": hash}})
}

func strangerPushesNothing(f *scripted.Flow, a syncAttempt) {
	session := syncedSession(f, "a", "b")
	f.As("stranger").Call(a.op, scripted.Args{Path: object{"sessionId": session, "hash": fixture.Hash("conform")}, Body: a.body}, http.StatusNotFound)
	hasEntries(f, session, "a", "b")
}

func stagingLooksAbsent(f *scripted.Flow) {
	session, ids := syncedSession(f, "a", "b"), []string{"a", "b", "c"}
	staging := stagedPush(f, session, ids...)
	for _, under := range []string{session, newID()} { // the owner's session, and one that the stranger could have
		idLooksAbsent(f, "sessionSyncImportEntries", "stagingId", staging, withBody(inPath(under), logOf(ids...)))
	}
	hasEntries(f, session, "a", "b")
	f.Because("the attempt consumed the staged import", func() { commitPush(f, session, staging, logOf(ids...)).Expect() })
}

func firstStagingIsTheOwners(f *scripted.Flow) {
	session := fixture.FreshSession.Given(f)
	staging := stagedPush(f, session, "a")
	commitPush(f.As("stranger"), session, staging, logOf("a")).Expect(http.StatusNotFound)
	f.Because("the attempt consumed the staged import", func() { commitPush(f, session, staging, logOf("a")).Expect() })
}

// refusesStranger is for the routes on which an unknown id is a fresh session.
func refusesStranger(f *scripted.Flow, op string, args scripted.Args) {
	f.As("stranger").Call(op, args, http.StatusNotFound, http.StatusNotImplemented)
}

func strangerSeesNothing(f *scripted.Flow, state runState) {
	run := state.reach(f)
	before := statusOf(f, run)
	for _, op := range []string{
		"runsGet", "runsEvents", "runsCancel", "assistantPreempt", "assistantResume", "assistantPlanReview", "approvalsDecide", "approvalsListExemptions",
		"sessionsGet", "sessionsFork", "sessionsGetPolicy", "sessionsPutPolicy", "sessionSyncManifest", "sessionSyncEntries",
	} {
		looksAbsentIfOn(f, op, run, argsOfAttempt(op, op))
	}
	unknown := steer(f.As("stranger"), fixture.Run{TaskID: fixture.NewJobID()}, "conform").Status // which may be 404 or 409
	f.Equal("the status that a stranger gets for a steer, as for a run that never existed", unknown, steer(f.As("stranger"), run, "conform").Status)
	refusesStranger(f, "sessionsDelete", ofSession(run))
	refusesStranger(f, "sessionSyncPlan", withBody(ofSession(run), object{"entryIds": []any{"x"}}))
	refusesStranger(f, "sessionSyncImport", withBody(ofSession(run), importOf([]string{"x"}, nil)))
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
	session := syncedSession(f, "a", "b")
	f.Call("sessionsPutPolicy", withBody(inPath(session), object{"rules": object{"toolDeny": []any{"bash"}}}))
	staging := stagingID(stagePush(f, session, []string{"a", "b", "c"}, nil))
	stranger := f.As("stranger")
	for _, ids := range [][]string{{"a", "b"}, {"a"}, {"a", "x"}} {
		stagePush(stranger, session, ids, nil).Expect(http.StatusNotFound)
	}
	stagePush(stranger, session, []string{"a", "b", "c"}, object{"snapshots": snapshotOf("a", fixture.Hash(newID()))}).Expect(http.StatusNotFound)
	looksAbsentIfOn(f, "sessionsPutPolicy", fixture.Run{SessionID: session}, scripted.Args{Body: object{"rules": object{"toolDeny": []any{}}}})
	refusesStranger(f, "sessionsDelete", inPath(session))
	f.Because("after the stranger's calls", func() { commitPush(f, session, staging, logOf("a", "b", "c")).Expect() })
}

// principalIsOpaque writes under the other names only where they are close to a new principal's, and so are no one's.
func principalIsOpaque(f *scripted.Flow) {
	fixture.PrincipalByHeader.Require(f)
	me, recipe := f.Me(), "quick"
	if f.HasRecipe("approval") && !fixture.Capability(f, "approvals").Is(false) {
		recipe = "approval" // which is in every list
	}
	run := fixture.StartedRun.Given(f.Recipe(recipe))
	atRest(f, run)
	skipUnless(f, try(f, "runsGet", asPrincipal(ofRun(run), "user:"+fixture.NewJobID())).Status == http.StatusNotFound, "the worker does not take its principal from the header alone")
	note, memory := fixture.NewJobID(), send(f, "memoryGet", scripted.Args{})
	writes := hasFreshPrincipal(f) && fixture.Capability(f, "memoryWrite").Is(true) && memory.JSON.Get("content").IsNil()
	if writes {
		appendNote(f, fixture.WritableMemory.Given(f), note)
	}
	isIn := func(shown node) bool { return mentions(shown, run.SessionID) || mentions(shown, run.TaskID) }
	// Whether a list may show the run to anyone at all is for owner.lists.
	lists := slices.DeleteFunc([]string{"sessionsList", "inboxList", "assistantTasks", "approvalsList", "fleetStream", "memoryGet"},
		func(op string) bool { return isIn(listAs(f, op, "user:"+fixture.NewJobID())) })
	_, id, _ := strings.Cut(me, ":")
	for _, near := range append(job.Near(me), me+":0", me+"/0", "anon:"+id, id, fixture.NewJobID()+"/a b@c") {
		if near == "" {
			continue
		}
		f.Because("as "+strconv.Quote(near), func() {
			f.Call("runsGet", asPrincipal(ofRun(run), near), http.StatusNotFound)
			f.Call("sessionsGet", asPrincipal(ofSession(run), near), http.StatusNotFound)
			for _, op := range lists {
				shown := listAs(f, op, near)
				f.Expect(!isIn(shown) && !mentions(shown, note), "%s shows what is another's", op)
				f.Expect(shown.Get("scope").IsNil() || !shown.Get("scope").Is(memory.JSON.Get("scope").Value), "the memory has the scope of %s", me)
			}
			if !writes || !strings.Contains(strings.ToLower(near), strings.ToLower(id[:len(id)*3/4])) {
				return
			}
			f.Expect(send(f, "usageGet", asPrincipal(scripted.Args{}, near)).JSON.Get("usedMicroUsd").Float() == 0, "the usage has another's spend")
			f.Call("memoryClear", asPrincipal(scripted.Args{}, near))
			f.Expect(mentions(f.Call("memoryGet", scripted.Args{}).JSON, note), "clearing the memory took another's notes")
		})
	}
}

// listAs gives a list as a principal gets it, or the snapshot of a stream.
func listAs(f *scripted.Flow, op, principal string) node {
	reply := send(f, op, asPrincipal(scripted.Args{}, principal))
	if reply.Stream == nil {
		return reply.JSON
	}
	defer reply.Close()
	got, _ := reply.Read(f.T.Env.Settle(), ofKind("snapshot"))
	return events(got).last().Data
}
