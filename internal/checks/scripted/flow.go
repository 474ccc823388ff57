package scripted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// Object is a JSON object.
type Object = map[string]any

// Flow is what a check in Go works with. As with testing.T's Fatal, a method that meets an error ends the check.
// One goroutine uses a Flow; Together gives each job its own.
type Flow struct {
	T *check.T

	ctx   context.Context
	suite *Suite
	dir   string // of the suite's files, as messages name it
	state *state
	last  **exchange.Exchange // what a failure is about; copies made by As and Recipe share it
}

// NewFlow starts a flow as the owner. Call its methods inside its Try.
func (s *Suite) NewFlow(ctx context.Context, t *check.T) *Flow {
	return &Flow{T: t, ctx: ctx, suite: s, dir: s.dir, state: newState(t, "", ""), last: new(*exchange.Exchange)}
}

// ended is what a Flow panics with, and Try recovers.
type ended struct{ err error }

// Try runs steps, and returns the error that ended them.
func (f *Flow) Try(steps func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case ended:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	steps()
	return nil
}

// Must ends the check with err, if it is not nil, at the suite's line that led here.
func (f *Flow) Must(err error) {
	if err == nil {
		return
	}
	stop := check.AsStop(err)
	stop.Place = cmp.Or(stop.Place, f.line())
	panic(ended{stop})
}

func (f *Flow) line() results.Place {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if _, inside, found := strings.Cut(frame.File, "/"+f.dir+"/"); found && !strings.HasSuffix(frame.Function, "Unless") { // a helper's line says nothing
			return results.Place{File: path.Join(f.dir, inside), Line: frame.Line}
		}
	}
	return results.Place{}
}

// Context ends when the command is interrupted.
func (f *Flow) Context() context.Context { return f.ctx }

// Failf says that the target broke the rule, in the latest exchange.
func (f *Flow) Failf(format string, args ...any) { f.Must(check.Failf(*f.last, format, args...)) }

// Expect is Failf unless the condition holds.
func (f *Flow) Expect(holds bool, format string, args ...any) {
	if !holds {
		f.Failf(format, args...)
	}
}

// Equal fails unless two JSON values are equal. what names them.
func (f *Flow) Equal(what string, want, got any) {
	want, got = jsonvalue.Plain(want), jsonvalue.Plain(got)
	if !jsonvalue.Equal(want, got) {
		f.Failf("expected %s to be %s, got %s", what, f.T.Show(want), f.T.Show(got))
	}
}

// Warnf records something legal but doubtful, and goes on.
func (f *Flow) Warnf(format string, args ...any) {
	warning := check.Failf(*f.last, format, args...)
	warning.Place = f.line()
	f.T.Warn(warning)
}

// Skipf says what would enable the check.
func (f *Flow) Skipf(format string, args ...any) { f.Must(check.Skipf(format, args...)) }

// Undecidedf says why the rule could not be judged.
func (f *Flow) Undecidedf(format string, args ...any) {
	f.Must(check.Undecidedf(*f.last, format, args...))
}

// Retryf is Undecidedf for a run that ignored its recipe, which is worth another try.
func (f *Flow) Retryf(format string, args ...any) {
	stop := check.Undecidedf(*f.last, format, args...)
	stop.Retry = true
	f.Must(stop)
}

// SetUp runs steps whose failure leaves the check undecided, since its rule was never reached.
func (f *Flow) SetUp(steps func()) {
	if err := f.Try(steps); err != nil {
		f.Must(asSetUp(err))
	}
}

// Because puts a reason before any failure of the steps.
func (f *Flow) Because(reason string, steps func()) {
	if err := f.Try(steps); err != nil {
		stop := check.AsStop(err)
		if stop.Outcome == results.Fail && !stop.Shape {
			stop.Reason = reason + ": " + stop.Reason
		}
		f.Must(stop)
	}
}

// As is the same flow, calling as another identity.
func (f *Flow) As(identity string) *Flow { return f.become(identity, f.state.recipe) }

// Recipe is the same flow, in which a submit or a fixture starts a run of that recipe.
func (f *Flow) Recipe(name string) *Flow { return f.become(f.state.as, name) }

