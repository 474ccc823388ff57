package load

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

// schedule says when each of one shard's iterations is due. Shards take the whole test's iterations in turn.
type schedule struct {
	ramps        []ramp // of the whole test; with none, it goes as fast as the target answers
	duration     time.Duration
	index, count uint64
	total        uint64
	warmUps      uint64  // the iterations before those, where it is paced
	warmRate     float64 // this shard's
}

// Longest is the most that a test lasts.
const Longest = 30 * 24 * time.Hour

// ramp is a stage at its place in the test. Its times are in seconds.
type ramp struct {
	start, end    float64
	rate, slope   float64
	before, after float64 // the iterations that are due by its start, and by its end
}

func (r ramp) dueBy(t float64) float64 {
	t = min(t, r.end) - r.start
	return r.before + r.rate*t + r.slope*t*t/2
}

// rounding keeps an iteration that is due at the very end of a stage out of it.
const rounding = 1e-6

func newSchedule(plan results.Plan, shard results.Shard, holds bool) schedule {
	plan.Duration = cmp.Or(plan.Duration, Longest.Seconds())
	s := schedule{
		duration: fromSeconds(plan.Duration),
		index:    uint64(shard.Index), count: uint64(max(shard.Count, 1)), total: math.MaxInt64,
	}
	var last ramp
	for _, stage := range plan.Shape() {
		last = ramp{start: last.end, end: last.end + stage.Seconds, rate: stage.From, slope: (stage.To - stage.From) / stage.Seconds, before: last.after}
		last.after = last.dueBy(last.end)
		s.ramps = append(s.ramps, last)
	}
	if s.paced() {
		s.total = s.dueBy(s.duration)
		s.warmRate = cmp.Or(plan.Rate, plan.Shape()[0].To) / float64(s.count)
		s.warmUps = uint64(s.warmRate*plan.WarmUp + rounding)
	}
	if plan.Count > 0 {
		s.total = min(s.total, s.share(uint64(plan.Count)))
	}
	if holds { // the cap is the number of streams to reach
		s.total = min(s.total, uint64(plan.MaxInFlight))
	}
	return s
}

func fromSeconds(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func (s schedule) paced() bool { return s.ramps != nil }

// bounded reports whether the number of iterations is known.
func (s schedule) bounded() bool { return s.total < math.MaxInt64 }

// share is this shard's part of the whole test's first iterations.
func (s schedule) share(whole uint64) uint64 { return (whole + s.count - 1 - s.index) / s.count }

// length is the time in which iterations are due.
func (s schedule) length() time.Duration {
	if !s.paced() {
		return s.duration
	}
	return s.due(s.total)
}

// dueWithWarmUp is due for an iteration that is counted from the first of the warm-up, whose times are below zero.
func (s schedule) dueWithWarmUp(n uint64) time.Duration {
	if n < s.warmUps {
		return -fromSeconds((float64(s.warmUps-n) - float64(s.index)/float64(s.count)) / s.warmRate)
	}
	return s.due(n - s.warmUps)
}

// number is the place of this shard's nth iteration in the whole test.
func (s schedule) number(n uint64) uint64 { return n*s.count + s.index }

// due finds the iteration's stage, and there solves rate·t + slope·t²/2 = number for t.
func (s schedule) due(n uint64) time.Duration {
	k := float64(s.number(n))
	at := slices.IndexFunc(s.ramps, func(r ramp) bool { return k < r.after-rounding })
	if at < 0 {
		return s.duration
	}
	r := s.ramps[at]
	k -= r.before
	if k <= 0 {
		return fromSeconds(r.start)
	}
	return fromSeconds(r.start + 2*k/(r.rate+math.Sqrt(max(0, r.rate*r.rate+2*r.slope*k))))
}

// rampAt is the stage that is going on at a time, or else the last.
func (s schedule) rampAt(t float64) ramp {
	for _, r := range s.ramps {
		if t < r.end {
			return r
		}
	}
	return s.ramps[len(s.ramps)-1]
}

// dueBy is the number of this shard's iterations that are due before the given time.
func (s schedule) dueBy(elapsed time.Duration) uint64 {
	t := max(0, elapsed.Seconds())
	if elapsed >= s.duration {
		t = math.Inf(1)
	}
	whole := uint64(max(0, math.Ceil(s.rampAt(t).dueBy(t)-rounding)))
	return min(s.total, s.share(whole))
}

// Rate is this shard's rate at a time.
func (s schedule) Rate(elapsed time.Duration) float64 {
	if !s.paced() || elapsed >= s.duration {
		return 0
	}
	if elapsed < 0 {
		return s.warmRate
	}
	r := s.rampAt(elapsed.Seconds())
	return (r.rate + r.slope*(elapsed.Seconds()-r.start)) / float64(s.count)
}
