package scripted

import (
	"cmp"
	"context"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// Native is the part of a suite that is written in Go. It shares its fixtures with the YAML, in both directions.
type Native struct {
	Checks, Load []Check
	Fixtures     []Fixture
	// Timed names the steps that its load scenarios time.
	Timed []string
	// Busy, if set, is the check.Envelope's of each binding.
	Busy func(check.Refusal) bool
	// Sweep, if set, removes all else of a principal that a killed command made up, such as a thing whose id never came.
	Sweep func(*Flow)
}

// Check is a check, or a load scenario, in Go. Its fields are those of a check in YAML.
type Check struct {
	ID, Rule    string
	Uses        Uses
	Slow, Alone bool
	Exclusive   string
	RunsAtOnce  int // 1 by default if it starts a run; -1 for none
	Demand      check.Demand
	// Runs, for a load scenario, says about how many runs an iteration starts.
	Runs func(*config.Config) float64
	// Invariant, if set, judges every reply and frame of the command, and what it finds fails this check. Run then has
	// only to bring about replies to which it applies.
	Invariant func(exchange.Observation) error
	Run       func(*Flow)
}

// Fixture is a fixture in Go. Its fields are those of a fixture in YAML.
type Fixture struct {
	Name          string
	Params        []string
	Recipe, Share string
	Uses          Uses
	Run           func(f *Flow, with jsonvalue.Node) any
}

// Uses declares what Go code needs, so that it is lent its identities, and is skipped beforehand if the config lacks
// something.
type Uses struct {
	// Fixtures are written NAME, or NAME:RECIPE where a recipe takes the place of the fixture's own.
	Fixtures []string
	// Hooks are written NAME, or NAME:VARIABLE,VARIABLE with what they are given.
	Hooks                           []string
	Operations, Identities, Recipes []string
	// Optional is what only some branches use. If it is lacking, that shows when it is reached.
	Optional *Uses
}

func (s *Suite) declareNative(source Source) {
	s.Timed = append(s.Timed, source.Native.Timed...)
	if source.Native.Sweep != nil {
		s.sweep = source.Native.Sweep
	}
	for _, f := range source.Native.Fixtures {
		s.fixtures[f.Name] = &fixture{name: f.Name, source: source, native: &f}
	}
}

func (s *Suite) compileNative(f *fixture) {
	r := s.newReader(f.source)
	f.uses, f.params, f.recipe, f.share = r.uses, f.native.Params, f.native.Recipe, f.native.Share
	r.declare(f.native.Uses)
}

func (s *Suite) nativeChecks(source Source, written []Check) []*check.Check {
	var checks []*check.Check
	for _, native := range written {
		r := s.newReader(source)
		r.declare(native.Uses)
		c := &check.Check{
			ID: native.ID, Rule: native.Rule, Source: placeOf(source, native.Run), Slow: native.Slow, Alone: native.Alone,
			Exclusive: native.Exclusive, Demand: native.Demand,
		}
		r.complete(c)
		c.RunsAtOnce = max(cmp.Or(native.RunsAtOnce, c.RunsAtOnce), 0)
		if native.Runs != nil {
			c.Demand.Estimate = func(c *config.Config) (float64, error) { return native.Runs(c), nil }
		}
		c.Run = func(ctx context.Context, t *check.T) error {
			f := s.NewFlow(ctx, t)
			f.dir = source.Dir
			return f.Try(func() { native.Run(f) })
		}
		if native.Invariant != nil && !source.Library {
			s.Invariants = append(s.Invariants, exchange.Invariant{ID: native.ID, Check: native.Invariant})
		}
		s.builtIn[c] = source.BuiltIn
		checks = append(checks, c)
	}
	return checks
}

// Needs works out what the config and the contract must offer to Go code of a built-in suite.
func (s *Suite) Needs(uses Uses) check.Needs {
	view := *s // checks may be running, so reading must leave the suite as it is
	view.Known, view.Hooks = map[string]bool{}, map[string][]string{}
	r, c := view.newReader(Source{BuiltIn: true}), &check.Check{}
	r.declare(uses)
	r.complete(c)
	return c.Needs
}

// declare notes what Go code uses, as reading its steps would.
func (r *reader) declare(uses Uses) {
	for _, written := range uses.Fixtures {
		name, recipe, _ := strings.Cut(written, ":")
		f := r.suite.fixtures[name]
		if f == nil {
			r.uses.unfit = "the suite has no fixture " + name
			continue
		}
		r.suite.compile(f, f.value)
		r.adoptFixture(f, cmp.Or(recipe, f.recipe))
	}
	for _, name := range uses.Operations {
		r.need(&r.uses.Operations, name)
		r.suite.Known[name] = r.suite.Known[name] || r.builtIn
		settings := r.suite.Operations[name]
		r.need(&r.uses.Identities, settings.As)
		if settings.Run != nil {
			r.startsRun()
		}
	}
	for _, name := range uses.Identities {
		r.need(&r.uses.Identities, name)
	}
	for _, name := range uses.Recipes {
		r.need(&r.uses.Recipes, name)
	}
	for _, written := range uses.Hooks {
		name, variables, _ := strings.Cut(written, ":")
		r.useHook(name, strings.FieldsFunc(variables, func(c rune) bool { return c == ',' }))
	}
	if uses.Optional != nil {
		branch := *r
		branch.optional = true
		branch.declare(*uses.Optional)
	}
}

func placeOf(source Source, function any) results.Place {
	entry := reflect.ValueOf(function).Pointer()
	file, line := runtime.FuncForPC(entry).FileLine(entry)
	return results.Place{File: path.Join(source.Dir, path.Base(file)), Line: line}
}
