// Package slo reads the thresholds that a load test is held to.
package slo

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Metric is what a threshold limits.
type Metric int

// The metrics. Latencies are in milliseconds, ErrorRate is a share from 0 to 1, and Rate is per second.
const (
	Percentile Metric = iota
	Mean
	ErrorRate
	Rate
)

// Threshold is one limit, such as p99<250ms.
type Threshold struct {
	Text       string
	Step       string // "" is the whole iteration
	Metric     Metric
	Percentile float64 // 100 for max
	Limit      float64
	Inclusive  bool
}

var form = regexp.MustCompile(`^(?:(.+)[.:])??(p\d+(?:\.\d+)?|max|mean|errors|error[_-]rate|rate|achieved[_-]rate)\s*([<>])(=?)\s*(\S+)$`)

const examples = "write one like p99<250ms, error_rate<1%, rate>=190, or STEP.p99<50ms for one step"

// Parse reads one threshold.
func Parse(text string) (Threshold, error) {
	text = strings.TrimSpace(text)
	parts := form.FindStringSubmatch(text)
	if parts == nil {
		return Threshold{}, fmt.Errorf("%q is not a threshold; %s", text, examples)
	}
	t := Threshold{Text: text, Step: parts[1], Inclusive: parts[4] != ""}
	if problem := t.read(parts[2], parts[5]); problem != "" {
		return Threshold{}, fmt.Errorf("threshold %q: %s", text, problem)
	}
	if below := parts[3] == "<"; below == (t.Metric == Rate) {
		return Threshold{}, fmt.Errorf("threshold %q points the wrong way; a rate takes > or >=, and the others < or <=", text)
	}
	if t.Metric != Rate && t.Limit == 0 && !t.Inclusive {
		return Threshold{}, fmt.Errorf("threshold %q can never hold; use <= or a limit above zero", text)
	}
	return t, nil
}

// ParseAll reads a list of thresholds.
func ParseAll(texts []string) ([]Threshold, error) {
	thresholds := make([]Threshold, len(texts))
	for i, text := range texts {
		var err error
		if thresholds[i], err = Parse(text); err != nil {
			return nil, err
		}
	}
	return thresholds, nil
}

func (t *Threshold) read(metric, limit string) (problem string) {
	switch {
	case strings.HasPrefix(metric, "error"):
		digits, percent := strings.CutSuffix(limit, "%")
		share, ok := number(digits)
		if percent {
			share /= 100
		}
		if t.Metric, t.Limit = ErrorRate, share; !ok || share > 1 || share == 1 && !percent {
			return "the limit is a percentage such as 1%, or a share under 1 such as 0.01"
		}
		return ""
	case strings.HasSuffix(metric, "rate"):
		rate, ok := number(strings.TrimSuffix(limit, "/s"))
		if t.Metric, t.Limit = Rate, rate; !ok {
			return "the limit is a number of iterations a second"
		}
		return ""
	case metric == "mean":
		t.Metric = Mean
	case metric == "max":
		t.Percentile = 100
	default:
		if t.Percentile, _ = number(metric[1:]); t.Percentile == 0 || t.Percentile > 100 {
			return "a percentile is above 0 and at most 100, such as p99.9"
		}
	}
	d, err := time.ParseDuration(limit)
	if t.Limit = float64(d) / float64(time.Millisecond); err != nil || d <= 0 {
		return "the limit is a time with its unit, such as 250ms or 2s"
	}
	return ""
}

func number(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && !math.IsInf(n, 0)
}

// IsLatency reports whether the threshold limits a time.
func (t Threshold) IsLatency() bool { return t.Metric == Percentile || t.Metric == Mean }

// LimitsErrors reports whether the threshold says how many whole iterations may go wrong.
func (t Threshold) LimitsErrors() bool { return t.Metric == ErrorRate && t.Step == "" }

// Holds reports whether a value of the threshold's metric keeps to it.
func (t Threshold) Holds(value float64) bool {
	switch {
	case value == t.Limit:
		return t.Inclusive
	case t.Metric == Rate:
		return value > t.Limit
	default:
		return value < t.Limit
	}
}

// Format writes a value of the threshold's metric with its unit.
func (t Threshold) Format(value float64) string {
	switch t.Metric {
	case ErrorRate:
		return fmt.Sprintf("%.3g%%", value*100)
	case Rate:
		return fmt.Sprintf("%.1f/s", value)
	default:
		return Milliseconds(value)
	}
}

// Milliseconds writes a latency to about three digits.
func Milliseconds(ms float64) string {
	switch {
	case ms >= 1000:
		return fmt.Sprintf("%.2fs", ms/1000)
	case ms >= 100:
		return fmt.Sprintf("%.0fms", ms)
	case ms >= 10:
		return fmt.Sprintf("%.1fms", ms)
	default:
		return fmt.Sprintf("%.2fms", ms)
	}
}
