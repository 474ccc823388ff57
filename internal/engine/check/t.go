package check

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// T is one run of one check. It is safe for concurrent use.
type T struct {
	Env *Env
	Log *exchange.Log

	options Attempt

	mu        sync.Mutex
	callers   map[string]*identity.Caller
	release   func() // gives the callers back
	random    *rand.Rand
	warnings  []*Stop
	elsewhere []exchange.Violation // those that another check answers for
	cleanups  []cleanup
	assumed   []func(context.Context) error
	recipes   []string
	runs      map[string]bool
	started   int
	shares    map[string]int // the runs of each shared fixture that it used
	pairs     map[Pair]bool  // nil under load
	iteration iteration
	lag       lag
	early     bool // it may have stopped only because an operation lags
	private   bool
	cleaning  bool
	keeping   bool // its clean-up changes nothing, and so lists all as left
	fixtures  []*T // the makers of the shared ones that it used
	untested  *Stop
	disturbed *Stop                // a write was lost on the path, so nothing after it can be judged
	shed      []*exchange.Exchange // those that the target turned away
}

type cleanup struct {
	what func() string
	undo func(context.Context) error
}

// Caller gives the identity as this check uses it.
func (t *T) Caller(name string) (*identity.Caller, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if caller := t.callers[name]; caller != nil {
		return caller, nil
	}
	return nil, Skipf("needs identities.%s in conform.yaml", name)
}

// Principals maps each of the check's identities to its principal.
func (t *T) Principals() map[string]any {
	t.mu.Lock()
	defer t.mu.Unlock()
	principals := make(map[string]any, len(t.callers))
	for name, caller := range t.callers {
		principals[name] = caller.Principal
	}
	return principals
}

// Choose is a seeded number from 0 to n-1.
func (t *T) Choose(n int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.random.IntN(n)
}

// Warn records something legal but doubtful.
func (t *T) Warn(warning *Stop) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.warnings = append(t.warnings, warning)
}

// Untested says that the check never reached its situation. Unless it fails, it ends as a skip with this reason.
func (t *T) Untested(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.untested = Skipf(format, args...)
}

// Timed records how long a step took since it started, for load. Set-up and clean-up are not timed.
func (t *T) Timed(step string, since time.Time) {
	t.mu.Lock()
	aside := t.cleaning || t.iteration.settingUp
	t.mu.Unlock()
	if t.options.Stage != nil && t.options.Stage.Timed != nil && !aside {
		t.options.Stage.Timed(step, time.Since(since))
	}
}

func (t *T) isCleaning() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cleaning
}

// Show renders a value for a reason. Once an operator's reply is about, lists and objects may be other tenants'.
func (t *T) Show(value any) string {
	t.mu.Lock()
	private := t.private
	t.mu.Unlock()
	if kind := jsonvalue.Type(value); private && (kind == "object" || kind == "array") {
		return "(left out: it may hold other tenants' rows)"
	}
	return jsonvalue.Brief(value)
}

// Defer runs undo when the check has ended, however it did. If undo fails, what is listed as left behind.
func (t *T) Defer(what func() string, undo func(context.Context) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, cleanup{what, undo})
}

// finish is the one end of a check, a shared fixture or a kept iteration. It cleans up, audits every exchange and
// releases the callers, and returns the worse of err and what the audit found.
func (t *T) finish(ctx context.Context, err error) error {
	err = worst(err, t.audit())
	if t.Env.Keep && err != nil && AsStop(err).Outcome == results.Fail {
		t.keep()
	}
	t.Log.Aside(func() { t.cleanUp(ctx) }) // evidence ends where the check did
	err = worst(err, t.audit())
	if t.options.Stage != nil && len(t.elsewhere) > 0 { // under load no other check answers for them
		err = worst(err, stopFor(t.elsewhere...))
	}
	if t.release != nil {
		t.release()
		t.release = nil
	}
	return err
}

// cleanUp undoes all, last first. It goes on after an interrupt, since each step has a deadline of its own.
func (t *T) cleanUp(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for {
		t.mu.Lock()
		t.cleaning = true
		last := len(t.cleanups) - 1
		if last < 0 {
			t.mu.Unlock()
			return
		}
		next := t.cleanups[last]
		t.cleanups = t.cleanups[:last]
		t.mu.Unlock()
		if err := Recover(func() error { return next.undo(ctx) }); err != nil && next.what != nil {
			t.Env.leave(fmt.Sprintf("%s: %v", next.what(), err))
		}
	}
}

// handOver moves the clean-up and the leased callers to a new T, which is finished later than this one.
func (t *T) handOver() *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	heir := t.Env.newT(t.callers, t.options)
	heir.Log, heir.runs = t.Log, maps.Clone(t.runs)
	heir.cleanups, t.cleanups = t.cleanups, nil
	heir.release, t.release = t.release, nil
	return heir
}

// Audit ends the check if a reply so far broke the contract, unless another check answers for that.
func (t *T) Audit() error {
	if t.isCleaning() {
		return nil
	}
	return t.audit()
}

func (t *T) audit() error {
	var own []exchange.Violation
	for _, v := range t.Log.TakeViolations() {
		switch {
		case v.Warning, v.Exchange.Operation.Lifecycle == contract.Draft && v.Invariant != exchange.LeakID:
			t.Warn(stopFor(v))
		case t.Env.Known != nil && t.Env.Known(Answerable(v), t.Env.described(v)):
			v.Message += " (known in the baseline)"
			t.Warn(stopFor(v))
		case t.options.Elsewhere != nil && t.options.Elsewhere(v):
			t.mu.Lock()
			if !slices.ContainsFunc(t.elsewhere, v.SameAs) {
				t.elsewhere = append(t.elsewhere, v)
			}
			t.mu.Unlock()
		default:
			own = append(own, v)
		}
	}
	if len(own) == 0 {
		return nil
	}
	return stopFor(own...)
}

// furtherViolations is how many violations a reason names beside the first.
const furtherViolations = 3

// stopFor is the outcome of some violations: a failure, unless none of them could be judged.
func stopFor(violations ...exchange.Violation) *Stop {
	broken := slices.DeleteFunc(slices.Clone(violations), func(v exchange.Violation) bool { return v.Undecided })
	outcome := results.Fail
	if len(broken) == 0 {
		broken, outcome = violations[:1], results.Error
	}
	first := broken[0]
	stop := &Stop{Outcome: outcome, Reason: first.Message, Exchange: first.Exchange, Place: results.Place(first.Position), Shape: true, Violations: broken}
	for i, v := range broken[1:] {
		switch {
		case i == furtherViolations:
			stop.Reason += fmt.Sprintf(" (and %d more)", len(broken)-1-i)
			return stop
		case v.Position.Line > 0 && v.Position.Pointer == "":
			stop.Reason += fmt.Sprintf("; also, at line %d: %s", v.Position.Line, v.Message)
		default:
			stop.Reason += "; also: " + v.Message
		}
	}
	return stop
}
