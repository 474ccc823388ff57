package rules

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

func (plan *planner) bounds(op *contract.Operation) *check.Check {
	bounds := plan.BoundsToTry(op)
	if len(bounds) == 0 {
		return nil
	}
	return &check.Check{
		ID: "bounds/" + op.Name, Rule: "Input at and just past each constraint gets a documented reply or a refusal, never a server error.",
		Run: plan.runSharing("bounds/"+op.Name, op, func(ctx context.Context, run *checkRun) error { return run.tryBounds(ctx, op, bounds) }),
	}
}

func (run *checkRun) tryBounds(ctx context.Context, op *contract.Operation, bounds []sample.Bound) error {
	fixtures := setup.NewFixtures("")
	aimed, _, err := run.RequestWith(ctx, op, fixtures, 0)
	if err != nil {
		return err
	}
	var accepted, refused []string
	var last *exchange.Reply
	var broken error
	reached := run.Known[op.Name]
	for _, bound := range evenly(bounds, maxBounds, run.Known[op.Name]) {
		r, err := run.Compose(ctx, aimed, fixtures, run.StrategyFor(op).AtMost(setup.OwnText)) // anew, since the name of what a request makes must be its own
		if err != nil {
			return err
		}
		r.Values, r.Unlisted, r.Varied = bound.Apply(r.Values), check.Statuses{"4XX"}, inputs.PlaceOf(bound)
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
		case bound.Valid && bound.Keyword != "" && isInvalid(reply):
			refused = append(refused, bound.Name)
		}
		last = reply
		reached = reached || reply.Status != http.StatusForbidden && (reply.Status != http.StatusNotFound || strings.HasPrefix(bound.Name, "path."))
	}
	if err := context.Cause(ctx); err != nil {
		return cmp.Or(broken, err)
	}
	if last == nil {
		return cmp.Or(broken, error(check.Skipf("no request at a bound was sent, since each could have changed what this run did not make, or would have broken more than its bound")))
	}
	if !reached {
		return cmp.Or(broken, error(check.Skipf("every request got 403 or 404, so no input was judged; pin values.operations.%s to a request that works", op.Name)))
	}
	if len(accepted) > 0 {
		run.T.Warn(check.Failf(last.Exchange, "input that breaks the schema is accepted: %s", strings.Join(accepted, ", ")))
	}
	if len(refused) > 0 && run.T.Env.Client.Succeeded(op) { // otherwise it is refused for some other reason
		run.T.Warn(check.Failf(last.Exchange, "input that fits the schema is refused: %s", strings.Join(refused, ", ")))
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
			run.Ledger.MadeUp(nil, text)
		}
	}
	return run.CheckPath(r) == nil && run.Secure(r) == nil
}

// confirmed reports whether the second validator agrees that the request is as valid, or invalid, as it is meant to be.
func (run *checkRun) confirmed(ctx context.Context, r check.Request, bound sample.Bound) bool {
	built, _, err := request.Build(ctx, run.T.Env.Client.BaseOf(r.Operation), r.Operation, r.Values)
	if err != nil || bound.Name == inputs.Malformed || bound.Keyword == "format" { // the second validator does not assert formats
		return err == nil
	}
	valid, _, err := run.Oracle.Request(r.Operation, built)
	return err != nil || valid == bound.Valid // what it cannot judge rests on our own validator
}

func (run *checkRun) sendBound(ctx context.Context, r check.Request, bound sample.Bound) (*exchange.Reply, error) {
	reply, err := run.SendForStatus(ctx, r)
	if err != nil {
		stop := check.AsStop(err)
		stop.Reason += " (sent " + bound.Name + ")"
		return nil, stop
	}
	if err := run.notReached(reply); err != nil {
		return nil, err
	}
	if reply.Status/100 == 5 && run.Known[r.Operation.Name] {
		return nil, check.Failf(reply.Exchange, "expected no server error for %s (%s), got %s", bound.Name, bound.Description, run.T.Got(reply))
	}
	run.warnOfOddStatus(run.T, reply, "bad input")
	return reply, nil
}
