// Package compare says whether newer results are worse than older ones: in failures, coverage, latency or capacity.
package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
)

// Files compares two results. What got worse is in the run's Faults, and what could not be compared in its Doubts.
func Files(before, after *results.File, tolerance Tolerance) results.Run {
	c := comparison{tolerance: tolerance, Comparison: results.Comparison{Tolerance: tolerance.String()}}
	c.checks(before, after)
	pairUp(&c, loadsOf(before), loadsOf(after), c.load)
	pairUp(&c, capacitiesOf(before), capacitiesOf(after), c.capacity)
	if !c.compared && len(c.doubts) == 0 {
		c.doubt("neither file has checks, a load test or a capacity search")
	}
	return results.Run{Command: "compare", Comparison: &c.Comparison, Faults: c.faults, Doubts: c.doubts}
}

type comparison struct {
	results.Comparison
	tolerance      Tolerance
	compared       bool
	faults, doubts []string
}

func (c *comparison) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}

func (c *comparison) doubt(format string, args ...any) {
	c.doubts = append(c.doubts, fmt.Sprintf(format, args...))
}

// pairUp compares the tests that have the same name on both sides. The name holds every setting that must agree.
func pairUp[T any](c *comparison, before, after map[string][]T, compare func(name string, before, after T)) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch old, current := before[name], after[name]; {
		case len(old) == 0:
			c.doubt("%s is only in the new results; tests that differ in scenario or rate are not compared", name)
		case len(current) == 0:
			c.doubt("%s is only in the old results; tests that differ in scenario or rate are not compared", name)
		case len(old) > 1 || len(current) > 1:
			c.doubt("%s is in one file more than once; compare the results of single runs", name)
		default:
			c.compared = true
			compare(name, old[0], current[0])
		}
	}
}

// suiteResults are the checks and the coverage of a file's runs together.
type suiteResults struct {
	checks map[string]results.Check
	seen   map[string]bool // "operation status"
	doubts []string
}

// suiteResultsOf keeps the worst outcome of a check that several runs made.
func suiteResultsOf(f *results.File) suiteResults {
	rank := func(c results.Check) int {
		return slices.Index([]results.Outcome{results.Skip, results.Pass, results.Error, results.Known, results.Fail}, c.Outcome)
	}
	s := suiteResults{checks: map[string]results.Check{}, seen: map[string]bool{}}
	for _, run := range f.Runs {
		if !run.HasChecks() {
			continue
		}
		s.doubts = append(s.doubts, run.Doubts...)
		for _, check := range run.Checks {
			if rank(check) > rank(s.checks[check.ID]) {
				s.checks[check.ID] = check
			}
		}
		for _, row := range run.Coverage {
			// What a search meets is down to chance.
			if row.Seen > 0 && run.Command == "run" && !results.ByTiming(row.Status) {
				s.seen[row.Operation+" "+row.Status] = true
			}
		}
	}
	return s
}

func failed(c results.Check) bool { return c.Outcome == results.Fail || c.Outcome == results.Known }

// failsAnew goes by the id alone where the old result names no call, as in a file from before calls were recorded.
func failsAnew(before, after results.Check) bool {
	if !failed(before) {
		return true
	}
	known := before.Signatures()
	return before.Operation != "" && slices.ContainsFunc(after.Signatures(), func(s string) bool { return !slices.Contains(known, s) })
}

func (c *comparison) checks(before, after *results.File) {
	old, current := suiteResultsOf(before), suiteResultsOf(after)
	if len(old.checks) == 0 || len(current.checks) == 0 {
		if len(old.checks)+len(current.checks) > 0 {
			c.doubt("only one of the two files has checks; compare results of the same commands")
		}
		return
	}
	c.compared = true
	for _, id := range slices.Sorted(maps.Keys(current.checks)) {
		if now := current.checks[id]; failed(now) && failsAnew(old.checks[id], now) {
			c.NewFailures = append(c.NewFailures, id+": "+now.Reason)
		}
	}
	var undecided []string
	for _, id := range slices.Sorted(maps.Keys(old.checks)) {
		switch was, now := old.checks[id], current.checks[id]; {
		case was.Outcome != results.Pass && !failed(was):
		case now.Outcome == results.Pass && failed(was):
			c.Mended = append(c.Mended, id)
		case now.Outcome == results.Error:
			undecided = append(undecided, id)
		case now.Outcome == results.Skip:
			c.LostCoverage = append(c.LostCoverage, id+" is now skipped: "+now.Reason)
		case now.Outcome == "":
			c.LostCoverage = append(c.LostCoverage, id+" is no longer checked")
		}
	}
	// A check that stopped short explains a missing pair, and a mended one may have been all that brought it about.
	if len(undecided)+len(c.NewFailures)+len(c.Mended) == 0 {
		for _, pair := range slices.Sorted(maps.Keys(old.seen)) {
			if !current.seen[pair] {
				c.LostCoverage = append(c.LostCoverage, pair+" is no longer seen")
			}
		}
	}
	if len(c.NewFailures) > 0 {
		c.fault("new failures: %s", firstOf(c.NewFailures))
	}
	if len(c.LostCoverage) > 0 {
		c.fault("lost coverage: %s", firstOf(c.LostCoverage))
	}
	if len(undecided) > 0 {
		c.doubt("decided before, and undecided now: %s", firstOf(undecided))
	}
	if len(current.doubts) > 0 {
		c.doubt("the new run is in doubt: %s", strings.Join(current.doubts, "; "))
	}
}

func firstOf(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return fmt.Sprintf("%s (and %d more)", items[0], len(items)-1)
}
