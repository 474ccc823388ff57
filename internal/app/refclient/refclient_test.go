package refclient_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/app/refclient"
	"github.com/conform/conform/internal/app/selftest"
	"github.com/conform/conform/internal/outcome/results"
)

// eachSeed calls try with a harness for each seed, of the provocations and of the mock, and each case. The calls of
// a few seeds run at once, since they mostly wait out Retry-After. CONFORM_SEEDS asks for more than one.
func eachSeed[C any](t *testing.T, cases []C, try func(h harness.Harness, c C)) {
	t.Parallel()
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("CONFORM_SEEDS"), "1"))
	require.NoError(t, err)
	loaded, err := harness.Load(t.Context(), harness.Options{NoConfig: true, Watching: true, LookupEnv: func(string) (string, bool) { return "", false }})
	require.NoError(t, err)
	if testing.Short() {
		cases = cases[:6]
	}
	var running sync.WaitGroup
	slots := make(chan struct{}, 24)
	for seed := range uint64(seeds) {
		h := *loaded
		h.Options.Seed, h.Options.MockOptions.Seed = seed+1, seed
		for _, c := range cases {
			slots <- struct{}{}
			running.Go(func() {
				try(h, c)
				<-slots
			})
		}
	}
	running.Wait()
}

// liveAndRecorded gives the proxy's run, and then that of its recording.
func liveAndRecorded(t *testing.T, h harness.Harness, habits ...refclient.Habit) []results.Run {
	path := filepath.Join(t.TempDir(), "traffic.har")
	live, err := selftest.ProxyClient(t.Context(), h, harness.ProxyOptions{Provoke: true, Record: path}, habits...)
	assert.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(live.Doubts), "deadline", "seed %d %v", h.Options.Seed, habits)
	recorded, err := h.Verify(t.Context(), []string{path})
	assert.NoError(t, err)
	return []results.Run{live, recorded}
}

func TestNoLegalClientIsBlamed(t *testing.T) {
	cases := [][]refclient.Habit{
		nil, {"gives-up", "one-body"}, {"has-no-keys", "one-body"}, {"has-no-keys", "sends-twice"}, {"gives-up", "reads-twice"},
		{"works-in-parallel", "one-body", "sends-twice"},
	}
	for _, habit := range refclient.Legal() {
		cases = append(cases, []refclient.Habit{habit})
	}
	eachSeed(t, cases, func(h harness.Harness, habits []refclient.Habit) {
		for _, run := range liveAndRecorded(t, h, habits...) {
			name := fmt.Sprint(run.Command, " seed ", h.Options.Seed, habits)
			assert.Empty(t, run.Doubts, name)
			for _, c := range run.Checks {
				if habits == nil || c.Outcome != results.Skip {
					assert.Equal(t, results.Pass, c.Outcome, "%s: %s: %s", name, c.ID, c.Reason)
				}
			}
			if habits != nil {
				continue
			}
			assert.Empty(t, run.Warnings, name)
			if run.Command == "proxy" {
				assert.Len(t, strings.Split(run.Provoked, ", "), 11, "%s meets each kind: %s", name, run.Provoked)
				assert.NotRegexp(t, `[a-z] 1\b`, run.Provoked, "%s meets each more than once", name)
			}
		}
	})
}

func TestEachFaultIsCaughtAndNoServerIsBlamed(t *testing.T) {
	eachSeed(t, refclient.Faults(), func(h harness.Harness, fault refclient.Fault) {
		for _, run := range liveAndRecorded(t, h, fault.Habit) {
			name := fmt.Sprint(run.Command, " seed ", h.Options.Seed, " ", fault.Habit)
			if run.Command == "proxy" || !fault.Warning { // a recording does not say that the tests failed
				assert.NotEmpty(t, selftest.Caught(run, fault).CaughtBy, "%s: %v", name, run.Warnings)
			}
			assert.False(t, slices.ContainsFunc(run.Checks, func(c results.Check) bool { return c.Party == results.Server && c.Outcome == results.Fail }), name)
		}
	})
}
