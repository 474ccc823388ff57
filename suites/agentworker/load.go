package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// loadScenarios are those of conform load. Each Run is one iteration, with principals of its own.
func loadScenarios() []scripted.Check {
	scenario := func(id, rule string, runs func(*config.Config) float64, iteration func(*scripted.Flow), fixtures ...string) scripted.Check {
		uses := scripted.Uses{Fixtures: append(fixtures, "sometimes_tenants")}
		return scripted.Check{ID: id, Rule: rule, Runs: runs, RunsAtOnce: 2, Uses: uses, Run: func(f *scripted.Flow) {
			iteration(f)
			sometimesTwoTenants(f)
		}}
	}
	return []scripted.Check{
		scenario("sse-resume", "A reader that resumes with Last-Event-ID loses nothing, and gets nothing repeated, changed or out of order.",
			runsEach(1.4, 1.4), resumeIteration, "resumes"),
		scenario("idempotent-submit", "Copies of a key make one run, whether they come at once, after a dropped connection or much later.",
			runsEach(1.25, 2.25), submitOnce, "submits_once"),
		scenario("races", "Of several callers that race for a session, an approval or a policy revision, exactly one wins.",
			runsEach(1.6, 1.6), randomRace, "some_race"),
		{
			ID: "open-streams", Rule: "The stream of an idle run stays open and well formed, and only its owner can open it.",
			Uses: scripted.Uses{Fixtures: []string{"idle_run"}, Operations: []string{"runsEvents"}}, Run: holdStream,
			RunsAtOnce: -1, Demand: check.Demand{SharedRuns: 3, Holds: true},
		},
		{
			ID: "mixed", Rule: "Under a blend of work from many principals, each gets its own runs, whole and once.",
			Uses: given("durable", "read_back", "tenants", "resumes", "submits_once", "some_race"), Run: mixedIteration,
			RunsAtOnce: 2, Runs: runsEach(1.3, 1.45),
		},
	}
}

// timedSteps are the names under which the scenarios time their steps.
func timedSteps() []string { return []string{"recovery", "storm", "session race", "decision race"} }

func runsEach(onOneReplica, onSeveral float64) func(*config.Config) float64 {
	return func(c *config.Config) float64 {
		if c.Target.Replicas > 1 {
			return onSeveral
		}
		return onOneReplica
	}
}

func oneIn(f *scripted.Flow, n int) bool { return f.T.Choose(n) == 0 }

func hasStranger(f *scripted.Flow) bool { return f.T.Env.Roster.Has("stranger") }

func holdStream(f *scripted.Flow) {
	run := ofRun(fixture.IdleRun.Do(f))
	if hasStranger(f) && oneIn(f, 50) {
		f.As("stranger").Call("runsEvents", run, http.StatusNotFound)
	}
	f.Call("runsEvents", run).Hold()
}

func mixedIteration(f *scripted.Flow) {
	fixture.Durable.Require(f)
	drawn := f.T.Choose(100)
	for _, part := range []struct {
		percent int
		run     func(*scripted.Flow)
	}{{35, readBack}, {20, twoTenants}, {20, resumeIteration}, {15, submitOnce}, {10, randomRace}} {
		if drawn -= part.percent; drawn < 0 {
			part.run(f)
			return
		}
	}
}

// racers is how many copies of a request an iteration sends at once.
const racers = 4

func randomRace(f *scripted.Flow) {
	fixture.Durable.Require(f)
	if !f.HasRecipe("long") || !f.HasRecipe("approval") {
		f.Warnf("some races are left out; add recipes.long and recipes.approval to conform.yaml")
	}
	var races []func(*scripted.Flow)
	if f.HasRecipe("long") {
		races = append(races, raceForSession)
	}
	if f.HasRecipe("approval") && !fixture.Capability(f, "approvals").Is(false) {
		races = append(races, decisionRace)
	}
	if hasPolicyStore(f) {
		races = append(races, revisionRace)
	}
	if races == nil {
		f.Skipf("there is nothing to race for; add recipes.long or recipes.approval to conform.yaml")
	}
	races[f.T.Choose(len(races))](f)
}

