package derived

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

const malformed = "body.malformed"

// boundsToTry lists what is tried on an operation: each bound that is safe to send, each optional query parameter, an id
// of the wrong format, and a body that is not JSON.
func (plan *planner) boundsToTry(op *contract.Operation) []sample.Bound {
	bounds := slices.DeleteFunc(plan.data.Bounds(op), func(b sample.Bound) bool { return !plan.safeToSend(op, b) })
	for _, p := range op.Parameters {
		if p.In != "query" || p.Required || !op.Safe() || plan.isRisky(op, "query."+p.Name) {
			continue
		}
		required, only := *p, *op
		required.Required, only.Parameters, only.Body = true, []*contract.Parameter{&required}, nil
		if values, err := plan.data.Valid(&only); err == nil {
			bounds = append(bounds, sample.Bound{Name: "query." + p.Name, Valid: true, Description: "a generated value", Apply: func(v request.Values) request.Values {
				v = v.Clone()
				v.Query[p.Name] = values.Query[p.Name]
				return v
			}})
		}
	}
	for _, p := range op.Parameters {
		if p.In == "path" && slices.ContainsFunc(p.Schema.All(), func(s *contract.Schema) bool { return s.Format != "" && s.Is("string") }) {
			bounds = append(bounds, sample.Bound{Name: "path." + p.Name + ".format", Keyword: "format", Description: "text of another format", Apply: func(v request.Values) request.Values {
				v = v.Clone()
				v.Path[p.Name] = "conform-not-of-the-format"
				return v
			}})
		}
	}
	if media := op.Body.Preferred(); media != nil && contract.IsJSON(media.Type) {
		bounds = append(bounds, sample.Bound{Name: malformed, Description: "a body that is not JSON", Apply: func(v request.Values) request.Values {
			v.Body, v.HasBody = []byte(`{"conform":`), true
			return v
		}})
	}
	return bounds
}

// isRisky reports whether a place such as body.hook.url is, or lies in, an optional one that makes the server call out
// or wait, or a write reach further.
func (plan *planner) isRisky(op *contract.Operation, place string) bool {
	in, rest, _ := strings.Cut(place, ".")
	names := strings.FieldsFunc(rest, func(c rune) bool { return strings.ContainsRune(".[]", c) })
	risky := func(name string, s *contract.Schema, description string) bool {
		return guess.CallsOutOrWaits(name, s, description) || !op.Safe() && guess.Sweeping(name)
	}
	if plan.Known[op.Name] || len(names) == 0 {
		return false
	}
	if in != "body" {
		p := op.Parameter(in, names[0])
		return p != nil && !p.Required && risky(p.Name, p.Schema, p.Description)
	}
	s := op.Body.Preferred().Schema
	for _, name := range names {
		s = cmp.Or(resource.Items(s), s)
		member := resource.Property(s, name)
		if member != nil && !resource.Requires(s, name) && risky(name, member, "") {
			return true
		}
		s = cmp.Or(member, s)
	}
	return false
}

// mayUpsert reports whether a create may answer with, or overwrite, a thing that is there.
func (plan *planner) mayUpsert(op *contract.Operation) bool {
	return plan.Graph.Made(op) != nil && op.Lists("200") && !plan.Known[op.Name]
}

// placeOf is the parameter or the field that a bound is of, as query.limit for query.limit.maximum.
func placeOf(bound sample.Bound) string {
	parts := strings.SplitN(bound.Name, ".", 3)
	return strings.TrimSuffix(strings.Join(parts[:min(len(parts), 2)], "."), "[]")
}

// safeToSend keeps a write off the ids at a bound, such as 1, which are likely to be real things'.
func (plan *planner) safeToSend(op *contract.Operation, b sample.Bound) bool {
	if slices.ContainsFunc(plan.Suite.Operations[op.Name].Untried, func(prefix string) bool { return strings.HasPrefix(b.Name, prefix) }) {
		return false
	}
	place := strings.Split(b.Name, ".")
	if plan.isRisky(op, b.Name) || plan.mustBeAsPinned(op) && b.Name != malformed {
		return false
	}
	if plan.mayUpsert(op) && strings.Contains(b.Name, ".minLength") { // so short a text may be the key of a row that is there
		return false
	}
	if plan.Restricted(op) && place[0] != "path" && slices.ContainsFunc(place[1:], plan.Graph.MayName) {
		// Its value would be replaced; and with no id in its query, a write may apply to all things.
		return place[0] == "body" && b.Keyword == "required"
	}
	if plan.Restricted(op) && place[0] == "query" && b.Keyword == "required" {
		return false // the same for any other selector
	}
	namesThing := place[0] == "path"
	if kind := plan.Graph.Subject(op); kind.ID != nil && place[0] == "body" && len(place) > 2 {
		namesThing = idKey(row{place[1]: ""}, kind) != ""
	}
	return op.Safe() || !namesThing || !b.Valid && slices.Contains([]string{"type", "format", "pattern", "required"}, b.Keyword)
}

func (plan *planner) bounds(op *contract.Operation) *check.Check {
	bounds := plan.boundsToTry(op)
	if len(bounds) == 0 {
		return nil
	}
	return &check.Check{
		ID: "bounds/" + op.Name, Rule: "Input at and just past each constraint gets a documented reply or a refusal, never a server error.",
		Run: plan.run(func(ctx context.Context, run *checkRun) error { return run.tryBounds(ctx, op, bounds) }),
	}
}

