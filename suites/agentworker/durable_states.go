package agentworker

import (
	"net/http"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func prepareEndedRuns(f *scripted.Flow) func(*scripted.Flow) {
	task, _ := submitAndFinish(f, "tasksSubmit", nil)
	runs := []fixture.Run{cancelled(f, fixture.RunningRun.Given(f)), fixture.FinishedRun.Given(f), task}
	for _, name := range []string{"chatty", "artifact", "over_budget", "needs_review"} {
		if f.HasRecipe(name) {
			runs = append(runs, fixture.EndedRun.Given(f.Recipe(name)))
		}
	}
	var verifies []func(*scripted.Flow)
	for _, run := range runs {
		if try(f, "runsGet", ofRun(run)).Status == http.StatusOK { // a synchronous task need have no record
			verifies = append(verifies, prepareEndedRun(f, run))
		}
	}
	return func(f *scripted.Flow) {
		fixture.FinishedRun.Do(f) // whose ids must not take the place of earlier ones
		for _, verify := range verifies {
			verify(f)
		}
	}
}

func prepareEndedRun(f *scripted.Flow, run fixture.Run) func(*scripted.Flow) {
	var row node
	f.Eventually("the run's row to have ended", func() bool {
		row = listRow(f, run, nil)
		return row.Get("status").Is(terminalStatuses...)
	})
	read := func(f *scripted.Flow) events {
		got, _ := f.Call("runsEvents", ofRun(run)).Read(f.T.Env.Settle(), stops)
		return events(got).stored()
	}
	record, log := recordOf(f, run), read(f)
	turns, artifacts := f.Call("traceTurns", ofRun(run)).JSON, send(f, "traceArtifacts", ofRun(run)).JSON
	return func(f *scripted.Flow) {
		sameMembers(f, "a run's record", record, recordOf(f, run), "sessionId", "status", "errorCode", "jobId", "source", "result.result", "result.stats")
		sameMembers(f, "a run's list row", row, listRow(f, run, nil), "status", "jobId", "source", "owner", "startedAt", "objectivePreview")
		logContinues(f, log, read(f))
		sameMembers(f, "a run's trace", turns, f.Call("traceTurns", ofRun(run)).JSON, "turns")
		sameMembers(f, "a run's artifacts", artifacts, send(f, "traceArtifacts", ofRun(run)).JSON, "artifacts")
	}
}

func prepareSessions(f *scripted.Flow) func(*scripted.Flow) {
	run, deleted := fixture.FinishedRun.Given(f, inSession(fixture.FinishedRun.Given(f))), fixture.FinishedRun.Given(f)
	deleteSession(f, deleted)
	fork, row := forkOf(f, run), awaitRow(f, run, 2, "completed")
	before := nodes{f.Call("sessionsGet", ofSession(run)).JSON, f.Call("sessionsGet", ofSession(fork)).JSON}
	return func(f *scripted.Flow) {
		for _, session := range before {
			sameMembers(f, "a session", session, f.Call("sessionsGet", ofSession(fixture.RunOf(session))).JSON, "owner", "createdAt", "messages")
		}
		sameMembers(f, "a session's row", row, sessionRow(f, run), "runCount", "lastStatus", "objectivePreview", "firstActivityAt")
		f.Call("sessionsGet", ofSession(deleted), http.StatusNotFound)
		f.Call("runsGet", ofRun(deleted), http.StatusNotFound)
		next := fixture.FinishedRun.Do(f, inSession(run))
		f.Expect(next.SessionID == run.SessionID && next.TaskID != run.TaskID, "the next run is not a new one in the same session")
		awaitRow(f, run, 3, "completed")
	}
}

func prepareOwners(f *scripted.Flow) func(*scripted.Flow) {
	fixture.Apart.Require(f)
	run := fixture.FinishedRun.Given(f)
	return func(f *scripted.Flow) {
		recordOf(f, run)
		stranger := f.As("stranger")
		stranger.Call("runsGet", ofRun(run), http.StatusNotFound)
		stranger.Call("runsEvents", ofRun(run), http.StatusNotFound)
		stranger.Call("sessionsGet", ofSession(run), http.StatusNotFound)
		f.Expect(sessionRow(stranger, run).IsNil(), "another principal's list has the session")
		f.Expect(!sessionRow(f, run).IsNil(), "the owner's list lacks the session")
	}
}

func prepareLog(f *scripted.Flow) func(*scripted.Flow) {
	run := fixture.ParkedRun.Given(f)
	before := untilSuspended(f, run).stored()
	return func(f *scripted.Flow) {
		logContinues(f, before, untilSuspended(f, run).stored())
		finish(f, run)
		whole := replayOf(f, run).stored()
		logContinues(f, before, whole)
		f.Expect(fixture.IsEnding(whole.last()), "the log does not have the run's end")
		resumesAfter(f, run, before)
	}
}

// resumesAfter demands that a reader who had seen the start of a log gets the rest.
func resumesAfter(f *scripted.Flow, run fixture.Run, seen events) {
	asJob(f, Driver{}, run, func(c *job.Client, j *job.Job) {
		c.Whole(j, c.Follow(j, job.Reading{After: seen.last().ID}), c.Replay(j), "a resume from an event of before the restart")
	})
}

func preparePending(name string) func(*scripted.Flow) func(*scripted.Flow) {
	return func(f *scripted.Flow) func(*scripted.Flow) {
		pending := fixture.SuspendedRun.Given(f.Recipe(name))
		inbox := inboxRow(f, pending)
		return func(f *scripted.Flow) {
			hasStatus(f, pending, "suspended")
			sameMembers(f, "the approval's row", pending.Row, pendingRow(f, pending), "taskId", "scope", "toolName", "toolCallId", "input", "checkpointToken", "boundCallId", "boundInputHash", "createdAt", "deadline", "severity")
			sameMembers(f, "the inbox row", inbox, inboxRow(f, pending), "gateKind", "severity", "objective")
			f.Expect(assistantRow(f, pending).Get("needsAttention").Is(true), "the run no longer needs attention among the assistant's tasks")
			if !pending.Row.Get("boundInputHash").IsNil() {
				isMismatch(f, decide(f, pending, merged(pending.Deny, object{"boundInputHash": fixture.Hash(newID())})), "boundInputHash")
			}
			resolve(f, pending, pending.Approve)
			awaitStop(f, pending, "its approval")
		}
	}
}

func prepareDecision(f *scripted.Flow) func(*scripted.Flow) {
	pending := fixture.BoundRun.Given(f)
	status := finish(f, pending).Get("status").Text()
	return func(f *scripted.Flow) {
		hasStatus(f, pending, status)
		f.Expect(pendingRow(f, pending).IsNil() && inboxRow(f, pending).IsNil(), "a checkpoint that was decided is pending again")
		isStale(f, pending, pending.Deny, "resolved")
	}
}

func prepareEviction(f *scripted.Flow) func(*scripted.Flow) {
	skipUnless(f, f.T.Env.Config.Hooks["evict_events"] != nil, "needs hooks.evict_events in conform.yaml")
	run := fixture.EvictedRun.Given(f)
	args := run.EventsAfter(run.Frames.Items()[0].Get("id").Text())
	skipUnless(f, send(f, "runsEvents", args).Status == http.StatusRequestedRangeNotSatisfiable, "hooks.evict_events left the run's second event")
	return func(f *scripted.Flow) { f.Call("runsEvents", args, http.StatusRequestedRangeNotSatisfiable) }
}

func prepareExpiry(f *scripted.Flow) func(*scripted.Flow) {
	skipUnless(f, f.T.Env.Config.Hooks["expire_approval"] != nil, "needs hooks.expire_approval in conform.yaml")
	pending := fixture.BoundRun.Given(f)
	f.Hook("expire_approval", object{"sessionId": pending.SessionID})
	skipUnless(f, f.Within(f.T.Env.RunTime(), func() bool { return hasEnded(f, pending) }), "the run does not end when its approval expires")
	isStale(f, pending, pending.Deny, "expired_abort", "expired_sla")
	return func(f *scripted.Flow) { isStale(f, pending, pending.Deny, "expired_abort", "expired_sla") }
}

func preparePlanReview(f *scripted.Flow) func(*scripted.Flow) {
	run := fixture.GatedRun.Given(f.Recipe("plan_review"))
	return func(f *scripted.Flow) {
		stillGated(f, run)
		f.Call("assistantResume", ofRun(run), http.StatusConflict, http.StatusNotImplemented)
		f.Call("assistantPlanReview", withBody(ofRun(run), object{"decision": "approve"}))
		gatePassed(f, run)
		awaitStop(f, run, "its plan was approved")
	}
}

func preparePreempted(f *scripted.Flow) func(*scripted.Flow) {
	run := preempted(f)
	return func(f *scripted.Flow) {
		hasStatus(f, run, "suspended")
		f.Equal("the gate in the inbox", "resource_limit", inboxRow(f, run).Get("gateKind"))
		resumed(f, run, func(f *scripted.Flow) { fixture.Cancel(f, run) })
	}
}

func prepareLock(f *scripted.Flow) func(*scripted.Flow) {
	run := fixture.ParkedRun.Given(f)
	return func(f *scripted.Flow) {
		sessionIsHeld(f, run)
		finish(f, run)
		sessionIsFree(f, run)
	}
}

func prepareMemory(f *scripted.Flow) func(*scripted.Flow) {
	session := fixture.WritableMemory.Given(f)
	forgotten, edited := appendNote(f, session, "conform forgotten"), appendNote(f, session, "conform first")
	appendNote(f, session, "conform kept ✓")
	addressable := send(f, "memoryForget", ofNote(session, forgotten)).Status == http.StatusOK
	send(f, "memoryEdit", withBody(ofNote(session, edited), object{"content": "conform edited"}))
	before := memoryText(f)
	return func(f *scripted.Flow) {
		f.Equal("the memory", before, memoryText(f))
		for range 3 { // as many as before, in case their ids are counted anew
			appendNote(f, session, "conform later")
		}
		f.Expect(strings.Contains(memoryText(f), "conform kept"), "a new note took the place of one from before the restart")
		if addressable {
			f.Call("memoryForget", ofNote(session, edited))
			content := memoryText(f)
			f.Expect(!strings.Contains(content, "conform edited") && !strings.Contains(content, "conform first"), "a note cannot be forgotten by its id")
			f.Expect(strings.Contains(content, "conform kept") && strings.Contains(content, "conform later"), "the id of one note took another")
		}
	}
}

func prepareUsage(f *scripted.Flow) func(*scripted.Flow) {
	fixture.FinishedRun.Given(f)
	before := used(f)
	skipUnless(f, before > 0, "needs a worker with a quota window, whose runs cost something")
	return func(f *scripted.Flow) {
		f.Expect(used(f) >= before, "usage is lower after the restart")
	}
}

func preparePolicy(f *scripted.Flow) func(*scripted.Flow) {
	policy := newRuledSession(f)
	second := putRules(f, policy, nil, policy.rev).Expect().JSON
	stale := policy.rev
	policy.rev = second.Get("rules", "rev")
	return func(f *scripted.Flow) {
		hasRules(f, policy)
		isRefusal(f, putRules(f, policy, nil, stale), http.StatusConflict, "conflict")
		isRefusal(f, putRules(f, policy, object{"toolDeny": []string{"bash"}}, nil), http.StatusForbidden, "loosen_forbidden")
		f.Expect(putRules(f, policy, nil, policy.rev).Expect().JSON.Get("rules", "rev").Float() > policy.rev.Float(), "the next write does not raise rev")
	}
}

func prepareExemptions(f *scripted.Flow) func(*scripted.Flow) {
	skipUnless(f, f.T.Env.Config.Hooks["grant_exemption"] != nil, "needs hooks.grant_exemption in conform.yaml")
	kept, revoked := fixture.FinishedRun.Given(f), fixture.FinishedRun.Given(f)
	grant := grantExemption(f, kept, "conform_tool")
	revoke(f, revoked, grantExemption(f, revoked, "conform_tool").Get("toolName").Text())
	return func(f *scripted.Flow) {
		sameMembers(f, "the exemption", grant, exemptions(f, kept).find("toolName", grant.Get("toolName").Text()), "grantedBy", "createdAt")
		f.Expect(len(exemptions(f, revoked)) == 0, "an exemption that was revoked is back")
	}
}

func preparePushedSession(f *scripted.Flow) func(*scripted.Flow) {
	session := fixture.FreshSession.Given(f)
	blob := storedBlob(f, session)
	push(f, session, []string{"a", "b"}, object{
		"snapshots": snapshotOf("b", blob.hash), "anchors": anchorAt("b"),
		"policy": []any{object{"rules": object{"toolDeny": []any{"bash"}, "rev": 1}}},
	})
	manifest, entries := manifestOf(f, session), pulledEntries(f, session)
	return func(f *scripted.Flow) {
		sameMembers(f, "the manifest", manifest, manifestOf(f, session), "entryIds", "leafId", "snapshots", "anchors", "policy")
		f.Equal("the entries", entries, pulledEntries(f, session))
		blobIsServed(f, session, "b", blob.bytes)
		push(f, session, []string{"a", "b", "c"}, nil)
	}
}

func prepareRunning(f *scripted.Flow) func(*scripted.Flow) {
	long := fixture.RunningRun.Given(f)
	got, _ := f.Call("runsEvents", ofRun(long)).Read(shortWait/3, nil)
	seen := events(got).stored()
	cancelling := fixture.RunningRun.Given(f)
	short := f
	if f.HasRecipe("chatty") {
		short = f.Recipe("chatty")
	}
	brief := fixture.StartedRun.Given(short)
	f.Call("runsCancel", ofRun(cancelling))
	return func(f *scripted.Flow) {
		comesToRest := func(run fixture.Run, within time.Duration) bool {
			return f.Within(within, func() bool { return statusOf(f, run) != "running" })
		}
		f.Expect(comesToRest(brief, stopTime(f)), "a run that was about to end is still running after %s: it is stranded", stopTime(f))
		warnUnless(f, comesToRest(cancelling, f.T.Env.Settle()), "a cancel that was acknowledged just before the restart is lost")
		for _, run := range []fixture.Run{long, cancelling} {
			if statusOf(f, run) == "running" {
				second := try(f, "runsCreate", scripted.Args{Body: object{"sessionId": run.SessionID}})
				f.Expect(second.Status == http.StatusConflict || hasEnded(f, run), "a run that goes on no longer holds its session")
				f.Call("runsCancel", ofRun(run), http.StatusAccepted, http.StatusConflict)
				f.Expect(comesToRest(run, stopTime(f)), "a run stays running through a cancel: it is stranded")
			}
		}
		for _, run := range []fixture.Run{long, brief, cancelling} {
			status := finish(f, run).Get("status").Text()
			whole := replayOf(f, run).stored()
			f.Expect(fixture.IsEnding(whole.last()), "a run is %s, and its log does not have its end", status)
			f.Eventually("the run's list row to agree with its record", func() bool { return listRow(f, run, nil).Get("status").Is(status) })
			sessionIsFree(f, run)
		}
		logContinues(f, seen, replayOf(f, long).stored())
		resumesAfter(f, long, seen)
	}
}
