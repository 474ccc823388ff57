package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// discoveryChecks are about what a worker says of itself.
func discoveryChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "models/catalog", Uses: calling(given(), "modelsList"), Run: catalogHidesTheAlias,
			Rule: "The catalog hides the default alias, and only a reasoning model lists effort levels."},
		{ID: "mcp/degraded", Uses: given("some_session"), Run: panelSaysWhenDegraded,
			Rule: "The MCP panel is degraded only when it lists no server, and its time is in ISO form."},
		{ID: "capability.truthful/called-anyway", Exclusive: "memory", Run: memoryIsCalledAnyway,
			Rule: "The memory operations answer as the contract says whether capabilities reports them as on or off."},
	},
		each(scripted.Check{ID: "capability.truthful", Rule: "A surface that capabilities reports as on never answers 501, and one that is off does."},
			surfaces(), capabilityIsTruthful),
		each(scripted.Check{ID: "capability.truthful", Rule: "A surface that capabilities reports as on never answers 501."}, []variant[surface]{
			reportedAs("approvals", "approvalsList", nil), reportedAs("memory", "memoryGet", nil),
			reportedAs("memoryWrite", "memoryAppend", object{}), reportedAs("leader", "leaderGet", nil),
		}, func(f *scripted.Flow, s surface) {
			skipUnless(f, fixture.Capability(f, s.capability).Is(true), "the worker does not report capabilities."+s.capability+" as on")
			capabilityIsTruthful(f, s)
		}),
	)
}

// A surface is an operation, with the capability that says whether it is on.
type surface struct {
	capability, op string
	body           any
}

func reportedAs(capability, op string, body any) variant[surface] {
	return variant[surface]{op, surface{capability, op, body}}
}

func surfaces() []variant[surface] {
	return []variant[surface]{
		reportedAs("asyncRuns", "runsCreate", nil),
		reportedAs("asyncRuns", "runsCancel", nil),
		reportedAs("artifacts", "traceArtifacts", nil),
		reportedAs("leader", "leaderCreate", object{"objective": "Change nothing.", "jobId": fixture.NewJobID()}),
		reportedAs("sessionSync", "sessionSyncManifest", nil),
		reportedAs("sessionSync", "sessionSyncEntries", nil),
		reportedAs("sessionSync", "sessionSyncPlan", object{"entryIds": []any{"a"}}),
		reportedAs("sessionSync", "sessionSyncGetBlob", nil),
		reportedAs("sessionSync", "sessionSyncPutBlob", "conform"),
		// The blob is missing, so nothing is staged.
		reportedAs("sessionSync", "sessionSyncImport", importOf([]string{"a"}, object{"snapshots": snapshotOf("a", fixture.Hash(newID()))})),
		reportedAs("sessionSync", "sessionSyncImportEntries", logOf("a")),
	}
}

// needsRun is true of the calls that change nothing and name a run or its session. A worker may look the id up before
// it says that a surface is off.
func (s surface) needsRun() bool {
	return slices.Contains([]string{"runsCancel", "traceArtifacts", "sessionSyncManifest", "sessionSyncEntries", "sessionSyncPlan", "sessionSyncGetBlob"}, s.op)
}

func (s surface) uses() scripted.Uses {
	if s.needsRun() {
		return calling(given("some_run"), s.op)
	}
	return calling(given(), s.op)
}

func capabilityIsTruthful(f *scripted.Flow, s surface) {
	reported := fixture.Capability(f, s.capability)
	skipUnless(f, reported.Is(true, false), "the worker does not report capabilities."+s.capability)
	path := object{"sessionId": newID(), "stagingId": newID(), "leaderRunId": newID(), "key": "a", "hash": fixture.Hash("conform")}
	if s.needsRun() {
		run := fixture.SomeRun.Given(f)
		path["taskId"], path["sessionId"] = run.TaskID, run.SessionID
	}
	reply := send(f, s.op, scripted.Args{Path: path, Body: s.body})
	if reported.Is(false) {
		reply.Expect(http.StatusNotImplemented)
	} else {
		f.Expect(reply.Status != http.StatusNotImplemented, "capabilities.%s is reported as on, and the call gets 501", s.capability)
	}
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
	if hasFreshPrincipal(f) && fixture.Capability(f, "memory").Is(false) {
		call("memoryClear", "memory", scripted.Args{})
	}
	// An edit of an unknown note may store it, so it is forgotten again.
	f.RemoveLater("a note in the memory of "+f.Me(), f.Request("memoryForget", madeUp))
	call("memoryEdit", "memoryWrite", withBody(madeUp, object{"content": "conform note"}))
}

func catalogHidesTheAlias(f *scripted.Flow) {
	catalog := f.Call("modelsList", scripted.Args{}).JSON
	expectInvariant(f, modelRows, "modelsList", catalog)
	f.Expect(list(catalog.Get("models")).find("name", "default").IsNil(), "the catalog lists the alias default")
	skipUnless(f, len(list(catalog.Get("models"))) > 0, "the worker's catalog is empty")
}

func panelSaysWhenDegraded(f *scripted.Flow) {
	panel := f.Call("sessionsMcp", inPath(fixture.SomeSession.Given(f))).JSON
	expectInvariant(f, mcpServers, "sessionsMcp", panel)
	f.Expect(expression.IsISOTime(panel.Get("asOf").Text()), "asOf is not a time in ISO form")
}
