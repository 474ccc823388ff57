package binding_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

// edited is the mock's config with one text replaced.
func edited(t *testing.T, old, with string) string {
	require.Contains(t, mockjob.Config(), old)
	return "timeouts: {settle: 300ms, run: 2s}\n" + strings.Replace(mockjob.Config(), old, with, 1)
}

func TestABlockThatDoesNotFitTheContractIsRefused(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string][2]string{
		`job.get: the contract has no operation "getExprt"; did you mean "getExport"?`: {"call: getExport", "call: getExprt"},
		`job.cancel: cancelExport needs a value for "export" under path`:               {"cancelExport, path: *export", "cancelExport, path: *folder"},
		`job.list: listExports has no path parameter "export"`:                         {"listExports, path: *folder", "listExports, path: {folder: a, export: b}"},
		`job.remove reads neither {{ id }}`:                                            {"deleteExport, path: *export", "deleteExport, path: {folder: a, export: b}"},
		`unknown variable "promt"`:                                                     {"{{ prompt }}", "{{ promt }}"},
		`job.id is an expression`:                                                      {"id: body.id", `id: "{{ body.id }}"`},
		`"done" is under both`:                                                         {"failed: [error]", "failed: [done]"},
		`unknown key "canceled"; did you mean "cancelled"?`:                            {"cancelled:", "canceled:"},
		`the key "state" is missing`:                                                   {"  state: body.status\n", ""},
		`never reads {{ cursor }}`:                                                     {`after: "{{ cursor }}", `, ""},
		`no check uses the promise "one_at_time"`:                                      {"one_at_a_time", "one_at_time"},
	} {
		dir := t.TempDir()
		options := harness.Options{Spec: filepath.Join(dir, "api.yaml"), Config: filepath.Join(dir, "conform.yaml"), Offline: true}
		require.NoError(t, os.WriteFile(options.Spec, mockjob.Contract, 0o600))
		require.NoError(t, os.WriteFile(options.Config, []byte(edited(t, edit[0], edit[1])), 0o600))
		_, err := harness.Load(t.Context(), options)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "conform.yaml:", "it names the line")
	}
}

func TestABlockThatDoesNotFitAReplyNamesItsKeyAndShowsTheReply(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ check, old, with, key, reply string }{
		{"job.final/succeeded", "id: body.id", "id: body.uid", "job.id is body.uid", `"status":"queued"`},
		{"job.final/succeeded", "state: body.status", "state: body.state", "job.state is body.state", `"revision"`},
		{"job.final/succeeded", "succeeded: [done]", "succeeded: [finished]", `job.states does not have "done"`, `"status":"done"`},
		{"job.final/succeeded", `{task: "{{ prompt }}"}`, "{}", "job.submit", "a task is needed"},
		{"job.final/succeeded", `&folder {folder: "{{ folder.id }}"}`, `&folder {folder: "{{ folder.uid }}"}`, "job.submit: path.folder gives nothing", `folder is {"id":"fld_`},
		{"job.final/succeeded", `export: "{{ id }}"`, `export: "x{{ id }}"`, "job.get", "not found"},
		{"job.final/approved", "job.token", "job.task", "job.answer", "wrong token"},
		{"job.list/pages", "rows: body.items", "rows: body.rows", "job.list.rows is body.rows", `"items"`},
		{"job.list/pages", "id: row.id", "id: row.uid", "job.list.id is row.uid", `"items"`},
		{"job.resume/last-event", "text: event.delta", "id: event.number", "job.events.id", `"status":"queued"`},
		{"job.resume/last-event", "call: exportEvents", "call: getExport", "job.events got", "no stream"},
	} {
		t.Run(c.key, func(t *testing.T) {
			t.Parallel()
			mock := mockjob.New()
			t.Cleanup(mock.Close)
			run, _ := apptest.Setup{Contract: string(mockjob.Contract), Config: edited(t, c.old, c.with), Handler: mock.ServeHTTP}.Run(t, c.check)
			assert.Equal(t, results.Error, run.Checks[0].Outcome)
			assert.Contains(t, run.Checks[0].Reason, c.key)
			assert.Contains(t, run.Checks[0].Reason, c.reply)
		})
	}
}

func TestTheBudgetCountsJobsAndNotTheirCopies(t *testing.T) {
	t.Parallel()
	mock := mockjob.New()
	t.Cleanup(mock.Close)
	setup := apptest.Setup{Contract: string(mockjob.Contract), Config: edited(t, "hooks:", "budget: {runs: 20}\nhooks:"), Handler: mock.ServeHTTP}
	run, err := setup.Run(t, "job.idempotency/at-once")
	require.NoError(t, err)
	assert.Equal(t, results.Pass, run.Checks[0].Outcome, run.Checks[0].Reason)
	assert.Equal(t, 4, run.RunsStarted)
	assert.Zero(t, mock.Left())
}

func TestAKeyWithAnotherBodyIsRefusedWhereTheContractSaysSo(t *testing.T) {
	t.Parallel()
	const promise = "A key that comes with another body is refused."
	for _, c := range []struct {
		said, fault string
		want        results.Outcome
	}{
		{promise, "", results.Pass},
		{promise, "key-takes-any-body", results.Fail},
		{"The same requestId with other content gets 422.", "key-takes-any-body", results.Fail},
		{"A key that comes with another body gives the first export. A busy folder is refused.", "key-takes-any-body", results.Skip},
	} {
		mock := mockjob.New(c.fault)
		t.Cleanup(mock.Close)
		setup := apptest.Setup{Contract: strings.Replace(string(mockjob.Contract), promise, c.said, 1), Config: edited(t, "", ""), Handler: mock.ServeHTTP}
		run, _ := setup.Run(t, "job.idempotency/other-body")
		assert.Equal(t, c.want, run.Checks[0].Outcome, run.Checks[0].Reason)
	}
}
