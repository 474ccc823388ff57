package scripted

import (
	"maps"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// reader compiles the steps of one check or fixture, and knows which variables exist at each.
type reader struct {
	suite     *Suite
	builtIn   bool
	inFixture bool
	hasRow    bool // the variable row is that of the data file
	known     map[string]bool
	uses      *uses
	recipe    string // "" where it is inherited
	optional  bool   // under an `if`, so what is lacking shows only when it is reached
}

// uses is what some steps need.
type uses struct {
	check.Needs
	unfit     string // why a built-in check cannot run on this contract
	anyRecipe bool   // they may start a run of whatever recipe they inherit
	always    bool   // and do, under no condition
	runs      bool
	columns   []string // of the data file
	holds     bool     // they hold a stream to the end of a load test
}

func (s *Suite) newReader(source Source) *reader {
	r := &reader{suite: s, builtIn: source.BuiltIn, known: map[string]bool{}, uses: &uses{}}
	r.define("config", "principal", "me", "recipe")
	r.define(slices.Collect(maps.Keys(s.Constants))...)
	if len(s.bindings) > 0 {
		r.define("via", "result", "error")
	}
	if s.Preflight != nil {
		r.define(s.Preflight.Name)
	}
	return r
}

func (r *reader) define(names ...string) {
	for _, name := range names {
		r.known[name] = true
		r.hasRow = r.hasRow && name != config.Row
	}
}

// with returns a reader that also knows the names, and whose own definitions do not outlast it.
func (r *reader) with(names ...string) *reader {
	inner := *r
	inner.known = maps.Clone(r.known)
	inner.define(names...)
	return &inner
}

func (r *reader) expressions() expression.Reader {
	return expression.Reader{Compiler: r.suite.compiler, Use: func(at yamlfile.Value, name string) {
		if !r.known[name] {
			at.Errorf("unknown variable %q%s", name, yamlfile.Suggest(name, slices.Collect(maps.Keys(r.known))))
		}
	}, Compiled: func(e *expression.Expr) {
		if r.hasRow {
			r.uses.columns = append(r.uses.columns, e.Members(config.Row)...)
		}
	}}
}

func (r *reader) expr(v yamlfile.Value) *expression.Expr { return r.expressions().Expr(v) }

func (r *reader) template(v yamlfile.Value) *expression.Template { return r.expressions().Template(v) }

// mapping is template for a value that must have keys.
func (r *reader) mapping(v yamlfile.Value) *expression.Template {
	v.Entries()
	return r.template(v)
}

func (r *reader) operation(v yamlfile.Value) *contract.Operation {
	op, found := r.suite.contract.Operation(v.Text())
	switch {
	case found:
		r.need(&r.uses.Operations, op.Name)
		r.suite.Known[op.Name] = r.suite.Known[op.Name] || r.builtIn
		return op
	case r.builtIn:
		r.need(&r.uses.Operations, v.Text())
	default:
		var names []string
		for _, op := range r.suite.contract.Operations {
			names = append(names, op.Name)
		}
		v.Errorf("the contract has no operation %q%s", v.Text(), yamlfile.Suggest(v.Text(), names))
	}
	return nil
}

func (r *reader) need(list *[]string, name string) {
	if r.optional && list == &r.uses.Identities {
		list = &r.uses.Optional
	} else if r.optional {
		return
	}
	if name != "" && !slices.Contains(*list, name) {
		*list = append(*list, name)
	}
}

// startsRun notes a run of the reader's recipe.
func (r *reader) startsRun() {
	r.uses.runs = true
	if r.recipe == "" {
		r.uses.anyRecipe, r.uses.always = true, r.uses.always || !r.optional
	}
	r.need(&r.uses.Recipes, r.recipe)
}

// adopt takes on the needs of a fixture, but for the recipe that it inherits.
func (r *reader) adopt(from *uses) {
	for list, names := range map[*[]string][]string{
		&r.uses.Identities: from.Identities, &r.uses.Recipes: from.Recipes, &r.uses.Hooks: from.Hooks, &r.uses.Operations: from.Operations,
	} {
		for _, name := range names {
			r.need(list, name)
		}
	}
	r.uses.Optional = append(r.uses.Optional, from.Optional...)
	r.uses.runs, r.uses.holds = r.uses.runs || from.runs, r.uses.holds || from.holds
	if r.uses.unfit == "" {
		r.uses.unfit = from.unfit
	}
}

func place(v yamlfile.Value) results.Place { return results.Place{File: v.File(), Line: v.Line()} }
