package scripted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/exchange"
)

// probe binds one of the probes to the suite's operations.
func (r *reader) probe(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	bind := map[string]func(*yamlfile.Fields) step{
		"resume": r.resume, "idempotency": r.idempotency, "paging": r.paging, "isolation": r.isolation, "race": r.race, "prompt": r.prompt,
	}[v.OneOf("resume", "idempotency", "paging", "isolation", "race", "prompt")]
	if bind == nil {
		return r.steps(v.With(nil))
	}
	return bind(fields)
}

// condition is an expression about a reply, or the default for it.
func (r *reader) condition(v yamlfile.Value, at yamlfile.Value, fallback string) *expression.Expr {
	if !v.Present() {
		v = at.WithText(fallback)
	}
	return r.with(check.ReplyVariables()...).expr(v)
}

func (s *state) holds(e *expression.Expr) func(*exchange.Reply) bool {
	return func(reply *exchange.Reply) bool { return e.Holds(check.Variables(s.vars, reply)) }
}

// aside runs steps beside a probe, on their own copy of the variables.
func (s *state) aside(steps step) func(context.Context) error {
	if steps == nil {
		return nil
	}
	own := s.fork()
	return func(ctx context.Context) error { return steps(ctx, own) }
}

func (r *reader) resume(fields *yamlfile.Fields) step {
	opener := r.opener(fields)
	last, ignore := r.with("event", "frame", "count").expr(fields.Get("last")), r.with("event", "frame").expr(fields.Get("ignore"))
	meanwhile := r.with().steps(fields.Get("meanwhile"))
	base := probe.Resume{
		Ends:    last == nil || fields.Get("ends").Bool(),
		Numeric: fields.Get("ids").OneOf("opaque", "increasing") == "increasing",
		FromNow: fields.Get("from").OneOf("start", "now") == "now",
		Points:  fields.Get("points").Count(40),
	}
	if fields.Get("ends"); base.FromNow {
		fields.Need("meanwhile")
	}
	return func(ctx context.Context, s *state) (err error) {
		p := base
		// Readers run side by side, so each frame gets variables of its own.
		about := func(frame exchange.Frame) expression.Scope {
			vars := s.fork().vars
			vars["event"], vars["frame"] = frame.Data, frameValue(frame)
			return vars
		}
		if last != nil {
			p.Last = func(frame exchange.Frame, count int) bool {
				vars := about(frame)
				vars["count"] = count
				return last.Holds(vars)
			}
		}
		if ignore != nil {
			p.Ignore = func(frame exchange.Frame) bool { return ignore.Holds(about(frame)) }
		}
		p.Open, p.Read = opener.bind(s)
		p.Meanwhile = s.aside(meanwhile)
		frames, err := p.Run(ctx, s.t)
		values := make([]any, len(frames))
		for i, frame := range frames {
			values[i] = frameValue(frame)
		}
		s.result = values
		return err
	}
}

func (r *reader) prompt(fields *yamlfile.Fields) step {
	stream, meanwhile := r.nested(fields.Need("stream"), nil), r.with().steps(fields.Get("meanwhile"))
	return func(ctx context.Context, s *state) error {
		request, err := stream(s)
		if err != nil {
			return err
		}
		return probe.Prompt{Request: request, Meanwhile: s.aside(meanwhile)}.Run(ctx, s.t)
	}
}

