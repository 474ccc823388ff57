package agentworker

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// A lookup is a name by which the worker finds something.
type lookup struct {
	needs scripted.Uses
	near  func(string) []string
	// given makes what is looked up. It gives its name, and steps that fail if another name reaches it.
	given func(f *scripted.Flow) (name string, expectMiss func(other string))
}

func (l lookup) uses() scripted.Uses { return l.needs }

func nameChecks() []scripted.Check {
	exempting := starts("quick")
	exempting.Hooks = []string{"grant_exemption:sessionId,toolName"}
	synced := given("synced_session")
	base := scripted.Check{ID: "names", Rule: "A name that is a prefix of another, longer, a pattern for it or in another case does not reach what that one names."}
	checks := each(base, []variant[lookup]{
		{"job", lookup{starts("quick"), job.Near, byFilter("jobId")}},
		{"owner", lookup{starts("quick"), job.Near, byFilter("owner")}},
		{"source", lookup{starts("quick"), job.NearID, byFilter("source")}},
		{"run", lookup{starts("quick"), job.NearID, byRunIDs}},
		{"session", lookup{starts("quick", "long"), job.NearID, byChosenSession}},
		{"tool", lookup{exempting, job.NearID, byTool}},
		{"entry", lookup{synced, job.Near, byEntry}},
	}, nearNamesMiss)
	base.Exclusive = "memory"
	return append(checks, each(base, []variant[lookup]{{"note", lookup{given("writable_memory"), job.NearID, byNote}}}, nearNamesMiss)...)
}

func nearNamesMiss(f *scripted.Flow, l lookup) {
	name, expectMiss := l.given(f)
	for _, other := range l.near(name) {
		f.Because("with "+strconv.Quote(other)+" for "+strconv.Quote(name), func() { expectMiss(other) })
	}
}

func byFilter(filter string) func(*scripted.Flow) (string, func(string)) {
	return func(f *scripted.Flow) (string, func(string)) {
		run := fixture.SharedRun.Given(f)
		name := map[string]string{"jobId": run.JobID, "owner": f.Me(), "source": run.Record.Get("source").Text()}[filter]
		skipUnless(f, name != "", "the run's "+filter+" is not known")
		listed := func(name string) bool {
			reply := try(f, "traceList", allowing(scripted.Args{Query: merged(object{"jobId": run.JobID}, object{filter: name})}, "4XX"))
			return mentions(reply.JSON.Get("tasks"), run.TaskID)
		}
		skipUnless(f, f.Within(f.T.Env.Settle(), func() bool { return listed(name) }), "the run is not listed under its "+filter)
		skipUnless(f, !listed(fixture.NewJobID()), "the worker does not filter by "+filter+" for this caller")
		return name, func(other string) { f.Expect(!listed(other), "the task list has the run") }
	}
}

// byRunIDs changes the session's id as it does the run's. A worker that counts its ids may have such a run, and then it is another.
func byRunIDs(f *scripted.Flow) (string, func(string)) {
	run := fixture.FinishedRun.Given(f)
	sessions := job.NearID(run.SessionID)
	return run.TaskID, func(other string) {
		record := try(f, "runsGet", allowing(ofRun(fixture.Run{TaskID: other}), "4XX")).JSON
		f.Expect(!record.Get("jobId").Is(run.JobID), "the run is served")
		for _, session := range sessions {
			reply := try(f, "sessionsGet", allowing(inPath(session), "4XX"))
			f.Expect(!reply.JSON.Get("sessionId").Is(run.SessionID), "the session is served as %s", f.T.Show(session))
			if reply.Status != http.StatusOK && len(session) > 20 { // it is no one's, and too long to be a pattern for another's
				send(f, "sessionsDelete", allowing(inPath(session), "4XX"))
				f.Because("after a delete of "+f.T.Show(session), func() { hasStatus(f, run, "completed") })
			}
		}
		sessions = nil
	}
}

// byChosenSession names its own sessions, where the worker lets a client do that.
func byChosenSession(f *scripted.Flow) (string, func(string)) {
	name := fixture.NewJobID() + "-a"
	first := try(f.Recipe("long"), "runsCreate", allowing(scripted.Args{Body: object{"sessionId": name}}, "4XX"))
	run := fixture.RunOf(first.JSON)
	skipUnless(f, run.SessionID == name, "the worker lets no client choose a session's id")
	reliesOn(f, run)
	return name, func(other string) {
		reply := try(f, "tasksSubmit", allowing(scripted.Args{Body: object{"sessionId": other}}, "4XX"))
		f.Expect(!reply.JSON.Get("activeTaskId").Is(run.TaskID), "the other session's run holds this one")
		if reply.JSON.Get("sessionId").Is(other) && send(f, "sessionsList", scripted.Args{}).Status == http.StatusOK {
			deleteSession(f, fixture.Run{SessionID: other})
			hasStatus(f, run, "running")
			f.Call("sessionsGet", ofSession(run))
		}
	}
}

func byTool(f *scripted.Flow) (string, func(string)) {
	run := fixture.FinishedRun.Given(f)
	return grantExemption(f, run, "conformtool").Get("toolName").Text(), func(other string) {
		send(f, "approvalsRevokeExemption", allowing(scripted.Args{Path: object{"sessionId": run.SessionID, "toolName": other}}, "4XX"))
		f.Expect(len(exemptions(f, run)) == 1, "the exemption was revoked")
	}
}

func byNote(f *scripted.Flow) (string, func(string)) {
	session := fixture.WritableMemory.Given(f)
	id := appendNote(f, session, "conform kept").Get("id").Text()
	return id, func(other string) {
		path := object{"sessionId": session, "noteId": other}
		try(f, "memoryEdit", allowing(scripted.Args{Path: path, Body: object{"content": "conform other"}}, "4XX"))
		try(f, "memoryForget", allowing(scripted.Args{Path: path}, "4XX"))
		f.Expect(mentions(f.Call("memoryGet", scripted.Args{}).JSON, "conform kept"), "the note was edited or forgotten")
	}
}

func byEntry(f *scripted.Flow) (string, func(string)) {
	const name = "entry-a"
	session, ids := syncedSession(f, name), []string{name}
	stored := storedBlob(f, session)
	return name, func(other string) {
		f.Equal("the relation of a history with that id in its place", "fork", planSync(f, session, slices.Concat([]string{other}, ids[1:])...).Get("relation"))
		ids = append(ids, other)
		push(f, session, ids, object{"snapshots": snapshotOf(name, stored.hash)})
		hasEntries(f, session, ids...)
		isRefused(f, try(f, "sessionSyncGetBlob", scripted.Args{Path: object{"sessionId": session, "key": other, "hash": stored.hash}}))
	}
}
