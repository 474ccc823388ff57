package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShapesOfLoad(t *testing.T) {
	for text, want := range map[string]string{
		"max":                  "the highest rate",
		"5/s":                  "5/s",
		"0..20":                "0 to 20/s",
		"20..0":                "20 to 0/s (1m0s)",
		"10..50..50..10":       "10 to 50/s (20s), 50/s (20s), 50 to 10/s (20s)",
		"10:50s, 500:10s":      "10/s (50s), 500/s (10s)",
		"0..9..0:20s,9..9":     "0 to 9/s (10s), 9 to 0/s (10s), 9/s (40s)",
		"1..5,5:30s,0:2s,5..1": "1 to 5/s (14s), 5/s (30s), 0/s (2s), 5 to 1/s (14s)",
	} {
		plan, err := parsePace(text, time.Minute)
		require.NoError(t, err, text)
		assert.Equal(t, want, plan.Pace())
	}
	for text, want := range map[string]string{
		"1,000": "--rate takes", "0,5": "--rate takes", "5:": "--rate takes", "5:0s": "--rate takes", "5..": "--rate takes", "max,5:1s": "--rate takes",
		"5:10s": "leave it out", "5:1m,5..9": "leaves nothing",
	} {
		_, err := parsePace(text, time.Minute)
		assert.ErrorContains(t, err, want, text)
	}
	plan, err := parsePace("5:1m,9:30s", 0)
	require.NoError(t, err)
	assert.Equal(t, 90.0, plan.Duration)
}
