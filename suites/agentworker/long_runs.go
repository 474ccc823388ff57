package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// A run that should go on may end by itself at any moment, also between a check's look at it and its next call. So no
// such look proves anything. The run is read after the check has failed, and that says whether the failure counts.

const didNotKeepGoing = "the run of recipes.long or recipes.subagent did not keep going"

// reliesOn makes the check's outcome depend on a run that goes on. Given only a jobId, it is each run of that job.
func reliesOn(f *scripted.Flow, run fixture.Run) {
	f.T.Assume(f.Steps(func(f *scripted.Flow) {
		if run.TaskID != "" {
			keptGoing(f, run)
			return
		}
		for _, row := range runsOfJob(f, run.JobID) {
			keptGoing(f, fixture.Run{TaskID: row.Get("id").Text()})
		}
	}))
}

// keptGoing asks for another try if the run may have stopped by itself.
func keptGoing(f *scripted.Flow, run fixture.Run) {
	reply := try(f, "runsGet", ofRun(run))
	switch {
	case reply.Status == http.StatusNotFound && f.T.Sent("sessionsDelete"):
		failIfItRecurs(f, "the run was deleted, perhaps after it had ended")
	case !f.T.Sent("runsCancel", "assistantPreempt"):
		retryUnless(f, stillGoing(f, run) != "suspended", didNotKeepGoing)
	case reply.JSON.Get("status").Is("completed", "needs_review"):
		failIfItRecurs(f, "the run ended, perhaps before the call that should have stopped it")
	}
}

// failIfItRecurs is for what a correct worker does now and then, and only a broken one at every try.
func failIfItRecurs(f *scripted.Flow, reason string) {
	stop := check.AsStop(f.Try(func() { f.Failf("%s", reason) }))
	stop.Retry = true
	f.Must(stop)
}

// stillGoing gives the status of a long run, and starts the check again if the run has ended by itself.
func stillGoing(f *scripted.Flow, run fixture.Run) string {
	record := recordOf(f, run)
	retryUnless(f, !record.Get("status").Is("completed", "needs_review"), didNotKeepGoing)
	if code := record.Get("errorCode"); record.Get("status").Is("failed") && !code.Is(nil, "", "cancelled") { // its provider may have failed
		failIfItRecurs(f, "the run of recipes.long was stopped, with "+f.T.Show(code.Value))
	}
	return record.Get("status").Text()
}

func keepsRunning(f *scripted.Flow, run fixture.Run) {
	f.Within(stopDelay, func() bool {
		status := stillGoing(f, run)
		f.Expect(status == "running", "the attempt stopped the run: it is %s", status)
		return false
	})
}
