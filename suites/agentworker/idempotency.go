package agentworker

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func idempotencyChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "idempotency.distinct/refused-key", Uses: starts("quick", "long"), Run: refusedKeyNamesNoRun,
			Rule: "The key of a submit that a busy session refused never returns the run that held the session."},
		{ID: "idempotency.replay/no-trace", Uses: starts("quick"), Run: replayLeavesNoTrace,
			Rule: "A replay gives the same session, and adds nothing to it."},
		{ID: "idempotency.distinct/long-keys", Uses: starts("quick"), RunsAtOnce: 2, Run: longKeysDiffer,
			Rule: "Long keys that differ only at their ends make different runs."},
	}
}

func refusedKeyNamesNoRun(f *scripted.Flow) {
	holder := fixture.RunningRun.Given(f)
	again := scripted.Args{Header: object{"Idempotency-Key": newID()}, Body: object{"sessionId": holder.SessionID, "jobId": newJob()}}
	f.Call("runsCreate", again, http.StatusConflict)
	f.Call("runsCreate", again, http.StatusConflict)
	cancelled(f, holder)
	retry := try(f, "runsCreate", again)
	f.Expect(retry.Status != http.StatusAccepted || !retry.JSON.Get("taskId").Is(holder.TaskID), "the key returns a run that it did not start")
}

func replayLeavesNoTrace(f *scripted.Flow) {
	fixture.OneReplica.Require(f)
	fixture.Durable.Require(f)
	keyed := scripted.Args{Header: object{"Idempotency-Key": newID()}, Body: object{"jobId": newJob()}}
	first := f.Call("tasksSubmit", keyed).JSON
	before := f.Call("sessionsGet", ofSession(fixture.RunOf(first))).JSON
	again := f.Call("tasksSubmit", keyed).JSON
	for _, name := range []string{"taskId", "sessionId", "status", "result"} {
		f.Equal("the replay's "+name, first.Get(name), again.Get(name))
	}
	f.Equal("the number of messages after a replay", len(list(before.Get("messages"))), len(list(f.Call("sessionsGet", ofSession(fixture.RunOf(first))).JSON.Get("messages"))))
}

func longKeysDiffer(f *scripted.Flow) {
	stem, job := newID()+strings.Repeat("k", 160), newJob()
	submit := func(end string) *scripted.Reply {
		return try(f, "tasksSubmit", scripted.Args{Header: object{"Idempotency-Key": stem + end}, Body: object{"jobId": job}})
	}
	first := submit("a")
	skipUnless(f, first.Status != http.StatusBadRequest, "the worker refuses a key of 197 characters")
	f.Expect(!submit("b").Expect().JSON.Get("taskId").Is(first.Expect().JSON.Get("taskId").Text()), "two keys gave one run")
}