func (f *Flow) become(as, recipe string) *Flow {
	other := *f
	other.state = f.state.fork()
	other.state.become(as, recipe)
	return &other
}

// Fork is a flow for another goroutine, or for later, which ends with the given context.
func (f *Flow) Fork(ctx context.Context, t *check.T) *Flow {
	other := *f
	other.ctx, other.T, other.state, other.last = ctx, t, f.state.fork(), new(*exchange.Exchange)
	other.state.t = t
	return &other
}

// Me is the principal of the identity that is calling, or "" where its token says who it is.
func (f *Flow) Me() string {
	principal, _ := f.T.Principals()[cmp.Or(f.state.as, config.Owner)].(string)
	return principal
}

// Identity names the identity that is calling.
func (f *Flow) Identity() string { return cmp.Or(f.state.as, config.Owner) }

// Global is a variable that every expression has: a constant, config, or what the preflight gave.
func (f *Flow) Global(name string) jsonvalue.Node {
	return jsonvalue.Node{Value: f.T.Env.Globals[name]}
}

// HasRecipe reports whether the config defines the recipe.
func (f *Flow) HasRecipe(name string) bool { return f.T.Env.Config.Recipes[name] != nil }

// Do runs a fixture, with its parameters if it has any, and returns what it gives.
func (f *Flow) Do(name string, with ...Object) jsonvalue.Node {
	fixture := f.suite.fixtures[name]
	if fixture == nil {
		f.Must(fmt.Errorf("the suite has no fixture %s", name))
	}
	var arguments Object
	if len(with) > 0 {
		arguments, _ = jsonvalue.Plain(with[0]).(Object)
	}
	s := f.state
	err := fixture.invoke(f.ctx, s, cmp.Or(s.recipe, fixture.recipe), arguments)
	*f.last = cmp.Or(s.exchange(), *f.last)
	s.replies = nil
	f.Must(err)
	return jsonvalue.Node{Value: s.result}
}

// Given is Do as set-up.
func (f *Flow) Given(name string, with ...Object) (given jsonvalue.Node) {
	f.SetUp(func() { given = f.Do(name, with...) })
	return given
}

// Hook asks the config to bring about what the wire cannot.
func (f *Flow) Hook(name string, with Object) {
	variables, _ := jsonvalue.Plain(with).(Object)
	f.Must(f.T.Hook(f.ctx, name, variables))
}

// RemoveLater sends a request when the check has ended, or `conform cleanup` does after a kill. Call it before the
// thing is made.
func (f *Flow) RemoveLater(what string, r check.Request) {
	_, err := f.T.DeferRemoval(check.Deletion(what, r), f.Steps(func(f *Flow) { f.Send(r) }))
	f.Must(err)
}

// Finally runs steps when the check has ended. If they fail, what is listed as left behind. No journal can hold them,
// so they are only for things that the journal lists in another way.
func (f *Flow) Finally(what string, steps func(*Flow)) {
	f.T.Defer(func() string { return what }, f.Steps(steps))
}

// Steps makes steps into a function that a probe or the engine can call, on a flow of their own.
func (f *Flow) Steps(steps func(*Flow)) func(context.Context) error {
	base := f.Fork(f.ctx, f.T)
	return func(ctx context.Context) error {
		own := base.Fork(ctx, base.T)
		return own.Try(func() { steps(own) })
	}
}

// Together runs n jobs that start at one instant, and waits for all.
func (f *Flow) Together(n int, job func(f *Flow, index int)) {
	f.Must(check.Together(n, func(i int) error {
		own := f.Fork(f.ctx, f.T)
		return own.Try(func() { job(own, i) })
	}))
}

// Within tries a condition until it holds, and reports whether it did in time.
func (f *Flow) Within(deadline time.Duration, holds func() bool) bool {
	err := check.Await(f.ctx, deadline, func() (bool, error) { return holds(), nil })
	if errors.Is(err, check.ErrDeadline) {
		return false
	}
	f.Must(err)
	return true
}

// Eventually fails unless the condition holds within the time in which an effect should follow.
func (f *Flow) Eventually(expected string, holds func() bool) {
	f.Expect(f.Within(f.T.Env.Settle(), holds), "expected %s%s", expected, late(f.T.Env.Settle()))
}
