// Package agentworker holds what the agent worker's suite computes in Go. It is for conform's own use.
package agentworker

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// Native is the part of the suite that is written in Go.
func Native() scripted.Native {
	return scripted.Native{
		Checks: slices.Concat(
			idleChecks(), invariantChecks(), terminalChecks(), subagentChecks(), submitChecks(), cancelChecks(), lockChecks(), idempotencyChecks(), secretChecks(),
			streamChecks(), resumeChecks(), traceChecks(), fleetChecks(), approvalChecks(), bindingChecks(), staleChecks(), exemptionChecks(), preemptChecks(), inboxChecks(),
			sessionChecks(), pagingChecks(), authChecks(), policyChecks(), discoveryChecks(), usageChecks(),
			ownershipChecks(), stateChecks(), textChecks(), nameChecks(), separationChecks(), durableChecks(),
		),
		Load: loadScenarios(), Fixtures: append(loadFixtures(), runFixtures()...), Timed: timedSteps(), Sweep: deleteOwnSessions,
	}
}

// starts is what a check uses that starts runs of these recipes.
func starts(recipes ...string) scripted.Uses {
	return scripted.Uses{Recipes: recipes, Operations: []string{"runsCreate"}}
}

// submits is starts, for a check that needs no run store.
func submits(recipes ...string) scripted.Uses {
	return scripted.Uses{Recipes: recipes, Operations: []string{"tasksSubmit"}}
}

// expiring is starts, for a check that has an approval expire.
func expiring(recipes ...string) scripted.Uses {
	uses := starts(recipes...)
	uses.Hooks = []string{"expire_approval:sessionId"}
	return uses
}

// given is what a check uses that is set up by these fixtures.
func given(fixtures ...string) scripted.Uses { return scripted.Uses{Fixtures: fixtures} }

func calling(uses scripted.Uses, operations ...string) scripted.Uses {
	uses.Operations = slices.Concat(uses.Operations, operations)
	return uses
}

// withTwoTenants is for checks that compare the owner with the stranger. Each first confirms that those are two accounts.
func withTwoTenants(checks ...scripted.Check) []scripted.Check {
	for i, c := range checks {
		checks[i].Uses.Fixtures = slices.Concat(c.Uses.Fixtures, []string{string(fixture.Apart)})
		checks[i].Run = func(f *scripted.Flow) {
			fixture.Apart.Require(f)
			c.Run(f)
		}
	}
	return checks
}

func withIdentities(uses scripted.Uses, identities ...string) scripted.Uses {
	uses.Identities = identities
	return uses
}

// A variant is one case of a check: the end of its id, and what its steps are given.
type variant[T any] struct {
	name  string
	value T
}

// each makes one check for each variant. A variant that has a `uses` method says what its check uses.
func each[T any](base scripted.Check, variants []variant[T], run func(*scripted.Flow, T)) []scripted.Check {
	separator := "/"
	if strings.Contains(base.ID, "/") {
		separator = "-"
	}
	checks := make([]scripted.Check, len(variants))
	for i, v := range variants {
		checks[i] = base
		checks[i].ID += separator + v.name
		checks[i].Run = func(f *scripted.Flow) { run(f, v.value) }
		if user, says := any(v.value).(interface{ uses() scripted.Uses }); says {
			checks[i].Uses = user.uses()
		}
	}
	return checks
}

// eachRoute is each, for variants that name the operation which the check calls.
func eachRoute(base scripted.Check, routes []variant[string], run func(f *scripted.Flow, op string)) []scripted.Check {
	checks := each(base, routes, run)
	for i, route := range routes {
		checks[i].Uses = calling(base.Uses, route.value)
	}
	return checks
}

// A recipe names a kind of run.
type recipe string

func (r recipe) uses() scripted.Uses { return starts(string(r)) }

func recipes(names ...string) []variant[recipe] {
	variants := make([]variant[recipe], len(names))
	for i, name := range names {
		variants[i] = variant[recipe]{strings.ReplaceAll(name, "_", "-"), recipe(name)}
	}
	return variants
}
