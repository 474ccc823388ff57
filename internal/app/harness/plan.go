package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	derivedplan "github.com/conform/conform/internal/checks/derived/plan"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/traffic/clientrules"
)

// Plan lists the selected checks. One that cannot run with this config stays in the list, with its reason.
func (h *Harness) Plan(selection Selection) ([]*check.Check, error) {
	all := h.allChecks(selection)
	ids := make([]string, len(all))
	for i, c := range all {
		ids[i] = c.ID
	}
	h.checkIDs = slices.Clone(ids)
	matchesAny := func(text string) bool {
		matches := newSelector(h.Contract.Operations, text)
		return slices.ContainsFunc(all, func(c *check.Check) bool { return matches(c.ID, h.called(c)...) })
	}
	for _, mention := range h.Config.Skip {
		if !matchesAny(mention.Name) {
			return nil, fmt.Errorf("%s: skip %q matches no check%s", mention.At, mention.Name, suggest(mention.Name, ids))
		}
	}
	for flag, globs := range map[string][]string{"--only": selection.Only, "--skip": selection.Skip} {
		for _, text := range globs {
			if !matchesAny(text) {
				return nil, fmt.Errorf("%s %q matches no check%s `conform list` shows them all", flag, text, cmp.Or(suggest(text, ids), ";"))
			}
		}
	}
	if len(h.Config.Require) > 0 { // one config serves both commands
		ids = append(ids, h.Exploration(Selection{Writes: true}).IDs()...)
	}
	ids = append(ids, clientrules.IDs(h.ClientBinding())...)
	for _, mention := range h.Config.Require {
		if !slices.ContainsFunc(ids, Selection{Only: []string{mention.Name}}.Filter()) {
			return nil, fmt.Errorf("%s: require %q matches no check%s", mention.At, mention.Name, suggest(mention.Name, ids))
		}
	}
	chosen, off := selection.among(h.Contract.Operations), newSelector(h.Contract.Operations, patternsOf(h.Config.Skip)...)
	var plan []*check.Check
	for _, c := range all {
		if !chosen(c.ID, h.called(c)...) {
			continue
		}
		planned := *c
		planned.Required, planned.Skip = h.requires(c.ID), cmp.Or(check.Lacks(c.Needs, h.Config, h.Contract), c.Skip, h.droppedStatus(c))
		planned.Waits, planned.Alone = h.costs[c.ID].Waits, c.Alone || h.apartFromJobs(c)
		if c.Slow && !selection.Slow {
			planned.Skip = "slow; pass --slow to run it"
		}
		if off(c.ID, h.called(c)...) {
			planned.Skip = "turned off by skip in conform.yaml"
		}
		plan = append(plan, &planned)
	}
	if len(plan) == 0 {
		return nil, fmt.Errorf("no check is left to run on %s; it needs an operation, and --skip must leave one", h.Contract.Source)
	}
	return plan, nil
}

// Selected returns the test of whether a run with this selection answers for a check, which the contract may no longer have.
func (h *Harness) Selected(selection Selection) func(id string) bool {
	operations := map[string][]string{}
	if selection.Partial() {
		for _, c := range h.allChecks(selection) {
			operations[c.ID] = h.called(c)
		}
	}
	chosen := selection.among(h.Contract.Operations)
	return func(id string) bool { return !results.IsExplored(id) && chosen(id, operations[id]...) }
}

// called lists the operations that a check calls. One in Go declares only those that start its runs, so the selftest's
// record gives the rest.
func (h *Harness) called(c *check.Check) []string {
	if !h.Suite.BuiltIn(c) || !strings.HasSuffix(c.Source.File, ".go") {
		return c.Needs.Operations
	}
	return slices.AppendSeq(slices.Clone(c.Needs.Operations), maps.Keys(h.costs[c.ID].Statuses))
}

// droppedStatus says which status a built-in check is written around, where the user's contract no longer has it.
func (h *Harness) droppedStatus(c *check.Check) string {
	if !h.Suite.BuiltIn(c) {
		return ""
	}
	statuses := h.costs[c.ID].Statuses
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		op, found := h.Contract.Operation(name)
		for _, status := range statuses[name] {
			if found && op.Response(status) == nil {
				return fmt.Sprintf("it expects %d from %s, which the contract does not list", status, name)
			}
		}
	}
	return ""
}

// suggest offers the nearest id or, for a glob, the nearest glob.
func suggest(text string, ids []string) string {
	if !strings.Contains(text, "*") {
		return yamlfile.Suggest(text, ids)
	}
	var globs []string
	for _, id := range ids {
		rule, _, _ := strings.Cut(id, "/")
		globs = append(globs, rule+"/*")
		if topic, _, dotted := strings.Cut(rule, "."); dotted {
			globs = append(globs, topic+".*")
		}
	}
	return yamlfile.Suggest(text, globs)
}

// allChecks is the generated checks and then the suites'. A suite's check takes the place of a generated one with its id.
func (h *Harness) allChecks(selection Selection) []*check.Check {
	own := map[string]*check.Check{}
	for _, c := range h.Suite.Checks {
		own[c.ID] = c
	}
	without := newSelector(nil, h.Suite.Without...)
	var all []*check.Check
	for _, c := range derivedplan.Checks(h.generating(selection)) {
		if replacement := own[c.ID]; replacement != nil {
			all = append(all, replacement)
			delete(own, c.ID)
		} else if !without(c.ID) {
			all = append(all, c)
		}
	}
	for _, c := range h.Suite.Checks {
		if own[c.ID] != nil {
			all = append(all, c)
		}
	}
	return all
}

// Write is an operation that may change the target, with the reason why a run may send it.
type Write struct {
	Operation *contract.Operation
	Why       string
}

// Writes lists all that the planned checks may send. A generated check may make any thing for another's sake.
func (h *Harness) Writes(plan []*check.Check, selection Selection) (writes []Write) {
	named, generated := map[string]bool{}, map[string]bool{}
	for _, c := range derivedplan.Checks(h.generating(selection)) {
		generated[c.ID] = !slices.ContainsFunc(h.Suite.Checks, func(own *check.Check) bool { return own.ID == c.ID })
	}
	generates := false
	for _, c := range plan {
		generates = generates || c.Skip == "" && generated[c.ID] && selection.Writes
		for _, name := range c.Needs.Operations {
			named[name] = named[name] || c.Skip == "" && (!generated[c.ID] || h.Suite.Known[name])
		}
	}
	for _, op := range h.Contract.Operations {
		permit := h.Guard.Permit(op)
		switch {
		case op.Safe() || check.Lacks(check.Needs{Operations: []string{op.Name}}, h.Config, h.Contract) != "":
		case permit.Allowed && (generates || h.Suite.Known[op.Name]):
			writes = append(writes, Write{op, permit.Why})
		case named[op.Name]:
			writes = append(writes, Write{op, "the suite or the job block names it"})
		}
	}
	return writes
}
