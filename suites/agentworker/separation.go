package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func separationChecks() []scripted.Check {
	uses := starts("quick")
	uses.Optional = &scripted.Uses{Hooks: []string{"grant_exemption:sessionId,toolName"}}
	return []scripted.Check{
		{ID: "session.apart/fork", Uses: uses, Run: forksGrowApart,
			Rule: "What is written to a session after a fork, or to either of two forks, shows in that one alone."},
		{ID: "session.apart/same-id", Uses: uses, Run: func(f *scripted.Flow) { reusedIDIsEmpty(f, f) },
			Rule: "A session that is made with the id of a deleted one has none of its history or runs, and can be deleted in turn."},
		{ID: "session.apart/new-owner", Uses: withIdentities(uses, "stranger"), Rule: "A session that another principal makes with the id of a deleted one has nothing of it, and is theirs alone.",
			Run: func(f *scripted.Flow) {
				fixture.Apart.Require(f)
				reusedIDIsEmpty(f, f.As("stranger"))
			}},
	}
}

// writeMarker leaves a new word in each part of a session that the worker has, and gives the word and its run.
func writeMarker(f *scripted.Flow, session fixture.Run) (word string, run fixture.Run) {
	word = "conform" + fixture.Hash(newID())[:12]
	run = fixture.FinishedRun.Given(f, merged(object{"objective": objectiveWith(f, word)}, inSession(session)))
	if policy := send(f, "sessionsGetPolicy", ofSession(run)); policy.Status == http.StatusOK {
		denied := append(policy.JSON.Get("rules", "commandDeny").Texts(), word)
		rules := merged(policy.JSON.Get("rules"), object{"rev": nil, "commandDeny": denied})
		f.SetUp(func() { f.Call("sessionsPutPolicy", withBody(ofSession(run), object{"rules": rules})) })
	}
	if f.T.Env.Config.Hooks["grant_exemption"] != nil && send(f, "approvalsListExemptions", ofSession(run)).Status == http.StatusOK {
		f.Hook("grant_exemption", object{"sessionId": run.SessionID, "toolName": word})
	}
	return word, run
}

// viewsWith names the views of a session that hold the word.
func viewsWith(f *scripted.Flow, session fixture.Run, word string, ops ...string) (found []string) {
	for _, op := range ops {
		reply := send(f, op, ofSession(session))
		view := reply.JSON
		if reply.Stream != nil {
			reply.Close()
			view = pulledEntries(f, session.SessionID)
		}
		if mentions(view, word) {
			found = append(found, op)
		}
	}
	return found
}

var (
	historyViews = []string{"sessionsGet", "sessionSyncEntries"}
	sessionViews = append([]string{"sessionsGetPolicy", "sessionSyncManifest", "approvalsListExemptions"}, historyViews...)
)

func forksGrowApart(f *scripted.Flow) {
	source := fixture.FinishedRun.Given(f)
	writeMarker(f, source)
	sides, words := []fixture.Run{source, forkOf(f, source), forkOf(f, source)}, make([]string, 3)
	f.Expect(sides[1].SessionID != sides[2].SessionID, "two forks of a session are one")
	shown := make([][]string, len(sides))
	for i, side := range sides {
		words[i], _ = writeMarker(f, side)
		shown[i] = viewsWith(f, side, words[i], sessionViews...)
	}
	names := []string{"the source", "its first fork", "its second fork"}
	for i, word := range words {
		for j, side := range sides {
			if i == j {
				f.Equal("the views that still have what was written to "+names[i], shown[i], viewsWith(f, side, word, shown[i]...))
				continue
			}
			leaks := viewsWith(f, side, word, sessionViews...)
			f.Expect(len(leaks) == 0, "what was written to %s shows in %s, by %v", names[i], names[j], leaks)
		}
	}
}

// reusedIDIsEmpty has next make a session with the id of one that was deleted: by a submit, or else by a push.
func reusedIDIsEmpty(f, next *scripted.Flow) {
	word, old := writeMarker(f, fixture.FinishedRun.Given(f))
	viewsWith(f, old, word, sessionViews...) // a worker may remember what it served
	deleteSession(f, old)
	runs := 1
	if reply := submitWhenFree(next, "tasksSubmit", old, nil); !reply.JSON.Get("sessionId").Is(old.SessionID) {
		f.Expect(reply.JSON.Get("activeTaskId").IsNil(), "the id of a deleted session is still locked")
		staged := stagePush(next, old.SessionID, []string{"a"}, nil)
		skipUnless(f, staged.Status == http.StatusOK, "the worker lets no session have the id of a deleted one")
		fixture.DeleteLater(next, old.SessionID)
		commitPush(next, old.SessionID, stagingID(staged), logOf("a")).Expect()
		runs = 0
	}
	// A delete is said to take the history and the runs. The rest is a leak once the id is another's.
	promised := sessionViews
	if next == f {
		promised = historyViews
	}
	kept := viewsWith(next, old, word, promised...)
	f.Expect(len(kept) == 0, "the new session has what was written to the deleted one, by %v", kept)
	warnUnless(f, len(viewsWith(next, old, word, sessionViews...)) == 0, "the new session has the policy or an exemption of the deleted one")
	f.Call("runsGet", ofRun(old), http.StatusNotFound)
	f.Expect(sessionRow(next, old).Get("runCount").Int() <= runs, "the new session counts the runs of the deleted one")
	if next != f {
		f.Call("sessionsGet", ofSession(old), http.StatusNotFound)
	}
	deleteSession(next, old)
	next.Call("sessionsGet", ofSession(old), http.StatusNotFound)
}
