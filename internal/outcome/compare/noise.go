package compare

import (
	"math"
	"slices"

	"github.com/conform/conform/internal/outcome/results"
)

const (
	// minSamples is the fewest latencies from which a median is judged.
	minSamples = 5
	// minSeconds is the fewest seconds from which their spread is read.
	minSeconds = 3
)

// estimate is a figure, with the range in which the same test of the same target would likely put it.
type estimate struct {
	value, low, high float64
	sound            bool // there were samples enough
}

// median has two sources of noise: which calls were sampled, and how the machine's speed wandered from second to second.
func median(timing results.Timing, series []results.Second) estimate {
	histogram := timing.Decode()
	n := float64(histogram.Count())
	if n < minSamples {
		return estimate{value: timing.Latency.P50}
	}
	// The rank of a sample's median has a standard deviation of √n/2; this is two of them, as a percentage.
	ranks := min(100/math.Sqrt(n), 49)
	drift := wander(perSecond(series, func(s results.Second) float64 { return s.Latency.P50 }))
	return estimate{timing.Latency.P50, histogram.At(50-ranks) / drift, histogram.At(50+ranks) * drift, true}
}

// maxWander keeps a test whose seconds differ by design, as in a ramp, from hiding a doubled latency.
const maxWander = 1.2

// wander is two standard errors of the seconds' level, as a factor. It reads their spread from the quartiles,
// so that one stall does not widen it.
func wander(sorted []float64) float64 {
	if len(sorted) < minSeconds {
		return maxWander
	}
	deviation := math.Log(quantile(sorted, 0.75)/quantile(sorted, 0.25)) / 1.349
	return min(math.Exp(2*deviation/math.Sqrt(float64(len(sorted)))), maxWander)
}

// typical is a figure of the typical second. A tail or a rate moves in bursts, so its samples are the seconds.
func typical(series []results.Second, of func(results.Second) float64) estimate {
	sorted := perSecond(series, of)
	if len(sorted) == 0 {
		return estimate{}
	}
	ranks := min(1/math.Sqrt(float64(len(sorted))), 0.5)
	return estimate{quantile(sorted, 0.5), quantile(sorted, 0.5-ranks), quantile(sorted, 0.5+ranks), len(sorted) >= minSeconds}
}

// perSecond is sorted. It leaves out the seconds in which nothing began, when the test was only draining.
func perSecond(series []results.Second, of func(results.Second) float64) []float64 {
	var values []float64
	for _, second := range series {
		if value := of(second); value > 0 && second.Started > 0 {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func quantile(sorted []float64, q float64) float64 {
	at := q * float64(len(sorted)-1)
	below, above := sorted[int(at)], sorted[int(math.Ceil(at))]
	return below + (above-below)*(at-math.Floor(at))
}

// trend needs a change to be beyond the tolerance, and the two ranges to lie apart.
func trend(before, after estimate, worse func(from, to float64) bool) results.Trend {
	worsened := worse(before.value, after.value)
	switch {
	case !before.sound || !after.sound:
		return results.Unknown
	case !worsened && !worse(after.value, before.value):
		return results.Same
	case before.low <= after.high && after.low <= before.high:
		return results.Noise
	case worsened:
		return results.Worse
	}
	return results.Better
}

// errorTrend gives each rate a range of three standard errors. Under a point of difference is no change.
func errorTrend(before, after *results.Load, tolerance Tolerance) results.Trend {
	of := func(l *results.Load) estimate {
		n := float64(max(l.Scheduled(), 1))
		margin := 3 * math.Sqrt(l.ErrorRate*(1-l.ErrorRate)/n)
		return estimate{l.ErrorRate, l.ErrorRate - margin, l.ErrorRate + margin, l.Scheduled() >= minSamples}
	}
	return trend(of(before), of(after), func(from, to float64) bool { return to > from*(1+tolerance.Share) && to-from > 0.01 })
}
