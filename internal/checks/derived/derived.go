// Package derived makes the checks that follow from a contract alone.
package derived

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/oracle"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Options say what may be generated.
type Options struct {
	Contract *contract.Contract
	Graph    *resource.Graph
	*guard.Guard
	// Learnt is shared by all that one command generates.
	Learnt *Learnt
	Config *config.Config
	Suite  *scripted.Suite
	Seed   uint64
	Writes bool
	// Known holds the operations that a built-in suite knows. They may be written to, and the suite's reading of the
	// contract's prose makes failures of what would otherwise be warnings.
	Known map[string]bool
	// Off reports whether a check is turned off. Its rule is then not judged in any other check either.
	Off func(id string, op *contract.Operation) bool
}

// planner holds what all generated checks share.
type planner struct {
	Options
	data   *sample.Generator
	oracle oracle.Judge
	cache  memo[*contract.Operation, []input]
	links  map[string][]*contract.Operation
	shows  map[*contract.Operation][]*resource.Kind // the kinds that each read may show
	// referrers are the kinds whose things are made with a reference to one of each kind, or under one.
	referrers map[*resource.Kind][]*resource.Kind
	byScopes  map[string][]*contract.Operation
}

func newPlanner(o Options) *planner {
	plan := &planner{Options: o, data: sample.New(o.Contract, o.Seed).With(o.Suite.Validate), oracle: oracle.New(o.Contract)}
	plan.links, plan.byScopes = linkSources(o.Contract.Operations), plan.groupByScopes()
	plan.shows, plan.referrers = map[*contract.Operation][]*resource.Kind{}, map[*resource.Kind][]*resource.Kind{}
	for _, kind := range o.Graph.Kinds {
		for _, view := range viewsOf(kind) {
			plan.shows[view.Operation] = append(plan.shows[view.Operation], kind)
		}
		if kind.Parent != nil {
			plan.referrers[kind.Parent] = append(plan.referrers[kind.Parent], kind)
		}
		if kind.Create == nil {
			continue
		}
		for _, reference := range o.Graph.References(kind.Create) {
			plan.referrers[reference.Kind] = append(plan.referrers[reference.Kind], kind)
		}
	}
	return plan
}

// Checks lists the generated checks, kind by kind in the contract's order.
func Checks(o Options) []*check.Check {
	plan := newPlanner(o)
	var checks []*check.Check
	kinds := []func(*contract.Operation) *check.Check{plan.shape, plan.wrongCredentials, plan.missingCredentials, plan.unknownID, plan.strangerRefused, plan.bounds}
	for _, rule := range plan.rules() {
		kinds = append(kinds, plan.inferred(rule))
	}
	for _, kind := range kinds {
		for _, op := range o.Contract.Operations {
			if c := plan.safely(kind, op); c != nil {
				plan.complete(c, op)
				checks = append(checks, c)
			}
		}
	}
	return checks
}

// safely plans a check. One that cannot be planned ends in an error that says why.
func (plan *planner) safely(kind func(*contract.Operation) *check.Check, op *contract.Operation) (c *check.Check) {
	bug := check.Recover(func() error {
		c = kind(op)
		return nil
	})
	if bug != nil {
		return &check.Check{ID: "plan/" + op.Name, Run: func(context.Context, *check.T) error { return bug }}
	}
	return c
}

// writers is how many checks that may write run at once. Those of one kind take turns.
const writers = 4

func turnOf(kind *resource.Kind) string {
	return fmt.Sprint("writer ", crc32.ChecksumIEEE([]byte(kind.Form))%writers)
}

// identities names those of the config, the owner first.
func (plan *planner) identities() []string {
	names := slices.Sorted(maps.Keys(plan.Config.Identities))
	return append([]string{config.Owner}, slices.DeleteFunc(names, func(name string) bool { return name == config.Owner })...)
}

func (plan *planner) complete(c *check.Check, op *contract.Operation) {
	settings := plan.Suite.Operations[op.Name]
	c.Source = results.Place(op.Position)
	c.Needs.Operations = []string{op.Name}
	c.Needs.Identities = append(c.Needs.Identities, check.IdentityFor("", settings))
	if settings.Run != nil {
		c.Needs.Recipes, c.RunsAtOnce = []string{check.DefaultRecipe}, 1
	}
	if !plan.Known[op.Name] {
		c.Needs.Optional = plan.identities()
		if plan.Writes {
			c.Exclusive = turnOf(cmp.Or(plan.Graph.Listed(op), plan.Graph.Subject(op)))
		}
	}
	c.Skip = plan.skipReason(op)
}

// skipReason says why an operation may not be called, for its own checks or for another's sake, or "" if it may.
func (plan *planner) skipReason(op *contract.Operation) string {
	switch permit := plan.Permit(op); {
	case !plan.Restricted(op):
		return ""
	case !permit.Allowed:
		return permit.Why
	case plan.Writes:
		return ""
	case op.Changes != "":
		return fmt.Sprintf("this GET says that it changes something (%q); pass --writes to call it or, if it does not, list it under reads", op.Changes)
	}
	return op.Method + " may change the target; pass --writes to call it"
}

func hasPathParameter(op *contract.Operation) bool {
	return slices.ContainsFunc(op.Parameters, func(p *contract.Parameter) bool { return p.In == "path" })
}

// warnOfOddStatus warns of replies to bad input that are legal, but that the contract's readers would not expect.
func (plan *planner) warnOfOddStatus(t *check.T, reply *exchange.Reply, input string) {
	switch op := reply.Exchange.Operation; {
	case reply.Status/100 == 4 && !reply.Documented && !plan.Known[op.Name]:
		t.Warn(check.Failf(reply.Exchange, "%s is refused with %d, which the contract does not list", input, reply.Status))
	case reply.Status/100 == 5 && reply.Documented && t.Inconclusive(reply) == nil:
		t.Warn(check.Failf(reply.Exchange, "%s gets a server error, %s", input, t.Got(reply)))
	}
}

// notReached gives the outcome where a request with valid credentials was turned away before the operation saw it.
// It is nil for any other reply.
func (run *checkRun) notReached(reply *exchange.Reply) error {
	op := reply.Exchange.Operation
	switch reply.Status {
	case http.StatusUnauthorized:
		if !run.needsCredentials(op) && op.Body != nil {
			return nil // a login, which refuses the generated body
		}
	case http.StatusNotImplemented, http.StatusTooManyRequests, http.StatusServiceUnavailable:
	default:
		return nil
	}
	if inconclusive := run.t.Inconclusive(reply); inconclusive != nil {
		return inconclusive
	}
	switch reply.Status {
	case http.StatusUnauthorized:
		return check.Skipf("%s refuses credentials that other operations accept (401); give ones that it takes under identities", op.Name)
	case http.StatusNotImplemented:
		return nil // undocumented, which the operation's shape check reports
	}
	return check.Undecidedf(reply.Exchange, "the target turned the request away with %s", run.t.Got(reply))
}
