package results

import (
	"fmt"
	"time"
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

	// Timing counts from each iteration's scheduled start. It leaves out those that were shed or never started.
	Timing
	Curve  []Percentile `json:"percentiles,omitempty"`
	Steps  []Step       `json:"steps,omitempty"`
	Series []Second     `json:"series,omitempty"`

	RunsStarted   int64   `json:"runs_started"`
	RunsCompleted int64   `json:"runs_completed"`
	RunsPerSecond float64 `json:"runs_per_second"` // completed
	PeakBacklog   int64   `json:"peak_backlog"`    // the most runs going at once
	PeakStreams   int64   `json:"peak_streams,omitempty"`

	Thresholds []Threshold `json:"thresholds,omitempty"`
	Causes     []Cause     `json:"causes,omitempty"` // why iterations did not pass, commonest first
	Generator  Generator   `json:"generator"`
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
	RampTo      float64   `json:"ramp_to,omitempty"` // the rate at the end, if it changes
	Duration    float64   `json:"duration_seconds"`
	MaxInFlight int       `json:"max_in_flight"` // of each shard
	StartAt     time.Time `json:"start_at,omitzero"`
	SLO         []string  `json:"slo,omitempty"`
}

// Pace is the rate in words.
func (p Plan) Pace() string {
	switch {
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

// Counts sorts iterations by how they ended. Iterations is the sum of all but NotStarted and Resends.
type Counts struct {
	Iterations int64 `json:"iterations"`
	Right      int64 `json:"right"`
	Violations int64 `json:"violations"`  // the target broke the contract or an invariant
	Shed       int64 `json:"shed"`        // a documented 429 or 503, a gateway's page, or target.busy
	Errors     int64 `json:"errors"`      // no reply, a refusal, or a run that failed
	Unverified int64 `json:"unverified"`  // the harness could not decide
	NotStarted int64 `json:"not_started"` // due, but never begun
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
	Observed  string  `json:"observed"` // with its unit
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

// Capacity is the outcome of a search for the highest rate that holds.
type Capacity struct {
	Name string   `json:"name"`
	SLO  []string `json:"slo"`
	Rate float64  `json:"rate"` // 0 if none held
	// Confirmed says that Rate held a second time, for longer.
	Confirmed bool `json:"confirmed"`
	// AtLeast says that the search ended before the target gave way, so its capacity may be higher.
	AtLeast bool `json:"at_least,omitempty"`
	// GaveWay is what failed at the lowest rate that did not hold, or else why the search ended.
	GaveWay string  `json:"gave_way"`
	Curve   []Level `json:"curve"` // in the order tried
}

// Level is one rate that a search tried.
type Level struct {
	Rate    float64 `json:"rate"`
	Seconds float64 `json:"seconds"`
	Counts
	AchievedRate float64 `json:"achieved_rate"`
	ErrorRate    float64 `json:"error_rate"`
	Latency      Latency `json:"latency_ms"`
	Outcome      Outcome `json:"outcome"` // Pass, Fail, or Error if it is undecided
	Reason       string  `json:"reason,omitempty"`
	Confirmation bool    `json:"confirmation,omitempty"`
}