// loadFixtures are the parts of the load scenarios that branch.
func loadFixtures() []scripted.Fixture {
	part := func(name string, run func(*scripted.Flow), uses scripted.Uses, optional ...string) scripted.Fixture {
		uses.Optional = new(given(optional...))
		return scripted.Fixture{Name: name, Uses: uses, Run: func(f *scripted.Flow, _ jsonvalue.Node) any {
			run(f)
			return nil
		}}
	}
	return []scripted.Fixture{
		{Name: "follow_run", Params: []string{"sent", "receipt"}, Uses: scripted.Uses{Optional: new(given("completes"))}, Run: followRun},
		{
			Name: "same_run_again", Params: []string{"blocking", "key", "request", "taskId"},
			Run: func(f *scripted.Flow, with node) any {
				return sameRunAgain(f, with.Get("blocking").Is(true), with.Get("key").Text(), with.Get("request"), with.Get("taskId").Text())
			},
			Uses: scripted.Uses{Fixtures: []string{"only_run_of_job"}, Optional: &scripted.Uses{Operations: []string{"tasksSubmit", "runsCreate"}}},
		},
		part("tenants", twoTenants, given(), "read_back", "apart", "started_run", "reads_own"),
		part("sometimes_tenants", sometimesTwoTenants, given(), "tenants"),
		part("resumes", resumeIteration, given(), "cut_and_storm", "evicted_run", "recovers"),
		part("cut_and_storm", cutAndStorm, calling(given("started_run", "completes"), "runsEvents", "runsGet")),
		part("keyed_submit", keyedSubmit, calling(given("new_job"), "tasksSubmit"), "completes", "same_run_again"),
		part("submits_once", submitOnce, given(), "keyed_submit", "started_run", "completes", "copies_in_session", "is_ended"),
		part("some_race", randomRace, given("has_policy_store"), "session_race", "decision_race", "revision_race"),
		part("decision_race", decisionRace, given("bound_run", "decided", "is_ended")),
		part("session_race", raceForSession, given("started_run", "started_run:long", "completes", "is_ended")),
	}
}

// countRun counts a run that came to a good end. One that failed breaks no promise, but it is no throughput either.
func countRun(f *scripted.Flow, completed bool) {
	if !completed {
		f.Undecidedf("the run did not complete")
	}
	f.T.Completed()
}

// followRun is what a submit is held to when it is loaded by itself. The receipt of the live stream is its last events.
func followRun(f *scripted.Flow, with jsonvalue.Node) any {
	receipt := with.Get("receipt")
	switch status := receipt.Get("status"); {
	case jsonvalue.Type(receipt.Value) == "array":
		done := receipt.Find("type", "done")
		countRun(f, !done.IsNil() && !done.Get("result", "status").Is("failed"))
	case status.Is(terminalStatuses...):
		countRun(f, !status.Is("failed"))
	case !receipt.IsNil():
		completes(f, fixture.RunOf(receipt))
	}
	return nil
}

func sometimesTwoTenants(f *scripted.Flow) {
	if hasRunStore(f) && oneIn(f, 8) {
		twoTenants(f)
	}
}

func twoTenants(f *scripted.Flow) {
	if !hasStranger(f) {
		f.Warnf("isolation is not checked; add identities.stranger to conform.yaml")
		readBack(f)
		return
	}
	fixture.Apart.Require(f)
	callers := [2]string{"owner", "stranger"}
	var runs [2]fixture.Run
	f.Together(2, func(f *scripted.Flow, i int) { runs[i] = fixture.StartedRun.Do(f.As(callers[i])) })
	f.Expect(runs[0].TaskID != runs[1].TaskID, "expected each principal to get its own taskId, got one for both")
	f.Expect(runs[0].SessionID != runs[1].SessionID, "expected each principal to get its own sessionId, got one for both")
	f.Together(2, func(f *scripted.Flow, i int) { readsOwn(f.As(callers[i]), runs[i], runs[1-i]) })
}
