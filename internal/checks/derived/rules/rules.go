// Package rules holds the promises that any API is taken to make, a file for each, and tries them.
package rules

import (
	"context"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
)

// rule is a promise that any API is taken to make, unless its contract says otherwise.
type rule struct {
	name, sentence string
	applies        func(*contract.Operation) bool
	try            func(*tester, *contract.Operation)
}

// The rules that a call may break whichever check makes it.
const (
	ruleCreate      = "create"
	ruleUpdate      = "update"
	ruleRefused     = "refused-write"
	ruleDelete      = "delete"
	rulePastBound   = "past-bound"
	ruleServerError = "server-error"
)

// judgesWholeLists reports whether a rule goes by what a list or a stream lacks, which other checks' writes would disturb.
func judgesWholeLists(rule string) bool {
	return strings.HasPrefix(rule, "access") || slices.Contains([]string{"paging", "filter", "sort", "resume", "scope", "race"}, rule)
}

func inferredID(rule string, op *contract.Operation) string {
	return "inferred." + rule + "/" + op.Name
}

func (plan *planner) rules() []rule {
	return []rule{
		{ruleCreate, "What was created is read back, by every route that shows it.", plan.Creates, (*tester).tryCreate},
		{ruleUpdate, "What was changed is read back, and the rest is left alone.", plan.Updates, (*tester).tryUpdate},
		{ruleRefused, "A refused write changes nothing.", plan.WritesFields, (*tester).tryRefusedWrites},
		{ruleDelete, "What was deleted is gone, or is marked so, and nothing else goes with it.", plan.deletes, (*tester).tryDelete},
		{"count", "A count that a new thing raises follows that thing when it is moved or deleted.", plan.isCounted, (*tester).tryCounts},
		{"read-only", "A readOnly field cannot be set.", plan.guardsFields, (*tester).tryReadOnly},
		{"write-only", "A writeOnly field is never returned.", plan.takesSecrets, (*tester).tryWriteOnly},
		{rulePastBound, "A value past its bound or outside its enum is not kept, where a refusal is documented.", plan.boundsFields, (*tester).tryPastBounds},
		{"states", "Each state that a thing can reach is shown as the contract says, and a refused action does not move it.", plan.hasStates, (*tester).tryStates},
		{"access", "Another identity cannot read or change a thing that is hidden from it.", plan.touchesThings, (*tester).tryAccess},
		{"access-by-filter", "No filter shows another identity a thing that is hidden from it.", plan.filtersThings, (*tester).tryAccessByFilter},
		{"access-by-reference", "Another identity cannot refer to a thing that is hidden from it.", plan.refersToThings, (*tester).tryAccessByReference},
		{"wrong-parent", "A thing cannot be reached through a parent that is not its own.", plan.hasParent, (*tester).tryWrongParent},
		{"scope", "A token that lacks an operation's scope is refused.", plan.needsScope, (*tester).tryScope},
		{"paging", "Pages visit each row once.", plan.pages, (*tester).tryPaging},
		{"filter", "A filter gives the rows that match it, and no others.", plan.filters, (*tester).tryFilters},
		{"sort", "Rows come in the order that was asked for.", plan.sorts, (*tester).trySorts},
		{"idempotency", "Copies of a request under one key have one effect, in turn and at once.", plan.takesKey, (*tester).tryIdempotency},
		{"etag", "A stale entity tag gets neither a 304 nor its write, in turn or at once.", plan.takesTag, (*tester).tryTags},
		{"resume", "Resuming from an event id yields exactly the later events.", resumes, (*tester).tryResume},
		{"unique", "A value that must be unique is kept once, in turn and at once.", plan.mayConflict, (*tester).tryUnique},
		{"race", "Writes that overlap end as they would have in turn.", plan.mayRace, (*tester).tryRace},
		{ruleServerError, "No input causes a server error.", takesInput, (*tester).tryAwkwardInput},
	}
}

// inferred gives the maker of a rule's checks. An operation that a built-in suite knows has that suite's checks instead.
func (plan *planner) inferred(r rule) func(*contract.Operation) *check.Check {
	return func(op *contract.Operation) *check.Check {
		if plan.Known[op.Name] || op.Lifecycle == contract.Planned || !r.applies(op) {
			return nil
		}
		trying := func(sampling bool) func(context.Context, *check.T) error {
			return plan.run(func(ctx context.Context, run *checkRun) error {
				if r.name == ruleServerError && op.Safe() {
					run.ShareParent(inferredID(r.name, op), op)
				}
				x := &tester{checkRun: run, f: plan.Suite.NewFlow(ctx, run.T), rule: r.name, op: op, sampling: sampling}
				return x.f.Try(func() { r.try(x, op) })
			})
		}
		c := &check.Check{ID: inferredID(r.name, op), Rule: r.sentence, Run: trying(false)}
		c.Alone = plan.Writes && judgesWholeLists(r.name) && !plan.UnderOwnParent(op)
		if r.name == ruleServerError {
			c.Sample = trying(true)
		}
		return c
	}
}
