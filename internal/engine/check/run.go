package check

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
)

// LeakID is the check that answers for a bearer token in any reply.
const LeakID = "secrets/bearer-token"

// Plan is the checks of one run.
type Plan struct {
	Checks []*Check
	// Partial says that some checks were left out.
	Partial bool
	// Again gives the command line that runs one check again.
	Again func(id string) string
	// Progress, if set, is told of each result. Calls do not overlap.
	Progress func(results.Check)
}

// Run tries the checks in parallel, and returns their results in the plan's order. A reply that breaks its schema
// fails the operation's shape check, where that is planned, so that one defect reads as one failure.
func (e *Env) Run(ctx context.Context, plan Plan) ([]results.Check, []results.Note) {
	planned := make(map[string]int, len(plan.Checks))
	for i, c := range plan.Checks {
		planned[c.ID] = i
	}
	outcomes := make([]Outcome, len(plan.Checks))
	var group errgroup.Group
	var reporting sync.Mutex
	group.SetLimit(e.Config.Parallel)
	for i, c := range plan.Checks {
		group.Go(func() error {
			outcomes[i] = e.tryTwice(ctx, c, func(problem client.Problem) bool {
				_, has := planned[answerable(problem)]
				return has
			})
			if plan.Progress != nil {
				reporting.Lock()
				defer reporting.Unlock()
				plan.Progress(outcomes[i].Check)
			}
			return nil
		})
	}
	_ = group.Wait()
	e.Close(ctx)

	checks := make([]results.Check, len(outcomes))
	var warnings []results.Note
	for i, out := range outcomes {
		if checks[i] = out.Check; out.Check.Outcome == results.Fail || out.Check.Outcome == results.Error {
			checks[i].Again = plan.Again(out.Check.ID)
		}
		warnings = append(warnings, out.Warnings...)
	}
	told := map[string][]results.Place{}
	for _, out := range outcomes {
		for _, problem := range out.problems {
			charged, stop := &checks[planned[answerable(problem)]], stopFor(problem)
			places := slices.Concat(told[charged.ID], []results.Place{charged.Source})
			switch {
			case charged.Outcome != results.Fail && charged.Outcome != stop.Outcome:
				e.record(charged, stop, out.log)
				charged.Again = plan.Again(out.Check.ID)
			case stop.Outcome == results.Fail && !slices.Contains(places, stop.Place) && len(places) <= furtherProblems:
				charged.Reason += fmt.Sprintf("; also, at line %d: %s", stop.Place.Line, e.Client.Secrets.Mask(stop.Reason))
				told[charged.ID] = append(told[charged.ID], stop.Place)
			}
		}
	}
	return checks, warnings
}

// furtherProblems is how many other places in the contract a shape failure names.
const furtherProblems = 3

func answerable(problem client.Problem) string {
	if problem.Leak {
		return LeakID
	}
	return ShapeID(problem.Exchange.Operation.Name)
}

func (e *Env) tryTwice(ctx context.Context, c *Check, answered func(client.Problem) bool) Outcome {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(c.ID))
	options := Attempt{Seed: hash.Sum64(), answered: answered}
	options.Elsewhere = func(problem client.Problem) bool { return answered(problem) && answerable(problem) != c.ID }
	first := e.Try(ctx, c, options)
	if !first.Retry {
		return first
	}
	second := e.Try(ctx, c, options)
	second.problems = append(first.problems, second.problems...)
	return second
}
