package binding_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/target/mockjob"
)

// The journal is copied as a kill would leave it, and the server takes no more from the command after that.
func TestCleanupAfterAKillEndsAndRemovesAJob(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		killedAt, without string
		left              int
	}{
		"whose reply came":            {killedAt: http.MethodGet},
		"whose reply never came":      {killedAt: http.MethodPost},
		"or lists it, with no search": {killedAt: http.MethodPost, without: "  list:", left: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mock, dir, kept := mockjob.New("keeps-active-jobs"), t.TempDir(), filepath.Join(t.TempDir(), "kept")
			t.Cleanup(mock.Close)
			var killed, cleaning atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if killed.Load() && !cleaning.Load() {
					w.WriteHeader(http.StatusNotFound)
					return
				}
				if r.Method == c.killedAt && strings.Contains(r.URL.Path, "/exports") && !killed.Swap(true) {
					assert.NoError(t, os.CopyFS(kept, os.DirFS(filepath.Join(dir, "out"))))
				}
				mock.ServeHTTP(w, r)
			}))
			t.Cleanup(server.Close)

			// The folder is not conform's, so no deletion of it hides a job that was left.
			made, request := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/folders", http.NoBody)
			request.Header.Set("Authorization", "Bearer token-of-ana")
			mock.ServeHTTP(made, request)
			config := strings.ReplaceAll(edited(t, "  given:", "#"), "{{ folder.id }}", strings.Split(made.Body.String(), `"`)[3])
			if c.without != "" {
				config = strings.Replace(config, c.without, "#", 1)
			}
			options := harness.Options{Target: server.URL, Spec: filepath.Join(dir, "api.yaml"), Config: filepath.Join(dir, "conform.yaml"), Out: filepath.Join(dir, "out")}
			require.NoError(t, os.WriteFile(options.Spec, mockjob.Contract, 0o600))
			require.NoError(t, os.WriteFile(options.Config, []byte(config), 0o600))
			h, err := harness.Load(t.Context(), options)
			require.NoError(t, err)
			session, err := h.Start(t.Context())
			require.NoError(t, err)
			checks, err := session.Plan(harness.Selection{Only: []string{"job.cancel/active"}})
			require.NoError(t, err)
			_, _ = session.Run(t.Context(), check.Plan{Checks: checks, Again: func(ids ...string) string { return fmt.Sprint(ids) }})
			require.NoError(t, session.Close(t.Context()))
			require.Equal(t, 2, mock.Left(), "the folder and the job")

			cleaning.Store(true)
			swept, err := h.CleanUp(t.Context(), kept)
			require.NoError(t, err)
			assert.Len(t, swept.Left, c.left)
			assert.Equal(t, 1+c.left, mock.Left())
		})
	}
}

func TestCleanupSparesAJobThatHasTakenOverAShortID(t *testing.T) {
	t.Parallel()
	const config = `job: {submit: {call: create, body: {task: "{{ prompt }}"}}, id: body.id, get: {call: read, path: {id: "{{ id }}"}},
  remove: {call: remove, body: {id: "{{ id }}"}}, state: body.status, states: {active: [busy], succeeded: [done]}}`
	for task, want := range map[string]int{"Say ok. [conform quick c123]": 1, "Payroll": 0} {
		var deletes atomic.Int64
		session := apptest.Setup{Config: config, Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodDelete {
				deletes.Add(1)
			}
			apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"id": 7, "status": "done", "task": %q}`, task))
		}}.Start(t)
		dir := t.TempDir()
		session.Env.Journal = journal.New(dir, session.Label, session.Secrets)
		session.Env.Try(t.Context(), &check.Check{Run: func(_ context.Context, t *check.T) error {
			_, err := t.Note(journal.Entry{What: "job 7", Job: &journal.Job{ID: 7, Marker: "c123", Quoted: true}})
			return err
		}}, check.Attempt{})
		require.NoError(t, session.Env.Journal.Close())
		swept, err := session.CleanUp(t.Context(), dir)
		require.NoError(t, err)
		assert.Len(t, swept.Left, 1-want, task)
		assert.EqualValues(t, want, deletes.Load(), task)
	}
}
