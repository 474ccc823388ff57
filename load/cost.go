package load

import (
	"cmp"
	"math"
)

// Cost is about the most that a Search takes on a target whose limit stays where it is, with no budget.
type Cost struct {
	Iterations  int64
	Seconds     float64 // of load, without the waits between steps
	StepSeconds float64
}

func (r *search) announce() {
	if r.Announce != nil {
		r.Announce(r.cost())
	}
}

// cost rehearses the search on targets that give way at rates from the highest down, each 1% below the last.
func (s Search) cost() Cost {
	s.From = min(cmp.Or(s.From, firstRate), s.UpTo)
	worst := Cost{StepSeconds: s.Test.Plan.Duration}
	for limit := s.UpTo; limit > s.UpTo/4; limit *= 0.99 {
		var iterations, seconds float64
		spend := func(rate, steps float64) {
			iterations += steps * math.Ceil(rate*worst.StepSeconds)
			seconds += steps * worst.StepSeconds
		}
		r := &search{Search: s}
		for rate := s.From; rate > 0; rate = r.next() {
			if rate <= limit {
				r.low = rate
				spend(rate, 1)
			} else {
				r.high = rate
				spend(rate, 2) // with its second chance
			}
		}
		spend(r.low, 2)
		worst.Iterations, worst.Seconds = max(worst.Iterations, int64(iterations)), max(worst.Seconds, seconds)
	}
	return worst
}