func (run *checkRun) tryBounds(ctx context.Context, op *contract.Operation, bounds []sample.Bound) error {
	sc := newScene("")
	aimed, _, err := run.aimIn(ctx, op, sc, 0)
	if err != nil {
		return err
	}
	var accepted, refused []string
	var last *exchange.Reply
	var broken error
	reached := run.Known[op.Name]
	for _, bound := range evenly(bounds, maxBounds, run.Known[op.Name]) {
		r, err := run.compose(ctx, aimed, sc, run.lessonFor(op).atMost(fresh)) // anew, since the name of what a request makes must be its own
		if err != nil {
			return err
		}
		r.Values, r.Unlisted, r.Varied = bound.Apply(r.Values), check.Statuses{"4XX"}, placeOf(bound)
		if !run.harmless(r, aimed) || !run.confirmed(ctx, r, bound) {
			continue
		}
		reply, err := run.sendBound(ctx, r, bound)
		switch {
		case err != nil && check.AsStop(err).Outcome == results.Fail:
			broken = cmp.Or(broken, err) // the rest may still have warnings to give
			continue
		case err != nil:
			return cmp.Or(broken, err)
		case !bound.Valid && reply.Status/100 == 2 && op.Lists("400", "422"):
			accepted = append(accepted, bound.Name)
		case run.namesNothing(op, bound):
		case bound.Valid && bound.Keyword != "" && (reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnprocessableEntity):
			refused = append(refused, bound.Name)
		}
		last = reply
		reached = reached || reply.Status != http.StatusForbidden && (reply.Status != http.StatusNotFound || strings.HasPrefix(bound.Name, "path."))
	}
	if err := context.Cause(ctx); err != nil {
		return cmp.Or(broken, err)
	}
	if last == nil {
		return cmp.Or(broken, error(check.Skipf("none of the %d requests was both safe to send and confirmed by the second validator", len(bounds))))
	}
	if !reached {
		return cmp.Or(broken, error(check.Skipf("every request got 403 or 404, so no input was judged; pin values.operations.%s to a request that works", op.Name)))
	}
	if len(accepted) > 0 {
		run.t.Warn(check.Failf(last.Exchange, "input that breaks the schema is accepted: %s", strings.Join(accepted, ", ")))
	}
	if len(refused) > 0 && run.t.Env.Client.Succeeded(op) { // otherwise it is refused for some other reason
		run.t.Warn(check.Failf(last.Exchange, "input that fits the schema is refused: %s", strings.Join(refused, ", ")))
	}
	return broken
}

// maxBounds is the most that a run sends to one operation. A filter's schema can have thousands, and explore has them all.
const maxBounds = 60

// evenly takes the first half of its share from the shallow places, and spreads the rest over the deep ones.
func evenly(bounds []sample.Bound, most int, all bool) []sample.Bound {
	if all || len(bounds) <= most {
		return bounds
	}
	ordered := slices.SortedStableFunc(slices.Values(bounds), func(a, b sample.Bound) int { return strings.Count(a.Name, ".") - strings.Count(b.Name, ".") })
	chosen, rest := ordered[:most/2:most/2], ordered[most/2:]
	for i := range most / 2 {
		chosen = append(chosen, rest[i*len(rest)/(most/2)])
	}
	return chosen
}

// namesNothing reports whether a value at a bound stands where a thing must be named, and so is rightly refused.
func (plan *planner) namesNothing(op *contract.Operation, bound sample.Bound) bool {
	return slices.ContainsFunc(plan.Graph.References(op), func(reference resource.Reference) bool {
		return strings.HasSuffix(bound.Keyword, "Items") || strings.Contains(bound.Name, "."+reference.Field+".")
	})
}

// harmless reports whether a write at a bound still names no real thing. A malformed id counts as made up, unless a
// lax server could read a number from its start.
func (run *checkRun) harmless(r, aimed check.Request) bool {
	if !run.Restricted(r.Operation) {
		return true
	}
	for name, id := range r.Values.Path {
		text := expression.Text(id)
		if text != expression.Text(aimed.Values.Path[name]) && len(text) >= guard.ShortestMadeUp && !strings.ContainsAny(text[:1], "+-0123456789") {
			run.ledger.MadeUp(nil, text)
		}
	}
	return run.checkPath(r) == nil && run.secure(r) == nil
}

// confirmed reports whether the second validator agrees that the request is as valid, or invalid, as it is meant to be.
func (run *checkRun) confirmed(ctx context.Context, r check.Request, bound sample.Bound) bool {
	built, _, err := request.Build(ctx, run.t.Env.Client.BaseOf(r.Operation), r.Operation, r.Values)
	if err != nil || bound.Name == malformed || bound.Keyword == "format" { // the second validator does not assert formats
		return err == nil
	}
	valid, _, err := run.oracle.Request(r.Operation, built)
	return err != nil || valid == bound.Valid // what it cannot judge rests on our own validator
}

func (run *checkRun) sendBound(ctx context.Context, r check.Request, bound sample.Bound) (*exchange.Reply, error) {
	reply, err := run.sendForStatus(ctx, r)
	if err != nil {
		stop := check.AsStop(err)
		stop.Reason += " (sent " + bound.Name + ")"
		return nil, stop
	}
	if err := run.notReached(reply); err != nil {
		return nil, err
	}
	if reply.Status/100 == 5 && run.Known[r.Operation.Name] {
		return nil, check.Failf(reply.Exchange, "expected no server error for %s (%s), got %s", bound.Name, bound.Description, run.t.Got(reply))
	}
	run.warnOfOddStatus(run.t, reply, "bad input")
	return reply, nil
}
