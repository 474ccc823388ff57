package reports

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

func TestTheDecisionHasTheWorstPromiseFirst(t *testing.T) {
	run := results.Run{Command: "run", Target: "http://worker", Commit: "9f1c2ab", ContractDigest: "sha256:77"}
	for _, id := range []string{"shape/runsGet", "run.cancel/twice", "stream.resume/live", "owner.lists/runs"} {
		run.Checks = append(run.Checks, results.Check{ID: id, Outcome: results.Fail, Rule: "The rule of " + id, Reason: id, Operation: "runsGet", Status: 200})
	}
	file := results.Sum(run)
	d := decisionOf(file, parts(file))
	assert.Equal(t, []harm{otherTenant, lostWork, wrongAnswer, drift}, mapped(d.Broken, func(b breach) harm { return b.Harm }))
	assert.Equal(t, "The rule of owner.lists/runs", d.Broken[0].Promise)
	first, _, _ := strings.Cut(written(t, file)["report.html"], "<nav")
	for _, text := range []string{"The target breaks 4 promises", "9f1c2ab", "sha256:77", "Not measured", "Not compared", "Signature"} {
		assert.Contains(t, first, text)
	}
}

func TestAPromiseIsNotHeldByAFewOfItsChecks(t *testing.T) {
	state := func(all int) string {
		run := results.Run{Command: "run", Promises: []results.Promise{{Name: "Idempotency", Prefixes: []string{"idempotency."}, Checks: all}},
			Checks: []results.Check{{ID: "idempotency.replay/runs", Outcome: results.Pass}}}
		return promiseTables(parts(results.Sum(run)))[0].Items[0].State()
	}
	assert.Equal(t, "Held", state(1))
	assert.Equal(t, "Partly checked", state(23))
}

func TestAPassTakesAtMostFifteenLines(t *testing.T) {
	run := brokenGet()
	run.Checks = []results.Check{{ID: "fine", Outcome: results.Pass}}
	for i := range 50 {
		name := fmt.Sprint("number ", i)
		run.Checks = append(run.Checks, results.Check{ID: name, Outcome: results.Skip, Reason: name}, results.Check{ID: name, Outcome: results.Known})
		run.Warnings, run.Notices = append(run.Warnings, results.Note{Reason: name}), append(run.Notices, results.Note{Reason: name})
		run.Left = append(run.Left, name)
	}
	var brief, whole strings.Builder
	require.NoError(t, Terminal(&brief, results.Sum(run), Screen{}))
	require.NoError(t, Terminal(&whole, results.Sum(run), Screen{Verbose: true}))
	assert.LessOrEqual(t, strings.Count(brief.String(), "\n"), 15, brief.String())
	assert.Contains(t, brief.String(), "Verdict: pass")
	assert.Contains(t, whole.String(), "number 49")
}

func TestAMendedFailureIsNotCalledABreach(t *testing.T) {
	run := results.Run{Command: "run", Target: "http://worker", Checks: []results.Check{{ID: "a", Outcome: results.Pass}}, Mended: []string{"a"}}
	for name, text := range told(t, run) {
		assert.NotContains(t, strings.ToLower(text), "does not conform", name)
		assert.Contains(t, text, "--update-baseline", name)
	}
}

func TestAHarmIsNotReadIntoAName(t *testing.T) {
	for id, want := range map[string]harm{
		"trace/spans": wrongAnswer, "a2a.send/blocking": wrongAnswer, "orders.empty/refused": wrongAnswer,
		"bounds/get-tenant": wrongAnswer, "inferred.sort/lock": wrongAnswer, "inferred.resume/feed": lostWork,
		"session.lock/race": lostWork, "stream.order/quick": lostWork, "job.tenants/get": otherTenant,
	} {
		assert.Equal(t, want, harmOf(cause{Check: results.Check{ID: id}}), id)
	}
}

func TestTheDecisionClaimsNoMoreThanTheRunsShow(t *testing.T) {
	decide := func(runs ...results.Run) decision {
		file := results.Sum(runs...)
		return decisionOf(file, parts(file))
	}
	passed := []results.Check{{ID: "a", Outcome: results.Pass}}
	onlyKnown := results.Run{Command: "run", Checks: []results.Check{{ID: "a", Outcome: results.Known}}}
	assert.Contains(t, decide(onlyKnown).Sentence, "still fails 1")

	mended := results.Run{Command: "run", Checks: passed, Mended: []string{"a"}}
	assert.Contains(t, decide(mended, results.Run{Command: "run", Checks: passed, Faults: []string{"lost coverage"}}).Sentence, "lost coverage")
	assert.Contains(t, decide(results.Run{Command: "explore", Checks: passed}).Unchecked[0], "not among these results")

	var runs []results.Run
	for i := range 7 {
		runs = append(runs, results.Run{Command: "run", Checks: []results.Check{passed[0], {ID: "b", Outcome: results.Skip, Reason: fmt.Sprint(i)}}})
	}
	assert.Contains(t, decide(runs...).Unchecked, "3 more gaps are under each run, below.")
}

func TestASecondInWhichNothingEndedHasNoLatency(t *testing.T) {
	assert.Contains(t, LiveLine(results.Second{InFlight: 2}, results.Counts{}), "p50 -  p99 -")
}
