package proxy_test

import (
	"bufio"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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

// BenchmarkStreams holds 5,000 open, and then passes an event down each. The client and the server are in this
// process too, so it needs some 20,100 descriptors, and its memory is that of all three.
func BenchmarkStreams(b *testing.B) {
	const streams = 5000
	for b.Loop() {
		release := make(chan struct{})
		s := open(b, harness.ProxyOptions{}, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			select {
			case <-release:
				fmt.Fprint(w, "data: {\"n\":1}\n\n")
			case <-r.Context().Done():
			}
		})
		before := liveMiB()
		responses := make([]*http.Response, streams)
		for n := range responses {
			var err error
			responses[n], err = s.send("GET", fmt.Sprint(s.URL(), "/feed/", n), "") //nolint:bodyclose // below
			require.NoError(b, err)
		}
		b.ReportMetric((liveMiB()-before)*1024/streams, "KiB/stream")
		close(release)
		for _, response := range responses {
			line, err := bufio.NewReader(response.Body).ReadString('\n')
			require.NoError(b, err)
			require.Equal(b, "data: {\"n\":1}\n", line)
			require.NoError(b, response.Body.Close())
		}
		require.Empty(b, s.findings())
	}
}
