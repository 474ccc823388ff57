package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/conform/conform/internal/app/cost"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
)

// Bill is what a plan is expected to cost. A recipe that the model ignores, or a reply that the path loses, adds to it.
type Bill struct {
	Runs   int
	Each   map[string]cost.Check // by id, for the checks that will run
	Left   map[string]bool       // the ids of the checks that were left out to fit
	Warned string                // why, where the user did not ask for that
}

// Afford fits a plan into maxRuns, or with 0 into budget.runs. It marks the checks that it leaves out.
func (h *Harness) Afford(plan []*check.Check, maxRuns int) Bill {
	first, others := h.priced(plan)
	all := slices.Concat(first, others)
	full, budget := cost.Runs(all), h.Config.Budget.Runs
	bill := Bill{Each: map[string]cost.Check{}, Left: map[string]bool{}}
	spendable := budget - max(budget/10, 1) // the rest is for second tries, and for submits that will be refused
	overBudget := budget > 0 && full > budget && (maxRuns == 0 || maxRuns > spendable)
	limit, reason := maxRuns, fmt.Sprintf("does not fit in --max-runs %d", maxRuns)
	if overBudget {
		limit = spendable
		reason = fmt.Sprintf("does not fit in the %d runs of budget.runs", budget)
	}
	if overBudget || maxRuns > 0 && full > maxRuns {
		chosen := cost.Choose(first, others, limit)
		kept := slices.DeleteFunc(slices.Clone(all), func(c cost.Check) bool { return !chosen[c.ID] })
		for _, c := range all {
			if !chosen[c.ID] {
				bill.Left[c.ID] = true
			}
		}
		// A budget is a ceiling, and asks for no lesser verdict. It gives one only where no known fault would slip by.
		lesser := cost.Faults(kept) < cost.Faults(all) || slices.ContainsFunc(first, func(c cost.Check) bool { return !chosen[c.ID] })
		if overBudget {
			bill.Warned = fmt.Sprintf("all the checks take about %d runs, and budget.runs is %d, so %d are left out; raise it, or pass --max-runs", full, budget, len(bill.Left))
		}
		leaveOut(plan, bill.Left, reason, overBudget && lesser && maxRuns == 0)
		all = kept
	}
	for _, c := range all {
		bill.Each[c.ID] = c
	}
	bill.Runs = cost.Runs(all)
	return bill
}

func leaveOut(plan []*check.Check, left map[string]bool, reason string, undecided bool) {
	for _, c := range plan {
		switch {
		case !left[c.ID]:
		case undecided:
			c.RunsAtOnce, c.Sample, c.Run = 0, nil, func(context.Context, *check.T) error {
				return check.Undecidedf(nil, "%s; raise it, or pass --max-runs to skip what does not fit", reason)
			}
		default:
			c.Skip = reason
		}
	}
}

// priced gives the cost of each check that will run. Those that the user required or wrote come first.
func (h *Harness) priced(plan []*check.Check) (first, others []cost.Check) {
	users := h.usersChecks()
	for _, c := range plan {
		if c.Skip != "" {
			continue
		}
		price, recorded := h.costs[c.ID]
		if !recorded || users[c.ID] {
			price = cost.Check{ID: c.ID, Runs: c.RunsAtOnce}
		}
		if slices.ContainsFunc(slices.Concat([]string{config.Owner}, c.Needs.Identities, c.Needs.Optional), h.pooled) {
			price = price.Unshared()
		}
		if c.Required || users[c.ID] || !recorded {
			first = append(first, price)
		} else {
			others = append(others, price)
		}
	}
	return first, others
}

func (h *Harness) pooled(name string) bool {
	identity := h.Config.Identities[name]
	return identity != nil && identity.Pooled
}

func (h *Harness) usersChecks() map[string]bool {
	ids := map[string]bool{}
	for _, c := range h.Suite.Checks {
		if !h.Suite.BuiltIn(c) && c.Source != h.jobPlace() {
			ids[c.ID] = true
		}
	}
	return ids
}
