package agentworker

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// A textPlace is somewhere that the worker takes text.
type textPlace struct {
	needs scripted.Uses
	// limit is the size in bytes that the contract promises to take. With none, the worker may refuse a large text.
	limit int
	// write sends the text. It gives the reply, and what has to hold once that is known to be a success or a refusal.
	write func(f *scripted.Flow, edge job.Edge, text string) (reply *scripted.Reply, then func(accepted bool))
}

func (p textPlace) uses() scripted.Uses { return p.needs }

func textChecks() []scripted.Check {
	memory, synced := given("writable_memory"), given("synced_session")
	base := scripted.Check{ID: "text", Rule: "NUL, line separators, astral characters and the largest size come back whole by every route, or are refused with nothing done."}
	checks := each(base, []variant[textPlace]{
		{"tasks", textPlace{needs: starts("quick"), write: inASubmit("tasksSubmit", 0)}},
		{"runs", textPlace{needs: starts("quick"), write: inASubmit("runsCreate", 1)}},
		{"stream", textPlace{needs: starts("quick"), write: inASubmit("tasksStream", 2)}},
		{"gate", textPlace{needs: starts("approval"), write: inADecision}},
		{"plan", textPlace{needs: starts("plan_review"), write: inAPlan}},
		{"subagent", textPlace{needs: starts("subagent"), write: inASteer}},
		{"policy", textPlace{needs: starts("quick"), write: inARule}},
		{"entry", textPlace{needs: synced, write: inAnEntry}},
		{"manifest", textPlace{needs: synced, write: inAManifest}},
	}, textIsKept)
	base.Exclusive = "memory"
	return append(checks, each(base, []variant[textPlace]{{"note", textPlace{memory, 8 << 10, inANote}}}, textIsKept)...)
}

func textIsKept(f *scripted.Flow, place textPlace) {
	for _, edge := range job.Edges() {
		f.Because("with "+edge.Name, func() {
			size := job.PastDefaults
			if place.limit > 0 {
				size = place.limit
			}
			reply, then := place.write(f, edge, edge.Within(size))
			conclusive(f, reply)
			overACap := edge.Large && place.limit == 0 && (reply.Status == http.StatusBadRequest || reply.Status == http.StatusRequestEntityTooLarge)
			switch {
			case overACap:
			case edge.HasNUL() && reply.Status/100 == 4:
				f.Warnf("a text with NUL is refused, though the contract takes any string")
			default:
				reply.Expect()
			}
			then(reply.Status/100 == 2)
		})
	}
}

// hasText reports whether a string at any depth holds the text.
func hasText(view node, text string) bool {
	encoded, _ := jsonvalue.Encode(text) // a string always encodes
	return mentions(view, string(encoded[1:len(encoded)-1]))
}

func expectKeptIf(f *scripted.Flow, accepted bool, text, where string, view node) {
	f.Expect(hasText(view, text) || !accepted, "the text was accepted, and is not whole in %s", where)
	f.Expect(!hasText(view, text) || accepted, "the text was refused, and is in %s", where)
}

// objectiveWith is a recipe's objective with a text after it.
func objectiveWith(f *scripted.Flow, text string) string {
	return node{Value: f.Request("runsCreate", scripted.Args{}).Values.Body}.Get("objective").Text() + " " + text
}

// objectiveIsUnaltered reads each view that may quote a run's objective.
func objectiveIsUnaltered(f *scripted.Flow, edge job.Edge, run fixture.Run) {
	views := []any{recordOf(f, run).Value, listRow(f, run, nil).Value, inboxRow(f, run).Value}
	views = append(views, try(f, "sessionsGet", ofSession(run)).JSON.Value)
	if send(f, "sessionsList", scripted.Args{}).Status == http.StatusOK {
		views = append(views, sessionRow(f, run).Value)
	}
	if fixture.Capability(f, "sessionSync").Is(true) {
		views = append(views, pulledEntries(f, run.SessionID).Value)
	}
	rules.ShowsUnaltered(f, edge, views)
}

