package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/target"
)

// servedAgent gives the flags that aim at the agent, whose model the command serves.
func servedAgent(t *testing.T, a *agent, more string) []string {
	port, err := target.FreePort(t.Context())
	require.NoError(t, err)
	a.model = "http://127.0.0.1:" + port
	server := httptest.NewServer(a.handler())
	t.Cleanup(server.Close)
	return []string{"--target", server.URL, "--config", agentConfig(t, "model: {tokens_per_second: 200, listen: '127.0.0.1:"+port+"'}\n"+more)}
}

func TestCapacityOfAnAgentThatRuns24AtOnce(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	config := agentConfig(t, fmt.Sprintf("target: {start: [%q, %s, '{{ port }}', '{{ model.url }}', '24']}\n", self, agentCommand)+
		"model: {tokens_per_second: 10}\nrecipes: {chatty: {script: [{say: a b c d e f g h i j}]}}\n")
	run := runProcess(t, t.TempDir(), nil, "capacity", "live-runs", "--by", "concurrency", "--config", config, "--duration", "1s", "--slo", "first text.p90<200ms")
	require.Equal(t, 0, run.status, run.output)
	assert.InDelta(t, 26, run.Capacity.Concurrency, 4, run.output)
	assert.Equal(t, "first text.p90<200ms", run.Capacity.LimitedBy)
	assert.Positive(t, run.Load.Target.PeakMemoryMiB)
	assert.Positive(t, run.Load.Target.CPUSeconds)
	assert.Regexp(t, `(?m)^20 at once for .* first text.p90 .* memory .* MiB  held  \(at least \d+s left\)$`, run.output)
	for _, text := range []string{"What rose with it", "queueing: time to model", "</i> threshold", "</i> knee"} {
		assert.Contains(t, run.written(t), text)
	}
}

func TestEventLagIsTheTargetsOwnShare(t *testing.T) {
	t.Parallel()
	const line = "load live-runs --iterations 4 --rate 20 --target-metrics /metrics --slo"
	held := runLine(t.Context(), t, line, append([]string{"event lag.p90<30ms"}, servedAgent(t, &agent{hold: 70 * time.Millisecond}, "")...)...)
	assert.NotEqual(t, 0, held.status, held.output)
	assert.GreaterOrEqual(t, held.Load.Thresholds[0].Value, 70.0)
	assert.EqualValues(t, 400, stepOf(t, held.Load, "event lag").Count)
	assert.EqualValues(t, 4, stepOf(t, held.Load, "first text").Count)
	assert.Equal(t, 300.0, held.Load.Target.PeakMemoryMiB)
	assert.InDelta(t, 0.5, held.Load.Target.Cores, 0.2)

	for _, prompt := range []*agent{{}, {whole: true}, {cutAt: 30}} {
		run := runLine(t.Context(), t, line, append([]string{"event lag.p50<30ms"}, servedAgent(t, prompt, "")...)...)
		assert.Equal(t, 0, run.status, run.output)
	}
}

func TestEveryWordOfALiveRunIsChecked(t *testing.T) {
	t.Parallel()
	at := func(place int, change func(string) string) func(int, string) string {
		return func(n int, word string) string {
			if n == place {
				return change(word)
			}
			return word
		}
	}
	lose := func(string) string { return "" }
	said, rest := "", ""
	for want, change := range map[string]func(int, string) string{
		"begins at the model's word 2":             at(1, lose),
		"goes from the model's word 49 to word 51": at(50, lose),
		"stops at word 99 of the model's 100":      at(100, lose),
		"has the model's word 7 again":             at(7, func(word string) string { return word + word }),
		"garbled":                                  at(7, func(word string) string { return strings.Replace(word, "of100", "of101", 1) }),
		"is another job's": at(7, func(string) string {
			return llm.TimedWord{Number: 7, Total: 100, Sent: time.Now(), Called: time.Now().Add(-time.Second)}.Text("other")
		}),
		"no event of job":  func(int, string) string { return "Something else." },
		"legal: own words": at(7, func(word string) string { return "Well," + strings.TrimSpace(word) }),
		"legal: all so far": func(_ int, word string) string {
			said += word
			return said
		},
		"legal: split": func(n int, word string) string {
			if word, rest = rest+word, word[9:]; n == 100 {
				return word
			}
			return strings.TrimSuffix(word, rest)
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			run := runLine(t.Context(), t, "load live-runs --iterations 1", servedAgent(t, &agent{change: change}, "timeouts: {settle: 1s}\n")...)
			if strings.HasPrefix(want, "legal") {
				assert.Equal(t, 0, run.status, run.output)
				return
			}
			assert.Equal(t, want != "no event of job", run.status == 1, run.output)
			require.NotEmpty(t, run.Load.Causes)
			assert.Contains(t, run.Load.Causes[0].Reason, want)
		})
	}
}

