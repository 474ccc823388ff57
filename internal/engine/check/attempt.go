package check

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
)

// evidenceKept is the most exchanges that a result holds.
const evidenceKept = 12

// silence is the number of requests in a row with no reply after which the target counts as gone.
const silence = 48

var errSilent = errors.New("not tried: the target has stopped answering")

// Silent reports whether the target has stopped answering, so that waiting out more deadlines would show nothing.
func (e *Env) Silent() bool { return !e.Persistent && e.Client.Unanswered() >= silence }

// Attempt says how a check is run.
type Attempt struct {
	Seed uint64
	// Timed is told how long each call and named step took.
	Timed func(step string, took time.Duration)
	// Stage is the load test that the attempt is an iteration of, if any.
	Stage *Stage
	// Decided is called when the check has its outcome, before it tidies up.
	Decided func()
	// Elsewhere reports whether another check answers for a problem. Otherwise the problem fails this one.
	Elsewhere func(client.Problem) bool

	// answered reports whether any check of the run answers for a problem, this one included.
	answered func(client.Problem) bool
}

// Anywhere leaves every problem to another check.
func Anywhere(client.Problem) bool { return true }

// Outcome is what one attempt showed.
type Outcome struct {
	Check       results.Check
	Warnings    []results.Note
	Retry, Shed bool
	Misshapen   bool // a reply broke its schema, whether that failed the check or only warned
	RunsStarted int

	problems []client.Problem
	log      *client.Log
}

// Try runs a check once, and removes what it made.
func (e *Env) Try(ctx context.Context, c *Check, options Attempt) Outcome {
	started := time.Now()
	t, err := e.try(ctx, c, options)
	out := e.outcome(ctx, c, t, err)
	out.Check.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return out
}

func (e *Env) outcome(ctx context.Context, c *Check, t *T, err error) Outcome {
	out := Outcome{
		Check:       results.Check{ID: c.ID, Rule: c.Rule, Source: c.Source, Required: c.Required, Outcome: results.Pass},
		RunsStarted: t.started, problems: t.problems, log: t.Log,
	}
	if err != nil {
		stop := AsStop(err)
		switch draft := stop.Exchange != nil && stop.Exchange.Operation.Lifecycle == contract.Draft; {
		case ctx.Err() != nil && stop.Outcome == results.Error:
			out.Check.Outcome, out.Check.Reason = results.Error, "interrupted"
		case draft && stop.Outcome == results.Fail:
			t.Warn(stop)
		default:
			if draft && stop.Outcome == results.Error {
				t.Warn(stop)
				stop = Skipf("%s is a draft, and could not be judged: %s", stop.Exchange.Operation.Name, stop.Reason)
			}
			out.Retry, out.Shed, out.Misshapen = stop.Retry, stop.Shed, stop.Shape && stop.Outcome == results.Fail
			e.record(&out.Check, stop, t.Log)
		}
	}
	for _, warning := range t.warnings {
		out.Misshapen = out.Misshapen || warning.Shape
		note := results.Note{ID: c.ID, Reason: e.Client.Secrets.Mask(warning.Reason), Source: cmp.Or(warning.Place, c.Source)}
		if warning.Exchange != nil {
			note.Reason = warning.Exchange.Operation.Name + ": " + note.Reason
		}
		if !slices.Contains(out.Warnings, note) {
			out.Warnings = append(out.Warnings, note)
		}
	}
	return out
}

func (e *Env) record(result *results.Check, stop *Stop, log *client.Log) {
	secrets := e.Client.Secrets
	result.Outcome, result.Reason, result.Source = stop.Outcome, secrets.Mask(stop.Reason), cmp.Or(stop.Place, result.Source)
	if stop.Outcome == results.Skip {
		return
	}
	if stop.Exchange != nil {
		result.Request = secrets.Mask(stop.Exchange.Line())
	}
	result.Evidence, result.Omitted = log.Evidence(secrets, evidenceKept, stop.Exchange)
}

func (e *Env) try(ctx context.Context, c *Check, options Attempt) (*T, error) {
	t := e.newT(nil, options)
	if c.Skip != "" {
		return t, Skipf("%s", c.Skip)
	}
	if err := context.Cause(ctx); err != nil {
		return t, err
	}
	if c.Exclusive != "" {
		turn := e.turn(c.Exclusive)
		turn.Lock()
		defer turn.Unlock()
	}
	dismiss, err := e.Budget.admit(ctx, c.RunsAtOnce)
	if err != nil {
		return t, err
	}
	defer dismiss()
	names := slices.Concat([]string{config.Owner}, c.Needs.Identities, c.Needs.Optional)
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	callers, release, err := e.Roster.Lease(ctx, slices.DeleteFunc(names, func(name string) bool { return !e.Roster.Has(name) }))
	if err != nil {
		return t, err
	}
	defer release()
	t.callers = callers

	err = c.Run(ctx, t)
	err = worst(err, t.audit())
	if options.Decided != nil {
		options.Decided()
	}
	log := t.Log
	t.Log = &client.Log{} // evidence ends where the check did
	t.tidy(ctx)
	err = worst(err, t.audit())
	t.Log = log
	return t, err
}

// worst keeps the first error, unless only the second blames the target.
func worst(first, second error) error {
	if first == nil || second != nil && AsStop(first).Outcome != results.Fail && AsStop(second).Outcome == results.Fail {
		return second
	}
	return first
}

func (e *Env) newT(callers map[string]*identity.Caller, options Attempt) *T {
	return &T{
		Env: e, Log: &client.Log{}, options: options, callers: callers, runs: map[string]bool{}, lap: &lap{stage: options.Stage},
		random: rand.New(rand.NewPCG(e.Seed, options.Seed)),
	}
}
