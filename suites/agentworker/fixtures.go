package agentworker

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// The fixtures that only the checks call, with types. Those that explore calls too are in the fixture package.

func atRest(f *scripted.Flow, run fixture.Run) node {
	return f.Given("at_rest", object{"run": run.JSON()})
}

// cancelled cancels a run as set-up.
func cancelled(f *scripted.Flow, run fixture.Run) fixture.Run {
	f.SetUp(func() { run.Record = fixture.Cancel(f, run) })
	return run
}

func runsOfJob(f *scripted.Flow, jobID string) nodes {
	return list(f.Do("runs_of_job", object{"jobId": jobID}))
}

func noRunOfJob(f *scripted.Flow, jobID string) { f.Do("no_run_of_job", object{"jobId": jobID}) }

func onlyRunOfJob(f *scripted.Flow, jobID, taskID string) {
	f.Do("only_run_of_job", object{"jobId": jobID, "taskId": taskID})
}

// copiesInSession sends copies of one keyed submit of a long run, and gives its taskId.
func copiesInSession(f *scripted.Flow, session string) string {
	return f.Do("copies_in_session", object{"session": session}).Text()
}

func sessionRow(f *scripted.Flow, run fixture.Run) node {
	return f.Do("session_row", object{"sessionId": run.SessionID})
}

func recovers(f *scripted.Flow, evicted fixture.Run) { f.Do("recovers", object{"run": evicted.JSON()}) }

func steerSubagent(f *scripted.Flow, run fixture.Run) {
	f.Given("steered_subagent", object{"run": run.JSON()})
}

func stillPending(f *scripted.Flow, run fixture.Run) {
	f.Do("still_pending", object{"pending": run.JSON()})
}
func decided(f *scripted.Flow, run fixture.Run)    { f.Do("decided", object{"pending": run.JSON()}) }
func stillGated(f *scripted.Flow, run fixture.Run) { f.Do("still_gated", object{"run": run.JSON()}) }
func gatePassed(f *scripted.Flow, run fixture.Run) { f.Do("gate_passed", object{"run": run.JSON()}) }

// exhausted spends a new principal's quota, and gives its usage.
func exhausted(f *scripted.Flow) node { return f.Given("exhausted") }

// fleetIsScoped opens the fleet stream, and gives its meta.scoped.
func fleetIsScoped(f *scripted.Flow) node { return f.Given("fleet_view").Get("scoped") }

func newWorkflow(f *scripted.Flow) (id string) { return f.Given("workflow_run").Get("id").Text() }

// A ruledSession has a policy that one write has tightened, from the rev first.
type ruledSession struct {
	id                string
	rules, rev, first node
}

func newRuledSession(f *scripted.Flow) ruledSession {
	made := f.Given("ruled_session")
	return ruledSession{made.Get("sessionId").Text(), made.Get("rules"), made.Get("rev"), made.Get("first")}
}

func hasRules(f *scripted.Flow, policy ruledSession) {
	f.Do("has_rules", object{"sessionId": policy.id, "rules": policy.rules, "rev": policy.rev})
}

func syncedSession(f *scripted.Flow, ids ...string) string { return syncedSessionWith(f, nil, ids...) }

func syncedSessionWith(f *scripted.Flow, extra object, ids ...string) string {
	return f.Given("synced_session", object{"ids": ids, "extra": extra}).Text()
}

// holdsEntries fails unless the session has just these entries, and gives its manifest.
func holdsEntries(f *scripted.Flow, session string, ids ...string) node {
	return f.Do("holds_entries", object{"session": session, "ids": ids})
}

func pulledEntries(f *scripted.Flow, session string) node {
	return f.Do("pulled_entries", object{"session": session})
}

type blob struct{ hash, bytes string }

func blobOf(n node) blob { return blob{n.Get("hash").Text(), n.Get("bytes").Text()} }

func storedBlob(f *scripted.Flow, session string) blob {
	return blobOf(f.Given("stored_blob", object{"session": session}))
}

// sessionWithBlob gives a session, and the blob that its snapshot b references.
func sessionWithBlob(f *scripted.Flow) (string, blob) {
	made := f.Given("session_with_blob")
	return made.Get("session").Text(), blobOf(made.Get("blob"))
}

// The straight parts of the load scenarios.

func completes(f *scripted.Flow, run fixture.Run) { f.Do("completes", object{"run": run.JSON()}) }
func isEnded(f *scripted.Flow, taskID string)     { f.Do("is_ended", object{"taskId": taskID}) }
func readBack(f *scripted.Flow)                   { f.Do("read_back") }
func hasPolicyStore(f *scripted.Flow) bool        { return f.Do("has_policy_store").Is(true) }
func revisionRace(f *scripted.Flow)               { f.Do("revision_race") }

func readsOwn(f *scripted.Flow, own, other fixture.Run) {
	f.Do("reads_own", object{"own": own.JSON(), "other": other.JSON()})
}
