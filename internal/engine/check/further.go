package check

import (
	"context"
	"slices"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

// A check that is left open by a model that ignored its recipe, or by a target that sheds load, gets further tries once
// the others have ended. By then it is known which recipes work, the others have had their share of the budget, and
// the check has the target to itself.

// furtherRounds is how many more times such a check is given its recipe_tries.
const furtherRounds = 6

// open reports whether another try might end otherwise.
func (o Outcome) open() bool {
	return o.Stop != nil && (o.shed != nil || o.missedRecipe())
}

func (o Outcome) missedRecipe() bool {
	return o.Stop.Outcome != results.Skip && (o.Stop.Retry || o.Stop.sharedRetry)
}

// workingRecipes are those that some check has passed with.
func workingRecipes(outcomes []Outcome) []string {
	var recipes []string
	for _, out := range outcomes {
		if out.Check.Outcome == results.Pass {
			recipes = append(recipes, out.recipes...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(recipes)))
}

// tryFurther decides an open check again, for as long as that has a chance.
func (e *Env) tryFurther(ctx context.Context, out Outcome, working []string, decide func(shed bool) Outcome) Outcome {
	began := time.Now()
	for round := 0; round < furtherRounds && out.open(); round++ {
		if ctx.Err() != nil || e.Budget.Spent() || time.Since(began) > e.RunTime() {
			break
		}
		shed := round == 0 && e.shedsForNow(out)
		earned := out.missedRecipe() && allAmong(out.recipes, working)
		if !shed && !earned {
			break
		}
		e.forgetFailedFixtures()
		met := out.elsewhere
		out = decide(shed)
		out.elsewhere = append(met, out.elsewhere...)
	}
	return out
}

func allAmong(recipes, working []string) bool {
	return len(recipes) > 0 && !slices.ContainsFunc(recipes, func(name string) bool { return !slices.Contains(working, name) })
}

// shedsForNow reports whether the operation that turned the check away has served others, and may soon do so again.
// A step that takes any status may have met that refusal too, and a later one its consequence.
func (e *Env) shedsForNow(out Outcome) bool {
	if out.shed == nil || !e.Path.hasServed(out.shed.Operation) {
		return false
	}
	return (out.Stop.Shed || e.sheds.Load()) && e.worthWaiting(out.Stop.RetryAfter)
}

// usesRecipes notes the kinds of run that the check asks for.
func (t *T) usesRecipes(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range names {
		if !slices.Contains(t.recipes, name) {
			t.recipes = append(t.recipes, name)
		}
	}
}
