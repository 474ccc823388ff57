package scripted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// request makes a call's request from the variables as they stand.
type request func(*state) (check.Request, error)

// request reads the keys that describe a call to the named operation.
func (r *reader) request(name yamlfile.Value, fields *yamlfile.Fields) request {
	if operations := r.suite.methodOperations(name.Text()); len(operations) > 0 {
		return r.boundRequest(name.Text(), operations, fields)
	}
	op, path := r.operation(name), fields.Get("path")
	pathValues, query, headers := r.mapping(path), r.mapping(fields.Get("query")), r.mapping(fields.Get("headers"))
	body, omit := r.template(fields.Get("body")), fields.Get("omit").Texts()
	base := plainRequest(fields)
	if base.Operation = op; op == nil {
		return func(*state) (check.Request, error) {
			return base, check.Skipf("the contract has no operation %s", name.Text())
		}
	}
	r.checkPath(op, name, path)
	settings := r.suite.Operations[op.Name]
	if r.need(&r.uses.Identities, settings.As); settings.Run != nil {
		r.startsRun()
	}
	return func(s *state) (check.Request, error) {
		made := base
		made.As = s.as
		values := &made.Values
		var errs [4]error
		values.Path, errs[0] = pathValues.RenderMap(s.vars)
		values.Query, errs[1] = query.RenderMap(s.vars)
		values.Header, errs[2] = headers.RenderMap(s.vars)
		values.Body, errs[3] = body.Render(s.vars)
		if err := errors.Join(errs[:]...); err != nil {
			return made, err
		}
		var err error
		if values.Body, err = s.compose(op, values.Body, omit); err != nil {
			return made, err
		}
		values.HasBody = body != nil || values.Body != nil
		return made, nil
	}
}

// plainRequest reads the keys of a call that hold no expression.
func plainRequest(fields *yamlfile.Fields) check.Request {
	base := check.Request{
		Unlisted: statuses(fields.Get("unlisted")), Waived: fields.Get("waive").Texts(),
		Credentials: client.Credentials(fields.Get("credentials").OneOf("", string(client.Missing), string(client.Wrong))),
	}
	base.Values.MediaType = fields.Get("media_type").Text()
	return base
}

// compose lays a body over the recipe's, where the operation starts a run, and takes out the members to omit.
func (s *state) compose(op *contract.Operation, body any, omit []string) (any, error) {
	if s.t.Env.Operations[op.Name].Run != nil {
		under, err := s.t.RunBody(op, cmp.Or(s.recipe, check.DefaultRecipe))
		if err != nil {
			return nil, err
		}
		if body != nil {
			under = expression.Merge(under, body)
		}
		body = under
	}
	if members, isObject := body.(map[string]any); isObject && len(omit) > 0 {
		members = maps.Clone(members)
		for _, key := range omit {
			delete(members, key)
		}
		body = members
	}
	return body, nil
}

func (r *reader) checkPath(op *contract.Operation, name, path yamlfile.Value) {
	unfit := func(at yamlfile.Value, reason string) {
		if r.builtIn {
			r.uses.unfit = reason
		} else {
			at.Errorf("%s", reason)
		}
	}
	given := map[string]bool{}
	for _, entry := range path.Entries() {
		if given[entry.Name] = true; op.Parameter("path", entry.Name) == nil {
			unfit(entry.Key, fmt.Sprintf("%s has no path parameter %q; its path is %s", op.Name, entry.Name, op.Path))
		}
	}
	for _, parameter := range op.Parameters {
		if parameter.In == "path" && !given[parameter.Name] {
			unfit(name, fmt.Sprintf("%s needs a value for %q under path", op.Name, parameter.Name))
		}
	}
}

// nested reads a call that stands inside a probe, with its own `as` and `recipe`.
func (r *reader) nested(v yamlfile.Value, more func(*yamlfile.Fields)) request {
	fields := v.Fields()
	as, recipe := fields.Get("as").Text(), fields.Get("recipe").Text()
	inner := *r
	inner.recipe = cmp.Or(recipe, r.recipe)
	inner.need(&r.uses.Identities, as)
	made := inner.request(fields.Need("call"), fields)
	if more != nil {
		more(fields)
	}
	fields.Done()
	return func(s *state) (check.Request, error) {
		s = s.fork()
		s.become(cmp.Or(as, s.as), cmp.Or(recipe, s.recipe))
		return made(s)
	}
}

func (s *state) send(ctx context.Context, made request) (*exchange.Reply, error) {
	request, err := made(s)
	if err != nil {
		return nil, err
	}
	// Go code reads the replies of a submit and those in an envelope, and expressions all others.
	settings := s.t.Env.Operations[request.Operation.Name]
	request.Lazy = s.t.Stage() != nil && settings.Run == nil && settings.Envelope == nil
	reply, err := s.t.Send(ctx, request)
	if err != nil {
		return nil, err
	}
	s.t.Env.Client.Intake.Keep(s.t.Log, len(reply.Raw))
	s.received(reply)
	if request.Values.HasBody {
		s.vars["sent"] = request.Values.Body
	}
	return reply, nil
}

func (r *reader) call(name yamlfile.Value, fields *yamlfile.Fields, judge *judge) step {
	made := r.request(name, fields)
	judge.called = true
	r.define(append(check.ReplyVariables(), "sent")...)
	open := fields.Get("open").Text()
	r.define(open)
	reading := r.reading(fields, judge)
	return func(ctx context.Context, s *state) error {
		reply, err := s.send(ctx, made)
		if err != nil {
			return err
		}
		stream := newOpenStream(reply, s.refusal)
		if open != "" {
			s.vars[open] = stream
		} else {
			defer stream.close()
		}
		if stream.publish(s); reply.Status/100 != 2 && reply.Stream == nil || open != "" && reading.toEnd() {
			return nil
		}
		return reading.run(s, stream, judge)
	}
}

func (r *reader) poll(name yamlfile.Value, fields *yamlfile.Fields, judge *judge) step {
	made := r.request(name, fields)
	r.define(append(check.ReplyVariables(), "sent")...)
	judge.called, judge.until = true, r.expr(fields.Need("until"))
	within := duration(fields.Get("within"), "settle")
	return func(ctx context.Context, s *state) error {
		deadline := within(s.t.Env)
		var previous *exchange.Reply
		err := check.Await(ctx, deadline, func() (bool, error) {
			reply, err := s.send(ctx, made)
			if err != nil {
				return false, err
			}
			if previous != nil {
				s.t.Log.Supersede(previous.Exchange)
			}
			if previous = reply; reply.Stream != nil {
				reply.Stream.Close()
			}
			if err := judge.refused(s); err != nil || judge.until.Holds(s.vars) {
				return true, err
			}
			return false, judge.inconclusive(s)
		})
		if errors.Is(err, check.ErrDeadline) {
			return judge.unmet(s, judge.until, late(deadline))
		}
		return err
	}
}
