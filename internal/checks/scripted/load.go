package scripted

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/client"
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
	demand := check.Demand{Holds: r.uses.holds, SharedRuns: fields.Get("shared_runs").Count(0)}
	if r.uses.runs {
		demand.Runs = 1
	}
	demand.Estimate = r.suite.plain("config").Expr(fields.Get("runs"))
	return demand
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
		open := slices.DeleteFunc(slices.Clone(arms), func(a arm) bool { return a.when != nil && !a.when.Holds(s.vars) })
		total := 0
		for _, a := range open {
			total += a.weight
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
		stream, exchange := o.reply.Stream, o.reply.Exchange
		s.t.Hold(func(t *check.T, left time.Duration) error { return watch(t, stream, exchange, left) })
		return nil
	}
}

func watch(t *check.T, stream *client.Stream, exchange *client.Exchange, within time.Duration) error {
	defer stream.Close()
	stream.SetTimeout(max(within, 1))
	for {
		_, err := stream.Next()
		switch broken := t.Audit(); {
		case broken != nil:
			return broken
		case errors.Is(err, client.ErrTimeout):
			return nil
		case errors.Is(err, io.EOF):
			return check.Undecidedf(exchange, "the target ended a stream that was being held")
		case err != nil:
			return err
		}
	}
}
