package cost

import (
	"fmt"
	"maps"
	"slices"
)

// statusWorth is what a status that no chosen check meets yet is worth, in faults. It is high since a gate that
// never meets a 409, a 410 or a 416 says nothing of a whole kind of promise.
const statusWorth = 10

// basket is the checks chosen so far, as what they have paid for and what they show.
type basket struct {
	runs   int
	shared map[string]bool
	shown  map[string]bool
}

func newBasket() *basket { return &basket{shared: map[string]bool{}, shown: map[string]bool{}} }

// take adds a check, and gives what that cost and what it was worth.
func (b *basket) take(c Check) (runs, worth int) {
	runs, worth = b.quote(c)
	b.runs += runs
	for key := range c.Shares {
		b.shared[key] = true
	}
	for finding := range findings(c) {
		b.shown[finding] = true
	}
	return runs, worth
}

func (b *basket) quote(c Check) (runs, worth int) {
	for finding, value := range findings(c) {
		if !b.shown[finding] {
			worth += value
		}
	}
	return b.price(c), worth
}

func (b *basket) price(c Check) int {
	runs := c.Runs
	for key, shared := range c.Shares {
		if !b.shared[key] {
			runs += shared
		}
	}
	return runs
}

// findings gives what a check shows, each with its worth.
func findings(c Check) map[string]int {
	all := make(map[string]int, len(c.Faults)+2)
	for _, fault := range c.Faults {
		all[fault] = 1
	}
	for _, statuses := range c.Statuses {
		for _, status := range statuses {
			all[fmt.Sprint(status)] = statusWorth
		}
	}
	return all
}

// Choose gives the ids of the checks that fit in limit runs: those of first in their order, then whichever shows the
// most for its runs, and last the cheapest of the rest. The same checks in the same order give the same choice.
func Choose(first, others []Check, limit int) map[string]bool {
	b, chosen := newBasket(), map[string]bool{}
	take := func(c Check) {
		if !chosen[c.ID] && b.runs+b.price(c) <= limit {
			b.take(c)
			chosen[c.ID] = true
		}
	}
	for _, c := range first {
		take(c)
	}
	for rest := slices.Clone(others); ; {
		for _, c := range rest {
			if b.price(c) == 0 {
				take(c)
			}
		}
		rest = slices.DeleteFunc(rest, func(c Check) bool { return chosen[c.ID] || b.runs+b.price(c) > limit })
		if len(rest) == 0 {
			return chosen
		}
		take(b.best(rest))
	}
}

// best is the check that is worth the most for its runs, with the checks that its fixtures would make free.
func (b *basket) best(checks []Check) Check {
	var best Check
	bestRuns, bestWorth := 0, -1
	for _, c := range checks {
		runs, worth := b.quote(c)
		if runs > c.Runs {
			with := &basket{shared: maps.Clone(b.shared), shown: maps.Clone(b.shown)}
			with.take(c)
			for _, other := range checks {
				if other.Runs == 0 && with.price(other) == 0 {
					_, more := with.take(other)
					worth += more
				}
			}
		}
		if ahead := worth*bestRuns - bestWorth*runs; bestWorth < 0 || ahead > 0 || ahead == 0 && runs < bestRuns {
			best, bestRuns, bestWorth = c, runs, worth
		}
	}
	return best
}
