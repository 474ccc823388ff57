package compare

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Tolerance is how much worse a figure may get. A latency must pass both limits to count as worse.
type Tolerance struct {
	Share   float64 // of the old figure
	Latency time.Duration
}

// ParseTolerance reads limits such as "25%" and "5ms". A kind that is not given keeps its default.
func ParseTolerance(limits []string) (Tolerance, error) {
	t := Tolerance{Share: 0.25, Latency: time.Millisecond}
	for _, limit := range limits {
		var err error
		if number, isShare := strings.CutSuffix(strings.TrimSpace(limit), "%"); isShare {
			t.Share, err = strconv.ParseFloat(number, 64)
			t.Share /= 100
		} else {
			t.Latency, err = time.ParseDuration(strings.TrimSpace(limit))
		}
		if err != nil || t.Latency < 0 || t.Share < 0 || math.IsNaN(t.Share) || math.IsInf(t.Share, 0) {
			return t, fmt.Errorf("--tolerance %q is neither a percentage, such as 25%%, nor a time, such as 5ms", limit)
		}
	}
	return t, nil
}

func (t Tolerance) String() string { return fmt.Sprintf("%.4g%% and %s", 100*t.Share, t.Latency) }

// slower says whether a latency, in milliseconds, rose by more than the tolerance.
func (t Tolerance) slower(from, to float64) bool {
	return to > from*(1+t.Share) && to-from > 1000*t.Latency.Seconds()
}

// lower says whether a rate fell by more than the tolerance.
func (t Tolerance) lower(from, to float64) bool { return to < from*(1-t.Share) }
