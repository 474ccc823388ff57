// Package setup gets a generated check what it needs: requests that are accepted, and things of its own, which it
// proves to be so and removes again.
package setup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/oracle"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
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

// Planner holds what all generated checks share.
type Planner struct {
	Options
	Data   *sample.Generator
	Oracle oracle.Judge
	links  map[string][]*contract.Operation
	Shows  map[*contract.Operation][]*resource.Kind // the kinds that each read may show
	// Referrers are the kinds whose things are made with a reference to one of each kind, or under one.
	Referrers map[*resource.Kind][]*resource.Kind
	ByScopes  map[string][]*contract.Operation
}

// NewPlanner works out what all the checks of a contract share.
func NewPlanner(o Options) *Planner {
	plan := &Planner{Options: o, Data: sample.New(o.Contract, o.Seed).With(o.Suite.Validate), Oracle: oracle.New(o.Contract)}
	plan.links, plan.ByScopes = linkSources(o.Contract.Operations), plan.groupByScopes()
	plan.Shows, plan.Referrers = map[*contract.Operation][]*resource.Kind{}, map[*resource.Kind][]*resource.Kind{}
	for _, kind := range o.Graph.Kinds {
		for _, view := range ViewsOf(kind) {
			plan.Shows[view.Operation] = append(plan.Shows[view.Operation], kind)
		}
		if kind.Parent != nil {
			plan.Referrers[kind.Parent] = append(plan.Referrers[kind.Parent], kind)
		}
		if kind.Create == nil {
			continue
		}
		for _, reference := range o.Graph.References(kind.Create) {
			plan.Referrers[reference.Kind] = append(plan.Referrers[reference.Kind], kind)
		}
	}
	plan.learnListedConflicts()
	return plan
}

// Identities names those of the config, the owner first.
func (plan *Planner) Identities() []string {
	names := slices.Sorted(maps.Keys(plan.Config.Identities))
	return append([]string{config.Owner}, slices.DeleteFunc(names, func(name string) bool { return name == config.Owner })...)
}

// SkipReason says why an operation may not be called, for its own checks or for another's sake, or "" if it may.
func (plan *Planner) SkipReason(op *contract.Operation) string {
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

// UnderOwnParent reports whether each check has the operation's list to itself, since it makes that list's parent.
func (plan *Planner) UnderOwnParent(op *contract.Operation) bool {
	kind := cmp.Or(plan.Graph.Listed(op), plan.Graph.Subject(op))
	if kind.List == nil || kind.Lender != nil {
		return false
	}
	parent := plan.Graph.Last(kind.List)
	return parent != nil && plan.MakerOf(parent) != nil && plan.Callable(parent.Remove) && !plan.Pinned(op, parent.ID)
}

// HasPathParameter reports whether an operation's path takes a value.
func HasPathParameter(op *contract.Operation) bool {
	return slices.ContainsFunc(op.Parameters, func(p *contract.Parameter) bool { return p.In == "path" })
}

// ScopeKey is the same for operations that ask the same of a token. It is "" for one that names no scope.
func ScopeKey(op *contract.Operation) string {
	if len(op.Scopes) == 0 || slices.ContainsFunc(op.Scopes, func(scopes []string) bool { return len(scopes) == 0 }) {
		return ""
	}
	return fmt.Sprint(op.Scopes)
}

func (plan *Planner) groupByScopes() map[string][]*contract.Operation {
	groups := map[string][]*contract.Operation{}
	for _, op := range plan.Contract.Operations {
		groups[ScopeKey(op)] = append(groups[ScopeKey(op)], op)
	}
	return groups
}

// ViewsOf lists the reads that show things of a kind, its own list first.
func ViewsOf(kind *resource.Kind) []resource.View {
	if kind.List == nil {
		return kind.Views
	}
	return append([]resource.View{{Operation: kind.List}}, kind.Views...)
}
