package load

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

// grace is how long after the end an iteration that was due in time may still start.
const grace = time.Second

const longGap = 100 * time.Millisecond

// schedule says when each of one shard's iterations is due. Shards take the whole test's iterations in turn.
type schedule struct {
	rate, slope  float64 // of the whole test; no rate and no slope is as fast as the target answers
	duration     time.Duration
	index, count uint64
	total        uint64
}

func newSchedule(plan results.Plan, shard results.Shard, holds bool) schedule {
	s := schedule{
		rate: plan.Rate, duration: time.Duration(plan.Duration * float64(time.Second)),
		index: uint64(shard.Index), count: uint64(max(shard.Count, 1)), total: math.MaxInt64,
	}
	if plan.RampTo > 0 {
		s.slope = (plan.RampTo - plan.Rate) / plan.Duration
	}
	if s.paced() {
		s.total = s.dueBy(s.duration)
	}
	if holds { // the cap is the number of streams to reach
		s.total = min(s.total, uint64(plan.MaxInFlight))
	}
	return s
}

func (s schedule) paced() bool { return s.rate > 0 || s.slope != 0 }

// number is the place of this shard's nth iteration in the whole test.
func (s schedule) number(n uint64) uint64 { return n*s.count + s.index }

// due solves rate·t + slope·t²/2 = number for t.
func (s schedule) due(n uint64) time.Duration {
	k := float64(s.number(n))
	if k == 0 {
		return 0
	}
	return time.Duration(2 * k / (s.rate + math.Sqrt(max(0, s.rate*s.rate+2*s.slope*k))) * float64(time.Second))
}

// dueBy is the number of this shard's iterations that are due before the given time.
func (s schedule) dueBy(elapsed time.Duration) uint64 {
	const rounding = 1e-6
	t := min(elapsed, s.duration).Seconds()
	whole := uint64(max(0, math.Ceil(s.rate*t+s.slope*t*t/2-rounding)))
	return min(s.total, (whole+s.count-1-s.index)/s.count)
}

// pacer is the schedule as Vegeta's attack loop asks for it. Vegeta's own pacers know no shards, and cannot say when
// a hit was due, which is what latency counts from.
type pacer struct {
	schedule
	ctx   context.Context
	began time.Time
	halt  atomic.Bool
}

// Pace waits out a long gap by itself, since Vegeta's sleep cannot be interrupted.
func (p *pacer) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) {
	elapsed := time.Since(p.began)
	if hits >= p.total || p.over(elapsed) {
		return 0, true
	}
	if p.paced() {
		wait = p.due(hits) - elapsed
	}
	if wait < longGap {
		return wait, false
	}
	select {
	case <-time.After(wait):
		return 0, false
	case <-p.ctx.Done():
		return 0, true
	}
}

// Rate is this shard's rate at a time.
func (p *pacer) Rate(elapsed time.Duration) float64 {
	return (p.rate + p.slope*elapsed.Seconds()) / float64(p.count)
}

// over reports whether it is too late to start an iteration.
func (p *pacer) over(elapsed time.Duration) bool {
	if p.paced() {
		elapsed -= grace
	}
	return elapsed >= p.duration || p.halt.Load() || p.ctx.Err() != nil
}
