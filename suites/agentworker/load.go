package agentworker

import (
	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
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
			runsEach(1.4, 1.4), resumeSomeRun, "resumes"),
		scenario("idempotent-submit", "Copies of a key make one run, whether they come at once, after a dropped connection or much later.",
			runsEach(1.25, 2.25), submitOnce, "submits_once"),
		scenario("races", "Of several callers that race for a session, an approval or a policy revision, exactly one wins.",
			runsEach(1.6, 1.6), someRace, "some_race"),
		{
			ID: "open-streams", Rule: "The stream of an idle run stays open and well formed, and only its owner can open it.",
			Uses: scripted.Uses{Fixtures: []string{"idle_run"}, Operations: []string{"runsEvents"}}, Run: holdStream,
			RunsAtOnce: -1, Demand: check.Demand{SharedRuns: 3, Holds: true},
		},
		{
			ID: "mixed", Rule: "Under a blend of work from many principals, each gets its own runs, whole and once.",
			Uses: given("durable", "read_back", "tenants", "resumes", "submits_once", "some_race"), Run: blend,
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
	taskID := fixture.IdleRun.Do(f).TaskID
	if hasStranger(f) && oneIn(f, 50) {
		f.Must(probe.Isolation{
			ID: taskID, Wanted: "status == 404", Refused: func(reply *exchange.Reply) bool { return reply.Status == 404 },
			Request: func(id string) (check.Request, error) {
				return f.As("stranger").Request("runsEvents", scripted.Args{Path: object{"taskId": id}}), nil
			},
		}.Run(f.Context(), f.T))
	}
	f.Call("runsEvents", scripted.Args{Path: object{"taskId": taskID}}).Hold()
}

func blend(f *scripted.Flow) {
	fixture.Durable.Require(f)
	drawn := f.T.Choose(100)
	for _, part := range []struct {
		percent int
		run     func(*scripted.Flow)
	}{{35, readBack}, {20, twoTenants}, {20, resumeSomeRun}, {15, submitOnce}, {10, someRace}} {
		if drawn -= part.percent; drawn < 0 {
			part.run(f)
			return
		}
	}
}

// racers is how many copies of a request an iteration sends at once.
const racers = 4

func someRace(f *scripted.Flow) {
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
