package agentworker

import (
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// runFixtures are those that the YAML takes from Go.
func runFixtures() []scripted.Fixture {
	onRun := func(name string, uses scripted.Uses, steps func(*scripted.Flow, fixture.Run)) scripted.Fixture {
		return scripted.Fixture{Name: name, Params: []string{"run"}, Uses: uses, Run: func(f *scripted.Flow, params node) any {
			steps(f, fixture.RunOf(params.Get("run")))
			return nil
		}}
	}
	return []scripted.Fixture{
		onRun("keeps_running", calling(given(), "runsGet"), keepsRunning),
		onRun("relied_on", given(), reliesOn),
		{Name: "aged_run", Uses: given("parked_run"), Run: func(f *scripted.Flow, _ node) any {
			run := fixture.ParkedRun.Do(f)
			f.Must(check.Pause(f.Context(), 3*time.Millisecond)) // times are in milliseconds, and a quick worker can park several runs in one
			return run.JSON()
		}},
	}
}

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

// viewsOfTheEnd fails unless a run's terminal event, record and list row agree, and gives the record.
func viewsOfTheEnd(f *scripted.Flow, run fixture.Run) node {
	return f.Do("views_agree", object{"run": run.JSON()})
}

// runWithArtifacts gives a shared run, and the artifacts that it had when it ended.
func runWithArtifacts(f *scripted.Flow) (fixture.Run, nodes) {
	made := f.Given("run_with_artifacts")
	return fixture.RunOf(made), list(made.Get("artifacts"))
}

func stoppedOnBudget(f *scripted.Flow, result node) { f.Do("budget_stop", object{"result": result}) }

// batchOfRuns gives finished runs of one job, and one of another.
func batchOfRuns(f *scripted.Flow) (jobID string, runs nodes, outsider fixture.Run) {
	batch := f.Given("batch")
	return batch.Get("job").Text(), list(batch.Get("runs")), fixture.RunOf(batch.Get("outsider"))
}

func recovers(f *scripted.Flow, evicted fixture.Run) { f.Do("recovers", object{"run": evicted.JSON()}) }

func steerSubagent(f *scripted.Flow, run fixture.Run) {
	f.Do("steered_subagent", object{"run": run.JSON()})
}

func stillPending(f *scripted.Flow, run fixture.Run) {
	f.Do("still_pending", object{"pending": run.JSON()})
}
func decided(f *scripted.Flow, run fixture.Run)    { f.Do("decided", object{"pending": run.JSON()}) }
func stillGated(f *scripted.Flow, run fixture.Run) { f.Do("still_gated", object{"run": run.JSON()}) }
func gatePassed(f *scripted.Flow, run fixture.Run) { f.Do("gate_passed", object{"run": run.JSON()}) }

// exhaustQuota spends the quota of a new principal, and gives its usage.
func exhaustQuota(f *scripted.Flow) node { return f.Given("exhausted") }

func newWorkflow(f *scripted.Flow) (row node) { return f.Given("workflow_run") }

// fleetOpensInOrder fails unless the fleet stream's first frames are meta and a snapshot.
func fleetOpensInOrder(f *scripted.Flow) { f.Do("fleet_view") }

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

func syncedSession(f *scripted.Flow, ids ...string) string {
	return f.Given("synced_session", object{"ids": ids}).Text()
}

// stagedPush gives the stagingId.
func stagedPush(f *scripted.Flow, session string, ids ...string) string {
	return f.Given("staged", object{"session": session, "ids": ids}).Text()
}

// sessionWithBlob gives a session whose snapshot b references the blob.
func sessionWithBlob(f *scripted.Flow) (session, hash string) {
	made := f.Given("session_with_blob")
	return made.Get("session").Text(), made.Get("blob", "hash").Text()
}

func pulledEntries(f *scripted.Flow, session string) node {
	return f.Do("pulled_entries", object{"session": session})
}

type blob struct{ hash, bytes string }

func storedBlob(f *scripted.Flow, session string) blob {
	made := f.Given("stored_blob", object{"session": session})
	return blob{made.Get("hash").Text(), made.Get("bytes").Text()}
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
