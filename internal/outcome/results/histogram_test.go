package results

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAPercentileRoundsItsRankUp(t *testing.T) {
	for _, c := range []struct {
		all, slow int
		percent   float64
		isSlow    bool
	}{{160, 2, 99, true}, {160, 1, 99, false}, {100, 1, 99, false}, {1000, 1, 99.9, false}, {999, 1, 99.9, true}, {12, 1, 95, true}} {
		h := NewHistogram()
		for i := range c.all {
			h.Record(map[bool]time.Duration{true: time.Second, false: time.Millisecond}[i < c.slow])
		}
		assert.Equal(t, c.isSlow, h.At(c.percent) > 500, "%+v", c)
	}
}
