package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// discoveryChecks are about what a worker says of itself.
func discoveryChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "models/catalog", Uses: calls("modelsList"), Run: catalogHidesTheAlias,
			Rule: "The catalog hides the default alias, and only a reasoning model lists effort levels."},
		{ID: "mcp/degraded", Uses: scripted.Uses{Fixtures: []string{"some_session"}}, Run: panelSaysWhenDegraded,
			Rule: "The MCP panel is degraded only when it lists no server, and its time is in ISO form."},
		{ID: "capability.truthful/called-anyway", Exclusive: "memory", Run: memoryIsCalledAnyway,
			Rule: "The memory operations answer as the contract says whether capabilities reports them as on or off."},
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
	if f.Global("config").Get("fresh").Is(true) && fixture.Capability(f, "memory").Is(false) {
		call("memoryClear", "memory", scripted.Args{})
	}
	// An edit of an unknown note may store it, so it is forgotten again.
	f.RemoveLater("a note in the memory of "+f.Me(), f.Request("memoryForget", madeUp))
	call("memoryEdit", "memoryWrite", withBody(madeUp, object{"content": "conform note"}))
}

func catalogHidesTheAlias(f *scripted.Flow) {
	catalog := f.Call("modelsList", scripted.Args{}).JSON
	holds(f, modelRows, "modelsList", catalog)
	f.Expect(list(catalog.Get("models")).find("name", "default").IsNil(), "the catalog lists the alias default")
	skipUnless(f, len(list(catalog.Get("models"))) > 0, "the worker's catalog is empty")
}

func panelSaysWhenDegraded(f *scripted.Flow) {
	panel := f.Call("sessionsMcp", inPath(fixture.SomeSession.Given(f))).JSON
	holds(f, mcpServers, "sessionsMcp", panel)
	f.Expect(expression.IsISOTime(panel.Get("asOf").Text()), "asOf is not a time in ISO form")
}
