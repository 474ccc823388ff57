package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

func TestRunInAnEmptyFolder(t *testing.T) {
	t.Parallel()
	run := runProcess(t, t.TempDir(), nil, "run", "--strict")
	require.Equal(t, 0, run.status, run.output)
	assert.True(t, run.seen("runsEvents", "416"))
	assert.True(t, run.seen("approvalsDecide", "409"))
	assert.True(t, run.seen("approvalsDecide", "410"))
	assert.Empty(t, run.Runs[0].Left)
	assert.NotContains(t, run.output, "\x1b", "a pipe gets no colour")
	assert.NotContains(t, run.written(t), mockworker.DefaultToken)
}

func TestTheTwoProfilesSeeEveryLivePair(t *testing.T) {
	t.Parallel()
	full, minimal := plainRun(t, "agent-worker", "full"), plainRun(t, "agent-worker", "minimal")
	live := slices.DeleteFunc(slices.Clone(full.Coverage), func(c results.Coverage) bool { return !c.Live() })
	assert.Len(t, live, 177)
	for _, pair := range live {
		assert.True(t, pair.Seen > 0 || minimal.seen(pair.Operation, pair.Status), "%s %s", pair.Operation, pair.Status)
		assert.Equal(t, pair.Seen == 0, pair.Hint != "", "a pair has a hint where it was not seen")
	}
	assert.Equal(t, results.Skip, minimal.check(t, "sync.plan/fork").Outcome, "a surface that is off never passes")
}

// Set CONFORM_SEEDS for more seeds than the few that keep this quick.
func TestEveryLegalMockPasses(t *testing.T) {
	t.Parallel()
	seeds := 3
	_, _ = fmt.Sscan(os.Getenv("CONFORM_SEEDS"), &seeds)
	for seed := 1; seed <= seeds; seed++ {
		line := fmt.Sprintf("run --seed %d --mock-seed %[1]d %s", seed, []string{"--mock-profile minimal", "", "--mock-replicas 2"}[seed%3])
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			run := runLine(t.Context(), t, line)
			require.Equal(t, 0, run.status, run.output)
			assert.Empty(t, run.Runs[0].Left)
		})
	}
}

// The published contract has defects such as these.
func TestAnUntidyContractGivesTheSameResults(t *testing.T) {
	t.Parallel()
	untidy := strings.NewReplacer(
		"operationId: capabilities\n", "operationId: capabilities\n      tags: [undeclared]\n",
		`"off"`, "off", "'off'", "off",
	).Replace(regexp.MustCompile(`(?m)^ +tags: .*\n`).ReplaceAllString(string(conform.Contract()), ""))
	run := runLine(t.Context(), t, "run --only submit.limits/effort-* --only shape/runs* --spec "+writeTemp(t, "openapi.yaml", untidy))
	require.Equal(t, 0, run.status, run.output)
	for _, check := range run.Checks {
		assert.Equal(t, plainRun(t, "agent-worker", "full").check(t, check.ID).Outcome, check.Outcome, check.ID)
	}
	require.GreaterOrEqual(t, len(run.Warnings), 2)
	for _, warning := range run.Warnings {
		assert.Equal(t, "contract/defect", warning.ID)
		assert.Positive(t, warning.Source.Line)
	}
}

func TestAFaultInAnotherProcessReadsAsAFailure(t *testing.T) {
	t.Parallel()
	url, _ := mockProcess(t, "--fault", "input-hash-unchecked")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conform.yaml"), mockworker.Config(), 0o600))
	run := runProcess(t, dir, nil, "run", "--target", url, "--only", "approval.*")
	require.Equal(t, 1, run.status, run.output)
	assert.Regexp(t, `FAIL approval.binding-mismatch/input-hash
  A decision bound to another call or other arguments is refused, and the approval stays pending.
  POST /v1/approvals/[\w-]+/decide → 200   expected 409, got 200 \{.*
  suites/agentworker/\w+.go:\d+    again: conform run --target `+url+` --only approval.binding-mismatch/input-hash
`, run.output)
	for _, id := range run.having(results.Fail) {
		assert.Contains(t, id, "approval.binding-mismatch/", "no other rule is blamed")
	}
	assert.NotContains(t, run.written(t), mockworker.DefaultToken)
}

func TestATargetAndATokenAreEnough(t *testing.T) {
	t.Parallel()
	url, token := mockProcess(t)
	run := runProcess(t, t.TempDir(), []string{"CONFORM_TOKEN=" + token}, "run", "--target", url)
	require.Equal(t, 0, run.status, run.output)
	assert.Greater(t, len(run.having(results.Pass)), 350)
	for _, id := range run.having(results.Skip) {
		assert.Regexp(t, `needs (identities|recipes|hooks)\.\w+|an exclude list|pass --slow`, run.check(t, id).Reason, id)
	}
	assert.Equal(t, "needs recipes.chatty and hooks.evict_events in conform.yaml", run.check(t, "stream.evicted/recovery").Reason)
}

func TestInitWritesAConfigThatRuns(t *testing.T) {
	t.Parallel()
	url, token := mockProcess(t)
	dir := t.TempDir()
	require.Equal(t, 0, runProcess(t, dir, nil, "init").status)
	run := runProcess(t, dir, []string{"CONFORM_TOKEN=" + token, "WORKER_URL=" + url}, "run", "--only", "run.*")
	assert.Equal(t, 0, run.status, run.output)

	again := runProcess(t, dir, nil, "init")
	assert.Equal(t, 2, again.status)
	assert.Contains(t, again.output, "conform.yaml is already there")
}

func TestListShowsWhatARunChecks(t *testing.T) {
	t.Parallel()
	listed := runProcess(t, t.TempDir(), nil, "list", "--only", "approval.stale", "--skip", "*expired*", "--skip", "*-run")
	assert.Equal(t, 0, listed.status)
	assert.Regexp(t, `^approval.stale/resolved +Deciding.*\napproval.stale/denied .*\napproval.stale/answered .*\n$`, listed.output)
}

func TestSelftestNamesTheCheckThatCaughtAFault(t *testing.T) {
	t.Parallel()
	run := runProcess(t, t.TempDir(), nil, "selftest", "--only", "eviction-as-*", "--only", "eviction-skipped-*")
	assert.Equal(t, 0, run.status, run.output)
	assert.Regexp(t, `caught +eviction-as-404 +stream.evicted/recovery`, run.output)
	assert.Contains(t, run.output, "2 of 2 faults caught")
}

func TestAFleetCheckRunByItselfFailsForItsOwnRuleAndNoOther(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault, only string
		want        results.Outcome
	}{
		{"fleet-row-has-scope", "fleet/changes", results.Fail},
		{"fleet-row-has-scope", "fleet/snapshot-running", results.Fail},
		{"fleet-row-has-scope", "fleet/gate-approval", results.Fail},
		{"fleet-last-row-is-sparse", "fleet/full-rows", results.Fail},
		{"fleet-last-row-is-sparse", "fleet/changes", results.Pass},
	} {
		run := runLine(t.Context(), t, "run --mock-fault "+c.fault+" --only "+c.only)
		assert.Equal(t, c.want, run.check(t, c.only).Outcome, "%s: %s", c.fault, run.output)
	}
}
