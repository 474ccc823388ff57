package scripted

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/exchange"
)

// loadVerbs are the steps that load scenarios need beyond those of checks.
func loadVerbs() []verb {
	return []verb{
		{"pick", (*reader).pick}, {"later", (*reader).later}, {"gather", (*reader).gather},
		{"hold", (*reader).hold}, {"completed", (*reader).completed},
	}
}

// demand reads what a scenario says of itself beforehand.
func (r *reader) demand(fields *yamlfile.Fields) check.Demand {
	demand := check.Demand{Holds: r.uses.holds, Columns: r.uses.columns, SharedRuns: fields.Get("shared_runs").Count(0)}
	if r.uses.runs {
		demand.Runs = 1
	}
	if estimate, suite := r.suite.plain("config").Expr(fields.Get("runs")), r.suite; estimate != nil {
		demand.Estimate = func(c *config.Config) (float64, error) {
			value, err := estimate.Eval(suite.Globals(c))
			if _, isNumber := jsonvalue.Rat(value); err != nil || !isNumber || (jsonvalue.Node{Value: value}).Float() < 0 {
				return 0, errors.New("runs must give about how many runs an iteration starts, such as 2 or 0.1")
			}
			return jsonvalue.Node{Value: value}.Float(), nil
		}
	}
	return demand
}

// userSteps compiles a check's own list of steps, with a load test's think time before each action but the first.
func (r *reader) userSteps(v yamlfile.Value) (all step, thinks bool) {
	if !v.Present() {
		return nil, false
	}
	isAction := func(key yamlfile.Entry) bool { return key.Name == "call" || key.Name == "do" || key.Name == "pick" }
	var steps []step
	acted := false
	for _, item := range v.List() {
		if item.IsMap() && slices.ContainsFunc(item.Entries(), isAction) {
			if acted {
				steps, thinks = append(steps, func(ctx context.Context, s *state) error { return s.t.Think(ctx) }), true
			}
			acted = true
		}
		steps = append(steps, r.step(item))
	}
	return inOrder(steps), thinks
}

// pick runs one of its steps, chosen by weight among those whose `if` holds.
func (r *reader) pick(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	type arm struct {
		weight int
		when   *expression.Expr
		steps  step
	}
	var arms []arm
	for _, item := range v.List() {
		fields, inner := item.Fields(), *r
		when := r.expr(fields.Get("if"))
		inner.optional = r.optional || when != nil
		arms = append(arms, arm{fields.Get("weight").Count(1), when, inner.steps(fields.Get("steps"))})
		fields.Done()
	}
	return func(ctx context.Context, s *state) error {
		var open []arm
		total := 0
		for _, a := range arms {
			applies, err := a.when.Decide(s.vars)
			if err != nil {
				return err
			}
			if applies {
				open = append(open, a)
				total += a.weight
			}
		}
		if total == 0 {
			return check.Skipf("no choice of this pick applies; give one of them no `if`")
		}
		drawn := s.t.Choose(total)
		for _, a := range open {
			if drawn -= a.weight; drawn < 0 && a.steps != nil {
				return a.steps(ctx, s)
			} else if drawn < 0 {
				break
			}
		}
		return nil
	}
}

// later offers steps to later iterations, for as long as the promise lasts. They see the variables as they are now.
func (r *reader) later(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	steps, within := r.with().steps(v), duration(fields.Get("within"), "")
	return func(_ context.Context, s *state) error {
		then, offered := s.fork(), time.Now()
		s.t.Later(func(ctx context.Context, t *check.T) error {
			if steps == nil || within != nil && time.Since(offered) > within(t.Env) {
				return nil
			}
			again := then.fork()
			again.t = t
			return steps(ctx, again)
		})
		return nil
	}
}

func (r *reader) gather(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	period := v.Duration(time.Second)
	return func(ctx context.Context, s *state) error { return s.t.Gather(ctx, period) }
}

// completed counts a run if its condition holds, and otherwise makes the iteration an error: a run that fails breaks
// no promise of the API, but it is no throughput either.
func (r *reader) completed(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	condition := r.expr(v)
	return func(_ context.Context, s *state) error {
		if !condition.Holds(s.vars) {
			return check.Undecidedf(s.exchange(), "the run did not complete: %s", explain(s, condition))
		}
		s.t.Completed()
		return nil
	}
}

// hold keeps a stream open until the test is over. Its frames are validated, and not kept.
func (r *reader) hold(v yamlfile.Value, _ *yamlfile.Fields, _ *judge) step {
	name := r.expr(v)
	r.uses.holds = true
	return func(_ context.Context, s *state) error {
		o, err := s.stream(name)
		if err != nil {
			return err
		}
		if o.ended || o.closed {
			return check.Undecidedf(o.reply.Exchange, "the stream was over before it could be held")
		}
		o.closed = true // to later steps
		Hold(s.t, o.reply)
		return nil
	}
}

// Hold keeps a stream open until the load test is over.
func Hold(t *check.T, reply *exchange.Reply) {
	stream, about := reply.Stream, reply.Exchange
	t.Hold(func(t *check.T, left time.Duration) error { return watch(t, stream, about, left) })
}

func watch(t *check.T, stream *exchange.Stream, about *exchange.Exchange, within time.Duration) error {
	defer stream.Close()
	stream.SetTimeout(max(within, 1))
	for {
		_, err := stream.Next()
		switch broken := t.Audit(); {
		case broken != nil:
			return broken
		case errors.Is(err, exchange.ErrTimeout):
			return nil
		case errors.Is(err, io.EOF):
			return check.Undecidedf(about, "the target ended a stream that was being held")
		case err != nil:
			return err
		}
	}
}
