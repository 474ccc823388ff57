package load

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/outcome/results"
)

// lostAfter is the number of last iterations that must go unanswered for the target to count as gone.
const lostAfter = 3

// tally adds up a test as it runs. Only its series grows with the duration, by a few hundred bytes a second.
type tally struct {
	test         Test
	stage        *check.Stage
	schedule     schedule
	begun, ended atomic.Int64
	warming      atomic.Int64 // the iterations of the warm-up that are in flight
	halt         atomic.Bool  // no more are to start
	published    int64        // the events that the watcher has told Metrics of

	mu       sync.Mutex
	load     results.Load
	whole    results.Histogram
	withWait results.Histogram // as whole, but with the time for which conform held iterations back
	steps    map[string]*stepTally
	second   secondTally
	findings findings
	raw      *rawWriter

	early, late          results.Histogram // of the right iterations due in the first and in the last fifth
	firstRight           time.Duration
	lastRight, lastReply time.Duration
	unanswered           int // since lastReply
	stoppedAt, fifth     time.Duration
}

// iteration is this shard's nth, with its times from the start of the test.
type iteration struct {
	n            uint64
	due, started time.Duration
	warmUp       bool
}

type stepTally struct {
	latencies       results.Histogram
	errors, untimed int64
}

func newTally(t Test, stage *check.Stage, s schedule) *tally {
	return &tally{
		test: t, stage: stage, schedule: s, stoppedAt: s.duration, fifth: s.length() / 5,
		load:  results.Load{Plan: t.Plan, Shard: t.Shard, Began: stage.Began.UTC()},
		whole: results.NewHistogram(), withWait: results.NewHistogram(), early: results.NewHistogram(), late: results.NewHistogram(),
		steps: map[string]*stepTally{}, second: secondTally{latencies: results.NewCoarseHistogram()},
		raw: newRawWriter(t, stage.Began),
	}
}

func (t *tally) inFlight() int64 {
	ended := t.ended.Load()
	return t.begun.Load() - ended + t.warming.Load()
}

func (t *tally) step(name string, took time.Duration) {
	t.test.Metrics.Step(name, took)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stepNamed(name).latencies.Record(took)
	t.second.backlog = max(t.second.backlog, t.stage.RunsGoing.Load())
}

func (t *tally) median(name string) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if step := t.steps[name]; step != nil {
		return fromSeconds(step.latencies.At(50) / 1000)
	}
	return 0
}

func (t *tally) stepNamed(name string) *stepTally {
	step := t.steps[name]
	if step == nil {
		step = &stepTally{latencies: results.NewHistogram()}
		t.steps[name] = step
	}
	return step
}

func (t *tally) add(it iteration, r *workload.Result) {
	due, ended := it.due, r.Ended.Sub(t.stage.Began)
	latency, counts := ended-due, countOf(r.Kind)
	counts.Resends = r.Resends
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.load.HeldBy != "" {
		latency = ended - it.started
	}
	t.load.Add(counts)
	t.second.counts.Add(counts)
	if r.Kind != workload.Shed {
		t.whole.Record(latency)
		t.second.latencies.Record(latency)
		t.test.Metrics.Latency(latency)
		t.withWait.Record(ended - due)
	}
	t.test.Metrics.Ended(string(r.Kind))
	for name, met := range r.Situations {
		situation := results.Situation{Name: name, Tried: 1}
		if met {
			situation.Met = 1
		}
		t.load.AddSituation(situation)
	}
	if r.Silent && due > t.lastReply { // one that was due before a reply says nothing of the time since
		t.unanswered++
	} else if !r.Silent && r.Kind != workload.Unverified && ended > t.lastReply {
		t.lastReply, t.unanswered = ended, 0
	}
	if r.Kind == workload.Right {
		t.addRight(due, ended)
	} else {
		t.addWrong(*r, ended)
		t.findings.keep(*r, map[bool]string{false: "iteration", true: "warm-up"}[it.warmUp], t.schedule.number(it.n))
	}
	t.findings.warn(r.Warnings)
	if !it.warmUp {
		t.raw.write(it.n, due, latency, r)
	}
}

// leaveOut takes an iteration that shows nothing, as the test was cut short under it. Vegeta plots nothing after a gap.
func (t *tally) leaveOut(it iteration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.raw.write(it.n, it.due, time.Since(t.stage.Began)-it.due, &workload.Result{Reason: "cut short"})
}

// heldBy notes that a limit of conform's own has made an iteration wait.
func (t *tally) heldBy(limit string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.load.HeldBy = cmp.Or(t.load.HeldBy, limit)
}

func (t *tally) outOfRoom() {
	t.heldBy("its cap on the memory of replies")
	t.mu.Lock()
	defer t.mu.Unlock()
	t.load.Generator.Limit = cmp.Or(t.load.Generator.Limit, workload.OutOfRoom)
}

