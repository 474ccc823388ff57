package agentworker

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// An ending takes a run of a recipe to its end. It calls rest wherever the run is at rest on the way.
type ending struct {
	recipe
	reach func(f *scripted.Flow, run fixture.Run, rest func())
}

func endings() []variant[ending] {
	byItself := func(f *scripted.Flow, run fixture.Run, _ func()) { atRest(f, run) }
	return []variant[ending]{
		{"over-budget", ending{"over_budget", byItself}},
		{"needs-review", ending{"needs_review", byItself}},
		{"cancelled", ending{"long", func(f *scripted.Flow, run fixture.Run, _ func()) {
			awaitTurn(f, run)
			stillGoing(f, run)
			cancelled(f, run)
		}}},
		{"preempted", ending{"long", func(f *scripted.Flow, run fixture.Run, rest func()) {
			awaitTurn(f, run)
			preempt := func(f *scripted.Flow) {
				f.Call("assistantPreempt", ofRun(run))
				awaitPreempt(f, run)
			}
			f.SetUp(func() { preempt(f) })
			rest()
			f.SetUp(func() { resumed(f, run, preempt) })
			rest()
		}}},
		{"denied", ending{"approval", func(f *scripted.Flow, run fixture.Run, rest func()) {
			needsApprovals(f)
			retryUnless(f, atRest(f, run).Get("status").Is("suspended"), "the run of recipes.approval did not suspend")
			rest()
			f.Given("release", object{"run": run.JSON()})
			atRest(f, run)
		}}},
		{"resumed", ending{"resource_limit", func(f *scripted.Flow, run fixture.Run, rest func()) {
			retryUnless(f, atRest(f, run).Get("status").Is("suspended"), "the run of recipes.resource_limit did not suspend")
			rest()
			f.SetUp(func() { resumed(f, run, func(f *scripted.Flow) { atRest(f, run) }) })
		}}},
	}
}

// awaitTurn gives a long run a moment to spend something.
func awaitTurn(f *scripted.Flow, run fixture.Run) {
	stream := f.Call("runsEvents", ofRun(run))
	defer stream.Close()
	stream.Read(f.T.Env.Settle(), ofType("turn_end"))
}

func failureShowsNoSuccess(f *scripted.Flow, e ending) {
	run := fixture.StartedRun.Given(f.Recipe(string(e.recipe)), object{"suggestNextPrompts": true})
	e.reach(f, run, func() {})
	status := finish(f, run).Get("status")
	if status.Is("completed") {
		skipIfItRecurs(f, "the run of recipes."+string(e.recipe)+" completed")
	}
	log := replayOf(f, run)
	f.Expect(!hasSuggestions(log), "a run that is %s has suggestions", status.Text())
	f.Expect(log.data().where("type", "done").find("result.status", "completed").IsNil(), "a run that is %s has a done event that says completed", status.Text())
}
