package results

// Comparison is how newer results stand to older ones. What got worse is in the run's Faults.
type Comparison struct {
	Old       string `json:"old"`
	New       string `json:"new"`
	Tolerance string `json:"tolerance"`

	NewFailures  []string `json:"new_failures,omitempty"` // each a check's id and its reason
	Mended       []string `json:"mended,omitempty"`
	LostCoverage []string `json:"lost_coverage,omitempty"` // checks and (operation, status) pairs
	Figures      []Figure `json:"figures,omitempty"`
	Curves       []Curves `json:"curves,omitempty"`
}

// Trend is what became of a figure.
type Trend string

// Only Worse fails a comparison.
const (
	Worse   Trend = "worse"
	Better  Trend = "better"
	Same    Trend = "within tolerance"
	Noise   Trend = "within noise"
	Unknown Trend = "too few samples"
)

// Figure is one measurement, before and after.
type Figure struct {
	Test  string  `json:"test"`
	Name  string  `json:"name"` // "runsCreate p50", "error rate" or "capacity"
	Unit  string  `json:"unit"` // "ms", "%" or "/s"
	Old   float64 `json:"old"`
	New   float64 `json:"new"`
	Trend Trend   `json:"trend"`
}

// Curves are those of one test, before and after: by percentile for load, and by rate for capacity.
type Curves struct {
	Test      string       `json:"test"`
	Old       []Percentile `json:"old,omitempty"`
	New       []Percentile `json:"new,omitempty"`
	OldLevels []Level      `json:"old_levels,omitempty"`
	NewLevels []Level      `json:"new_levels,omitempty"`
}
