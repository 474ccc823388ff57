package results

import "fmt"

// ByConcurrency is the By of a search for the most iterations at once.
const ByConcurrency = "concurrency"

// Capacity is the outcome of a search for the highest rate, or the most iterations at once, that holds.
type Capacity struct {
	Name string   `json:"name"`
	SLO  []string `json:"slo"`
	By   string   `json:"by,omitempty"` // "" is by rate
	// Rate is 0 if none held. In a search by concurrency it is what was achieved at Concurrency.
	Rate        float64 `json:"rate"`
	Concurrency int     `json:"concurrency,omitempty"`
	// Confirmed says that the answer held a second time, for longer.
	Confirmed bool `json:"confirmed"`
	// AtLeast says that the search ended before the target gave way, so its capacity may be higher.
	AtLeast bool `json:"at_least,omitempty"`
	// GaveWay is what failed at the lowest level that did not hold, or else why the search ended.
	GaveWay string `json:"gave_way"`
	// LimitedBy is the threshold that broke there, or else "violations", "throughput" or "conform".
	LimitedBy string `json:"limited_by,omitempty"`
	// Rose is what else was much higher there than at the lowest level.
	Rose []string `json:"rose,omitempty"`
	// MemoryEachMiB is what the target's memory grew by for each iteration at once.
	MemoryEachMiB float64 `json:"memory_each_mib,omitempty"`
	Curve         []Level `json:"curve"` // in the order tried
}

// Answer is the concurrency or the rate that was searched for.
func (c *Capacity) Answer() float64 {
	if c.By == ByConcurrency {
		return float64(c.Concurrency)
	}
	return c.Rate
}

// Level is one rate, or one concurrency, that a search tried.
type Level struct {
	Rate        float64 `json:"rate"`
	Concurrency int     `json:"concurrency,omitempty"`
	Seconds     float64 `json:"seconds"`
	Counts
	AchievedRate float64     `json:"achieved_rate"`
	ErrorRate    float64     `json:"error_rate"`
	Latency      Latency     `json:"latency_ms"`
	Steps        []Step      `json:"steps,omitempty"` // with no histograms
	Thresholds   []Threshold `json:"thresholds,omitempty"`
	Target       *Usage      `json:"target,omitempty"`
	Outcome      Outcome     `json:"outcome"` // Pass, Fail, or Error if it is undecided
	Reason       string      `json:"reason,omitempty"`
	Confirmation bool        `json:"confirmation,omitempty"`
}

// Asked is the level's concurrency or rate.
func (l Level) Asked() float64 { return max(l.Rate, float64(l.Concurrency)) }

// Label is Asked with its unit.
func (l Level) Label() string {
	if l.Concurrency > 0 {
		return fmt.Sprintf("%d at once", l.Concurrency)
	}
	return fmt.Sprintf("%.10g/s", l.Rate)
}

// Usage is what the target used during a test.
type Usage struct {
	CPUSeconds    float64 `json:"cpu_seconds"`
	Cores         float64 `json:"cores"` // CPU seconds a second, while iterations were being started
	PeakMemoryMiB float64 `json:"peak_memory_mib"`
}
