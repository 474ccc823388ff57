package agentworker

import (
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func submitChecks() []scripted.Check {
	budgetStop := func(name, op, rule string) scripted.Check {
		uses := calling(scripted.Uses{Recipes: []string{"over_budget"}}, op)
		return scripted.Check{ID: "budget.result-level/" + name, Uses: uses, Rule: rule, Run: func(f *scripted.Flow) { budgetStopIsAResult(f, op) }}
	}
	return slices.Concat([]scripted.Check{
		{ID: "submit.options/verify", Uses: starts("quick"), Run: verifyGivesVerification,
			Rule: "A result has a verification only behind the verify gate, and then on either route."},
		{ID: "submit.options/bypass", Uses: starts("approval"), Run: bypassStillAsks,
			Rule: "A permissionMode that loosens is not honoured: the gate still asks."},
		{ID: "submit.resume-at/keeps-history", Uses: starts("quick"), Run: rewindKeepsHistory,
			Rule: "resumeAt branches a session and destroys nothing; an anchor of another session is unknown."},
		{ID: "submit.resume-at/unknown-anchor", Uses: submits("quick"), Rule: "An unknown resumeAt gets a 4xx, or 501 where rewinding is off.",
			Run: func(f *scripted.Flow) {
				refusesUnknownAnchor(f, "tasksSubmit", fixture.Run{SessionID: fixture.IdleSession.Given(f)})
			}},
		{ID: "submit.resume-at/wrong-type", Uses: submits("quick"), Run: oddAnchorIsNoServerError,
			Rule: "A resumeAt that is not a string gets no server error, but for 501 where rewinding is off."},
		budgetStop("tasks", "tasksSubmit", "A stop on a task's budget is a 200 with a budget.* errorCode, never a 4xx."),
		budgetStop("runs", "runsCreate", "A stop on a run's budget is a 202, and then a budget.* errorCode on the run."),
		budgetStop("stream", "tasksStream", "A stop on the live stream's budget is a 200, whose last event has a budget.* errorCode."),
	},
		each(scripted.Check{ID: "submit.options/unknown", Uses: starts("quick"),
			Rule: "An unknown scenario, model or member, an empty list and a ceiling above the worker's are accepted, and the run has its jobId and source.",
		}, submitRoutes(), unknownOptionsAreAccepted),
		each(scripted.Check{ID: "submit.resume-at/refused", Uses: starts("quick"),
			Rule: "A submit with an unknown resumeAt is refused on each route, starts no run and leaves the session free.",
		}, submitRoutes(), unknownAnchorStartsNoRun),
		each(scripted.Check{ID: "budget.result-level/ceiling", Uses: starts("quick"),
			Rule: "A ceiling that is too low for any work is not an HTTP error.",
		}, submitRoutes(), lowCeilingIsNoRefusal),
	)
}

// submitRoutes names the three ways to start a run.
func submitRoutes() []variant[string] {
	return []variant[string]{{"tasks", "tasksSubmit"}, {"runs", "runsCreate"}, {"stream", "tasksStream"}}
}

// asksFirst starts a run of the approval recipe, which must stop at its gate.
func asksFirst(f *scripted.Flow, extra object, when string) fixture.Run {
	run := fixture.StartedRun.Given(f.Recipe("approval"), extra)
	if !atRest(f, run).Get("status").Is("suspended") {
		f.Expect(!toolSucceeded(f, run), "%s the tool ran with no approval", when)
		f.Retryf("the run of recipes.approval did not suspend")
	}
	return run
}

// toolSucceeded reports whether a run that has ended used the tool of recipes.approval.
func toolSucceeded(f *scripted.Flow, run fixture.Run) bool {
	tool := f.T.Env.Config.Recipes["approval"].Tool
	return slices.ContainsFunc(replayOf(f, run).data().where("type", "tool_end"), func(event node) bool {
		return strings.EqualFold(event.Get("toolName").Text(), tool) && event.Get("isError").Is(false)
	})
}

func verifyGivesVerification(f *scripted.Flow) {
	plain := fixture.SharedRun.Given(f)
	f.Expect(plain.Record.Get("result", "verification").IsNil(), "a run with no verify has a verification")
	_, task := submitAndFinish(f, "tasksSubmit", object{"verify": true})
	_, run := submitAndFinish(f, "runsCreate", object{"verify": true})
	if task.Get("status").Is("completed") && run.Get("status").Is("completed") {
		f.Expect(!task.Get("verification").IsNil() == !run.Get("verification").IsNil(), "only one of /v1/tasks and /v1/runs gives a verification")
		warnUnless(f, !task.Get("verification").IsNil(), "a result from behind the verify gate has no verification")
	}
}

func bypassStillAsks(f *scripted.Flow) {
	fixture.SuspendedRun.Given(f) // shows that the recipe asks
	for _, mode := range []string{"bypassPermissions", "acceptEdits"} {
		asksFirst(f, object{"permissionMode": mode}, "under permissionMode "+mode)
	}
}

func rewindKeepsHistory(f *scripted.Flow) {
	skipUnless(f, !fixture.Capability(f, "resumeAt").Is(false), "needs a worker that can rewind (capabilities.resumeAt)")
	first := fixture.FinishedRun.Given(f)
	second := fixture.FinishedRun.Given(f, inSession(first))
	entries := list(pulledEntries(f, first.SessionID))
	// The contract names two anchors: a user message's entry, and the eventId of a text event.
	anchors := slices.Concat(entries.where("message.role", "user").texts("id"), entries.where("role", "user").texts("id"),
		replayOf(f, first).data().where("type", "text").having("eventId").texts("eventId"), entries.texts("id"))
	skipUnless(f, len(anchors) > 0, "needs a worker whose runs add entries to their session")
	var rewound *scripted.Reply
	var anchor string
	for _, anchor = range anchors[:min(len(anchors), 6)] {
		rewound = submitWhenFree(f, "tasksSubmit", first, object{"resumeAt": anchor})
		if rewound.Status/100 != 4 {
			break
		}
	}
	f.Expect(rewound.Status != http.StatusNotImplemented || !fixture.Capability(f, "resumeAt").Is(true), "resumeAt is reported as on, and gets 501")
	skipUnless(f, rewound.Status == http.StatusOK, "needs a worker that rewinds to an entry of a session's log, or to a text event")
	f.Equal("the session of the rewound run", first.SessionID, rewound.JSON.Get("sessionId"))
	after := list(pulledEntries(f, first.SessionID))
	for _, entry := range entries {
		f.Expect(!after.find("id", entry.Get("id").Text()).IsNil(), "the entry %s is gone after a rewind", f.T.Show(entry.Get("id").Text()))
	}
	hasStatus(f, second, "completed")

	if !fixture.Capability(f, "resumeAt").Is(true) { // such a worker may ignore the member
		return
	}
	other := fixture.FinishedRun.Given(f)
	if !mentions(manifestOf(f, other.SessionID), `"`+anchor+`"`) { // ids need be unique only within a session
		foreign := submitWhenFree(f, "tasksSubmit", other, object{"resumeAt": anchor})
		f.Expect(foreign.Status/100 == 4, "expected a 4xx for the anchor of another session, got %d", foreign.Status)
	}
}

func unknownOptionsAreAccepted(f *scripted.Flow, op string) {
	run, _ := submitAndFinish(f, op, object{
		"scenario": "conform-unknown", "model": "conform-unknown", "conformUnknown": object{"nested": true}, "source": "conform-forged",
		"maxCostUsd": 1_000_000, "maxTokens": 1_000_000_000, "permissionMode": "default", "reasoningEffort": "low",
		"skills": []any{}, "mcpServers": []any{}, "images": []any{},
	})
	if hasRunStore(f) {
		f.Eventually("the run to be listed under its jobId", func() bool { return !listRow(f, run, nil).IsNil() })
		row := listRow(f, run, nil)
		f.Expect(!row.Get("source").Is("conform-forged"), "the source in the body was believed")
		// A row may give the scenario as it was asked for.
		f.Expect(row.Get("scenario").Is(nil, "default", "conform-unknown"), "an unknown scenario became %s, not default", f.T.Show(row.Get("scenario").Value))
	}
}

// refusesUnknownAnchor gives the jobId of the submit.
func refusesUnknownAnchor(f *scripted.Flow, op string, session fixture.Run) string {
	skipUnless(f, !fixture.Capability(f, "resumeAt").IsNil(), "the worker does not report capabilities.resumeAt")
	refusal := submitWhenFree(f, op, session, object{"resumeAt": newID()})
	off := refusal.Status == http.StatusNotImplemented && fixture.Capability(f, "resumeAt").Is(false)
	f.Expect(refusal.Status/100 == 4 && refusal.Status != http.StatusConflict || off, "expected a 4xx for an unknown resumeAt, got %d", refusal.Status)
	return refusal.Sent.Get("jobId").Text()
}

func unknownAnchorStartsNoRun(f *scripted.Flow, op string) {
	earlier := fixture.FinishedRun.Given(f)
	noRunOfJob(f, refusesUnknownAnchor(f, op, earlier))
	sessionIsFree(f, earlier)
}

func oddAnchorIsNoServerError(f *scripted.Flow) {
	reply := send(f, "tasksSubmit", allowing(scripted.Args{Body: object{"resumeAt": 7}}, "4XX", "501"))
	if reply.Status == http.StatusNotImplemented {
		f.Expect(!fixture.Capability(f, "resumeAt").Is(true), "resumeAt is reported as on, and gets 501")
	} else if reply.Status >= 500 {
		f.Must(f.T.Unexpected(reply.Reply, "no server error"))
	}
}

func budgetStopIsAResult(f *scripted.Flow, op string) {
	reply := send(f.Recipe("over_budget"), op, scripted.Args{})
	if reply.Status == http.StatusTooManyRequests {
		f.Call(op, scripted.Args{}) // if a plain run is refused too, the quota is spent
		f.Failf("a run that would go over its budget is refused with 429")
	}
	result := reply.Expect().JSON
	switch op {
	case "runsCreate":
		result = atRest(f.Recipe("over_budget"), fixture.RunOf(result))
	case "tasksStream":
		last := readUntil(f, reply, f.T.Env.RunTime(), fixture.IsEnding, "the live stream has no terminal event").last().Data
		result = last.Get("result")
		if last.Get("type").Is("failed") {
			skipUnless(f, !last.Get("errorCode").IsNil(), "the failed event does not say why the run stopped")
			result = last
		}
	}
	stoppedOnBudget(f, result)
}

func lowCeilingIsNoRefusal(f *scripted.Flow, op string) {
	submitAndFinish(f, op, object{"maxCostUsd": 0.000001, "maxTokens": 1})
}
