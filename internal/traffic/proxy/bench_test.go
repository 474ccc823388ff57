package proxy_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
)

func liveMiB() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc+memory.StackInuse) / (1 << 20)
}

func (s shop) order(base string, n int) time.Duration {
	started := time.Now()
	status, _, _, err := s.whole("POST", base+"/orders", fmt.Sprintf(`{"item":"%d"}`, n), "Idempotency-Key", fmt.Sprint(n))
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, status)
	return time.Since(started)
}

// BenchmarkAddedLatency makes each call directly and through the proxy, in turn.
func BenchmarkAddedLatency(b *testing.B) {
	s := open(b, harness.ProxyOptions{}, replyJSON)
	var direct, proxied []time.Duration
	for n := 0; b.Loop(); n++ {
		direct, proxied = append(direct, s.order(s.server.URL, n)), append(proxied, s.order(s.URL(), n))
	}
	slices.Sort(direct)
	slices.Sort(proxied)
	b.ReportMetric(float64((proxied[len(proxied)/2] - direct[len(direct)/2]).Microseconds()), "µs-added-p50")
	require.Empty(b, s.findings())
}

// BenchmarkMillionExchanges gives each submit a key and a body of its own, which the rules must remember.
func BenchmarkMillionExchanges(b *testing.B) {
	for b.Loop() {
		s := open(b, harness.ProxyOptions{}, replyJSON)
		for n := 1; n <= 1_000_000; n++ {
			if s.order(s.URL(), n); n == 100_000 || n == 1_000_000 {
				b.ReportMetric(liveMiB(), fmt.Sprint("MiB-after-", n))
			}
		}
		require.Empty(b, s.findings())
	}
}

const (
	streams = 5000
	// peersVariable makes the test binary the client and the server of BenchmarkStreams.
	peersVariable = "CONFORM_STREAM_PEERS"
)

// BenchmarkStreams holds 5,000 open, and then passes an event down each. Both ends are in another process, so the
// memory is the proxy's.
func BenchmarkStreams(b *testing.B) {
	for b.Loop() {
		peers := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=StreamPeers", "-test.benchtime=1x")
		peers.Env = append(os.Environ(), peersVariable+"=1")
		tell, err := peers.StdinPipe()
		require.NoError(b, err)
		output, err := peers.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, peers.Start())
		lines := bufio.NewScanner(output)
		require.True(b, lines.Scan())
		proxied, err := apptest.Watching(b, lines.Text()).StartProxy(b.Context(), harness.ProxyOptions{Listen: ":0"})
		require.NoError(b, err)
		before := liveMiB()
		fmt.Fprintln(tell, proxied.URL())
		require.True(b, lines.Scan())
		require.Equal(b, "open", lines.Text())
		b.ReportMetric((liveMiB()-before)*1024/streams, "KiB/stream")
		fmt.Fprintln(tell, "go")
		require.NoError(b, peers.Wait())
		require.Empty(b, apptest.Findings(proxied.Finish(b.Context(), nil)))
	}
}

func BenchmarkStreamPeers(b *testing.B) {
	if os.Getenv(peersVariable) == "" {
		b.Skip("it is the other process of BenchmarkStreams")
	}
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-release
		fmt.Fprint(w, "data: {\"n\":1}\n\n")
	}))
	fmt.Println(server.URL)
	told := bufio.NewScanner(os.Stdin)
	require.True(b, told.Scan())
	s, responses := shop{t: b, client: &http.Client{}}, make([]*http.Response, streams)
	for n := range responses {
		var err error
		responses[n], err = s.send("GET", fmt.Sprint(told.Text(), "/feed/", n), "") //nolint:bodyclose // below
		require.NoError(b, err)
	}
	fmt.Println("open")
	told.Scan()
	close(release)
	for _, response := range responses {
		text, err := io.ReadAll(response.Body)
		require.NoError(b, errors.Join(err, response.Body.Close()))
		require.Equal(b, "data: {\"n\":1}\n\n", string(text))
	}
}