func (t *tally) addRight(due, ended time.Duration) {
	if t.load.Right == 1 {
		t.firstRight = ended
	}
	t.lastRight = max(t.lastRight, ended)
	switch fifth := t.fifth; {
	case due < fifth:
		t.early.Record(ended - due)
	case due >= 4*fifth:
		t.late.Record(ended - due)
	}
}

func (t *tally) addWrong(r workload.Result, at time.Duration) {
	t.findings.count(r, max(0, at))
	t.load.Generator.Limit = cmp.Or(t.load.Generator.Limit, r.Shortage)
	if r.Step != "" {
		step := t.stepNamed(r.Step)
		step.errors++
		if r.Status == 0 && !r.TimedOut {
			step.untimed++
		}
	}
}

func countOf(kind workload.Kind) results.Counts {
	counts := results.Counts{Iterations: 1}
	switch kind {
	case workload.Right:
		counts.Right = 1
	case workload.Violation:
		counts.Violations = 1
	case workload.Shed:
		counts.Shed = 1
	case workload.Error:
		counts.Errors = 1
	default:
		counts.Unverified = 1
	}
	return counts
}

// overturn takes back an iteration that was counted as right.
func (t *tally) overturn(r workload.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Kind == workload.Shed {
		r.Kind = workload.Unverified // its own latency stands
	}
	t.addWrong(r, r.Ended.Sub(t.stage.Began))
	t.findings.keep(r, "closing", uint64(len(t.findings.checks)))
	if t.load.Right > 0 {
		change := countOf(r.Kind)
		change.Iterations, change.Right = 0, -1
		t.load.Add(change)
	}
}

func (t *tally) cutShort(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.load.CutShort == "" {
		t.load.CutShort, t.load.Partial = why, "the test was cut short"
		t.stoppedAt = min(t.stoppedAt, max(0, time.Since(t.stage.Began)))
	}
}

// notStarted counts the iterations that were due, beyond those that were started.
func (t *tally) notStarted(started uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	due := t.schedule.dueBy(t.stoppedAt)
	if t.load.CutShort != "" || t.load.StoppedBy != "" {
		due = t.schedule.dueBy(t.stoppedAt - grace)
	}
	t.load.NotStarted = int64(due - min(due, started))
	if t.load.HeldBy != "" {
		t.load.HeldBack = t.load.NotStarted
	}
	t.second.counts.NotStarted, t.second.counts.HeldBack = t.load.NotStarted, t.load.HeldBack
	for n, now := started, time.Since(t.stage.Began); t.raw != nil && n < due; n++ {
		t.raw.write(n, t.schedule.due(n), now-t.schedule.due(n), &workload.Result{Reason: "not started"})
	}
}

// seconds is the time that rates are taken over. A target that falls behind still answers all in the end, so the
// duration is stretched: to the time between the first and the last right answer, but no more than the median latency
// grew, since a few stragglers are no backlog.
func (t *tally) seconds() float64 {
	planned := t.stoppedAt.Seconds()
	switch counted := t.test.Holds || t.test.Plan.Count > 0; {
	case counted && t.schedule.paced():
		planned = min(planned, t.schedule.length().Seconds())
	case counted:
		planned = t.lastRight.Seconds()
	}
	span := (t.lastRight - t.firstRight).Seconds()
	if t.schedule.paced() && t.early.Count() > 0 && t.late.Count() > 0 {
		span = min(span, planned+(t.late.At(50)-t.early.At(50))/1000*5/4)
	}
	return math.Round(max(planned, span)*1000) / 1000
}

func inSeconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func (t *tally) report() (Report, error) {
	l := &t.load
	l.Seconds, l.Timing = t.seconds(), t.whole.Timing()
	for name, step := range t.steps {
		l.Steps = append(l.Steps, results.Step{
			Name: name, Count: step.latencies.Count() + step.untimed, Errors: step.errors, Timing: step.latencies.Timing(),
		})
	}
	slices.SortFunc(l.Steps, func(a, b results.Step) int { return strings.Compare(a.Name, b.Name) })
	l.RunsStarted, l.RunsCompleted = t.stage.RunsStarted.Load(), t.stage.RunsCompleted.Load()
	l.Causes, l.Events = t.findings.causes(), t.stage.Events.Load()
	if l.HeldBy != "" {
		l.Unheld, l.WithWait = l.Timing, t.withWait.Timing()
	}
	if pool := t.test.Pool; pool != nil {
		l.Connections.Protocol = string(pool.Protocol)
		l.Connections.Opened, l.Connections.Peak = pool.Connections()
	}
	if t.unanswered >= lostAfter {
		l.LostAt = new(inSeconds(t.lastReply))
	}
	l.Derive()
	return Report{Load: l, Checks: t.findings.checks, Warnings: t.findings.warnings}, t.raw.flush()
}
