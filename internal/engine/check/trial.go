package check

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
)

// T is one run of one check. It is safe for concurrent use.
type T struct {
	Env *Env
	Log *client.Log

	options Attempt

	mu       sync.Mutex
	callers  map[string]*identity.Caller
	random   *rand.Rand
	warnings []*Stop
	problems []client.Problem // those that another check answers for
	cleanups []cleanup
	waivers  []waiver
	runs     map[string]bool
	started  int
	lap      *lap
	private  bool
	tidying  bool
}

type waiver struct {
	exchange *client.Exchange
	place    string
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

// Timed records how long a step took since it started, for load. Tidying up is not timed.
func (t *T) Timed(step string, since time.Time) {
	if t.options.Timed != nil && !t.isTidying() {
		t.options.Timed(step, time.Since(since))
	}
}

func (t *T) isTidying() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tidying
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

// tidy undoes all, last first. It outlives an interrupt, since each step has a deadline of its own.
func (t *T) tidy(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for {
		t.mu.Lock()
		t.tidying = true
		last := len(t.cleanups) - 1
		if last < 0 {
			t.mu.Unlock()
			return
		}
		next := t.cleanups[last]
		t.cleanups = t.cleanups[:last]
		t.mu.Unlock()
		if err := next.undo(ctx); err != nil {
			t.Env.leave(fmt.Sprintf("%s: %v", next.what(), err))
		}
	}
}

// Audit ends the check if a reply so far broke the contract, unless another check answers for that.
func (t *T) Audit() error {
	if t.isTidying() {
		return nil
	}
	return t.audit()
}

func (t *T) audit() error {
	var first error
	for _, problem := range t.Log.TakeProblems() {
		stop := stopFor(problem)
		switch {
		case t.waived(problem):
		case problem.Warning, problem.Exchange.Operation.Lifecycle == contract.Draft && !problem.Leak:
			t.Warn(stop)
		case t.options.Elsewhere != nil && t.options.Elsewhere(problem):
			t.mu.Lock()
			t.problems = append(t.problems, problem)
			t.mu.Unlock()
		case first == nil || !problem.Undecided && AsStop(first).Outcome != results.Fail:
			first = stop
		}
	}
	return first
}

func (t *T) waived(problem client.Problem) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.waivers, func(w waiver) bool {
		return w.exchange == problem.Exchange && strings.HasPrefix(problem.Message, w.place+":")
	})
}

func stopFor(problem client.Problem) *Stop {
	stop := Failf(problem.Exchange, "%s", problem.Message)
	stop.Place, stop.Shape = results.Place(problem.Position), true
	if problem.Undecided {
		stop.Outcome = results.Error
	}
	return stop
}

// ErrDeadline is what Await returns when its time is up.
var ErrDeadline = errors.New("the deadline passed")

// Await tries until done or an error, with pauses that grow, and tries once more at the deadline.
func Await(ctx context.Context, within time.Duration, try func() (done bool, err error)) error {
	deadline := time.Now().Add(within)
	for pause := time.Millisecond; ; pause = min(pause*3/2+time.Millisecond, 500*time.Millisecond) {
		late := !time.Now().Before(deadline)
		if done, err := try(); done || err != nil {
			return err
		}
		if late {
			return ErrDeadline
		}
		select {
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Together runs n jobs that start at one instant, waits for all, and returns a failure before any other error.
func Together(n int, job func(index int) error) error {
	errs := make([]error, n)
	start := make(chan struct{})
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			<-start
			errs[i] = job(i)
		})
	}
	close(start)
	group.Wait()
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return nil
	}
	return errs[max(0, slices.IndexFunc(errs, func(err error) bool { return AsStop(err).Outcome == results.Fail }))]
}
