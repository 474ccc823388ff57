package scripted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// maxRounds bounds a loop over a list that a server sent.
const maxRounds = 10_000

func (r *reader) block(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step { return r.steps(v) }

func (r *reader) let(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	entries := v.Entries()
	templates := make([]*expression.Template, len(entries))
	for i, entry := range entries {
		templates[i] = r.template(entry.Value)
		r.define(entry.Name)
	}
	return func(_ context.Context, s *state) (err error) {
		for i, entry := range entries {
			if s.vars[entry.Name], err = templates[i].Render(s.vars); err != nil {
				return err
			}
		}
		return nil
	}
}

// list reads a YAML list of values, or an expression that gives a list.
func (r *reader) list(v yamlfile.Value) func(*state) ([]any, error) {
	optional := r.optionalList(v)
	return func(s *state) ([]any, error) {
		items, err := optional(s)
		if err == nil && items == nil && v.Present() {
			return nil, fmt.Errorf("expected a list, got nothing at %s; for one that may be absent, add ?? []", v.Text())
		}
		return items, err
	}
}

// optionalList is list where nothing counts as no items, which it gives as nil.
func (r *reader) optionalList(v yamlfile.Value) func(*state) ([]any, error) {
	evaluate := r.value(v)
	return func(s *state) ([]any, error) {
		value, err := evaluate(s.vars)
		if err != nil || value == nil {
			return nil, err
		}
		list := reflect.ValueOf(value) // a range is a []int
		if list.Kind() != reflect.Slice || list.Len() > maxRounds {
			return nil, fmt.Errorf("expected a list of at most %d items, got %s", maxRounds, s.t.Show(value))
		}
		items := make([]any, list.Len())
		for i := range items {
			items[i] = list.Index(i).Interface()
		}
		return items, nil
	}
}

func (r *reader) value(v yamlfile.Value) func(expression.Scope) (any, error) {
	if v.IsList() || !v.Present() {
		return r.template(v).Render
	}
	return r.expr(v).Eval
}

func (r *reader) forEach(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	list, item := r.list(v), cmp.Or(fields.Get("item").Text(), "item")
	inner := r.with(item, "index")
	steps, collect, together := inner.steps(fields.Need("steps")), inner.value(fields.Get("collect")), fields.Get("together").Bool()
	return func(ctx context.Context, s *state) error {
		items, err := list(s)
		if err != nil {
			return err
		}
		collected := make([]any, len(items))
		round := func(i int) (err error) {
			own := s.with(item, items[i])
			own.vars["index"] = i
			if err = steps(ctx, own); err == nil {
				collected[i], err = collect(own.vars)
			}
			return err
		}
		if together {
			err = check.Together(len(items), round)
		}
		for i := 0; !together && err == nil && i < len(items); i++ {
			err = round(i)
		}
		s.result = collected
		return err
	}
}

// repeat runs its steps until a condition on what they found holds.
func (r *reader) repeat(v yamlfile.Value, fields *yamlfile.Fields, judge *judge) step {
	r.define("index")
	steps, within := r.steps(v), duration(fields.Get("within"), "settle")
	judge.until = r.expr(fields.Need("until"))
	return func(ctx context.Context, s *state) error {
		round, deadline := 0, within(s.t.Env)
		err := check.Await(ctx, deadline, func() (bool, error) {
			s.vars["index"] = round
			round++
			err := steps(ctx, s)
			return err == nil && judge.until.Holds(s.vars), err
		})
		if errors.Is(err, check.ErrDeadline) {
			return judge.unmet(s, judge.until, late(deadline))
		}
		return err
	}
}

// stays runs its steps again and again for a while. What they expect has to hold each time.
func (r *reader) stays(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	steps, period := r.steps(v), duration(fields.Need("for"), "")
	return func(ctx context.Context, s *state) error {
		err := check.Await(ctx, period(s.t.Env), func() (bool, error) { return false, steps(ctx, s) })
		if errors.Is(err, check.ErrDeadline) {
			return nil
		}
		return err
	}
}

// together runs each step on its own copy of the variables, and then keeps those that each one added.
func (r *reader) together(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	var steps []step
	var added [][]string
	for _, item := range v.List() {
		inner := r.with()
		steps = append(steps, inner.step(item))
		added = append(added, slices.DeleteFunc(slices.Collect(maps.Keys(inner.known)), func(name string) bool { return r.known[name] }))
	}
	r.define(slices.Concat(added...)...)
	return func(ctx context.Context, s *state) error {
		forks := make([]*state, len(steps))
		err := check.Together(len(steps), func(i int) error {
			forks[i] = s.fork()
			return steps[i](ctx, forks[i])
		})
		for i, names := range added {
			for _, name := range names {
				s.vars[name] = forks[i].vars[name]
			}
		}
		return err
	}
}

func (r *reader) hook(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	name, with := v.Text(), r.mapping(fields.Get("with"))
	var variables []string
	for _, entry := range fields.Get("with").Entries() {
		variables = append(variables, entry.Name)
	}
	r.useHook(name, variables)
	return func(ctx context.Context, s *state) error {
		variables, err := with.RenderMap(s.vars)
		if err != nil {
			return err
		}
		return s.t.Hook(ctx, name, variables)
	}
}

func (r *reader) useHook(name string, variables []string) {
	r.need(&r.uses.Hooks, name)
	known := r.suite.Hooks[name]
	for _, variable := range variables {
		if !slices.Contains(known, variable) {
			known = append(known, variable)
		}
	}
	r.suite.Hooks[name] = known
}
