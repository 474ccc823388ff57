package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
)

const (
	// A step has risen when its p95 has doubled, and grown by this many milliseconds.
	risenBy  = 10
	maxRisen = 4
	// Memory that grew by less than this many MiB is not waited for.
	littleMemory = 32
	memoryWait   = 5 * time.Second
)

// limitedBy names what failed a level. Of several thresholds it is the one that was broken by most.
func limitedBy(level results.Level) string {
	broken := slices.DeleteFunc(slices.Clone(level.Thresholds), func(t results.Threshold) bool { return t.Outcome != results.Fail })
	switch {
	case level.Violations > 0:
		return "violations"
	case level.Outcome == results.Error:
		return "conform"
	case len(broken) == 0:
		return "throughput"
	}
	excess := func(t results.Threshold) float64 {
		limit, _ := slo.Parse(t.Threshold) // it has been judged
		return t.Value / limit.Limit
	}
	return slices.MaxFunc(broken, func(a, b results.Threshold) int { return cmp.Compare(excess(a), excess(b)) }).Threshold
}

// rose lists what was much higher at the level that gave way than at a low one.
func rose(low, high results.Level) (findings []string) {
	before := map[string]float64{}
	for _, step := range low.Steps {
		before[step.Name] = step.Latency.P95
	}
	growth := func(s results.Step) float64 { return s.Latency.P95 - before[s.Name] }
	risen := slices.DeleteFunc(slices.Clone(high.Steps), func(s results.Step) bool {
		return before[s.Name] == 0 || growth(s) < max(before[s.Name], risenBy)
	})
	slices.SortStableFunc(risen, func(a, b results.Step) int { return cmp.Compare(growth(b), growth(a)) })
	for i, step := range risen {
		meaning := map[string]string{results.StepTimeToModel: "queueing: ", results.StepEventLag: "lag: "}[step.Name]
		if i < maxRisen || meaning != "" {
			findings = append(findings, fmt.Sprintf("%s%s p95 from %s to %s", meaning, step.Name, slo.Milliseconds(before[step.Name]), slo.Milliseconds(step.Latency.P95)))
		}
	}
	count := func(name string, was, is int64) {
		if is*max(low.Scheduled(), 1) > 2*was*high.Scheduled() {
			findings = append(findings, fmt.Sprintf("%s: %d of %d iterations", name, is, high.Scheduled()))
		}
	}
	count("errors", low.Errors+low.Unverified, high.Errors+high.Unverified)
	count("shedding", low.Shed, high.Shed)
	count("never started", low.NotStarted, high.NotStarted)
	if low.Target != nil && high.Target != nil && high.Target.Cores >= max(1.5*low.Target.Cores, 0.5) {
		findings = append(findings, fmt.Sprintf("the target's CPU from %.2f to %.2f cores", low.Target.Cores, high.Target.Cores))
	}
	return findings
}

// explain says what gave way, and what a reader should doubt.
func (r *search) explain() {
	c := r.Capacity
	if r.high > 0 {
		c.LimitedBy = limitedBy(r.highResult)
		c.Rose = rose(slices.MinFunc(c.Curve, func(a, b results.Level) int { return cmp.Compare(a.Asked(), b.Asked()) }), r.highResult)
	}
	var unsteady []string
	highest := 0.0
	for _, level := range c.Curve {
		heldHigher := slices.ContainsFunc(c.Curve, func(l results.Level) bool { return l.Outcome == results.Pass && l.Asked() >= level.Asked() })
		if level.Outcome == results.Fail && heldHigher && !slices.Contains(unsteady, level.Label()) {
			unsteady = append(unsteady, level.Label())
		}
		// A process seldom gives memory back at once, so only a level above all the earlier ones shows what it needs.
		if level.Asked() > highest && level.Outcome == results.Pass && level.Concurrency > 0 && level.Target != nil && r.idleMemory > 0 {
			c.MemoryEachMiB = max(0, level.Target.PeakMemoryMiB-r.idleMemory) / level.Asked()
		}
		highest = max(highest, level.Asked())
	}
	if len(unsteady) > 0 {
		r.warn("capacity/unstable", "the curve is unstable: the target failed at "+strings.Join(unsteady, ", ")+
			", and held as much in another step; search again with a longer --duration, on a quiet machine")
	}
}

func (r *search) warn(id, reason string) {
	r.Warnings = append(r.Warnings, results.Note{ID: id, Reason: reason})
}

// memory is the target's in MiB, or 0 where that is not known.
func (r *search) memory(ctx context.Context) float64 {
	if r.Test.Meter == nil {
		return 0
	}
	reading, _ := r.Test.Meter(ctx)
	return mebibytes(reading)
}

// awaitMemory warns unless the target gives back half of the memory that the load added.
func (r *search) awaitMemory(ctx context.Context) {
	peak, now := 0.0, 0.0
	for _, level := range r.Capacity.Curve {
		if level.Target != nil {
			peak = max(peak, level.Target.PeakMemoryMiB)
		}
	}
	if r.idleMemory == 0 || peak-r.idleMemory < littleMemory {
		return
	}
	err := check.Await(ctx, memoryWait, func() (bool, error) {
		now = r.memory(ctx)
		return now <= (r.idleMemory+peak)/2, nil
	})
	if err != nil && ctx.Err() == nil {
		r.warn("capacity/memory", fmt.Sprintf("the target's memory did not come back: %.0f MiB before the load, %.0f at its peak, and %.0f after %s of rest; "+
			"a long conform load tells a leak from a heap that is kept for reuse", r.idleMemory, peak, now, memoryWait))
	}
}
