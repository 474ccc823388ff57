package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func quotaChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "usage/spend", Uses: with(starts("quick"), "stranger"), Run: spendIsCounted,
			Rule: "Each route's runs add to their own principal's spend; reads and a delete take nothing off."},
		{ID: "quota/reads", Uses: scripted.Uses{Fixtures: []string{"exhausted"}}, Run: quotaStopsOnlySubmits,
			Rule: "An exhausted principal can still read, its 429 is quotaExceeded, and its usage keeps the ceilings of a task."},
	}
}

func spendIsCounted(f *scripted.Flow) {
	skipUnless(f, f.Global("config").Get("fresh").Is(true), "needs a new principal for each check, from the unique variable in identities.owner")
	used := func(f *scripted.Flow) float64 {
		return f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd").Float()
	}
	skipUnless(f, !f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd").IsNil(), "needs a worker with a quota window (usage.enabled)")
	fixture.Apart.Require(f)
	others := used(f.As("stranger"))
	var billed, unbilled []string
	var run fixture.Run
	for _, route := range submitRoutes() {
		before := used(f)
		var result node
		run, result = submitAndFinish(f, route.with, nil)
		skipUnless(f, result.Get("stats", "costUsd").Float() > 0 || used(f) > before || len(billed) > 0, "needs a worker whose runs cost something")
		if f.Within(f.T.Env.Settle(), func() bool { return used(f) > before }) {
			billed = append(billed, route.with)
		} else {
			unbilled = append(unbilled, route.with)
		}
	}
	f.Expect(len(billed) == 0 || len(unbilled) == 0, "the runs of %v add to usage, and those of %v do not", billed, unbilled)
	// The contract gives no time by which spend must show.
	warnUnless(f, len(billed) > 0, "three runs that cost something added nothing to usedMicroUsd")
	skipUnless(f, len(billed) > 0, "the worker's usage does not follow its runs")
	f.Expect(used(f.As("stranger")) <= others, "one principal's runs add to another's usage")
	spent := used(f)
	send(f, "sessionsDelete", ofSession(run))
	f.Expect(used(f) >= spent, "usage went down when it was read, or when a session was deleted")
}

func quotaStopsOnlySubmits(f *scripted.Flow) {
	usage := exhausted(f)
	refusal := f.Call("tasksSubmit", scripted.Args{}, http.StatusTooManyRequests).JSON
	f.Expect(refusal.Get("errorCode").Is(nil, "quotaExceeded"), "the errorCode of the 429 is not quotaExceeded")
	for _, op := range []string{"usageGet", "policyGet", "modelsList", "approvalsList", "inboxList", "assistantTasks", "sessionsList", "memoryGet"} {
		status := send(f, op, allowing(scripted.Args{}, "501")).Status
		f.Expect(status != http.StatusTooManyRequests, "%s is held to the quota, which only stops new runs", op)
	}
	within := f.As("stranger").Call("usageGet", scripted.Args{}).JSON
	for _, name := range []string{"maxTaskCostUsd", "maxTaskTokens"} {
		f.Expect(!usage.Get(name).IsNil() || within.Get(name).IsNil(), "an exhausted principal's usage lacks %s", name)
	}
}
