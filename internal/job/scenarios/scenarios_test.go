package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

func load(t *testing.T, scenario string, on ...string) (results.Run, *mockjob.Server) {
	mock := mockjob.New(on...)
	t.Cleanup(mock.Close)
	setup := apptest.Setup{Contract: string(mockjob.Contract), Config: "timeouts: {settle: 2s}\n" + mockjob.Config(), Handler: mock.ServeHTTP}
	return setup.Load(t, scenario, results.Plan{Rate: 20, Duration: 1}), mock
}

func TestEachScenarioPassesASoundServiceAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"sse-resume", "idempotent-submit", "races", "open-streams", "mixed"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			run, mock := load(t, scenario)
			require.Len(t, run.Checks, 1)
			assert.Equal(t, results.Pass, run.Checks[0].Outcome, run.Checks[0].Reason)
			assert.Positive(t, run.Load.Right)
			assert.Zero(t, mock.Left())
		})
	}
}

func TestEachScenarioFindsItsFault(t *testing.T) {
	t.Parallel()
	for scenario, fault := range map[string]string{"sse-resume": "live-resume-skips", "idempotent-submit": "key-stored-late", "races": "place-taken-late"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			run, _ := load(t, scenario, fault)
			assert.Positive(t, run.Load.Violations)
		})
	}
}
