// Package rules holds the promises that every job API makes, each written once over a job.Driver.
package rules

import (
	"cmp"
	"context"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
)

// Stranger is the identity that must not reach the owner's jobs.
const Stranger = "stranger"

// Rule is one promise, with the cases that try it.
type Rule struct {
	ID, Text string
	Needs    Needs // of every case
	Cases    []Case
}

// Case is one check of a rule.
type Case struct {
	Name  string
	Needs Needs
	Run   func(*job.Client)
}

// Needs is what the API and the config must offer.
type Needs struct {
	Features          []job.Feature
	Recipes           []string
	Stranger, Restart bool
	// Jobs is the most that are active at once, if more than one.
	Jobs int
	// Walks says that the check pages through the list, which takes long while other checks fill it.
	Walks bool
}

// With is the needs of both.
func (n Needs) With(more Needs) Needs {
	return Needs{
		Features: slices.Concat(n.Features, more.Features), Recipes: slices.Concat(n.Recipes, more.Recipes),
		Stranger: n.Stranger || more.Stranger, Restart: n.Restart || more.Restart, Jobs: max(n.Jobs, more.Jobs), Walks: n.Walks || more.Walks,
	}
}

// Of is the needs for a recipe, which may be "", and some features.
func Of(recipe string, features ...job.Feature) Needs {
	if recipe == "" {
		return Needs{Features: features}
	}
	return Needs{Recipes: []string{recipe}, Features: features}
}

// AtOnce is the same needs, with so many jobs active at once.
func (n Needs) AtOnce(jobs int) Needs {
	return n.With(Needs{Jobs: jobs, Features: []job.Feature{job.Concurrency}})
}

// Lacks says what would turn on the first feature that the API lacks, or "".
func (n Needs) Lacks(d job.Driver) (reason string) {
	for _, feature := range n.Features {
		reason = cmp.Or(reason, d.Lacks(feature))
	}
	return reason
}

// RecipesOf gives the recipes by the config's names for them.
func (n Needs) RecipesOf(d job.Driver) (names []string) {
	for _, recipe := range n.Recipes {
		names = append(names, d.Recipe(recipe))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Met reports whether a check that is running can do what has these needs.
func (n Needs) Met(c *job.Client) bool {
	lacksRecipe := slices.ContainsFunc(n.Recipes, func(recipe string) bool { return !c.HasRecipe(recipe) })
	return n.Lacks(c.Driver) == "" && !lacksRecipe && (!n.Stranger || c.T.Env.Roster.Has(Stranger))
}

// All lists the rules.
func All() []Rule {
	return slices.Concat(stateRules(), cancelRules(), streamRules(), resumeRules(), idempotencyRules(), oneAtATimeRules(), answerRules(),
		listRules(), removalRules(), tenantRules(), restartRules(), edgeRules(), idleRules())
}

// Find gives the case with an id such as job.resume/live, with all its needs. It panics on an id that no rule has.
func Find(id string) Case {
	for _, rule := range All() {
		for _, c := range rule.Cases {
			if rule.ID+"/"+c.Name == id {
				c.Needs = rule.Needs.With(c.Needs)
				return c
			}
		}
	}
	panic("no rule has the case " + id)
}

// Checks makes a check of each case of the rules.
func Checks(suite *scripted.Suite, d job.Driver, rules []Rule) []*check.Check {
	var checks []*check.Check
	for _, rule := range rules {
		for _, c := range rule.Cases {
			made := Check(suite, d, rule.Needs.With(c.Needs), c.Run)
			made.ID, made.Rule = rule.ID+"/"+c.Name, rule.Text
			checks = append(checks, made)
		}
	}
	return checks
}

// Check makes a check, with no id yet, that runs steps over the Driver.
func Check(suite *scripted.Suite, d job.Driver, needs Needs, steps func(*job.Client)) *check.Check {
	c := &check.Check{Skip: needs.Lacks(d), RunsAtOnce: max(needs.Jobs, 1), Run: func(ctx context.Context, t *check.T) error {
		f := suite.NewFlow(ctx, t)
		return f.Try(func() { job.Run(f, d, steps) })
	}}
	c.Needs.Recipes = needs.RecipesOf(d)
	if needs.Stranger {
		c.Needs.Identities = []string{Stranger}
	}
	if needs.Restart {
		c.Needs.Hooks = []string{check.RestartHook}
	}
	c.Alone = needs.Restart || needs.Walks && d.Lacks(job.OwnList) != ""
	if d.Lacks(job.Concurrency) != "" {
		c.Exclusive = "the one active job"
	}
	return c
}