func TestLiveRunsShardWithTheModelApart(t *testing.T) {
	t.Parallel()
	a := &agent{}
	flags := servedAgent(t, a, "")
	model := llm.New(llm.Options{TokensPerSecond: 500})
	_, err := model.Listen(t.Context(), strings.TrimPrefix(a.model, "http://"))
	require.NoError(t, err)
	defer func() { _ = model.Close() }()
	var files []string
	for shard := range 2 {
		run := runLine(t.Context(), t, fmt.Sprintf("load live-runs --iterations 5 --rate 20 --shard %d/2", shard), flags...)
		require.Equal(t, 0, run.status, run.output)
		files = append(files, filepath.Join(run.dir, "results.json"))
	}
	merged := runLine(t.Context(), t, "report", files...)
	assert.EqualValues(t, 5, merged.Load.Right)
	assert.EqualValues(t, 500, stepOf(t, merged.Load, "event lag").Count)
}

func TestLiveRunsOfTheBuiltInSuites(t *testing.T) {
	forEachSuite(t, func(t *testing.T, suite string) {
		run := runLine(t.Context(), t, "load live-runs --iterations 6 --rate 20 --suite "+suite)
		require.Equal(t, 0, run.status, run.output)
		assert.EqualValues(t, 6, run.Load.RunsCompleted)
		assert.EqualValues(t, 6, stepOf(t, run.Load, "first text").Count)
	})
}

func TestFlagsThatDoNotGoTogetherAreRefused(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"capacity mixed --slo p99<1s --by users":                          "--by takes",
		"capacity mixed --slo p99<1s --by concurrency --max-rate 5":       "sets no rate",
		"capacity mixed --slo p99<1s --start-concurrency 5":               "goes with --by concurrency",
		"load mixed --iterations 0":                                       "--iterations takes",
		"load mixed --iterations 5 --rate 1..9":                           "--duration",
		"load mixed --iterations 5 --warm-up -1s":                         "--warm-up takes",
		"load mixed --iterations 5 --stop-early":                          "needs a threshold",
		"load mixed --iterations 5 --stop-early --slo p99<1s --shard 0/2": "all shards together",
		"load open-streams --iterations 5":                                "holds its streams",
		"load mixed --iterations 5 --target-metrics /no-such-page":        "--target-metrics: it answered 404",
	} {
		run := runLine(t.Context(), t, line)
		assert.Equal(t, 2, run.status, line)
		assert.Contains(t, run.output, want)
	}
}

func TestLoadPutsUpWithWhatTheBaselineLists(t *testing.T) {
	t.Parallel()
	dir, body := t.TempDir(), atomic.Value{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { apptest.Always(body.Load().(string))(w, r) }))
	defer server.Close()
	flags := []string{"--target", server.URL, "--spec", writeTemp(t, "api.yaml", apptest.Things), "--baseline", filepath.Join(dir, "known.json")}
	body.Store(`{"size": "big"}`)
	runLine(t.Context(), t, "run --only shape/list --update-baseline", flags...)
	known := runLine(t.Context(), t, "load list --iterations 3", flags...)
	assert.Equal(t, 0, known.status, known.output)
	assert.Contains(t, known.written(t), "known in the baseline")
	body.Store(`{"size": "big", "kind": 7}`)
	assert.Equal(t, 1, runLine(t.Context(), t, "load list --iterations 3", flags...).status)
}
