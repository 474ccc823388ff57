package judge_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

// entry is a GET as a browser saves it, at a millisecond.
func entry(ms int, url, headers, reply string) string {
	return fmt.Sprintf(`{"startedDateTime":"2026-03-01T10:00:00.%03dZ","time":1.6,"timings":{"wait":1.6},"request":{"method":"GET","url":%q,"headers":[%s]},
		"response":{"status":200,"headers":[{"name":"content-type","value":"application/json"}],"content":{"text":%q}}}`, ms, url, headers, reply)
}

const token = `{"name":"authorization","value":"Bearer a-real-token"}`

func verify(t *testing.T, entries ...string) results.Run {
	path := filepath.Join(t.TempDir(), "browser.har")
	require.NoError(t, os.WriteFile(path, []byte(`{"log":{"entries":[`+strings.Join(entries, ",")+`]}}`), 0o600))
	run, err := apptest.Watching(t, "https://shop.test/api").Verify(t.Context(), []string{path})
	require.NoError(t, err)
	return run
}

func TestEntriesAreJudgedInTheOrderOfTheirTimes(t *testing.T) {
	run := verify(t,
		entry(101, "https://shop.test/api/orders?page_token=2", token, `{}`),
		entry(100, "https://shop.test:443/api/orders", token, `{"next_page_token":"2"}`),
		entry(102, "https://other.test/orders", token, `[]`))
	assert.Empty(t, apptest.Findings(run))
	assert.Equal(t, 2, run.Coverage[0].Seen)
}

func TestCredentialsThatABrowserLeftOutBlameNobody(t *testing.T) {
	bare := entry(1, "https://shop.test/api/orders", "", `{}`)
	found := apptest.Findings(verify(t, bare))
	require.Len(t, found, 1)
	assert.Contains(t, found[0], "warn recording: no request has credentials")

	found = apptest.Findings(verify(t, bare, entry(9, "https://shop.test/api/orders", token, `{}`)))
	require.Len(t, found, 1)
	assert.Contains(t, found[0], "fail client.request/list: client: the request has no bearer")
}

func TestTheServersFaultsAndDriftAreItsOwnAndMasked(t *testing.T) {
	run := verify(t,
		entry(1, "https://shop.test/api/orders", token, `{"next_page_token":["a-real-token"]}`),
		entry(9, "https://shop.test/api/orders", token, `{"total":1}`))
	found := apptest.Findings(run)
	require.Len(t, found, 1)
	assert.Contains(t, found[0], "fail shape/list: server: body.next_page_token")
	assert.NotContains(t, fmt.Sprint(run), "a-real-token")
	require.Len(t, run.Notices, 1)
	assert.Contains(t, run.Notices[0].Reason, `"total" is not in the contract`)
}

func TestARecordingOfAnotherAPIGivesNoVerdict(t *testing.T) {
	run := verify(t, entry(1, "https://shop.test/index.html", "", `{}`))
	verdict, reasons := run.Judge()
	assert.Equal(t, results.Inconclusive, verdict)
	assert.Contains(t, reasons[0], "no call was for an operation")
}

// BenchmarkVerify500MB reports all the memory that the process took from the system.
func BenchmarkVerify500MB(b *testing.B) {
	const size = 500 << 20
	file, err := os.Create(filepath.Join(b.TempDir(), "large.har"))
	require.NoError(b, err)
	out := bufio.NewWriter(file)
	fmt.Fprint(out, `{"log":{"entries":[`)
	for n, written := 0, 0; written < size; n++ {
		more, _ := fmt.Fprint(out, entry(n%1000, "https://shop.test/orders", token, fmt.Sprintf(`{"next_page_token":"%d","text":"%04000d"}`, n, n)), ",")
		written += more
	}
	fmt.Fprint(out, entry(0, "https://shop.test/orders", token, "{}"), "]}}")
	require.NoError(b, out.Flush())
	require.NoError(b, file.Close())
	b.SetBytes(size)
	for b.Loop() {
		run, err := apptest.Watching(b, "https://shop.test").Verify(b.Context(), []string{file.Name()})
		require.NoError(b, err)
		require.Empty(b, apptest.Findings(run))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB")
}
