package integration

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// verdicts is what a run of an example must find.
type verdicts struct {
	server string
	// quick chooses the checks that CI runs.
	quick []string
	// fail holds globs of checks, each of which fits one that fails. No other may fail, but those that fit sometimes.
	fail, sometimes []string
	// causes are among the findings.
	causes []string
}

func realVerdicts() []verdicts {
	return []verdicts{{
		server: "a2a-python",
		quick:  []string{"a2a.validation/*", "a2a.context/*", "a2a.list/invalid-status-*", "a2a.subscribe/answered*"},
		fail: []string{
			"a2a.validation/part-empty-*", "a2a.context/answer-streaming-*", "a2a.list/invalid-status-*", "a2a.history/order-*",
			"a2a.version/every-method-*", "a2a.push.delivery/each-config-*", "a2a.push.delivery/deleted-*", "a2a.push.delivery/whole-life-*",
		},
		// The task of an empty part is malformed wherever it shows, and a subscription repeats a chunk now and then.
		sometimes: []string{"shape/SendMessage*", "shape/ListTasks*", "a2a.subscribe/joining-*", "a2a.subscribe/completed-*", "a2a.fan-out/completed-*"},
	}, {
		server: "a2a-js",
		quick:  []string{"a2a.card/*", "a2a.validation/*", "a2a.version/*", "a2a.errors/*"},
		fail: []string{
			"a2a.card/fields", "a2a.validation/no-content-*", "a2a.validation/every-send-*", "a2a.validation/part-empty-*", "a2a.validation/part-null-*",
			"a2a.validation/unknown-role-*", "a2a.validation/history-length-jsonrpc", "a2a.list/exact-*", "a2a.list/invalid-history-length-jsonrpc",
			"a2a.version/patch-*", "a2a.errors/envelope-no-*", "a2a.errors/envelope-wrong-type", "a2a.jsonrpc/invalid-request-jsonrpc",
		},
		sometimes: []string{"shape/GetAgentCard", "shape/SendMessage*", "shape/GetTask*", "shape/ListTasks*"},
	}, {
		server:    "kinto",
		quick:     []string{"*/__version__", "*/create_account", "*/get_buckets", "inferred.paging/*"},
		fail:      []string{"shape/__version__", "inferred.server-error/create_account", "inferred.server-error/get_buckets"},
		sometimes: []string{"inferred.server-error/*", "shape/get_permissionss", "inferred.etag/*"},
		causes:    []string{"500 for an odd header.If-Match", "500 for an odd header.Content-Type", "500 for an odd body.password", "500 for an odd body.data"},
	}, {
		server:    "langgraph",
		quick:     []string{"*/create_thread_threads_post", "*/create_cron_runs_crons_post", "inferred.refused-write/patch_cron_*"},
		fail:      []string{"shape/create_thread_threads_post", "shape/create_cron_runs_crons_post", "inferred.refused-write/patch_cron_*"},
		sometimes: []string{"shape/*", "inferred.server-error/*", "inferred.resume/join_thread_*", "job.*/*"},
		causes:    []string{"500 for an odd body.timezone", "500 for an odd header.X-Request-Id"},
	}, {
		server:    "opencode",
		quick:     []string{"*/session.list", "*/path.get"},
		fail:      []string{"shape/session.list"},
		sometimes: []string{"shape/*", "inferred.server-error/*", "model.stop/remove*", "model.failure/unfinished", "model.failure/stall*"},
		causes:    []string{"500 for an odd query.directory", "500 for an odd query.workspace"},
	}, {
		server:    "prefect",
		quick:     []string{"*/create_flow_flows__post", "*/read_flows_flows_filter_post"},
		fail:      []string{"shape/create_flow_flows__post", "shape/read_flows_flows_filter_post"},
		sometimes: []string{"shape/*", "inferred.server-error/*", "inferred.paging/read_block_documents_*", "inferred.paging/read_concurrency_limits_*"},
	}}
}

func fitsAny(globs []string, id string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { fits, _ := path.Match(glob, id); return fits })
}

func (c checked) causes() []string {
	causes := map[string]bool{}
	for _, check := range c.Checks {
		for _, finding := range check.Findings {
			causes[finding.Cause] = true
		}
	}
	return slices.Sorted(maps.Keys(causes))
}

func (c checked) operations() int {
	names := map[string]bool{}
	for _, pair := range c.Coverage {
		names[pair.Operation] = true
	}
	return len(names)
}

func TestBedVerdictsAreTheTrueOnes(t *testing.T) {
	for _, want := range realVerdicts() {
		t.Run(want.server, func(t *testing.T) {
			args := []string{"run", "--writes"}
			if !wholeBed() {
				for _, glob := range want.quick {
					args = append(args, "--only", glob)
				}
			}
			run, output := newBed(t, want.server).judged(args...)

			assert.Empty(t, run.having("error"))
			failed := run.having("fail")
			for id, reason := range failed {
				metServerError := strings.Contains(reason, "(inferred.server-error/") && fitsAny(want.sometimes, "inferred.server-error/any")
				assert.True(t, metServerError || fitsAny(slices.Concat(want.fail, want.sometimes), id), "%s fails: %s", id, reason)
			}
			for _, check := range run.Checks {
				if fitsAny(want.fail, check.ID) {
					assert.Contains(t, failed, check.ID)
				}
			}
			for _, glob := range want.fail {
				found := slices.ContainsFunc(slices.Collect(maps.Keys(failed)), func(id string) bool { return fitsAny([]string{glob}, id) })
				assert.True(t, found || !wholeBed(), "nothing like %s ran", glob)
			}
			assert.NotEmpty(t, failed)
			assert.LessOrEqual(t, strings.Count(output, "\n"), 320, "300 of the report, and its progress")
			assert.Subset(t, run.causes(), want.causes)
			t.Logf("\n| %s | %d of %d | %d | %d | %.0f s |", want.server, len(run.Runs[0].Succeeded), run.operations(), len(run.having("pass")), len(failed), run.Runs[0].Seconds)
		})
	}
}
