package scripted

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/exchange"
)

// inherit, as a step's recipe, sets a fixture's own aside for the one in force.
const inherit = "inherit"

// verb reads the keys of one kind of step. It may add to what the step expects.
type verb struct {
	key  string
	read func(r *reader, v yamlfile.Value, fields *yamlfile.Fields, judge *judge) step
}

// verbs are in the order in which they claim a step that has the keys of several.
func verbs() []verb {
	return append([]verb{
		{"probe", (*reader).probe}, {"call", (*reader).call}, {"poll", (*reader).poll},
		{"read", (*reader).read}, {"close", (*reader).close}, {"do", (*reader).do}, {"hook", (*reader).hook},
		{"for_each", (*reader).forEach}, {"together", (*reader).together}, {"finally", (*reader).finally},
		{"repeat", (*reader).repeat}, {"stays", (*reader).stays}, {"let", (*reader).let}, {"steps", (*reader).block},
	}, loadVerbs()...)
}

// steps compiles a list. It is nil for an absent one.
func (r *reader) steps(v yamlfile.Value) step {
	if !v.Present() {
		return nil
	}
	var steps []step
	for _, item := range v.List() {
		steps = append(steps, r.step(item))
	}
	return inOrder(steps)
}

func inOrder(steps []step) step {
	return func(ctx context.Context, s *state) error {
		for _, step := range steps {
			if err := step(ctx, s); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *reader) step(v yamlfile.Value) step {
	fields := v.Fields()
	condition := r.expr(fields.Get("if"))
	as, recipe, timed := fields.Get("as").Text(), fields.Get("recipe").Text(), fields.Get("time").Text()
	if timed != "" {
		r.suite.Timed = append(r.suite.Timed, timed)
	}
	if recipe == inherit {
		recipe = ""
	}
	inner := *r
	inner.recipe, inner.optional = cmp.Or(recipe, r.recipe), r.optional || condition != nil
	inner.need(&r.uses.Identities, as)
	via := r.suite.via(fields.Get("via"))

	judge := &judge{}
	act := inner.action(fields, judge)
	keep := inner.keep(fields, judge)
	if act == nil && judge.empty() && !fields.Get("save").Present() {
		fields.Done()
		v.Errorf("this step does nothing; give it one of %s or expect", strings.Join(verbKeys(), ", "))
	}
	fields.Done()

	at := place(v)
	return func(ctx context.Context, s *state) error {
		if applies, err := condition.Decide(s.vars); err != nil || !applies {
			return located(err, at)
		}
		if as != "" || recipe != "" {
			defer s.become(s.as, s.recipe)
			s.become(cmp.Or(as, s.as), cmp.Or(recipe, s.recipe))
		}
		if via != nil {
			defer s.travel(s.via)
			s.travel(via)
		}
		started := time.Now()
		var err error
		if act != nil {
			err = act(ctx, s)
		}
		if err == nil {
			err = keep(s)
		}
		if timed != "" && (err == nil || errors.Is(err, exchange.ErrTimeout)) {
			s.t.Timed(timed, started)
		}
		return judge.conclude(s, err, at)
	}
}

func verbKeys() []string {
	var keys []string
	for _, verb := range verbs() {
		keys = append(keys, verb.key)
	}
	return keys
}

func (r *reader) action(fields *yamlfile.Fields, judge *judge) step {
	written := fields.Entries()
	for _, verb := range verbs() {
		if slices.ContainsFunc(written, func(entry yamlfile.Entry) bool { return entry.Name == verb.key }) {
			return verb.read(r, fields.Need(verb.key), fields, judge)
		}
	}
	for _, key := range verbKeys() {
		fields.Get(key) // so that a misspelt verb gets its suggestion
	}
	return nil
}

// keep reads what a step does after its verb: name the result, judge it, and save values from it.
func (r *reader) keep(fields *yamlfile.Fields, judge *judge) func(*state) error {
	name := fields.Get("name").Text()
	r.define(name)
	judge.read(r, fields)
	type saved struct {
		name string
		expr *expression.Expr
	}
	var saves []saved
	for _, entry := range fields.Get("save").Entries() {
		saves = append(saves, saved{entry.Name, r.expr(entry.Value)})
		r.define(entry.Name)
	}
	return func(s *state) (err error) {
		if name != "" {
			s.vars[name] = s.result
		}
		if err := judge.run(s); err != nil {
			return err
		}
		for _, save := range saves {
			if s.vars[save.name], err = save.expr.Eval(s.vars); err != nil {
				return check.Undecidedf(s.exchange(), "%v", err)
			}
		}
		return nil
	}
}

// duration reads a deadline: the name of one in the config, or a time that the contract states.
func duration(v yamlfile.Value, fallback string) func(*check.Env) time.Duration {
	switch cmp.Or(v.Text(), fallback) {
	case "":
		return nil
	case "run":
		return (*check.Env).RunTime
	case "settle":
		return (*check.Env).Settle
	case "stream":
		return func(e *check.Env) time.Duration { return e.Config.Timeouts.Stream }
	}
	stated := v.Duration(time.Second)
	return func(e *check.Env) time.Duration { return e.Stated(stated) }
}

// asSetUp makes a failure undecided: the rule that the check is about was never reached.
func asSetUp(err error) error {
	stop := check.AsStop(err)
	if stop.Outcome == results.Fail && !stop.Shape {
		stop.Outcome, stop.Reason = results.Error, "the set-up failed: "+stop.Reason
	}
	return stop
}

// located gives an error the suite's line, unless it has one.
func located(err error, at results.Place) error {
	if err == nil {
		return nil
	}
	stop := check.AsStop(err)
	stop.Place = cmp.Or(stop.Place, at)
	return stop
}
