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
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// evidenceKept is the most exchanges that a result holds.
const evidenceKept = 12

// silence is the number of requests in a row with no reply after which the target counts as gone.
const silence = 48

var errSilent = errors.New("not tried: the target has stopped answering")

// ErrOutOfTime is the cause with which a run's context ends at its time limit.
var ErrOutOfTime = errors.New("--max-time ran out")

// WhyStopped says why a context has ended.
func WhyStopped(ctx context.Context) string {
	if errors.Is(context.Cause(ctx), ErrOutOfTime) {
		return ErrOutOfTime.Error()
	}
	return "interrupted"
}

// Silent reports whether the target has stopped answering, so that waiting out more deadlines would show nothing.
func (e *Env) Silent() bool { return !e.Persistent && e.Client.Unanswered() >= silence }

// Attempt says how a check is run.
type Attempt struct {
	Seed uint64
	// Stage is the load test that the attempt is an iteration of, if any.
	Stage *Stage
	// Elsewhere reports whether another check answers for a violation. Otherwise the violation fails this one.
	Elsewhere func(exchange.Violation) bool
	// Failed, if set, is told of a failure before the clean-up.
	Failed func(Outcome)

	id string // the check's
	// planned reports whether any check of the run answers for a violation, this one included.
	planned func(exchange.Violation) bool
	reruns  int
	shed    bool // an earlier try was turned away, so this one asks again where it is
	patient bool // it waits for the operations that may lag
}

// Anywhere leaves every violation to another check.
func Anywhere(exchange.Violation) bool { return true }

// Pair is an operation and a status that it answered.
type Pair struct {
	Operation string
	Status    int
}

// Outcome is what one attempt showed.
type Outcome struct {
	Check       results.Check
	Warnings    []results.Note
	Stop        *Stop // why it did not pass, or nil
	Misshapen   bool  // a reply broke its schema, whether that failed the check or only warned
	DraftBroken bool  // a draft operation broke a rule, which is only a warning
	RunsStarted int
	Resends     int64
	// Shares gives the runs of each shared fixture that it used, which RunsStarted leaves out.
	Shares map[string]int
	// Pairs are the answers that it got, those of its shared fixtures among them.
	Pairs map[Pair]bool

	suspect   bool // the path or a busy target may be why it did not pass
	early     bool // or an operation that lags
	recipes   []string
	shed      *exchange.Exchange // the last that the target turned away, if it did not pass
	elsewhere []exchange.Violation
	log       *exchange.Log
}

// Try runs a check once, and removes what it made.
func (e *Env) Try(ctx context.Context, c *Check, options Attempt) Outcome {
	started := time.Now()
	options.id = c.ID
	t := e.newT(nil, options)
	out := e.outcome(ctx, c, t, e.try(ctx, c, t))
	out.Check.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	// Another check may yet be charged with what this one met.
	if len(out.elsewhere) == 0 && !out.Misshapen || e.traced.Add(int64(t.Log.Trace.Size())) > maxTraced {
		t.Log.Trace.Discard()
	}
	return out
}

// maxTraced bounds the traces that are kept to the end of a run.
const maxTraced = 64 << 20

