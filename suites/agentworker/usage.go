package agentworker

import (
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func usageChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "usage/amounts", Uses: scripted.Uses{Fixtures: []string{"some_session"}}, Run: amountsAgree,
			Rule: "What remains is the limit less what is used, floored at 0; with no quota window there are no amounts."},
		{ID: "usage/spend", Uses: with(starts("quick"), "stranger"), Run: spendIsCounted,
			Rule: "Each route's runs add to their own principal's spend; reads and a delete take nothing off."},
	}
}

func amountsAgree(f *scripted.Flow) {
	fixture.SomeSession.Given(f) // so that something has been spent
	usage := f.Call("usageGet", scripted.Args{}).JSON
	holds(f, usageAmounts, "usageGet", node{Value: merged(usage, object{"overLimit": nil})})
	lacks := func(name string) bool { return usage.Get(name).IsNil() }
	whole := !slices.ContainsFunc([]string{"remainingMicroUsd", "limitMicroUsd", "usedMicroUsd"}, lacks)
	skipUnless(f, whole || !usage.Get("enabled").Is(true), "the worker's usage leaves out an amount")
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
