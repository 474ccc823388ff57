package check

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Plan is the checks of one run.
type Plan struct {
	Checks []*Check
	// Partial says that some checks were left out.
	Partial bool
	// Repeat is how often each check is run, if more than once.
	Repeat int
	// MaxTime, if set, is when the checks that have not finished are given up.
	MaxTime time.Duration
	// Again gives the command line that runs some checks again.
	Again func(ids ...string) string
	// Progress, if set, is told of each result. Calls do not overlap.
	Progress func(results.Check)
}

// Run tries the checks in parallel, then those that run alone, and returns their results in the plan's order. A reply
// that breaks its schema fails the operation's shape check, which is added at the end if it is not planned, and the check
// that met it goes on. An invariant's check is charged in the same way.
func (e *Env) Run(ctx context.Context, plan Plan) ([]results.Check, []results.Note) {
	position := make(map[string]int, len(plan.Checks))
	for i, c := range plan.Checks {
		position[c.ID] = i
	}
	outcomes := make([]Outcome, len(plan.Checks))
	var samples []*Check
	if plan.MaxTime > 0 {
		samples = samplesOf(plan.Checks)
	}
	sampled := make([]Outcome, len(samples))
	var closed []Outcome
	var reporting sync.Mutex
	report := func(i int) {
		reporting.Lock()
		defer reporting.Unlock()
		if plan.Progress != nil {
			plan.Progress(outcomes[i].Check)
		}
	}
	for _, chosen := range rounds(len(samples) > 0) {
		e.schedule(slices.Concat(plan.Checks, samples), chosen, func(i int) {
			if at := i - len(plan.Checks); at >= 0 {
				sampled[at] = e.Decide(ctx, samples[at], Anywhere)
				return
			}
			outcomes[i] = e.repeat(ctx, plan.Checks[i], plan.Repeat)
			if !outcomes[i].open() {
				report(i)
			}
		})
		for i, c := range plan.Checks {
			if chosen(c) && outcomes[i].open() {
				outcomes[i] = e.tryFurther(ctx, outcomes[i], workingRecipes(outcomes), func(shed bool) Outcome { return e.decide(ctx, c, Anywhere, shed) })
				report(i)
			}
		}
		closed = append(closed, e.Close(ctx)...)
	}

	checks := make([]results.Check, len(outcomes))
	for i, out := range outcomes {
		checks[i] = out.Check
	}
	for _, fixture := range closed { // charged to the check that made it
		if i, has := position[fixture.Check.ID]; has && fixture.Stop != nil && checks[i].Outcome != results.Fail {
			e.record(&checks[i], fixture.Stop, fixture.log)
		}
	}
	for i, c := range checks {
		if c.Outcome == results.Fail || c.Outcome == results.Error {
			checks[i].Again = plan.Again(c.ID)
		}
	}
	outcomes = slices.Concat(outcomes, closed, sampled)
	var met Violations
	for _, out := range outcomes {
		met.Add(out)
	}
	for _, c := range met.unplanned(position) {
		checks, outcomes = append(checks, c), slices.Insert(outcomes, len(checks), Outcome{})
	}
	for i := range checks {
		if witnesses := met.charge(e, &checks[i], outcomes[i]); witnesses != nil {
			checks[i].Again = plan.Again(witnesses...)
		}
	}
	var warnings []results.Note
	for _, out := range outcomes {
		warnings = append(warnings, out.Warnings...)
	}
	return checks, warnings
}

// Answerable is the id of the check that answers for a violation.
func Answerable(v exchange.Violation) string {
	return cmp.Or(v.Invariant, ShapeID(v.Exchange.Operation.Name))
}

// maxReruns is how often a check is started again because of the path or a busy target.
const maxReruns = 5

// Decide runs a check until it has an outcome that is the target's doing. A broken rule is never run again,
// unless the target was seen to be still catching up.
// planned reports whether some check of the run answers for a violation.
func (e *Env) Decide(ctx context.Context, c *Check, planned func(exchange.Violation) bool) Outcome {
	return e.decide(ctx, c, planned, false)
}

func (e *Env) decide(ctx context.Context, c *Check, planned func(exchange.Violation) bool, shed bool) Outcome {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(c.ID))
	options := Attempt{Seed: hash.Sum64(), planned: planned, shed: shed}
	options.Elsewhere = func(v exchange.Violation) bool { return planned(v) && Answerable(v) != c.ID }
	var met []exchange.Violation
	var waited time.Duration
	var early *Stop
	for tries := 1; ; {
		out := e.unlessUnavailable(ctx, e.Try(ctx, c, options))
		met = append(met, out.elsewhere...)
		out.elsewhere = met
		switch {
		case out.early && ctx.Err() == nil:
			options.patient, early = true, out.Stop
		case out.Stop == nil || ctx.Err() != nil:
			if early != nil && early.Exchange != nil && early.Exchange.Operation.Safe() {
				e.readsLag.Store(true) // a shared fixture is made only once, so later checks wait from the start
			}
			return out
		case out.Stop.Retry && tries < e.Config.RecipeTries:
			tries++
		case out.suspect && options.reruns < maxReruns && !out.Stop.final:
			pause := max(out.Stop.RetryAfter, backoff(options.reruns))
			waited += pause
			if !e.worthWaiting(waited) || Pause(ctx, pause) != nil {
				return out
			}
			options.reruns++
			if out.shed != nil {
				options.shed = true
				e.sheds.Store(true)
			}
			e.Path.count(rerun)
		default:
			return out
		}
	}
}
