package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxShards is the most generators in one test.
const MaxShards = 10_000

// Sharded reports whether the run is one of several generators in a load test.
func (r *Run) Sharded() bool { return r.Load != nil && r.Load.Shard != nil && r.Load.Shard.Count > 1 }

// Loads gives each load test in the file: the shards as one, and then every other run's.
func (f *File) Loads() []*Load {
	var loads []*Load
	if f.shards != nil {
		loads = append(loads, f.shards)
	}
	for _, run := range f.Runs {
		if run.Load != nil && !run.Sharded() {
			loads = append(loads, run.Load)
		}
	}
	return loads
}

// Alone is the file of one run by itself. It differs from Sum in that a shard is not faulted for the others' absence.
func Alone(run Run) *File {
	file := Sum(run)
	if run.Sharded() {
		file.Verdict, file.Faults, file.Doubts = file.Runs[0].Verdict, nil, nil
		file.Load, file.shards = file.Runs[0].Load, file.Runs[0].Load
	}
	return file
}

// sumLoads fills in the top level's load and capacity, and judges the shards as one test.
func (f *File) sumLoads() {
	var shards []Run
	for _, run := range f.Runs {
		if run.Sharded() {
			shards = append(shards, run)
		}
		if run.Capacity != nil && (f.Capacity == nil || run.Capacity.By == f.Capacity.By && run.Capacity.Answer() < f.Capacity.Answer()) {
			f.Capacity = run.Capacity
		}
	}
	if len(shards) > 0 {
		f.joinShards(shards)
	}
	switch loads := f.Loads(); len(loads) {
	case 0:
	case 1:
		f.Load = loads[0]
	default: // separate tests, each judged by itself
		f.Load = mergeLoads(loads)
		f.Load.Plan, f.Load.Series, f.Load.Seconds = Plan{Name: fmt.Sprintf("%d tests", len(loads))}, nil, 0
		for _, l := range loads {
			f.Load.Seconds += l.Seconds
		}
		f.Load.Derive()
	}
}

func (f *File) joinShards(shards []Run) {
	first := shards[0]
	var loads []*Load
	seen := map[int]bool{}
	for _, run := range shards {
		switch shard, difference := run.Load.Shard, differs(first, run); {
		case difference != "":
			f.Doubts = append(f.Doubts, fmt.Sprintf("shard %s is mismatched with shard %s: %s", shard, first.Load.Shard, difference))
		case seen[shard.Index]:
			f.Doubts = append(f.Doubts, fmt.Sprintf("shard %s is repeated; give each shard's results once", shard))
		default:
			seen[shard.Index], loads = true, append(loads, run.Load)
		}
	}
	for i := range first.Load.Shard.Count {
		if !seen[i] {
			f.Doubts = append(f.Doubts, fmt.Sprintf("shard %s is missing", Shard{i, first.Load.Shard.Count}))
		}
	}
	f.shards = mergeLoads(loads)
	// The rate of the whole is taken over all the time in which any shard was sending.
	lastStart := slices.MaxFunc(loads, func(a, b *Load) int { return a.Began.Compare(b.Began) }).Began
	skew := lastStart.Sub(f.shards.Began).Seconds()
	if len(f.Doubts) > 0 {
		f.shards.Partial = "the shards are not one whole test"
	} else if skew > cmp.Or(first.Load.Duration, first.Load.Seconds)/2 {
		f.shards.Partial = "the shards ran together for under half of the test, so the target hardly met the whole rate; give them one --start-at"
	}
	f.shards.Derive()
	inStep := f.shards.Thresholds
	f.shards.Seconds += skew
	f.shards.Derive()
	for i := range f.shards.Thresholds {
		if t := &f.shards.Thresholds[i]; t.Outcome == Fail && inStep[i].Outcome == Pass {
			t.Outcome, t.Reason = Error, fmt.Sprintf("the shards began %.2g s apart, which lowered the rate; give them one --start-at", skew)
		}
	}
	faults, doubts := f.shards.judgeThresholds()
	f.Faults, f.Doubts = faults, slices.Concat(f.Doubts, doubts, f.shards.unmet())
	if f.shards.Scheduled() == 0 {
		f.Doubts = append(f.Doubts, "no shard had an iteration to run")
	}
	if len(f.Faults) > 0 {
		f.Verdict = Violates
	} else if len(f.Doubts) > 0 && f.Verdict == Conforms {
		f.Verdict = Inconclusive
	}
}

// differs names the first setting in which two shards are not of one test.
func differs(a, b Run) string {
	settings := func(r Run) [][2]string {
		return [][2]string{
			{"number of shards", fmt.Sprint(r.Load.Shard.Count)},
			{"scenario", r.Load.Name},
			{"target", r.Target},
			{"contract", r.ContractDigest},
			{"rate", r.Load.Pace()},
			{"duration", r.Load.Length()},
			{"start time", r.Load.StartAt.UTC().Format(time.RFC3339Nano)},
			{"list of thresholds", "[" + strings.Join(slices.Sorted(slices.Values(r.Load.SLO)), ", ") + "]"},
		}
	}
	theirs := settings(b)
	for i, ours := range settings(a) {
		if ours != theirs[i] {
			return fmt.Sprintf("its %s is %s, not %s", ours[0], theirs[i][1], ours[1])
		}
	}
	return ""
}
