package reports

import (
	"fmt"
	"math"
	"strconv"

	"github.com/conform/conform/internal/outcome/results"
)

// figure keeps three digits, or all of a whole number's.
func figure(v float64) string {
	if math.Abs(v) >= 100 {
		return grouped(int64(math.Round(v)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// grouped reads 12,345.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func duration(ms float64) string {
	if ms >= 1000 {
		return figure(ms/1000) + " s"
	}
	return figure(ms) + " ms"
}

func percentage(share float64) string { return figure(100*share) + "%" }

// capacityAnswer is the rate or the concurrency, with no unit.
func capacityAnswer(c *results.Capacity) string {
	if c.AtLeast {
		return "at least " + figure(c.Answer())
	}
	return figure(c.Answer())
}

func capacityUnit(c *results.Capacity) string {
	if c.By == results.ByConcurrency {
		return "at once"
	}
	return "a second"
}

// heldWord is the outcome of a threshold, or of a rate that a capacity search tried.
func heldWord(o results.Outcome) string {
	return map[results.Outcome]string{
		results.Pass: "Held", results.Fail: "Broken", results.Error: "Undecided", results.Skip: "Not judged",
	}[o]
}

// loadPace is a test's rate, or how many it kept going.
func loadPace(l *results.Load) string {
	if l.Paced() || l.MaxInFlight == 0 {
		return l.Pace()
	}
	return fmt.Sprintf("%s (%s at once)", l.Pace(), grouped(int64(l.MaxInFlight)))
}

// loadFacts say what the traffic was like.
func loadFacts(l *results.Load) []string {
	var facts []string
	if c := l.Connections; c.Protocol != "" {
		facts = append(facts, fmt.Sprintf("%s on %s at once, %s opened in all", c.Protocol, count(int(c.Peak), "connection"), grouped(c.Opened)))
	}
	if l.Events > 0 {
		facts = append(facts, fmt.Sprintf("%s events, %s a second", grouped(l.Events), figure(l.EventsPerSecond)))
	}
	if u := l.Target; u != nil {
		facts = append(facts, fmt.Sprintf("The target used %s of CPU (%s cores) and at most %s MiB", duration(1000*u.CPUSeconds), figure(u.Cores), figure(u.PeakMemoryMiB)))
	}
	for _, s := range l.Situations {
		facts = append(facts, fmt.Sprintf("%s: in %s of the %s iterations that tried for it", s.Name, grouped(s.Met), grouped(s.Tried)))
	}
	return facts
}

// loadCaveats are what a reader must know before trusting the figures.
func loadCaveats(l *results.Load) []string {
	var caveats []string
	if l.Generator.Limit != "" {
		caveats = append(caveats, "The generator was at its own limit: "+l.Generator.Limit)
	}
	if l.HeldBy != "" {
		wait := "is not in the latency"
		if l.WithWait.Histogram == "" {
			wait = "is in the latency"
		}
		caveats = append(caveats, fmt.Sprintf("Iterations were held back by %s, so the target did not get the whole rate. Their wait %s, "+
			"and the %s that never started are not in the error rate.", l.HeldBy, wait, grouped(l.HeldBack)))
	}
	if l.StoppedBy != "" {
		caveats = append(caveats, fmt.Sprintf("The test was stopped early, since %s could no longer hold.", l.StoppedBy))
	}
	if l.Partial != "" {
		caveats = append(caveats, "These figures are partial: "+l.Partial)
	}
	return caveats
}
