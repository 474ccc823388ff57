package agentworker

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// loadFixtures are the parts of the load scenarios that branch.
func loadFixtures() []scripted.Fixture {
	part := func(name string, run func(*scripted.Flow), needed []string, optional scripted.Uses) scripted.Fixture {
		return scripted.Fixture{Name: name, Uses: scripted.Uses{Fixtures: needed, Optional: &optional}, Run: func(f *scripted.Flow, _ jsonvalue.Node) any {
			run(f)
			return nil
		}}
	}
	some := func(fixtures ...string) scripted.Uses { return scripted.Uses{Fixtures: fixtures} }
	storm := part("cut_and_storm", cutAndStorm, []string{"started_run", "completes"}, scripted.Uses{})
	storm.Uses.Operations = []string{"runsEvents", "runsGet"}
	keyed := part("keyed_submit", keyedSubmit, []string{"new_job"}, some("completes", "same_run_again"))
	keyed.Uses.Operations = []string{"tasksSubmit"}
	return []scripted.Fixture{
		{Name: "follow_run", Params: []string{"sent", "receipt"}, Uses: scripted.Uses{Optional: new(some("completes"))}, Run: followRun},
		{
			Name: "same_run_again", Params: []string{"blocking", "key", "request", "taskId"},
			Run: func(f *scripted.Flow, with node) any {
				return sameRunAgain(f, with.Get("blocking").Is(true), with.Get("key").Text(), with.Get("request"), with.Get("taskId").Text())
			},
			Uses: scripted.Uses{Fixtures: []string{"only_run_of_job"}, Optional: &scripted.Uses{Operations: []string{"tasksSubmit", "runsCreate"}}},
		},
		part("tenants", twoTenants, nil, some("read_back", "apart", "started_run", "reads_own")),
		part("sometimes_tenants", sometimesTwoTenants, nil, some("tenants")),
		part("resumes", resumeSomeRun, nil, some("cut_and_storm", "evicted_run", "recovers")),
		storm, keyed,
		part("submits_once", submitOnce, nil, some("keyed_submit", "started_run", "completes", "copies_in_session", "is_ended")),
		part("some_race", someRace, []string{"has_policy_store"}, some("session_race", "decision_race", "revision_race")),
		part("decision_race", decisionRace, []string{"bound_run", "decided", "is_ended"}, scripted.Uses{}),
		part("session_race", raceForSession, []string{"started_run", "started_run:long", "completes", "is_ended"}, scripted.Uses{}),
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
