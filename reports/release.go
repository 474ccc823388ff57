package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// parts are the sections of a report: one for each run, but one for all the shards of a load test.
func parts(f *results.File) []digest {
	var all []digest
	shards := filter(f.Runs, func(r results.Run) bool { return r.Sharded() })
	for _, run := range f.Runs {
		switch {
		case !run.Sharded():
			all = append(all, digestOf(run))
		case shards != nil:
			all, shards = append(all, wholeTest(f, shards)), nil
		}
	}
	return all
}

func wholeTest(f *results.File, shards []results.Run) digest {
	whole := results.Run{}
	verdicts, reasons := []results.Verdict{}, slices.Clone(f.Faults)
	for _, shard := range shards {
		whole.Checks = append(whole.Checks, shard.Checks...)
		whole.Warnings, whole.Notices = union(whole.Warnings, shard.Warnings), union(whole.Notices, shard.Notices)
		whole.Left = append(whole.Left, shard.Left...)
		whole.RunsStarted += shard.RunsStarted
		whole.Insecure = whole.Insecure || shard.Insecure
		if shard.Network != "" {
			whole.Network = joined("; ", whole.Network, fmt.Sprintf("shard %s: %s", shard.Load.Shard, shard.Network))
		}
		verdict, why := shard.Judge()
		verdicts = append(verdicts, verdict)
		for _, reason := range why {
			reasons = append(reasons, fmt.Sprintf("shard %s: %s", shard.Load.Shard, reason))
		}
	}
	run := shards[0]
	run.Checks, run.Warnings, run.Notices, run.Left = whole.Checks, whole.Warnings, whole.Notices, whole.Left
	run.RunsStarted, run.Load, run.Coverage = whole.RunsStarted, f.Loads()[0], nil
	run.Faults, run.Doubts = nil, f.Doubts
	run.Network, run.Insecure = whole.Network, whole.Insecure
	d := digestOf(run)
	d.Shards, d.Reasons = len(shards), slices.Concat(reasons, f.Doubts)
	switch {
	case len(f.Faults) > 0 || slices.Contains(verdicts, results.Violates):
		d.Verdict = results.Violates
	case len(d.Reasons) > 0:
		d.Verdict = results.Inconclusive
	default:
		d.Verdict = results.Conforms
	}
	return d
}

func union[T comparable](items, more []T) []T {
	return append(items, filter(more, func(item T) bool { return !slices.Contains(items, item) })...)
}

// Suite says whether the run set out to cover the contract. Load aims at a few operations, so the rest are no gap.
func (d digest) Suite() bool { return d.HasChecks() }

// Compares says whether the run compared two files, and had no target.
func (d digest) Compares() bool { return d.Command == "compare" || d.Command == "diff" }

// opening is what heads a report.
type opening struct {
	Title, Headline string
	Versions        []string // the targets' own
	Promises        []group[promiseRow]
	decision
}

func openingOf(f *results.File, all []digest) opening {
	o := opening{Headline: headline(f.Verdict), Promises: promiseTables(all), decision: decisionOf(f, all)}
	if len(all) == 1 {
		o.Headline = headlineOf(all[0].Command, f.Verdict)
	}
	if unpassed := filter(all, func(d digest) bool { return d.Verdict != results.Conforms }); len(unpassed) == 1 && unpassed[0].OnlyMended() {
		o.Headline = mendedHeadline
	}
	for _, d := range all {
		o.Title = cmp.Or(o.Title, d.Run.Title)
		if d.TargetVersion != "" {
			o.Versions = union(o.Versions, []string{d.TargetVersion})
		}
	}
	return o
}

// Subject reads "Release 2.1 · version 2.1.0".
func (o opening) Subject() string {
	if len(o.Versions) == 0 {
		return o.Title
	}
	return joined(" · ", o.Title, "target version "+strings.Join(o.Versions, ", "))
}

