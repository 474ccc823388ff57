package load

import (
	"time"

	"github.com/conform/conform/internal/outcome/slo"
)

// margin is what a number of samples is multiplied by where it can only be estimated.
const margin = 2

// stopIfBoundToFail ends the test once a threshold would fail even if all that is still to come were quick and right.
func (t *tally) stopIfBoundToFail(limits []slo.Threshold) {
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed := time.Since(t.stage.Began)
	if t.halt.Load() || t.load.Iterations == 0 || elapsed >= t.schedule.length() || uint64(t.begun.Load()) >= t.schedule.total {
		return
	}
	planned := float64(t.schedule.total)
	if !t.schedule.bounded() {
		planned = margin * float64(t.begun.Load()) * t.schedule.duration.Seconds() / elapsed.Seconds()
	}
	for _, limit := range limits {
		if t.boundToFail(limit, planned) {
			t.load.StoppedBy, t.stoppedAt = limit.Text, elapsed
			t.halt.Store(true)
			return
		}
	}
}

// boundToFail takes the number of iterations that the whole test would have.
func (t *tally) boundToFail(limit slo.Threshold, planned float64) bool {
	latencies, errors := t.whole, t.load.Iterations-t.load.Right
	if limit.Step != "" {
		step := t.steps[limit.Step]
		if step == nil {
			return false
		}
		latencies, errors = step.latencies, step.errors
		planned *= margin * max(1, float64(latencies.Count())/float64(t.load.Iterations))
	}
	share := float64(latencies.Count()) / planned
	switch limit.Metric {
	case slo.ErrorRate:
		return !limit.Holds(float64(errors) / planned)
	case slo.Mean:
		return !limit.Holds(latencies.Mean() * share)
	case slo.Percentile:
		tail := 100 - limit.Percentile
		return 100*share > tail && !limit.Holds(latencies.At(100-tail/share))
	}
	return false
}
