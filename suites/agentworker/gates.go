package agentworker

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func gateChecks() []scripted.Check {
	return slices.Concat(
		[]scripted.Check{
			{ID: "gate.preempt/again", Uses: starts("long"), Run: preemptAgain,
				Rule: "A run that was preempted and resumed can be preempted again, and its log keeps both pauses in order."},
			{ID: "gate.kind/after-refusal", Uses: starts("plan_review"), Run: planSurvivesRefusals,
				Rule: "A plan review can still be resolved after every call that its gate refuses."},
			{ID: "respond/question-shapes", Run: malformedAnswers("questionRespond",
				object{}, object{"answers": "yes"}, object{"answers": []any{object{"selected": []any{"a"}}}},
				object{"answers": []any{object{"header": "h", "selected": "a"}}}, object{"answers": []any{object{"header": "h", "selected": []any{7}}}},
				object{"answers": []any{object{"header": "h", "selected": []any{"a"}, "note": 7}}}),
				Rule: "Each way in which the answer to a live question can be malformed gets 400."},
			{ID: "respond/elicitation-shapes", Run: malformedAnswers("elicitationRespond",
				object{}, object{"action": "accept", "content": "yes"}, object{"action": "accept", "content": object{"name": object{"nested": true}}}),
				Rule: "An elicitation's answer with no action, or with content that is no flat object, gets 400."},
		},
	)
}

func preemptAgain(f *scripted.Flow) {
	run := preempted(f)
	before := untilSuspended(f, run).stored()
	resumed(f, run, func(f *scripted.Flow) {
		if !f.Call("assistantPreempt", ofRun(run)).JSON.Get("status").Is(terminalStatuses...) {
			f.Expect(f.Within(stopTime(f), func() bool { return statusOf(f, run) != "running" }), "the run goes on after its second preempt")
			f.Expect(statusOf(f, run) != "failed", "the second preempt made the run fail")
		}
	})
	finish(f, run)
	logContinues(f, before, replayOf(f, run).stored())
}

func planSurvivesRefusals(f *scripted.Flow) {
	run := fixture.GatedRun.Given(f.Recipe("plan_review"))
	for _, op := range []string{"assistantResume", "assistantPreempt", "runsCancel"} {
		f.Call(op, ofRun(run), http.StatusConflict, http.StatusNotImplemented)
	}
	f.Call("assistantPlanReview", withBody(ofRun(run), object{"decision": "edit"}), http.StatusBadRequest)
	f.Call("assistantPlanReview", withBody(ofRun(run), object{"decision": "approve"}))
	gatePassed(f, run)
	f.Expect(!atRest(f, run).Get("errorCode").Is("cancelled"), "the cancel that was refused ended the run later")
}

func malformedAnswers(op string, bodies ...object) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		for _, body := range bodies {
			f.Because("for "+f.T.Show(body), func() { f.Call(op, scripted.Args{Path: object{"id": newID()}, Body: body}, http.StatusBadRequest) })
		}
	}
}