// inASubmit indents the objective's text, so that on some route a preview ends inside a character.
func inASubmit(op string, indent int) func(*scripted.Flow, job.Edge, string) (*scripted.Reply, func(bool)) {
	return func(f *scripted.Flow, edge job.Edge, text string) (*scripted.Reply, func(bool)) {
		run := fixture.Run{SessionID: fixture.FinishedRun.Given(f).SessionID, JobID: fixture.NewJobID()}
		body := object{"objective": objectiveWith(f, strings.Repeat("-", indent)+text)}
		if !edge.Large { // submit.limits has their largest
			run.JobID += text
			body["systemPrompt"], body["skills"] = text, []any{object{"name": "conform", "description": text, "content": text}}
		}
		body["jobId"] = run.JobID
		reply := submitWhenFree(f, op, run, body)
		return reply, func(accepted bool) {
			if !accepted {
				f.Expect(sessionRow(f, run).Get("runCount").Is(nil, 1), "a refused submit is counted among its session's runs")
				sessionIsFree(f, run)
				return
			}
			if run.TaskID = reply.JSON.Get("taskId").Text(); reply.Stream != nil {
				run.TaskID = readUntil(f, reply, f.T.Env.RunTime(), stops, "the live stream has no terminal event").last().Data.Get("result", "taskId").Text()
			}
			if op == "runsCreate" || run.TaskID != "" && try(f, "runsGet", ofRun(run)).Status == http.StatusOK {
				f.Equal("the run's jobId", run.JobID, atRest(f, run).Get("jobId"))
				f.Eventually("the run to be listed under its jobId", func() bool { return listRow(f, run, nil).Get("jobId").Is(run.JobID) })
				objectiveIsUnaltered(f, edge, run)
				for _, event := range replayOf(f, run) {
					rules.ShowsUnaltered(f, edge, event.Data.Value)
				}
			}
			sessionIsFree(f, run)
		}
	}
}

func inADecision(f *scripted.Flow, edge job.Edge, text string) (*scripted.Reply, func(bool)) {
	extra := object{}
	if !edge.Large && !edge.HasNUL() { // which no worker may refuse
		extra["objective"] = objectiveWith(f.Recipe("approval"), text)
	}
	run := fixture.SuspendedRun.Given(f, extra)
	awaitInbox(f, run)
	objectiveIsUnaltered(f, edge, run)
	return decide(f, run, merged(run.Deny, object{"reason": text})), func(accepted bool) { decidedIf(f, run, accepted) }
}

func inAPlan(f *scripted.Flow, _ job.Edge, text string) (*scripted.Reply, func(bool)) {
	run := fixture.GatedRun.Given(f.Recipe("plan_review"))
	body := object{"decision": "edit", "editedPlan": "Reply with the one word ok. Use no tool. " + text, "reason": text}
	return send(f, "assistantPlanReview", allowing(withBody(ofRun(run), body), "4XX")), func(accepted bool) {
		if accepted {
			gatePassed(f, run)
		} else {
			stillGated(f, run)
		}
	}
}

func inASteer(f *scripted.Flow, _ job.Edge, text string) (*scripted.Reply, func(bool)) {
	run := fixture.RunningRun.Given(f.Recipe("subagent"))
	f.SetUp(func() { steerSubagent(f, run) })
	path := object{"taskId": run.TaskID, "target": f.T.Env.Config.Recipes["subagent"].Name}
	return send(f, "runsSteerSubagent", allowing(scripted.Args{Path: path, Body: object{"content": "Carry on. " + text}}, "4XX")), func(bool) {
		stillGoing(f, run)
		cancelled(f, run)
	}
}

func inARule(f *scripted.Flow, _ job.Edge, text string) (*scripted.Reply, func(bool)) {
	session := fixture.FinishedRun.Given(f)
	body := object{"rules": object{"commandDeny": []string{"rm", text}}}
	return send(f, "sessionsPutPolicy", allowing(withBody(ofSession(session), body), "4XX")), func(accepted bool) {
		policy := f.Call("sessionsGetPolicy", ofSession(session)).JSON
		expectKeptIf(f, accepted, text, "the session's policy", policy)
		f.Expect(accepted || !hasText(policy.Get("rules", "commandDeny"), "rm"), "a part of a refused policy was stored")
	}
}