// Broke names the first thing behind a verdict other than a pass.
func (d digest) Broke() string {
	switch {
	case d.Verdict == results.Conforms:
		return ""
	case len(d.Failed) > 0 && d.Compares():
		return escape.Cut(d.Failed[0].Reason, maxDetail)
	case len(d.Failed) > 0:
		return escape.Cut(breachesOf(d.Failed)[0].Promise, maxDetail)
	case len(d.Reasons) > 0:
		return escape.Cut(d.Reasons[0], maxDetail)
	}
	return ""
}

// Title says what kind of run it was.
func (d digest) Title() string {
	switch {
	case d.Command == "compare":
		return "Comparison"
	case d.Command == "diff":
		return "Contract changes"
	case d.Command == "explore":
		return joined(": ", "Exploration", strings.Join(d.Suites, ", "))
	case d.Command == "proxy" || d.Command == "verify":
		return joined(": ", "Client and server", strings.Join(d.Suites, ", "))
	case d.Capacity != nil:
		return "Capacity: " + d.Capacity.Name
	case d.Load == nil:
		return joined(": ", "Checks", strings.Join(d.Suites, ", "))
	case d.Load.Shard != nil && d.Load.Shard.Count > 1:
		return fmt.Sprintf("Load: %s, shard %s", d.Load.Name, d.Load.Shard)
	case d.Shards > 0:
		return fmt.Sprintf("Load: %s, %s", d.Load.Name, count(d.Shards, "shard"))
	default:
		return "Load: " + d.Load.Name
	}
}

// Outline is the run's main figures. It holds no text from a server or a user.
func (d digest) Outline() string {
	switch c, l := d.Capacity, d.Load; {
	case d.Comparison != nil:
		return comparisonOutline(d.Comparison)
	case d.Command == "diff":
		return fmt.Sprintf("%d breaking, %d accepted, %d other", len(d.Failed), len(d.Known), len(d.Notices))
	case c != nil && c.Answer() == 0:
		return "No " + cmp.Or(c.By, "rate") + " held"
	case c != nil:
		return "Holds " + capacityAnswer(c) + " iterations " + capacityUnit(c)
	case l != nil:
		return fmt.Sprintf("%s of %s iterations passed, %s a second, p99 %s",
			grouped(l.Right), grouped(l.Scheduled()), figure(l.AchievedRate), duration(l.Latency.P99))
	default:
		return joined("; ", d.Tally(), d.Unproven())
	}
}

// ContractName is the contract's title and version, or else where it came from.
func (d digest) ContractName() string {
	if d.ContractTitle == "" {
		return joined(" ", d.Contract, d.ContractVersion)
	}
	return joined(" ", d.ContractTitle, d.ContractVersion)
}

type fact struct{ Name, Value string }

// Facts say what was tested, and with what.
func (d digest) Facts() []fact {
	started := ""
	if !d.Started.IsZero() {
		started = d.Started.UTC().Format("2006-01-02 15:04 UTC")
	}
	if started != "" && !d.Compares() {
		started += ", took " + duration(1000*d.Seconds)
	}
	seed, target := strconv.FormatUint(d.Seed, 10), "Target"
	if d.Compares() {
		seed, target = "", "Compared"
	}
	return filter([]fact{
		{target, d.Target},
		{"Target version", d.TargetVersion},
		{"Commit", d.Commit},
		{"Image", d.Image},
		{"Contract", d.ContractName()},
		{"Started", started},
		{"Seed", seed},
		{"Harness", joined(" ", "conform", d.Version)},
		{"Digest", d.ContractDigest},
	}, func(f fact) bool { return f.Value != "" })
}

func outcomeWord(o results.Outcome) string {
	return map[results.Outcome]string{
		results.Pass: "Passed", results.Fail: "Failed", results.Error: "Undecided", results.Known: "Known", results.Skip: "Skipped",
	}[o]
}

// NoticesTitle heads what breaks nothing.
func (d digest) NoticesTitle() string {
	if d.Command == "diff" {
		return "Changes that break nothing"
	}
	return "Drift from the contract"
}
