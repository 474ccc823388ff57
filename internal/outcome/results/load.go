package results

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// What is measured of a stream, by the names that thresholds use.
const (
	StepFirstEvent = "first event" // from the request
	StepEventGap   = "event gap"
	StepEvents     = "events" // it has only a rate

	StepFirstText   = "first text"    // from the submit
	StepTimeToModel = "time to model" // from the submit to the model's getting its request
	StepEventLag    = "event lag"     // from the model's sending a word to the client's reading it
)

// Load is what a load test showed: one generator's share under Runs, and the sum at the top level.
type Load struct {
	Plan
	Shard *Shard    `json:"shard,omitempty"`
	Began time.Time `json:"began"` // second 0 of the series
	// Seconds is the time that rates are taken over: the plan's, or longer where the target fell behind.
	Seconds float64 `json:"seconds"`

	Counts
	AchievedRate float64 `json:"achieved_rate"` // passed iterations a second
	ErrorRate    float64 `json:"error_rate"`    // the share of scheduled iterations that did not pass, with each resend as one more

	// Timing counts from each iteration's scheduled start, or from its real one if conform held it back. It leaves out
	// those that were shed or never started.
	Timing
	Curve  []Percentile `json:"percentiles,omitempty"`
	Steps  []Step       `json:"steps,omitempty"`
	Series []Second     `json:"series,omitempty"`

	RunsStarted   int64   `json:"runs_started"`
	RunsCompleted int64   `json:"runs_completed"`
	RunsPerSecond float64 `json:"runs_per_second"` // completed
	PeakBacklog   int64   `json:"peak_backlog"`    // the most runs going at once
	PeakStreams   int64   `json:"peak_streams,omitempty"`

	// Events are those of the streams of an operation that is loaded by itself.
	Events          int64   `json:"events,omitempty"`
	EventsPerSecond float64 `json:"events_per_second,omitempty"`

	Situations  []Situation `json:"situations,omitempty"`
	Connections Connections `json:"connections,omitzero"`
	// HeldBy names the limit of conform's own that made iterations wait, or never start.
	HeldBy string `json:"held_by,omitempty"`
	// Unheld is then the latency with that wait left out, and WithWait with it. Where WithWait is empty, Timing has the wait.
	Unheld   Timing `json:"unheld,omitzero"`
	WithWait Timing `json:"with_wait,omitzero"`

	Thresholds []Threshold `json:"thresholds,omitempty"`
	Causes     []Cause     `json:"causes,omitempty"` // why iterations did not pass, commonest first
	Generator  Generator   `json:"generator"`
	Target     *Usage      `json:"target,omitempty"` // where it could be read
	// StoppedBy is the threshold that could no longer hold, for which the test was ended early.
	StoppedBy string `json:"stopped_by,omitempty"`
	// LostAt is the second from which the target gave no reply, to the end of the test.
	LostAt *float64 `json:"target_lost_at,omitempty"`
	// CutShort says why the test ended before its plan did.
	CutShort string `json:"cut_short,omitempty"`
	// Partial says why these figures are not the whole test's, which leaves the thresholds undecided.
	Partial string `json:"partial,omitempty"`
}

// Plan is what was asked for, of all shards together.
type Plan struct {
	Name        string    `json:"name"`              // an operation or a scenario
	Rate        float64   `json:"rate"`              // iterations a second; 0 is as fast as the target answers
	RampTo      float64   `json:"ramp_to,omitempty"` // the rate at the end, if it changes; with Stages, the highest
	Stages      []Stage   `json:"stages,omitempty"`  // where Rate and RampTo cannot say it
	Think       Think     `json:"think_seconds,omitzero"`
	Duration    float64   `json:"duration_seconds"` // 0 where only Count ends the test
	Count       int64     `json:"planned_iterations,omitempty"`
	WarmUp      float64   `json:"warm_up_seconds,omitempty"` // before Duration, and not counted
	MaxInFlight int       `json:"max_in_flight"`             // of each shard
	StartAt     time.Time `json:"start_at,omitzero"`
	SLO         []string  `json:"slo,omitempty"`
}

// Stage is a part of a test, in which the rate goes in a straight line.
type Stage struct {
	From    float64 `json:"from"`
	To      float64 `json:"to"`
	Seconds float64 `json:"seconds"`
}

// Think is the range from which a user's pauses are drawn.
type Think struct {
	Least float64 `json:"least"`
	Most  float64 `json:"most"`
}

// Situation is what a scenario is for, such as a race. Tried counts the iterations that set out to bring it about.
type Situation struct {
	Name  string `json:"name"`
	Tried int64  `json:"tried"`
	Met   int64  `json:"met"`
}

// Connections are those to the target, since the command began its load.
type Connections struct {
	Protocol string `json:"protocol"`
	Peak     int64  `json:"peak"` // the most open at once
	Opened   int64  `json:"opened"`
}

// Paced reports whether iterations are due at set times.
func (p Plan) Paced() bool { return p.Rate > 0 || p.RampTo > 0 }

// Shape is the stages of any plan, with one for a constant rate or a ramp, and none for the highest rate.
func (p Plan) Shape() []Stage {
	if p.Stages != nil || !p.Paced() {
		return p.Stages
	}
	return []Stage{{From: p.Rate, To: cmp.Or(p.RampTo, p.Rate), Seconds: p.Duration}}
}

