package slo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/slo"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]slo.Threshold{
		"p99<250ms":              {Percentile: 99, Limit: 250},
		"p99.9 <= 1.5s":          {Percentile: 99.9, Limit: 1500, Inclusive: true},
		"max<2s":                 {Percentile: 100, Limit: 2000},
		"mean<500us":             {Metric: slo.Mean, Limit: 0.5},
		"error_rate<1%":          {Metric: slo.ErrorRate, Limit: 0.01},
		"errors<=0":              {Metric: slo.ErrorRate, Inclusive: true},
		"rate>=190/s":            {Metric: slo.Rate, Limit: 190, Inclusive: true},
		"achieved_rate>5":        {Metric: slo.Rate, Limit: 5},
		"first event.p99.9<50ms": {Step: "first event", Percentile: 99.9, Limit: 50},
		"a.b:error_rate<0.5":     {Step: "a.b", Metric: slo.ErrorRate, Limit: 0.5},
	} {
		got, err := slo.Parse(text)
		want.Text = text
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":              "not a threshold",
		"p99":           "not a threshold",
		"speed<3":       "not a threshold",
		"p99<250":       "with its unit",
		"p99<-1s":       "with its unit",
		"p999<1s":       "at most 100",
		"p0<1s":         "above 0",
		"p99>1s":        "wrong way",
		"rate<5":        "wrong way",
		"rate>NaN":      "a number",
		"error_rate<1":  "percentage",
		"error_rate<5":  "percentage",
		"error_rate<0%": "never hold",
	} {
		_, err := slo.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestHolds(t *testing.T) {
	limits, err := slo.ParseAll([]string{"p99<10ms", "p99<=10ms", "rate>10", "rate>=10"})
	require.NoError(t, err)
	for i, want := range [][3]bool{{true, false, false}, {true, true, false}, {false, false, true}, {false, true, true}} {
		assert.Equal(t, want, [3]bool{limits[i].Holds(9), limits[i].Holds(10), limits[i].Holds(11)}, limits[i].Text)
	}
}