func (e *Env) try(ctx context.Context, c *Check, t *T) error {
	if c.Skip != "" {
		return Skipf("%s", c.Skip)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if c.Exclusive != "" {
		turn := e.turn(c.Exclusive)
		turn.Lock()
		defer turn.Unlock()
	}
	leave, err := e.Budget.admit(ctx, c.RunsAtOnce)
	if err != nil {
		return err
	}
	defer leave()
	if t.callers, t.release, err = e.Roster.Lease(ctx, e.identitiesOf(c)); err != nil {
		return err
	}
	err = t.unlessAssumptionBroke(ctx, Recover(func() error { return c.Run(ctx, t) }))
	if t.disturbed != nil && (err == nil || !AsStop(err).Shape) {
		err = t.disturbed
	}
	if err == nil && t.untested != nil {
		err = t.untested
	}
	t.early = t.lagged(ctx, err)
	if failed := t.options.Failed; failed != nil && err != nil && AsStop(err).Outcome == results.Fail && !AsStop(err).aboutDraft() {
		failed(e.outcome(ctx, c, t, err))
	}
	return t.finish(ctx, err)
}

// identitiesOf names the identities that a check is lent.
func (e *Env) identitiesOf(c *Check) []string {
	names := slices.Concat([]string{config.Owner}, c.Needs.Identities, c.Needs.Optional)
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return slices.DeleteFunc(names, func(name string) bool { return !e.Roster.Has(name) })
}

func (e *Env) outcome(ctx context.Context, c *Check, t *T, err error) Outcome {
	out := Outcome{
		Check:       results.Check{ID: c.ID, Rule: c.Rule, Source: c.Source, Required: c.Required, Outcome: results.Pass},
		RunsStarted: t.started, Resends: t.Log.Resends.Load(), elsewhere: t.elsewhere, log: t.Log, Shares: t.shares, Pairs: t.pairs, early: t.early,
		recipes: t.recipes,
	}
	if err != nil {
		stop := AsStop(err)
		t.mu.Lock()
		turnedAway := stop.Outcome == results.Fail && slices.Contains(t.shed, stop.Exchange)
		if stop.Shed {
			out.shed = stop.Exchange
		} else if len(t.shed) > 0 {
			out.shed = t.shed[len(t.shed)-1]
		}
		t.mu.Unlock()
		out.suspect = !stop.Shape && (stop.Disturbed || stop.Shed || t.Log.Breaks.Load() > 0 || turnedAway)
		switch draft := stop.aboutDraft() && !stop.Disturbed; {
		case ctx.Err() != nil && stop.Outcome == results.Error:
			out.Stop = Undecidedf(nil, "%s", WhyStopped(ctx))
			out.Check.Outcome, out.Check.Reason = results.Error, out.Stop.Reason
		case draft && stop.Outcome == results.Fail:
			t.Warn(stop)
		default:
			if draft && stop.Outcome == results.Error {
				t.Warn(stop)
				stop = Skipf("%s is a draft, and could not be judged: %s", stop.Exchange.Operation.Name, stop.Reason)
			}
			out.Stop, out.Misshapen = stop, stop.Shape && stop.Outcome == results.Fail
			e.record(&out.Check, stop, t.Log)
		}
	}
	for _, warning := range t.warnings {
		out.Misshapen = out.Misshapen || warning.Shape
		out.DraftBroken = out.DraftBroken || warning.aboutDraft() && !warning.Shape
		note := results.Note{ID: c.ID, Reason: e.Client.Secrets.Mask(warning.Reason), Source: cmp.Or(warning.Place, c.Source)}
		if warning.Exchange != nil {
			note.Operation = warning.Exchange.Operation.Name
			note.Reason = note.Operation + ": " + note.Reason
		}
		if !slices.Contains(out.Warnings, note) {
			out.Warnings = append(out.Warnings, note)
		}
	}
	return out
}

func (s *Stop) aboutDraft() bool {
	return s.Exchange != nil && s.Exchange.Operation.Lifecycle == contract.Draft
}

// worst keeps the first error, unless only the second blames the target.
func worst(first, second error) error {
	if first == nil || second != nil && AsStop(first).Outcome != results.Fail && AsStop(second).Outcome == results.Fail {
		return second
	}
	return first
}

func (e *Env) newT(callers map[string]*identity.Caller, options Attempt) *T {
	t := &T{
		Env: e, Log: &exchange.Log{}, options: options, callers: callers, runs: map[string]bool{}, shares: map[string]int{},
		random: rand.New(rand.NewPCG(e.Seed, options.Seed)),
	}
	if options.Stage == nil {
		t.pairs = map[Pair]bool{}
	}
	if e.Scripts {
		t.Log.Trace = &exchange.Trace{}
	}
	return t
}
