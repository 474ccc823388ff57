package agentworker

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
)

// What a principal has outside any session: its memory and its spend.
func accountChecks() []scripted.Check {
	memory := scripted.Uses{Fixtures: []string{"writable_memory"}}
	return []scripted.Check{
		{ID: "memory/any-session", Uses: memory, Exclusive: "memory", Run: notesBelongToNoSession,
			Rule: "A note is edited and forgotten through any session of its principal, and each acknowledgement is ok with its id and scope."},
		{ID: "memory/after-clear", Uses: memory, Exclusive: "memory", Run: clearedNotesStayGone,
			Rule: "Notes that were cleared or forgotten stay gone, and their ids address no later note."},
		{ID: "capability.truthful/called-anyway", Exclusive: "memory", Run: memoryIsCalledAnyway,
			Rule: "The memory operations answer as the contract says whether capabilities reports them as on or off."},
		{ID: "usage/spend", Uses: with(starts("quick"), "stranger"), Run: spendIsCounted,
			Rule: "Each route's runs add to their own principal's spend; reads and a delete take nothing off."},
		{ID: "quota/reads", Uses: scripted.Uses{Fixtures: []string{"exhausted"}}, Run: quotaStopsOnlySubmits,
			Rule: "An exhausted principal can still read, its 429 is quotaExceeded, and its usage keeps the ceilings of a task."},
	}
}

func memoryText(f *scripted.Flow) string {
	return f.Call("memoryGet", scripted.Args{}).JSON.Get("content").Text()
}

func appendNote(f *scripted.Flow, session, content string) node {
	return f.Call("memoryAppend", withBody(inPath(session), object{"content": content})).JSON
}

func ofNote(session string, note node) scripted.Args {
	return scripted.Args{Path: object{"sessionId": session, "noteId": note.Get("id").Text()}}
}

func notesBelongToNoSession(f *scripted.Flow) {
	session, other := f.Given("writable_memory").Text(), f.Given("idle_session").Text()
	note := appendNote(f, session, "conform first")
	appendNote(f, session, "conform kept")
	acknowledged := func(what string, ack node) {
		f.Equal("the acknowledgement of "+what, []any{true, note.Get("id"), note.Get("scope")}, []any{ack.Get("ok"), ack.Get("id"), ack.Get("scope")})
	}
	edited := "e\u0301 password=conform sk-" + strings.Repeat("x", 32) + " $& $1 " + strings.Repeat("n", 8000)
	acknowledged("an edit", f.Call("memoryEdit", withBody(ofNote(other, note), object{"content": edited})).JSON)
	f.Expect(strings.Contains(memoryText(f), edited), "an edit through another session is not stored verbatim")
	acknowledged("forgetting", f.Call("memoryForget", ofNote(other, note)).JSON)
	content := memoryText(f)
	f.Expect(!strings.Contains(content, "password=conform") && !strings.Contains(content, "conform first"), "a note that was edited and forgotten is still there")
	f.Expect(strings.Contains(content, "conform kept"), "forgetting one note took another")
	f.Equal("the scope that was cleared", note.Get("scope"), f.Call("memoryClear", scripted.Args{}).JSON.Get("scope"))
}

func clearedNotesStayGone(f *scripted.Flow) {
	session := f.Given("writable_memory").Text()
	appendNote(f, session, "conform cleared")
	f.Call("memoryClear", scripted.Args{})
	first, second := appendNote(f, session, "conform first"), appendNote(f, session, "conform second")
	f.Expect(!strings.Contains(memoryText(f), "conform cleared"), "a note that was cleared came back with the next")
	f.Call("memoryForget", ofNote(session, first))
	third := appendNote(f, session, "conform third")
	f.Expect(!third.Get("id").Is(second.Get("id").Text()), "a new note has the id of one that is still there")
	if !third.Get("id").Is(first.Get("id").Text()) {
		try(f, "memoryForget", allowing(ofNote(session, first), "4XX"))
	}
	content := memoryText(f)
	f.Expect(strings.Contains(content, "conform second") && strings.Contains(content, "conform third"), "forgetting a note twice took another")
	f.Call("memoryForget", ofNote(session, second))
	content = memoryText(f)
	f.Expect(!strings.Contains(content, "conform second") && strings.Contains(content, "conform third"), "a note's id moved when an earlier note was forgotten")
}