func inANote(f *scripted.Flow, _ job.Edge, text string) (*scripted.Reply, func(bool)) {
	session := fixture.WritableMemory.Given(f)
	reply := send(f, "memoryAppend", allowing(withBody(inPath(session), object{"content": text}), "4XX"))
	return reply, func(accepted bool) {
		expectKeptIf(f, accepted, text, "the memory", f.Call("memoryGet", scripted.Args{}).JSON)
		if accepted {
			text = strings.Replace(text, "q", "e", 1)
			edit := send(f, "memoryEdit", withBody(ofNote(session, reply.JSON), object{"content": text}))
			if edit.Status != http.StatusNotImplemented {
				edit.Expect()
				expectKeptIf(f, true, text, "the memory, after an edit", f.Call("memoryGet", scripted.Args{}).JSON)
			}
		}
		f.Call("memoryClear", scripted.Args{})
	}
}

// rawLog writes U+2028 and U+2029 as they are, as JSON allows and JavaScript does. Go would escape them.
func rawLog(entries []any) client.Bulk {
	var lines bytes.Buffer
	for _, entry := range entries {
		line, _ := jsonvalue.Encode(entry) // it was built as JSON
		lines.Write(append(line, '\n'))
	}
	return client.Bulk{Head: strings.NewReplacer(`\u2028`, "\u2028", `\u2029`, "\u2029").Replace(lines.String())}
}

func inAnEntry(f *scripted.Flow, _ job.Edge, text string) (*scripted.Reply, func(bool)) {
	session, ids := syncedSession(f, "a"), []string{"a", "b", "c", "d"}
	log := logOf(ids...)
	log[2] = fixture.Chain(ids, func(int) string { return text })[2]
	return commitPush(f, session, stagingID(stagePush(f, session, ids, nil)), rawLog(log)), func(accepted bool) {
		if !accepted {
			ids = ids[:1]
		}
		hasEntries(f, session, ids...)
		expectKeptIf(f, accepted, text, "the entries that are pulled", pulledEntries(f, session))
		if send(f, "sessionsList", scripted.Args{}).Status == http.StatusOK {
			expectKeptIf(f, accepted, text, "the entries of a fork", pulledEntries(f, forkOf(f, fixture.Run{SessionID: session}).SessionID))
		}
	}
}

func inAManifest(f *scripted.Flow, edge job.Edge, text string) (*scripted.Reply, func(bool)) {
	session, ids := syncedSession(f, "a"), []string{"a", "b"}
	hash := storedBlob(f, session).hash
	text = strings.ReplaceAll(text, `\`, "-") // a path may be held to one separator
	files := []any{[]any{text, hash}}
	if edge.Large { // a large tree, since a file's name is short
		text, files = "", nil
		for range job.PastDefaults / 100 {
			text = fixture.NewJobID() + "/世\U0001f642"
			files = append(files, []any{text, hash})
		}
	}
	body := importOf(ids, object{"snapshots": []any{object{"key": "b", "manifest": files}}})
	reply := send(f, "sessionSyncImport", allowing(withBody(inPath(session), body), "4XX"))
	if reply.Status == http.StatusOK {
		reply = commitPush(f, session, stagingID(reply), logOf(ids...))
	}
	return reply, func(accepted bool) {
		manifest := manifestOf(f, session)
		expectKeptIf(f, accepted, text, "the manifest", manifest)
		f.Expect(accepted || manifest.Get("entryCount").Is(1), "the entries of a refused push were stored")
		kept := len(list(list(manifest.Get("snapshots")).find("key", "b").Get("manifest")))
		f.Expect(!accepted || kept == len(files), "a snapshot of %d files has %d", len(files), kept)
	}
}
