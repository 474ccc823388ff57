package agentworker

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func memoryChecks() []scripted.Check {
	memory := scripted.Uses{Fixtures: []string{"writable_memory"}}
	return []scripted.Check{
		{ID: "memory/any-session", Uses: memory, Exclusive: "memory", Run: notesBelongToNoSession,
			Rule: "A note is edited and forgotten through any session of its principal, and each acknowledgement is ok with its id and scope."},
		{ID: "memory/after-clear", Uses: memory, Exclusive: "memory", Run: clearedNotesStayGone,
			Rule: "Notes that were cleared or forgotten stay gone, and their ids address no later note."},
		{ID: "capability.truthful/called-anyway", Exclusive: "memory", Run: memoryIsCalledAnyway,
			Rule: "The memory operations answer as the contract says whether capabilities reports them as on or off."},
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
	session, other := fixture.WritableMemory.Given(f), fixture.IdleSession.Given(f)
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
	session := fixture.WritableMemory.Given(f)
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
		if fixture.Capability(f, capability).Is(false) {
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
	if f.Global("config").Get("fresh").Is(true) && fixture.Capability(f, "memory").Is(false) {
		call("memoryClear", "memory", scripted.Args{})
	}
	// An edit of an unknown note may store it, so it is forgotten again.
	f.RemoveLater("a note in the memory of "+f.Me(), f.Request("memoryForget", madeUp))
	call("memoryEdit", "memoryWrite", withBody(madeUp, object{"content": "conform note"}))
}
