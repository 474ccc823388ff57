package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

const (
	lowestRate, highestRate = 0.001, 10_000_000
	longestWait             = 24 * time.Hour
)

// parseRate reads N, FROM..TO or max, for which it gives zeros.
func parseRate(text string) (rate, rampTo float64, err error) {
	if text == "max" {
		return 0, 0, nil
	}
	from, to, ramps := strings.Cut(strings.TrimSuffix(text, "/s"), "..")
	if rate, err = strconv.ParseFloat(from, 64); ramps && err == nil {
		rampTo, err = strconv.ParseFloat(to, 64)
	}
	if err != nil || !isRate(rate) && (!ramps || rate != 0) || ramps && !isRate(rampTo) {
		return 0, 0, fmt.Errorf("--rate takes iterations a second (%g to %d), a ramp such as 10..200, or max; not %q", lowestRate, highestRate, text)
	}
	return rate, rampTo, nil
}

func isRate(rate float64) bool { return rate >= lowestRate && rate <= highestRate }

func parseShard(text string) (*results.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(first)
	count, badCount := strconv.Atoi(second)
	if badIndex != nil || badCount != nil || index < 0 || index >= count || count > results.MaxShards {
		return nil, fmt.Errorf("--shard takes I/N, with I from 0 to N-1 and N up to %d, such as 0/3; not %q", results.MaxShards, text)
	}
	return &results.Shard{Index: index, Count: count}, nil
}

func parseStart(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	start, err := time.Parse(time.RFC3339, text)
	if seconds, notSeconds := strconv.ParseInt(text, 10, 64); notSeconds == nil {
		start, err = time.Unix(seconds, 0), nil
	}
	if err != nil {
		return start, fmt.Errorf("--start-at takes a time such as %s, or seconds since 1970; not %q", now.UTC().Format(time.RFC3339), text)
	}
	if start.Sub(now) > longestWait {
		return start, errors.New("--start-at is more than a day away; check its unit and its zone")
	}
	return start.UTC(), tooLate(start)
}