// memoryIsCalledAnyway changes nothing: its note is empty, its ids are made up, and it clears only a new principal's memory.
func memoryIsCalledAnyway(f *scripted.Flow) {
	call := func(op, capability string, args scripted.Args) {
		if f.Global("worker").Get("caps").Get(capability).Is(false) {
			args.Unlisted = append(args.Unlisted, "404", "501")
		}
		if reply := send(f, op, args); reply.Status != http.StatusNotImplemented {
			conclusive(f, reply)
		}
	}
	madeUp := allowing(scripted.Args{Path: object{"sessionId": newID(), "noteId": newID()}}, "4XX")
	call("memoryGet", "memory", scripted.Args{})
	call("memoryAppend", "memoryWrite", withBody(inPath(newID()), object{"content": ""}))
	call("memoryForget", "memoryWrite", madeUp)
	if f.Global("config").Get("fresh").Is(true) && f.Global("worker").Get("caps", "memory").Is(false) {
		call("memoryClear", "memory", scripted.Args{})
	}
	// An edit of an unknown note may store it, so it is forgotten again.
	f.RemoveLater("a note in the memory of "+f.Me(), f.Request("memoryForget", madeUp))
	call("memoryEdit", "memoryWrite", withBody(madeUp, object{"content": "conform note"}))
}

func spendIsCounted(f *scripted.Flow) {
	skipUnless(f, f.Global("config").Get("fresh").Is(true), "needs a new principal for each check, from the unique variable in identities.owner")
	used := func(f *scripted.Flow) float64 {
		return f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd").Float()
	}
	skipUnless(f, !f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd").IsNil(), "needs a worker with a quota window (usage.enabled)")
	f.Given("apart")
	others := used(f.As("stranger"))
	var billed, unbilled []string
	var run node
	for _, route := range submitRoutes() {
		before := used(f)
		run = submitAndFinish(f, route.with, nil)
		skipUnless(f, run.Get("result", "stats", "costUsd").Float() > 0 || used(f) > before || len(billed) > 0, "needs a worker whose runs cost something")
		if f.Within(f.T.Env.Settle(), func() bool { return used(f) > before }) {
			billed = append(billed, route.with)
		} else {
			unbilled = append(unbilled, route.with)
		}
	}
	f.Expect(len(billed) == 0 || len(unbilled) == 0, "the runs of %v add to usage, and those of %v do not", billed, unbilled)
	// The contract gives no time by which spend must show.
	warnUnless(f, len(billed) > 0, "three runs that cost something added nothing to usedMicroUsd")
	skipUnless(f, len(billed) > 0, "the worker's usage does not follow its runs")
	f.Expect(used(f.As("stranger")) <= others, "one principal's runs add to another's usage")
	spent := used(f)
	send(f, "sessionsDelete", ofSession(run))
	f.Expect(used(f) >= spent, "usage went down when it was read, or when a session was deleted")
}

func quotaStopsOnlySubmits(f *scripted.Flow) {
	usage := f.Given("exhausted")
	refusal := f.Call("tasksSubmit", scripted.Args{}, http.StatusTooManyRequests).JSON
	f.Expect(refusal.Get("errorCode").Is(nil, "quotaExceeded"), "the errorCode of the 429 is not quotaExceeded")
	for _, op := range []string{"usageGet", "policyGet", "modelsList", "approvalsList", "inboxList", "assistantTasks", "sessionsList", "memoryGet"} {
		status := send(f, op, allowing(scripted.Args{}, "501")).Status
		f.Expect(status != http.StatusTooManyRequests, "%s is held to the quota, which only stops new runs", op)
	}
	within := f.As("stranger").Call("usageGet", scripted.Args{}).JSON
	for _, name := range []string{"maxTaskCostUsd", "maxTaskTokens"} {
		f.Expect(!usage.Get(name).IsNil() || within.Get(name).IsNil(), "an exhausted principal's usage lacks %s", name)
	}
}
