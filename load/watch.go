package load

import (
	"cmp"
	"math"
	"time"

	"github.com/conform/conform/internal/outcome/metrics"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
)

// pulse is how often the watcher wakes. A pulse that comes late shows that the generator itself stood still.
const pulse = 50 * time.Millisecond

// noticeable is the least stall that is recorded.
const noticeable = 250 * time.Millisecond

// secondTally is the second that is going on.
type secondTally struct {
	counts           results.Counts
	latencies        results.Histogram
	backlog          int64
	begun, completed int64 // before it
}

// watch closes each second of the series, and watches the generator's own health, until stop is called.
func (t *tally) watch() (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	health := newHealth(t.stage.Ends)
	var limits []slo.Threshold
	if t.test.StopEarly {
		limits, _ = slo.ParseAll(t.test.Plan.SLO) // the command has refused any that does not parse
	}
	go func() {
		defer close(done)
		var stalled time.Duration
		for second, last := 0, time.Now(); ; {
			select {
			case <-time.After(pulse - (time.Since(t.stage.Began)%pulse+pulse)%pulse):
			case <-quit:
				t.publish()
				t.closeSecond(second)
				t.describeGenerator(health, stalled)
				return
			}
			stalled, last = max(stalled, time.Since(last)-pulse), time.Now()
			t.notePeaks()
			t.publish()
			if now := int(time.Since(t.stage.Began) / time.Second); now > second {
				health.sample()
				t.stopIfBoundToFail(limits)
				closed, total := t.closeSecond(second)
				if second = now; t.test.Progress != nil {
					t.test.Progress(closed, total)
				}
				last = time.Now() // a slow terminal holds up no iteration
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func (t *tally) notePeaks() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.load.PeakStreams = max(t.load.PeakStreams, t.stage.Streams.Load())
}

// publish tells Metrics what is going on now.
func (t *tally) publish() {
	if t.test.Metrics == nil {
		return
	}
	now := metrics.State{
		Rate: t.schedule.Rate(time.Since(t.stage.Began)), InFlight: t.inFlight(), Runs: t.stage.RunsGoing.Load(), Streams: t.stage.Streams.Load(),
	}
	if t.test.Pool != nil {
		now.Connections = t.test.Pool.Open()
	}
	events := t.stage.Events.Load()
	t.test.Metrics.Show(now, events-t.published)
	t.published = events
}

func (t *tally) closeSecond(n int) (results.Second, results.Counts) {
	fresh := results.NewCoarseHistogram()
	t.mu.Lock()
	was, total := t.second, t.load.Counts
	ended := t.ended.Load()
	t.second = secondTally{latencies: fresh, begun: t.begun.Load(), completed: t.stage.RunsCompleted.Load()}
	now := t.second
	t.mu.Unlock()

	second := results.Second{
		Second: n, Counts: was.counts, Timing: was.latencies.Timing(),
		Started: now.begun - was.begun, InFlight: now.begun - ended + t.warming.Load(),
		RunsCompleted: now.completed - was.completed, Backlog: max(was.backlog, t.stage.RunsGoing.Load()), Streams: t.stage.Streams.Load(),
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.load.Series = append(t.load.Series, second)
	return second, total
}

func (t *tally) describeGenerator(h *health, stalled time.Duration) {
	h.sample()
	t.mu.Lock()
	defer t.mu.Unlock()
	g := &t.load.Generator
	g.Cores, g.CPUSeconds, g.Limit = h.cores, math.Round((h.cpu-h.cpuBefore)*100)/100, cmp.Or(g.Limit, h.limit())
	if stalled >= noticeable {
		g.StalledMS = float64(stalled.Milliseconds())
	}
}
