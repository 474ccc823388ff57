package scripted

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/yamlfile"
)

func (s *Suite) appendChecks(checks []*check.Check, d *document, list yamlfile.Value, load bool) []*check.Check {
	for _, written := range list.List() {
		for _, variant := range s.overBindings(expand(written)) {
			c := s.readCheck(d.source, variant, load)
			switch i := slices.IndexFunc(checks, func(known *check.Check) bool { return known.ID == c.ID }); {
			case i < 0:
				checks = append(checks, c)
			case !d.source.BuiltIn && s.builtIn[checks[i]]: // a user's check takes the place of a built-in one
				checks[i] = c
			default:
				written.Errorf("the id %q is already used at %s", c.ID, checks[i].Source)
			}
			s.builtIn[c] = d.source.BuiltIn
		}
	}
	return checks
}

func (s *Suite) readCheck(source Source, variant variant, load bool) *check.Check {
	r, fields := s.newReader(source), variant.value.Fields()
	c := &check.Check{
		ID: variant.id(fields.Need("id").Text()), Rule: strings.TrimSpace(fields.Need("rule").Text()), Source: place(variant.value),
		Slow: fields.Get("slow").Bool(), Exclusive: fields.Get("exclusive").Text(),
	}
	fields.Get("cases")
	fields.Get("via")
	r.recipe = fields.Get("recipe").Text()
	if load {
		r.define(config.Row)
		r.hasRow = true
	}
	given := r.given(fields.Get("given"))
	steps, thinks := r.userSteps(fields.Need("steps"))
	if steps != nil && len(fields.Get("steps").List()) == 0 {
		fields.Errorf("a check with no steps cannot fail; add one")
	}
	finally := r.removal(fields.Get("finally"))
	r.complete(c)
	if atOnce := fields.Get("runs_at_once"); atOnce.Text() == "0" { // its runs are all shared
		c.RunsAtOnce = 0
	} else {
		c.RunsAtOnce = atOnce.Count(c.RunsAtOnce)
	}
	c.Demand = r.demand(fields)
	c.Demand.Thinks = thinks
	fields.Done()

	c.Run = func(ctx context.Context, t *check.T) error {
		s := newState(t, "", r.recipe)
		if load {
			s.vars[config.Row] = t.Env.Config.Values.Row(t.Number())
		}
		if err := variant.via.lacking(s); err != nil {
			return err
		}
		s.travel(cmp.Or(variant.via, r.suite.firstOffered(s)))
		if finally.steps != nil {
			if err := finally.putOff(s, "what "+c.ID+" made"); err != nil {
				return err
			}
		}
		if err := given(ctx, s); err != nil {
			return asSetUp(err)
		}
		return steps(ctx, s)
	}
	return c
}

// complete gives a check the needs of all that the reader has read.
func (r *reader) complete(c *check.Check) {
	if r.uses.always {
		r.need(&r.uses.Recipes, check.DefaultRecipe)
	}
	if r.uses.runs {
		c.RunsAtOnce = 1
	}
	c.Needs, c.Skip = r.uses.Needs, r.uses.unfit
}

// given reads the set-up: each variable with the name of its fixture, or with a whole step.
func (r *reader) given(v yamlfile.Value) step {
	entries := v.Entries()
	steps := make([]step, len(entries))
	for i, entry := range entries {
		if entry.Value.IsMap() {
			steps[i] = r.step(entry.Value)
		} else {
			steps[i] = r.use(entry.Value, entry.Value.With(nil), false)
		}
		r.define(entry.Name)
	}
	return func(ctx context.Context, s *state) error {
		for i, entry := range entries {
			if err := steps[i](ctx, s); err != nil {
				stop := check.AsStop(err)
				stop.Place = cmp.Or(stop.Place, place(entry.Key))
				return stop
			}
			s.vars[entry.Name] = s.result
		}
		return nil
	}
}
