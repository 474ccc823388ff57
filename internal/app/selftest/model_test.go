package selftest

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

// behindGateway runs one check on the mock, whose requests to the model go through a gateway.
func behindGateway(t *testing.T, id string, gateway func(*harness.Session, http.ResponseWriter, *http.Request)) (run results.Run) {
	_, err := onJobMock(t.Context(), mockjob.ModelConfig(), nil, func(mock *mockjob.Server, session *harness.Session) (err error) {
		between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { gateway(session, w, r) }))
		t.Cleanup(between.Close)
		mock.UseModel(between.URL)
		run, err = runOrExplore(t.Context(), session, harness.Selection{Only: []string{id}}, 0)
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, run.Checks)
	return run
}

func TestAJobThatNeverReachesTheModelIsNoPass(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"model.failure/429", "model.once/raced", "model.once/lost-reply"} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			var used atomic.Bool
			run := behindGateway(t, id, func(session *harness.Session, w http.ResponseWriter, r *http.Request) {
				if used.Swap(true) { // only the job that the rules learn from gets through
					w.WriteHeader(http.StatusForbidden)
					return
				}
				session.Model.ServeHTTP(w, r)
			})
			assert.Equal(t, results.Error, run.Checks[0].Outcome)
			assert.Contains(t, run.Checks[0].Reason, "the model got no request")
		})
	}
}
