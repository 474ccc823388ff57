package model_test

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
)

func open(t *testing.T, mock builtin.MockOptions) *harness.Session {
	h, err := harness.Load(t.Context(), harness.Options{NoConfig: true, Seed: mock.Seed, MockOptions: mock, LookupEnv: func(string) (string, bool) { return "", false }})
	require.NoError(t, err)
	session, err := h.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close(context.WithoutCancel(t.Context()))) })
	return session
}

// script reads rounds such as "submit-long; cancel preempt", in which each step has the argument 0.
func script(text string) (rounds []explore.Round) {
	for round := range strings.SplitSeq(text, ";") {
		var steps []explore.Step
		for op := range strings.FieldsSeq(round) {
			steps = append(steps, explore.Step{Op: op})
		}
		rounds = append(rounds, explore.Round{Steps: steps})
	}
	return rounds
}

func TestAScriptFailsOnItsFaultAlone(t *testing.T) {
	t.Parallel()
	for fault, c := range map[string]struct{ model, script string }{
		"late-cancel-frees-lock":     {"sessions", "submit-quick; submit-long; cancel-old; submit-long"},
		"refused-cancel-lands-later": {"sessions", "submit-gate; cancel; approve"},
		"edited-note-unforgettable":  {"memory", "append; edit; forget"},
		"fork-shares-policy":         {"policy", "fork; tighten"},
	} {
		for _, faults := range [][]string{nil, {fault}} {
			rounds := script(c.script)
			if c.model == "policy" {
				rounds[1].Steps[0].Instance = 1
			}
			replay := &explore.Replay{Check: "explore.model/" + c.model, Rounds: rounds}
			run, _, err := open(t, builtin.MockOptions{Faults: faults}).Explore(t.Context(), harness.Search{Duration: time.Minute, Replay: replay})
			require.NoError(t, err)
			assert.Equal(t, map[bool]results.Outcome{true: results.Pass, false: results.Fail}[faults == nil], run.Checks[0].Outcome, "%s: %s", fault, run.Checks[0].Reason)
		}
	}
}

// CONFORM_SEEDS=50 tries more. Every other seed has chaos, and every third two replicas.
func TestNoLegalMockIsBlamed(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("CONFORM_SEEDS"))
	for seed := 1; seed <= max(seeds, 2); seed++ {
		mock := builtin.MockOptions{Seed: uint64(seed), Replicas: 1}
		if seed%3 == 0 {
			mock.Replicas = 2
		}
		search := harness.Search{Duration: 3 * time.Second, Chaos: seed%2 == 0}
		run, _, err := open(t, mock).Explore(t.Context(), search)
		require.NoError(t, err)
		for _, c := range run.Checks {
			assert.NotEqual(t, results.Fail, c.Outcome, "seed %d, %s: %s\n%v", seed, c.ID, c.Reason, c.Story)
		}
		assert.Positive(t, run.Exploration.Calls)
		assert.Empty(t, run.Left, "seed %d", seed)
	}
}

func TestASearchKeepsToTheBudget(t *testing.T) {
	t.Parallel()
	session := open(t, builtin.MockOptions{})
	session.Config.Budget = config.Budget{Runs: 60, ActiveRuns: 4}
	session.Env.Budget = check.NewBudget(session.Config.Budget)
	run, _, err := session.Explore(t.Context(), harness.Search{Duration: time.Minute})
	require.NoError(t, err)
	assert.LessOrEqual(t, run.RunsStarted, 60)
	verdict, reasons := run.Judge()
	assert.Equal(t, results.Conforms, verdict, reasons)
}
