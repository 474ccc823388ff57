//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target"
)

func benchProcess(b *testing.B, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(b, err)
	command := exec.CommandContext(b.Context(), self, args...)
	command.Dir, command.Env = b.TempDir(), []string{"CONFORM_TOKEN=benchmark-token"}
	return command
}

// BenchmarkFullRun is `conform run` as a process, with its mock inside it.
func BenchmarkFullRun(b *testing.B) {
	var peak int64
	for b.Loop() {
		command := benchProcess(b, "run")
		require.NoError(b, command.Run())
		peak = max(peak, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(float64(peak)/1024, "peak-MiB")
}

// BenchmarkLiveRuns is one process that is the client and the model of 5,000 live runs, at 5 words a second each.
func BenchmarkLiveRuns(b *testing.B) {
	for b.Loop() {
		agent := &agent{}
		server := httptest.NewServer(agent.handler())
		port, err := target.FreePort(b.Context())
		require.NoError(b, err)
		agent.model = "http://127.0.0.1:" + port
		config := agentConfig(b, "target: {url: "+server.URL+"}\nmodel: {tokens_per_second: 5, listen: '127.0.0.1:"+port+"'}\ntimeouts: {scale: 4}\n")
		command := benchProcess(b, "load", "live-runs", "--config", config, "--rate", "max", "--max-in-flight", "5000", "--warm-up", "20s", "--duration", "20s")
		output, err := command.CombinedOutput()
		require.NoError(b, err, string(output))
		file, err := results.Read(filepath.Join(command.Dir, "conform-report", "results.json"))
		require.NoError(b, err)
		b.ReportMetric(float64(agent.peak.Load()), "live-runs")
		b.ReportMetric(stepOf(b, file.Load, "event lag").Latency.P99, "ms-lag-p99")
		b.ReportMetric(file.Load.Generator.CPUSeconds, "cpu-s")
		b.ReportMetric(float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
		server.Close()
	}
}

// BenchmarkFirstRequest is the time from the start of the process until its first request arrives.
func BenchmarkFirstRequest(b *testing.B) {
	var total time.Duration
	for b.Loop() {
		first := make(chan time.Time, 16)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			first <- time.Now()
			w.WriteHeader(http.StatusUnauthorized)
		}))
		started := time.Now()
		require.Error(b, benchProcess(b, "run", "--target", server.URL).Run())
		total += (<-first).Sub(started)
		server.Close()
	}
	b.ReportMetric(float64(total.Milliseconds())/float64(b.N), "ms-to-first-request")
}
