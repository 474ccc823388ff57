package main

import (
	"cmp"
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

// maxStages bounds the work of finding when an iteration is due.
const maxStages = 200

// parsePace reads --rate and --duration, which is 0 if it was not given. The rate is max, or parts joined by commas.
// A part is a rate, or several joined by .., and may end in :TIME. The stages with no time share what is left.
func parsePace(text string, duration time.Duration) (results.Plan, error) {
	if text == "max" {
		return results.Plan{Duration: duration.Seconds()}, checkDuration(duration)
	}
	var stages []results.Stage
	var timed time.Duration
	untimed := 0
	for part := range strings.SplitSeq(text, ",") {
		own, length, valid := parseStages(part)
		// A plain rate among others needs its time, or 1,000 and 0,5 would each be read as two stages.
		if !valid || part != text && length == 0 && !strings.Contains(part, "..") {
			return results.Plan{}, badRate(text)
		}
		if length == 0 {
			untimed += len(own)
		}
		stages, timed = append(stages, own...), timed+length
		if len(stages) > maxStages {
			return results.Plan{}, fmt.Errorf("--rate takes at most %d stages", maxStages)
		}
	}
	if untimed == 0 {
		duration = cmp.Or(duration, timed)
	}
	switch err := checkDuration(duration); {
	case err != nil:
		return results.Plan{}, err
	case untimed == 0 && duration != timed:
		return results.Plan{}, fmt.Errorf("the stages of --rate take %s, and --duration is %s; leave it out", timed, duration)
	case untimed > 0 && duration <= timed:
		return results.Plan{}, fmt.Errorf("--duration leaves nothing for the stages of --rate that have no time; raise it above %s", timed)
	}
	plan := results.Plan{Rate: stages[0].From, Duration: duration.Seconds(), Stages: stages}
	for i, stage := range stages {
		if stage.Seconds == 0 {
			stages[i].Seconds = (duration - timed).Seconds() / float64(untimed)
		}
		plan.RampTo = max(plan.RampTo, stage.From, stage.To)
	}
	switch only := stages[0]; {
	case plan.RampTo == 0:
		return plan, badRate(text)
	case len(stages) > 1 || only.To == 0:
	case strings.Contains(text, ".."):
		plan.Stages, plan.RampTo = nil, only.To
	default:
		plan.Stages, plan.RampTo = nil, 0
	}
	return plan, nil
}

// parseStages reads one part of --rate. Its length is 0 if it gives none.
func parseStages(part string) (stages []results.Stage, length time.Duration, valid bool) {
	points, lasts, isTimed := strings.Cut(strings.TrimSpace(part), ":")
	if isTimed {
		var err error
		length, err = time.ParseDuration(lasts)
		if err != nil || checkDuration(length) != nil {
			return nil, 0, false
		}
	}
	var rates []float64
	for point := range strings.SplitSeq(strings.TrimSuffix(points, "/s"), "..") {
		rate, err := strconv.ParseFloat(point, 64)
		if err != nil || rate != 0 && !isRate(rate) {
			return nil, 0, false
		}
		rates = append(rates, rate)
	}
	if len(rates) == 1 {
		rates = append(rates, rates[0])
	}
	for i, to := range rates[1:] {
		stages = append(stages, results.Stage{From: rates[i], To: to, Seconds: length.Seconds() / float64(len(rates)-1)})
	}
	return stages, length, true
}

func badRate(text string) error {
	return fmt.Errorf("--rate takes iterations a second (%g to %d), ramps such as 10..50..10, stages such as 10:1m,500:10s, or max; not %.80q",
		lowestRate, highestRate, text)
}

func checkDuration(d time.Duration) error {
	if d <= 0 || d > longestTest {
		return errors.New("--duration takes a time above zero and up to 30 days, such as 30s")
	}
	return nil
}

// parseThink reads a time, or the least and the most.
func parseThink(text string) (results.Think, error) {
	if text == "" {
		return results.Think{}, nil
	}
	first, second, isRange := strings.Cut(text, "..")
	if !isRange {
		second = first
	}
	least, badLeast := time.ParseDuration(first)
	most, badMost := time.ParseDuration(second)
	if badLeast != nil || badMost != nil || least < 0 || most < least || most > time.Hour {
		return results.Think{}, fmt.Errorf("--think takes a time of up to 1h, such as 2s, or a range such as 1s..5s; not %.80q", text)
	}
	return results.Think{Least: least.Seconds(), Most: most.Seconds()}, nil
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
