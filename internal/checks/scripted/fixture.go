package scripted

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
)

// fixture is steps with a name, parameters and a result.
type fixture struct {
	name   string
	value  yamlfile.Value
	source Source
	native *Fixture // nil for one in YAML

	suite     *Suite
	compiling bool
	uses      *uses // nil until it is compiled
	params    []string
	recipe    string
	share     string
	steps     step
	gives     *expression.Template
}

func (f *fixture) place() results.Place {
	if f.native != nil {
		return placeOf(f.source, f.native.Run)
	}
	return place(f.value)
}

func (s *Suite) declareFixtures(d *document) {
	for _, entry := range d.fields.Get("fixtures").Entries() {
		if known := s.fixtures[entry.Name]; known != nil {
			entry.Key.Errorf("the fixture %q is already defined at %s; choose another name", entry.Name, known.place())
			continue
		}
		s.fixtures[entry.Name] = &fixture{name: entry.Name, value: entry.Value, source: d.source}
	}
}

func (s *Suite) compileFixtures(d *document) {
	for _, entry := range d.fields.Get("fixtures").Entries() {
		s.compile(s.fixtures[entry.Name], entry.Key)
		if s.Preflight != nil && s.Preflight.Name == entry.Name {
			s.Preflight.Needs = s.fixtures[entry.Name].uses.Needs
		}
	}
}

// fixture finds one by name, or reports that there is none.
func (s *Suite) fixture(name yamlfile.Value) *fixture {
	f := s.fixtures[name.Text()]
	if f == nil {
		name.Errorf("unknown fixture %q%s", name.Text(), yamlfile.Suggest(name.Text(), slices.Collect(maps.Keys(s.fixtures))))
	}
	return f
}

func (s *Suite) compile(f *fixture, usedAt yamlfile.Value) {
	if f.compiling {
		usedAt.Errorf("the fixture %q uses itself", f.name)
	}
	if f.uses != nil {
		return
	}
	f.suite = s
	if f.native != nil {
		s.compileNative(f)
		return
	}
	r, fields := s.newReader(f.source), f.value.Fields()
	f.uses, f.compiling = r.uses, true
	f.params, f.recipe = fields.Get("params").Texts(), fields.Get("recipe").Text()
	f.share = fields.Get("share").OneOf("", "result", "principal")
	if f.share != "" && len(f.params) > 0 {
		fields.Errorf("a shared fixture takes no params")
	}
	r.inFixture = true
	r.define(f.params...)
	f.steps = r.steps(fields.Need("steps"))
	f.gives = r.template(fields.Get("gives"))
	fields.Done()
	f.compiling = false
}

// run runs the steps as the caller's identity, with only the parameters and the global variables in sight.
func (f *fixture) run(ctx context.Context, caller *state, arguments expression.Scope) (any, error) {
	s := newState(caller.t, caller.as, caller.recipe)
	s.travel(caller.via)
	if f.native != nil {
		var given any
		flow := f.suite.NewFlow(ctx, s.t)
		flow.state = s
		err := flow.Try(func() { given = f.native.Run(flow, jsonvalue.Node{Value: arguments}) })
		return jsonvalue.Plain(given), err
	}
	maps.Copy(s.vars, arguments)
	if err := f.steps(ctx, s); err != nil {
		return nil, err
	}
	caller.replies = s.replies
	return f.gives.Render(s.vars)
}

func (r *reader) do(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	return r.use(v, fields.Get("with"), fields.Get("recipe").Present())
}

// use compiles a call to a fixture. A recipe named right here wins over the fixture's own, which wins over one inherited.
func (r *reader) use(name, with yamlfile.Value, ownRecipe bool) step {
	f := r.suite.fixture(name)
	if f == nil {
		return func(context.Context, *state) error { return nil }
	}
	r.suite.compile(f, name)
	arguments := r.mapping(with)
	for _, entry := range with.Entries() {
		if !slices.Contains(f.params, entry.Name) {
			entry.Key.Errorf("the fixture %s has no parameter %q%s", f.name, entry.Name, yamlfile.Suggest(entry.Name, f.params))
		}
	}
	recipe := f.recipe
	if ownRecipe {
		recipe = ""
	}
	r.adoptFixture(f, recipe)
	return func(ctx context.Context, s *state) error {
		values, err := arguments.RenderMap(s.vars)
		if err != nil {
			return err
		}
		return f.invoke(ctx, s, recipe, values)
	}
}

// adoptFixture takes on the needs of a fixture that runs with the given recipe, or with the reader's.
func (r *reader) adoptFixture(f *fixture, recipe string) {
	r.adopt(f.uses)
	if f.uses.anyRecipe {
		inner := *r
		inner.recipe, inner.optional = cmp.Or(recipe, r.recipe), r.optional || !f.uses.always
		inner.startsRun()
	}
}

// invoke runs the fixture, or takes its shared result, and leaves what it gives in s.result.
func (f *fixture) invoke(ctx context.Context, s *state, recipe string, arguments expression.Scope) (err error) {
	defer s.become(s.as, s.recipe) // a shared fixture may have changed the owner
	s.recipe = cmp.Or(recipe, s.recipe)
	if f.share == "" {
		s.result, err = f.run(ctx, s, arguments)
		return err
	}
	key := f.name + " " + s.as
	if s.via != nil {
		key += " " + s.via.name
	}
	if f.uses.anyRecipe {
		key += " " + cmp.Or(s.recipe, check.DefaultRecipe)
	}
	s.result, err = s.t.Shared(ctx, key, f.share == "principal", func(t *check.T) (any, error) {
		maker := newState(t, s.as, s.recipe)
		maker.via = s.via
		return f.run(ctx, maker, nil)
	})
	return err
}
