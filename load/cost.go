package load

import (
	"cmp"
	"math"
	"time"
)

// Cost is about the most that a Search takes on a target whose limit stays where it is, with no budget.
type Cost struct {
	Iterations  int64   // 0 where that is not known
	Seconds     float64 // of load, without the waits between steps
	StepSeconds float64
}

func (r *search) announce() {
	if r.Announce != nil {
		r.Announce(r.cost())
	}
}

// iterations is about how many a step of so many seconds starts, with its warm-up.
func (r *search) iterations(level, seconds float64) float64 {
	seconds += r.Test.Plan.WarmUp
	if !r.ByConcurrency {
		return math.Ceil(level * seconds)
	}
	if r.idle == 0 {
		return 0
	}
	return math.Ceil(level * seconds / r.cycle())
}

// rehearse plays the rest of the search on a target that gives way above a limit.
func (r search) rehearse(limit float64, tries int) (iterations, seconds float64) {
	spend := func(level, lasting float64) {
		iterations += r.iterations(level, lasting)
		seconds += r.Test.Plan.WarmUp + lasting
	}
	for level := r.next(); level > 0; level = r.next() {
		if level <= limit {
			r.low = level
			spend(level, r.Test.Plan.Duration)
			continue
		}
		r.high = level
		for range tries {
			spend(level, r.Test.Plan.Duration)
		}
	}
	spend(r.low, 2*r.Test.Plan.Duration)
	return iterations, seconds
}

// cost rehearses the search on targets that give way at levels from the highest down, each 1% below the last.
func (r search) cost() Cost {
	r.From = min(cmp.Or(r.From, firstLevel), r.UpTo)
	worst := Cost{StepSeconds: r.Test.Plan.Duration}
	for limit := r.UpTo; limit > r.UpTo/4; limit *= 0.99 {
		iterations, seconds := r.rehearse(limit, 2) // with its second chance
		worst.Iterations, worst.Seconds = max(worst.Iterations, int64(iterations)), max(worst.Seconds, seconds)
	}
	return worst
}

// TimeLeft is an estimate for the rest of a Search.
type TimeLeft struct {
	time.Duration
	// AtLeast says that no step has failed yet, so the estimate is for a target that fails the next.
	AtLeast bool
}

// timeLeft takes the limit to be halfway between the bounds.
func (r *search) timeLeft() TimeLeft {
	if r.over || r.Capacity.Confirmed {
		return TimeLeft{}
	}
	_, seconds := r.rehearse((r.low+cmp.Or(r.high, 2*r.low))/2, 1)
	steps := seconds / (r.Test.Plan.WarmUp + r.Test.Plan.Duration)
	return TimeLeft{fromSeconds(seconds + steps*r.idle/1000).Round(time.Second), r.high == 0 && r.low < r.UpTo}
}
