//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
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