// Length is the duration and the number of iterations in words.
func (p Plan) Length() string {
	lasts := func(seconds float64) time.Duration {
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
	}
	var limits []string
	if p.Duration > 0 {
		limits = append(limits, lasts(p.Duration).String())
	}
	if p.Count == 1 {
		limits = append(limits, "1 iteration")
	} else if p.Count > 0 {
		limits = append(limits, fmt.Sprintf("%d iterations", p.Count))
	}
	if p.WarmUp > 0 {
		return fmt.Sprintf("%s after %s of warm-up", strings.Join(limits, " or "), lasts(p.WarmUp))
	}
	return strings.Join(limits, " or ")
}

// Pace is the rate and the think time in words.
func (p Plan) Pace() string {
	switch {
	case p.Think.Most == 0:
		return p.rates()
	case p.Think.Least == p.Think.Most:
		return fmt.Sprintf("%s with %gs of think time", p.rates(), p.Think.Most)
	}
	return fmt.Sprintf("%s with %g to %gs of think time", p.rates(), p.Think.Least, p.Think.Most)
}

func (p Plan) rates() string {
	switch {
	case p.Stages != nil:
		words := make([]string, len(p.Stages))
		for i, stage := range p.Stages {
			if words[i] = fmt.Sprintf("%g/s (%s)", stage.To, time.Duration(stage.Seconds*float64(time.Second)).Round(time.Millisecond)); stage.From != stage.To {
				words[i] = fmt.Sprintf("%g to %s", stage.From, words[i])
			}
		}
		return strings.Join(words, ", ")
	case p.RampTo > 0:
		return fmt.Sprintf("%g to %g/s", p.Rate, p.RampTo)
	case p.Rate == 0:
		return "the highest rate"
	default:
		return fmt.Sprintf("%g/s", p.Rate)
	}
}

// Shard is one of Count generators, from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Counts sorts iterations by how they ended. Iterations is the sum of all but NotStarted, HeldBack and Resends.
type Counts struct {
	Iterations int64 `json:"iterations"`
	Right      int64 `json:"right"`
	Violations int64 `json:"violations"`  // the target broke the contract or an invariant
	Shed       int64 `json:"shed"`        // a documented 429 or 503, a gateway's page, or target.busy
	Errors     int64 `json:"errors"`      // no reply, a refusal, or a run that failed
	Unverified int64 `json:"unverified"`  // the harness could not decide
	NotStarted int64 `json:"not_started"` // due, but never begun
	// HeldBack are those of NotStarted that a limit of conform's own kept from the target. They are no errors.
	HeldBack int64 `json:"held_back,omitempty"`
	// Resends are requests that were sent again because their connection closed with no reply.
	Resends int64 `json:"resends,omitempty"`
}

// Scheduled is the number of iterations that were due.
func (c Counts) Scheduled() int64 { return c.Iterations + c.NotStarted }

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Iterations += other.Iterations
	c.Right += other.Right
	c.Violations += other.Violations
	c.Shed += other.Shed
	c.Errors += other.Errors
	c.Unverified += other.Unverified
	c.Resends += other.Resends
	c.NotStarted += other.NotStarted
	c.HeldBack += other.HeldBack
}

// Timing is a histogram and the figures read from it.
type Timing struct {
	Latency Latency `json:"latency_ms"`
	// Histogram holds microseconds, in HdrHistogram's compressed V2 encoding.
	Histogram string `json:"histogram,omitempty"`
}

// Latency is in milliseconds.
type Latency struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
	Max  float64 `json:"max"`
}

// Percentile is one point of the latency curve. Percent is below 100.
type Percentile struct {
	Percent float64 `json:"percent"`
	MS      float64 `json:"ms"`
}

// Step is one call or named wait within the iterations. Its time counts from its own start.
type Step struct {
	Name   string `json:"name"`
	Count  int64  `json:"count"`
	Errors int64  `json:"errors"` // iterations that went wrong at this step
	Timing
}

// Second is the iterations that ended in one second of the test.
type Second struct {
	Second int `json:"second"`
	Counts
	Timing
	Started       int64 `json:"started"`
	InFlight      int64 `json:"in_flight"` // at its end
	RunsCompleted int64 `json:"runs_completed"`
	Backlog       int64 `json:"backlog"` // the most runs going at once, in each shard
	Streams       int64 `json:"streams,omitempty"`
}

// Threshold is one limit and its outcome: Pass, Fail, Error if it is undecided, or Skip in a shard, since only
// the whole is judged.
type Threshold struct {
	Threshold string  `json:"threshold"`
	Outcome   Outcome `json:"outcome"`
	Observed  string  `json:"observed"`        // with its unit
	Value     float64 `json:"value,omitempty"` // Observed as milliseconds, a share or a rate, where it is a number
	Reason    string  `json:"reason,omitempty"`
}

// Cause counts the iterations that went wrong in one way.
type Cause struct {
	Kind   string  `json:"kind"` // "violation", "shed", "error" or "unverified"
	Reason string  `json:"reason"`
	Count  int64   `json:"count"`
	First  float64 `json:"first_at"` // seconds into the test
}

// Generator is what the test cost on this side.
type Generator struct {
	Cores      int     `json:"cores"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// StalledMS is the longest that the generator itself stood still, where that was long enough to matter.
	StalledMS float64 `json:"stalled_ms,omitempty"`
	// Limit says what ran out on this side, if anything did. The target is then not blamed for a threshold.
	Limit string `json:"limit,omitempty"`
}
