package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEmptyTargetIsNoSilentPass(t *testing.T) {
	t.Parallel()
	config := writeTemp(t, "conform.yaml", `target: {url: ""}`)
	warned := runLine(t.Context(), t, "run --only shape/runsGet --config "+config)
	assert.Contains(t, warned.output, "target.url is empty")
	for _, command := range []string{"run", "explore", "load runsGet --rate 1 --duration 1s"} {
		refused := runLine(t.Context(), t, command+" --no-mock --config "+config)
		assert.Equal(t, 2, refused.status, command)
		assert.Contains(t, refused.output, "--no-mock forbids", command)
	}
}

func TestAHostHeaderIsNotHandedToAProxy(t *testing.T) {
	t.Parallel()
	var proxied atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { proxied.Add(1) }))
	t.Cleanup(proxy.Close)
	env := []string{"HTTP_PROXY=" + proxy.URL, "NO_PROXY=", "no_proxy=", "CONFORM_TOKEN=a-long-enough-token"}
	run := runProcess(t, t.TempDir(), env, "run", "--target", "http://worker.invalid", "-H", "Host: other.invalid")
	assert.Equal(t, 2, run.status)
	assert.Contains(t, run.output, "Host")
	assert.Zero(t, proxied.Load())
}

func TestSkippedVerificationAndOperationsThatNeverSucceededAreStated(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	spec := writeTemp(t, "openapi.yaml", `{openapi: 3.1.0, info: {title: T, version: "1"}, paths: {/a: {get: {responses: {"200": {description: A}, "404": {description: B}}}}}}`)
	run := runLine(t.Context(), t, "run --spec "+spec+" --target "+server.URL+" --config "+writeTemp(t, "conform.yaml", "target: {tls: {insecure: true}}"))
	require.Equal(t, 0, run.status, run.output)
	assert.Regexp(t, "Verdict: .*1 operation never succeeded", run.output)
	assert.Regexp(t, "TLS.* not verified", run.output)
}

func TestAClosedPipeOrAHangUpStillCleansUpAndReports(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it has no SIGHUP")
	}
	for _, hangUp := range []bool{true, false} {
		worker, dir := watchWorker(t), t.TempDir()
		command := process(t, dir, nil, append([]string{"load", "open-streams", "--rate", "20", "--duration", "30s"}, worker.flags...)...)
		pipe, err := command.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		require.Eventually(t, func() bool { return worker.requests.Load() > 8 }, time.Minute, time.Millisecond)
		if hangUp {
			require.NoError(t, command.Process.Signal(syscall.SIGHUP))
		} else {
			require.NoError(t, pipe.Close())
		}
		require.ErrorContains(t, command.Wait(), "exit status 2")
		assert.Empty(t, worker.holdings(t))
		assert.FileExists(t, filepath.Join(dir, "conform-report", "results.json"))
	}
}

func TestCapacityBisectsOnAGatewaysPages(t *testing.T) {
	t.Parallel()
	var bySecond sync.Map
	flags := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if calls, _ := bySecond.LoadOrStore(time.Now().Unix(), new(atomic.Int64)); calls.(*atomic.Int64).Add(1) <= 30 {
			mock.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	run := runLine(t.Context(), t, "capacity modelsList --start-rate 40 --max-rate 40 --duration 1s --slo error_rate<1%", flags...)
	require.NotNil(t, run.File, run.output)
	assert.Positive(t, run.Runs[0].Capacity.Rate, run.output)
	assert.Less(t, run.Runs[0].Capacity.Rate, 40.0, run.output)
}

func TestARestartsStateIsMadeAgainAfterALostWrite(t *testing.T) {
	t.Parallel()
	var lost atomic.Bool
	flags := servedWorker(t, "", func(w http.ResponseWriter, r *http.Request, mock http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "plan_review") || lost.Swap(true) {
			mock.ServeHTTP(w, r)
			return
		}
		mock.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	run := runLine(t.Context(), t, "run --only durable.approvals/plan-review --only durable.runs", flags...)
	assert.Equal(t, 0, run.status, run.output)
	assert.Contains(t, run.output, "check run again")
}