func (r *reader) idempotency(fields *yamlfile.Fields) step {
	keyed, marks := r.with("key"), !r.known["key"] // a suite's own variable of that name stays its own
	submit := keyed.nested(fields.Need("submit"), nil)
	id, busy := r.condition(fields.Need("id"), fields.Value, "nil"), r.condition(fields.Get("busy"), fields.Value, "status == 409")
	between := r.with("id").steps(fields.Get("between"))
	base := probe.Idempotency{Header: cmp.Or(fields.Get("header").Text(), "Idempotency-Key"), Copies: fields.Get("copies").Count(8)}
	ways := []string{"replay", "race", "dropped", "distinct"}
	if listed := fields.Get("try"); listed.Present() {
		var chosen []string
		for _, item := range listed.List() {
			chosen = append(chosen, item.OneOf(ways...))
		}
		ways = chosen
	}
	r.define("sent", "sentKey")
	var others []request
	var promises []probe.Reuse
	for _, key := range []string{"other_body", "other_call"} {
		if other := fields.Get(key); other.Present() {
			others = append(others, keyed.nested(other, func(own *yamlfile.Fields) {
				promises = append(promises, probe.Reuse(own.Need("expect").OneOf(string(probe.Unstated), string(probe.Refuse), string(probe.Replay))))
			}))
		}
	}
	return func(ctx context.Context, s *state) (err error) {
		p, t := base, s.t
		p.Busy, p.ID = s.holds(busy), func(reply *exchange.Reply) string {
			value, _ := id.Eval(check.Variables(s.vars, reply))
			return expression.Text(value)
		}
		var wait func(string) error
		if between != nil {
			wait = func(id string) error { return between(ctx, s.with("id", id)) }
		}
		marked := s
		if marks {
			marked = s.with("key", probe.KeyMark)
		}
		p.NewKey = func() string { return r.suite.data.Key(p.Request.Operation.Parameter("header", p.Header)) }
		for _, way := range ways {
			if p.Request, err = submit(marked); err != nil {
				return err
			}
			if probe.HasKeyMark(p.Request) {
				p.Header = ""
			}
			p.Key = p.NewKey()
			s.vars["sent"], s.vars["sentKey"] = p.Request.Values.Body, p.Key
			try := map[string]func(context.Context, *check.T) (string, error){
				"replay": func(ctx context.Context, t *check.T) (string, error) { return p.Again(ctx, t, wait) },
				"race":   p.Race, "dropped": p.Dropped, "distinct": p.Distinct,
			}[way]
			if s.result, err = try(ctx, t); err != nil {
				return err
			}
		}
		for i, other := range others {
			if p.Request, err = submit(marked); err != nil {
				return err
			}
			request, err := other(marked)
			if err == nil {
				err = p.Reused(ctx, t, request, promises[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *reader) paging(fields *yamlfile.Fields) step {
	list := r.with("cursor", "limit").nested(fields.Need("list"), nil)
	aboutReply := r.with(check.ReplyVariables()...)
	rows, next, id := aboutReply.optionalList(fields.Need("rows")), aboutReply.expr(fields.Need("next")), r.with("row").expr(fields.Need("id"))
	want, meanwhile := r.list(fields.Get("want")), r.with().steps(fields.Get("meanwhile"))
	onlyGathers := r.inFixture && !fields.Get("want").Present()
	sizes, exactEnd := []int{1, 2, 100}, fields.Get("exact_end").Bool()
	if listed := fields.Get("sizes"); listed.Present() {
		sizes = nil
		for _, item := range listed.List() {
			sizes = append(sizes, item.Count(1))
		}
	}
	return func(ctx context.Context, s *state) error {
		wanted, err := want(s)
		if err != nil {
			return err
		}
		p := probe.Paging{
			Meanwhile: s.aside(meanwhile), ExactEnd: exactEnd,
			Request: func(cursor any, limit int) (check.Request, error) {
				return list(s.with("cursor", cursor).with("limit", limit))
			},
			Page: func(reply *exchange.Reply) (found []any, ids []string, cursor any, err error) {
				s.replies = []*exchange.Reply{reply}
				page := s.fork()
				page.received(reply)
				if found, err = rows(page); err != nil {
					return nil, nil, nil, err
				}
				for _, row := range found {
					page.vars["row"] = row
					value, _ := id.Eval(page.vars)
					if value == nil {
						return nil, nil, nil, check.Undecidedf(reply.Exchange, "a row has nothing at %s", id.Source)
					}
					ids = append(ids, expression.Text(value))
				}
				if cursor, err = next.Eval(page.vars); errors.Is(err, expression.ErrMissing) {
					err = nil
				}
				return found, ids, cursor, err
			},
		}
		for _, value := range wanted {
			p.Want = append(p.Want, expression.Text(value))
		}
		met, followed := []any{}, false
		for _, size := range sizes {
			found, pages, err := p.Walk(ctx, s.t, size)
			if err != nil {
				return err
			}
			met, followed = append(met, found...), followed || pages > 1
		}
		if !followed && !onlyGathers {
			s.t.Untested("no page had a cursor at %s, so paging was not tested; it needs more rows than the smallest page holds", next.Source)
		}
		s.result = met
		return nil
	}
}

func (r *reader) isolation(fields *yamlfile.Fields) step {
	inner := r.with("id")
	attempt := inner.nested(fields.Need("attempt"), nil)
	id, refused := r.expr(fields.Need("id")), r.condition(fields.Get("refused"), fields.Value, "status == 404")
	compare := fields.Get("compare").OneOf("true", "false") == "true"
	return func(ctx context.Context, s *state) error {
		value, err := id.Eval(s.vars)
		if err != nil || value == nil {
			return cmp.Or(err, fmt.Errorf("there is no id at %s", id.Source))
		}
		return probe.Isolation{
			Request: func(id string) (check.Request, error) { return attempt(s.with("id", id)) },
			ID:      expression.Text(value), Refused: s.holds(refused), Wanted: refused.Source, Compare: compare,
		}.Run(ctx, s.t)
	}
}

func (r *reader) race(fields *yamlfile.Fields) step {
	each, copies := r.with("index").nested(fields.Need("each"), nil), fields.Get("copies").Count(6)
	won, lost := r.condition(fields.Get("won"), fields.Value, "status in 200..299"), r.condition(fields.Get("lost"), fields.Value, "status == 409")
	early := r.condition(fields.Get("early"), fields.Value, "false")
	r.define(append(check.ReplyVariables(), "winner", "losers")...)
	return func(ctx context.Context, s *state) error {
		p := probe.Race{Won: s.holds(won), Lost: s.holds(lost), Early: s.holds(early), Wanted: won.Source + " or " + lost.Source}
		for i := range copies {
			request, err := each(s.with("index", i))
			if err != nil {
				return err
			}
			p.Requests = append(p.Requests, request)
		}
		replies, winner, err := p.Run(ctx, s.t)
		if err != nil {
			return err
		}
		s.received(replies[winner])
		losers := []any{}
		for _, reply := range slices.Delete(replies, winner, winner+1) {
			losers = append(losers, check.Variables(nil, reply))
		}
		s.vars["winner"], s.vars["losers"] = winner, losers
		return nil
	}
}
