package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
)

// digest is a run, sorted the way that every writer tells it.
type digest struct {
	results.Run
	Reasons []string // for a verdict other than a pass
	Shards  int      // how many were put together, if it is a sharded load test

	Failed, Errored, Known, Skipped, Passed []results.Check
	Causes                                  []cause // of the failed and the undecided

	Live, LiveSeen int
	Unseen         []group[results.Coverage] // live pairs, by hint
	UnseenArms     []group[results.Arm]      // by schema
}

type group[T any] struct {
	Key   string
	Items []T
}

func digestOf(run results.Run) digest {
	with := func(outcome results.Outcome) []results.Check {
		return filter(run.Checks, func(c results.Check) bool { return c.Outcome == outcome })
	}
	d := digest{
		Run:    run,
		Failed: with(results.Fail), Errored: with(results.Error), Known: with(results.Known),
		Skipped: with(results.Skip), Passed: with(results.Pass),
	}
	d.Verdict, d.Reasons = run.Judge()
	d.Causes = causesOf(slices.Concat(d.Failed, d.Errored))

	live := filter(run.Coverage, results.Coverage.Live)
	unseen := filter(live, func(c results.Coverage) bool { return c.Seen == 0 })
	d.Live, d.LiveSeen = len(live), len(live)-len(unseen)
	if run.Partial || run.Command != "run" {
		return d // it never set out to see them all
	}
	d.Unseen = groupBy(unseen, func(c results.Coverage) string { return c.Hint })
	d.UnseenArms = groupBy(
		filter(run.Arms, func(a results.Arm) bool { return a.Seen == 0 }),
		func(a results.Arm) string { return a.Schema })
	return d
}

// Skips are the skipped checks by reason, the commonest first.
func (d digest) Skips() []group[results.Check] {
	skips := groupBy(d.Skipped, func(c results.Check) string { return c.Reason })
	slices.SortStableFunc(skips, func(a, b group[results.Check]) int { return len(b.Items) - len(a.Items) })
	return skips
}

// CrashLogs are the logs of a target that died. The others are only in the HTML and the JSON.
func (d digest) CrashLogs() []results.Log {
	return filter(d.Logs, func(log results.Log) bool { return log.Died && len(log.Lines) > 0 })
}

// Tally reads "12 passed, 1 failed, 3 skipped".
func (d digest) Tally() string {
	parts := []string{fmt.Sprintf("%d passed", len(d.Passed)), fmt.Sprintf("%d failed", len(d.Failed))}
	for _, part := range []struct {
		n    int
		word string
	}{{len(d.Errored), "undecided"}, {len(d.Known), "known"}, {len(d.Skipped), "skipped"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.word))
		}
	}
	if len(d.Warnings) > 0 {
		parts = append(parts, count(len(d.Warnings), "warning"))
	}
	return strings.Join(parts, ", ")
}

// headline is the verdict in words.
func headline(v results.Verdict) string {
	switch v {
	case results.Conforms:
		return "Conforms"
	case results.Violates:
		return "Does not conform"
	default:
		return "No verdict"
	}
}

// headlineOf words the verdict of a command that compares two things, and tests no target.
func headlineOf(command string, v results.Verdict) string {
	words := map[string]map[results.Verdict]string{
		"compare": {results.Conforms: "No worse", results.Violates: "Worse than before"},
		"diff":    {results.Conforms: "Compatible", results.Violates: "Breaks clients"},
	}
	return cmp.Or(words[command][v], headline(v))
}

// Headline is the run's verdict in words.
func (d digest) Headline() string {
	if d.OnlyMended() {
		return mendedHeadline
	}
	return headlineOf(d.Command, d.Verdict)
}

const mendedHeadline = "Mended: update the baseline"

// Unproven qualifies a verdict: "3 operations never succeeded", or "".
func (d digest) Unproven() string {
	if len(d.NeverSucceeded) == 0 {
		return ""
	}
	return count(len(d.NeverSucceeded), "operation") + " never succeeded"
}

// Caveats are what a reader must know about how the target was reached.
func (d digest) Caveats() []string {
	var caveats []string
	if len(d.NeverSucceeded) > 0 {
		caveats = append(caveats, "Only refusals were checked for: "+results.Some(d.NeverSucceeded))
	}
	if d.Network != "" {
		caveats = append(caveats, "Ridden out on the network: "+d.Network)
	}
	if d.Provoked != "" {
		caveats = append(caveats, "Provoked: "+d.Provoked)
	}
	if d.Insecure {
		caveats = append(caveats, "The target's TLS certificate was not verified")
	}
	return caveats
}

// pairNames reads "runsGet 404/410" for each operation.
func pairNames(pairs []results.Coverage) []string {
	operations := groupBy(pairs, func(c results.Coverage) string { return c.Operation })
	return mapped(operations, func(g group[results.Coverage]) string {
		return g.Key + " " + strings.Join(mapped(g.Items, func(c results.Coverage) string { return c.Status }), "/")
	})
}

func checkIDs(checks []results.Check) []string {
	return mapped(checks, func(c results.Check) string { return c.ID })
}

func armNames(arms []results.Arm) []string {
	return mapped(arms, func(a results.Arm) string { return a.Name })
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(filter(parts, func(s string) bool { return s != "" }), separator)
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any](items []T, key func(T) string) []group[T] {
	var groups []group[T]
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k] = len(groups)
			groups = append(groups, group[T]{Key: k})
		}
		groups[index[k]].Items = append(groups[index[k]].Items, item)
	}
	return groups
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
