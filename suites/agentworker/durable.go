package agentworker

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// A durableState is one kind of state that must outlast a restart. prepare makes it, and gives what looks for it again.
type durableState struct {
	ID, Rule string
	needs    []string // recipes
	hooks    []string
	prepare  func(f *scripted.Flow) (verify func(*scripted.Flow))
}

func durableStates() []durableState {
	return []durableState{
		{ID: "durable.runs/ended", prepare: prepareEndedRuns,
			Rule: "Runs that had ended have the same record, list row, log, trace and artifacts after a restart."},
		{ID: "durable.sessions/history", prepare: prepareSessions,
			Rule: "A session and its fork have their history after a restart and can go on, and one that was deleted stays gone."},
		{ID: "durable.owner/stranger", prepare: prepareOwners,
			Rule: "Runs and sessions are their owner's alone after a restart."},
		{ID: "durable.events/across-a-gate", needs: []string{"approval"}, prepare: prepareLog,
			Rule: "A suspended run's log is whole after a restart, goes on with higher ids, and resumes from an id of before."},
		{ID: "durable.events/evicted", needs: []string{"chatty"}, hooks: []string{"evict_events:taskId,beforeSeq"}, prepare: prepareEviction,
			Rule: "A resume from an evicted id still gets 416 after a restart, and never a log with a gap."},
		{ID: "durable.approvals/expired", needs: []string{"approval"}, hooks: []string{"expire_approval:sessionId"}, prepare: prepareExpiry,
			Rule: "A checkpoint that expired is still stale after a restart, and still says that it expired."},
		{ID: "durable.approvals/pending", needs: []string{"approval"}, prepare: preparePending("approval"),
			Rule: "A pending approval is listed as it was after a restart, refuses a wrong binding, and takes the one of before."},
		{ID: "durable.approvals/question", needs: []string{"question"}, prepare: preparePending("question"),
			Rule: "A pending question is listed as it was after a restart, and can be answered."},
		{ID: "durable.approvals/decided", needs: []string{"approval"}, prepare: prepareDecision,
			Rule: "A checkpoint that was decided is still stale after a restart, and is not pending again."},
		{ID: "durable.approvals/plan-review", needs: []string{"plan_review"}, prepare: preparePlanReview,
			Rule: "A plan review waits in the inbox after a restart, and can be resolved."},
		{ID: "durable.approvals/preempted", prepare: preparePreempted,
			Rule: "A preempted run waits on its resource limit after a restart, and can be resumed."},
		{ID: "durable.lock/suspended", needs: []string{"approval"}, prepare: prepareLock,
			Rule: "A suspended run holds its session after a restart, and frees it when it ends."},
		{ID: "durable.memory/notes", prepare: prepareMemory,
			Rule: "Memory is the same after a restart, with its edits and without what was forgotten, and its notes keep their ids."},
		{ID: "durable.usage/spend", prepare: prepareUsage,
			Rule: "What a principal has spent in its window is not forgotten in a restart."},
		{ID: "durable.policy/rules", prepare: preparePolicy,
			Rule: "A policy has its rules and its rev after a restart, and still refuses a stale or a looser write."},
		{ID: "durable.exemptions/grants", hooks: []string{"grant_exemption:sessionId,toolName"}, prepare: prepareExemptions,
			Rule: "A grant is listed as it was after a restart, and one that was revoked stays gone."},
		{ID: "durable.sync/pushed", prepare: preparePushedSession,
			Rule: "A pushed session has its entries, snapshots, blobs, policy and anchors after a restart, and takes the next push."},
		// Last, so that these runs are as likely as can be to be going at the crash.
		{ID: "durable.running/not-stranded", prepare: prepareRunning,
			Rule: "A run that was running at a restart goes on, waits at a gate or has failed; its log is whole, and its end frees its session."},
	}
}

func durableChecks() []scripted.Check {
	var checks []scripted.Check
	for _, state := range durableStates() {
		uses := starts(append([]string{"quick", "long"}, state.needs...)...)
		uses.Hooks = append([]string{check.RestartHook}, state.hooks...)
		uses.Optional = &scripted.Uses{Identities: []string{"stranger"}}
		checks = append(checks, scripted.Check{ID: state.ID, Rule: state.Rule, Uses: uses, Alone: true, RunsAtOnce: 10, Run: state.check})
	}
	return checks
}

func (own durableState) check(f *scripted.Flow) {
	fixture.Durable.Require(f)
	rules.RestartPlan(planRestart).Survives(f, rules.Durable{Name: own.ID})
}

func planRestart(f *scripted.Flow) (states []rules.Durable, crash func()) {
	held := f.Call("runsEvents", ofRun(fixture.RunningRun.Given(f)))
	for _, state := range durableStates() {
		states = append(states, rules.Durable{Name: state.ID, Prepare: state.prepare})
	}
	return states, func() {
		ready := f.Request("traceList", scripted.Args{Query: object{"limit": 1, "jobId": fixture.NewJobID()}})
		f.Must(f.T.Restart(f.Context(), ready, held.Stream))
	}
}
