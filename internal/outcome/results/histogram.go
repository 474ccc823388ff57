package results

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// longest is the most that a histogram holds, in microseconds.
const longest = int64(24 * time.Hour / time.Microsecond)

// Histogram counts latencies. It is not safe for concurrent use.
type Histogram struct{ hdr *hdrhistogram.Histogram }

// NewHistogram returns an empty histogram that is exact to three digits.
func NewHistogram() Histogram { return Histogram{hdrhistogram.New(1, longest, 3)} }

// NewCoarseHistogram is exact to two digits, and small enough to keep for each second.
func NewCoarseHistogram() Histogram { return Histogram{hdrhistogram.New(1, longest, 2)} }

// Record counts one latency.
func (h Histogram) Record(d time.Duration) {
	_ = h.hdr.RecordValue(min(max(d.Microseconds(), 1), longest)) // within range, so it cannot fail
}

// Reset empties the histogram.
func (h Histogram) Reset() { h.hdr.Reset() }

// Count is the number of latencies recorded.
func (h Histogram) Count() int64 { return h.hdr.TotalCount() }

// Mean is in milliseconds.
func (h Histogram) Mean() float64 { return math.Round(h.hdr.Mean()) / 1000 }

// At is the least latency, in milliseconds, that at least this share of the samples did not exceed.
func (h Histogram) At(percent float64) float64 {
	// The library rounds the rank to the nearest sample, so it is given the share of a whole one.
	const floatError = 1e-6
	count := float64(max(h.Count(), 1))
	rank := math.Ceil(percent*count/100 - floatError)
	return float64(h.hdr.ValueAtPercentile(100*rank/count)) / 1000
}

// Timing encodes the histogram and reads its figures.
func (h Histogram) Timing() Timing {
	if h.Count() == 0 {
		return Timing{}
	}
	encoded, _ := h.hdr.EncodeV2() // it writes to memory
	return Timing{Histogram: string(encoded), Latency: Latency{
		Mean: h.Mean(),
		P50:  h.At(50), P90: h.At(90), P95: h.At(95), P99: h.At(99), P999: h.At(99.9), Max: h.At(100),
	}}
}

// curve has five points for each halving of the distance to 100%, as far as there are samples to tell them apart.
func (h Histogram) curve() []Percentile {
	var points []Percentile
	for i := 1.0; math.Exp2(i/5) <= float64(h.Count()); i++ {
		percent := 100 - 100/math.Exp2(i/5)
		points = append(points, Percentile{Percent: percent, MS: h.At(percent)})
	}
	return points
}

// add adds encoded histograms. Read has refused any that does not decode.
func (h Histogram) add(timings ...Timing) Histogram {
	for _, timing := range timings {
		if other, err := hdrhistogram.Decode([]byte(timing.Histogram)); err == nil {
			h.hdr.Merge(other)
		}
	}
	return h
}

// Decode gives the histogram that the figures were read from.
func (t Timing) Decode() Histogram { return NewHistogram().add(t) }

func (t Timing) check() error {
	if t.Histogram == "" {
		return nil
	}
	_, err := hdrhistogram.Decode([]byte(t.Histogram))
	return err
}
