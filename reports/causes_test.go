package reports

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

// told is each report that is meant for reading, by name.
func told(t *testing.T, runs ...results.Run) map[string]string {
	t.Helper()
	file := results.Sum(runs...)
	reports := written(t, file)
	var terminal strings.Builder
	require.NoError(t, Terminal(&terminal, file, Screen{Verbose: true}))
	reports["terminal"] = terminal.String()
	delete(reports, "results.json")
	return reports
}

func brokenGet() results.Run {
	met := func(id string, outcome results.Outcome, reason string) results.Check {
		return results.Check{ID: id, Outcome: outcome, Reason: reason, Operation: "runsGet", Status: 500, Request: "GET /runs/" + id}
	}
	return results.Run{
		Command: "run", Target: "http://worker", Title: "Release 2", TargetVersion: "2.0.1",
		NeverSucceeded: []string{"runsGet"}, Network: "3 × connection lost", Insecure: true,
		Promises: []results.Promise{
			{Name: "Shapes", Prefixes: []string{"shape/"}}, {Name: "Approvals", Prefixes: []string{"approval."}},
			{Name: "Resume", Prefixes: []string{"stream."}}, {Name: "Durability", Prefixes: []string{"durable."}},
		},
		Checks: []results.Check{
			{ID: "durable.runs", Outcome: results.Skip, Reason: "needs hooks.restart"},
			met("approval.flow", results.Fail, "expected 200"), met("approval.once", results.Error, "the set-up failed"),
			met("shape/runsGet", results.Fail, "expected a documented status"),
			{ID: "stream.resume", Outcome: results.Pass}, {ID: "own", Outcome: results.Fail, Reason: "another matter"},
		},
	}
}

func TestOneCauseReadsAsOne(t *testing.T) {
	reports := told(t, brokenGet())
	for name, text := range reports {
		for _, want := range []string{
			"runsGet answers 500: 3 checks", "another matter", "Release 2", "2.0.1",
			"1 operation never succeeded", "3 × connection lost", "certificate was not verified",
		} {
			assert.Contains(t, text, want, name)
		}
	}
	assert.Regexp(t, `(?s)^Release 2\n.*Skipped.*FAIL own.*FAIL shape/runsGet\n`, reports["terminal"])
}

func TestPromises(t *testing.T) {
	other := brokenGet()
	other.Target, other.Checks = "http://other", []results.Check{{ID: "durable.runs", Outcome: results.Pass}}
	tables := promiseTables(parts(results.Sum(brokenGet(), other)))
	require.Len(t, tables, 2)
	assert.Equal(t, []string{
		"Shapes: Broken: 1 of 1 check failed, such as shape/runsGet",
		"Approvals: Not checked: 2 of 2 checks could not get to their rule, since runsGet answers 500",
		"Resume: Held: 1 check passed",
		"Durability: Not checked: needs hooks.restart",
		"Other rules: Broken: 1 of 1 check failed, such as own",
	}, mapped(tables[0].Items, func(p promiseRow) string { return joined(": ", p.Name, p.State(), p.Detail) }))
}

func TestStory(t *testing.T) {
	run := results.Run{
		Command:     "explore",
		Exploration: &results.Exploration{Histories: 12, Calls: 340, Volumes: map[string]int{"runs": 1200}},
		Checks: []results.Check{{ID: "explore.race", Outcome: results.Fail, Story: []results.Call{
			{Actor: "ann", Text: "cancel <run>", StartMS: 0, EndMS: 5, Marked: true},
			{Actor: "bob", Text: "approve", StartMS: 1, EndMS: 900, Marked: true},
			{Actor: "ann", Text: "read", StartMS: 901, EndMS: 902},
		}}},
	}
	for name, text := range told(t, run) {
		assert.Contains(t, text, "12 histories, 340 calls", name)
		assert.Contains(t, text, "runs 1,200", name)
		if name != "report.html" {
			assert.Contains(t, text, "2. * bob: approve (at the same time as 1)", name)
			continue
		}
		assert.Contains(t, text, `<span>bob</span><div><i class="marked" style="left: 16.67%; width: 46.67%" title="approve">2</i></div>`)
		assert.NotContains(t, text, "<run>")
	}
	run.Checks = nil
	assert.Equal(t, results.Inconclusive, results.Sum(run).Verdict)
}

func TestResendsOfShardsAddUp(t *testing.T) {
	first, second := shardOf(0, 1e6), shardOf(1, 1e6)
	first.Load.Resends, second.Load.Resends, second.Insecure = 2, 3, true
	for name, text := range told(t, first, second) {
		assert.Regexp(t, `5 requests sent again|sent again</dt><dd>5<`, text, name)
		assert.Contains(t, text, "certificate was not verified", name)
	}
}

func TestIDsDoNotSplitACause(t *testing.T) {
	met := func(id string, line int) results.Check {
		return results.Check{
			ID: id, Outcome: results.Fail, Operation: "decide", Status: 200, Source: results.Place{File: "gates.go", Line: line},
			Reason: `expected 409, got 200 {"id":"` + id + `"}`,
		}
	}
	causes := causesOf([]results.Check{met("a", 70), met("b", 90), met("c", 70)})
	require.Len(t, causes, 2)
	assert.Equal(t, []string{"c"}, checkIDs(causes[0].Others))
}

func TestALongReportIsPrintedBrieflyAndWrittenInFull(t *testing.T) {
	run := results.Run{Command: "run"}
	for i := range 200 {
		id := fmt.Sprint("shape/op", i)
		run.Checks = append(run.Checks, results.Check{ID: id, Outcome: results.Fail, Reason: "wrong in its own way: " + id})
		run.Warnings = append(run.Warnings, results.Note{ID: id, Reason: "odd"})
	}
	var terminal strings.Builder
	require.NoError(t, Terminal(&terminal, results.Sum(run), Screen{}))
	assert.LessOrEqual(t, strings.Count(terminal.String(), "\n"), 150)
	assert.Contains(t, terminal.String(), "The 140 mildest are left out")
	assert.Contains(t, terminal.String(), "200 of 200 checks failed")
	assert.Contains(t, told(t, run)["report.html"], "shape/op199")
}
