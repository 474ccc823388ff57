package results

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/conform/conform/internal/outcome/slo"
)

// mergeLoads adds counts and histograms. The plan is the first one's.
func mergeLoads(loads []*Load) *Load {
	earliest := slices.MinFunc(loads, func(a, b *Load) int { return a.Began.Compare(b.Began) }).Began
	sum := &Load{Plan: loads[0].Plan, Began: earliest}
	whole, unheld, withWait := NewHistogram(), NewHistogram(), NewHistogram()
	for _, l := range loads {
		late := l.Began.Sub(earliest).Seconds()
		sum.Seconds = max(sum.Seconds, l.Seconds)
		sum.Add(l.Counts)
		whole.add(l.Timing)
		if l.HeldBy == "" {
			unheld.add(l.Timing)
		}
		unheld.add(l.Unheld)
		withWait.add(cmp.Or(l.WithWait, l.Timing))
		if l.Target != nil && (sum.Target == nil || l.Target.CPUSeconds > sum.Target.CPUSeconds) { // shards watch one target
			sum.Target = l.Target
		}
		sum.RunsStarted += l.RunsStarted
		sum.RunsCompleted += l.RunsCompleted
		sum.PeakStreams += l.PeakStreams
		sum.Events += l.Events
		sum.HeldBy = cmp.Or(sum.HeldBy, l.HeldBy)
		sum.Connections.add(l.Connections)
		for _, situation := range l.Situations {
			sum.AddSituation(situation)
		}
		sum.Generator.Cores += l.Generator.Cores
		sum.Generator.CPUSeconds += l.Generator.CPUSeconds
		sum.Generator.Limit = cmp.Or(sum.Generator.Limit, l.Generator.Limit)
		sum.Generator.StalledMS = max(sum.Generator.StalledMS, l.Generator.StalledMS)
		sum.CutShort = cmp.Or(sum.CutShort, l.CutShort)
		if l.LostAt != nil && (sum.LostAt == nil || late+*l.LostAt < *sum.LostAt) {
			sum.LostAt = new(late + *l.LostAt)
		}
		for _, step := range l.Steps {
			sum.addStep(step)
		}
		for _, cause := range l.Causes {
			cause.First += late
			sum.addCause(cause)
		}
	}
	if sum.HeldBy != "" {
		sum.Unheld, sum.WithWait = unheld.Timing(), withWait.Timing()
	}
	SortCauses(sum.Causes)
	sum.Timing, sum.Series = whole.Timing(), mergeSeries(loads, earliest)
	return sum
}

func (c *Connections) add(other Connections) {
	if c.Protocol = cmp.Or(c.Protocol, other.Protocol); other.Protocol != "" && c.Protocol != other.Protocol {
		c.Protocol = "HTTP/1.1 and HTTP/2"
	}
	c.Peak += other.Peak
	c.Opened += other.Opened
}

func (l *Load) addStep(step Step) {
	at := slices.IndexFunc(l.Steps, func(s Step) bool { return s.Name == step.Name })
	if at < 0 {
		l.Steps = append(l.Steps, step)
		return
	}
	sum := &l.Steps[at]
	sum.Count += step.Count
	sum.Errors += step.Errors
	sum.Timing = NewHistogram().add(sum.Timing, step.Timing).Timing()
}

func (l *Load) addCause(cause Cause) {
	at := slices.IndexFunc(l.Causes, func(c Cause) bool { return c.Kind == cause.Kind && c.Reason == cause.Reason })
	if at < 0 {
		l.Causes = append(l.Causes, cause)
		return
	}
	l.Causes[at].Count += cause.Count
	l.Causes[at].First = min(l.Causes[at].First, cause.First)
}

// SortCauses puts the commonest first.
func SortCauses(causes []Cause) {
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Count, a.Count) })
}

// mergeSeries lines seconds up by the clock.
func mergeSeries(loads []*Load, began time.Time) []Second {
	var all, series []Second
	for _, l := range loads {
		for _, second := range l.Series {
			second.Second += int(math.Round(l.Began.Sub(began).Seconds()))
			all = append(all, second)
		}
	}
	slices.SortStableFunc(all, func(a, b Second) int { return cmp.Compare(a.Second, b.Second) })
	for len(all) > 0 {
		sum, latencies := Second{Second: all[0].Second}, NewCoarseHistogram()
		for ; len(all) > 0 && all[0].Second == sum.Second; all = all[1:] {
			sum.Add(all[0].Counts)
			latencies.add(all[0].Timing)
			sum.Started += all[0].Started
			sum.InFlight += all[0].InFlight
			sum.RunsCompleted += all[0].RunsCompleted
			sum.Backlog += all[0].Backlog
			sum.Streams += all[0].Streams
		}
		sum.Timing = latencies.Timing()
		series = append(series, sum)
	}
	return series
}

// check finds the damage that would otherwise merge into wrong figures.
func (l *Load) check() error {
	if l == nil {
		return nil
	}
	if s := l.Shard; s != nil && (s.Index < 0 || s.Index >= s.Count || s.Count > MaxShards) {
		return fmt.Errorf("there is no shard %s", s)
	}
	if l.Iterations != l.Right+l.Violations+l.Shed+l.Errors+l.Unverified || l.HeldBack > l.NotStarted {
		return errors.New("the counts of iterations do not add up")
	}
	if _, err := slo.ParseAll(l.SLO); err != nil {
		return err
	}
	timings := []Timing{l.Timing, l.Unheld, l.WithWait}
	for _, step := range l.Steps {
		timings = append(timings, step.Timing)
	}
	for _, second := range l.Series {
		timings = append(timings, second.Timing)
	}
	for _, timing := range timings {
		if err := timing.check(); err != nil {
			return fmt.Errorf("a histogram does not decode: %w", err)
		}
	}
	if timed := NewHistogram().add(l.Timing).Count(); timed != l.Iterations-l.Shed {
		return fmt.Errorf("the histogram holds %d latencies for %d iterations", timed, l.Iterations-l.Shed)
	}
	return nil
}
