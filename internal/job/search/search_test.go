package search_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

func TestASearchFindsAFaultAndTellsItsStory(t *testing.T) {
	t.Parallel()
	mock := mockjob.New("refused-cancel-has-effect", "late-cancel-flips-state")
	t.Cleanup(mock.Close)
	session := apptest.Setup{Contract: string(mockjob.Contract), Config: mockjob.Config(), Handler: mock.ServeHTTP}.Start(t)
	run, replay, err := session.Explore(t.Context(), harness.Search{Duration: 4 * time.Second})
	require.NoError(t, err)
	assert.Equal(t, "explore.model/jobs", run.Checks[0].ID)
	assert.Equal(t, results.Fail, run.Checks[0].Outcome)
	assert.Contains(t, run.Checks[0].Reason, "cancelled")
	assert.NotEmpty(t, run.Checks[0].Story)
	assert.NotNil(t, replay)
}
