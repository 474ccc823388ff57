package main

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

// capabilitiesCheck is a client: this command, making one check's calls at CONFORM_URL.
func capabilitiesCheck(t *testing.T, then string) []string {
	self, err := os.Executable()
	require.NoError(t, err)
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell")
	}
	return []string{"--", "sh", "-c", `"$0" run --target "$CONFORM_URL" --only shape/capabilities --out inner; ` + then, self}
}

func TestProxyEndsWithItsCommand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	proxy := func(then string, flags ...string) finished {
		return runProcess(t, dir, nil, append(append([]string{"proxy"}, flags...), capabilitiesCheck(t, then)...)...)
	}
	passed := proxy("true", "--record", "traffic.har")
	require.Equal(t, 0, passed.status, passed.output)
	assert.Equal(t, results.Client, passed.check(t, "client.request/capabilities").Party)
	assert.Equal(t, results.Skip, passed.check(t, "client.resume/last-event-id").Outcome)
	assert.True(t, passed.seen("capabilities", "200"))
	assert.NotContains(t, passed.written(t), mockworker.DefaultToken)

	recorded := runProcess(t, dir, nil, "verify", "traffic.har", "--update-baseline")
	require.Equal(t, 0, recorded.status, recorded.output)
	assert.Equal(t, passed.having(results.Pass), recorded.having(results.Pass))

	failed := proxy("exit 3", "--baseline", "conform-baseline.json")
	assert.Equal(t, 2, failed.status)
	assert.Contains(t, failed.output, "the command failed: exit status 3")
}

func TestProxyAndVerifyRefuseBadInput(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	config := writeTemp(t, "conform.yaml", "parallel: 1")
	for want, args := range map[string][]string{
		"choose another address": {"proxy", "--listen", taken.Addr().String()},
		"command cannot start":   {"proxy", "--", "./absent"},
		"put -- before":          {"proxy", "npm", "test"},
		"would overwrite":        {"proxy", "--config", config, "--record", config},
		"is no HAR file":         {"verify", config},
		"name a HAR file":        {"verify"},
	} {
		run := runProcess(t, t.TempDir(), nil, args...)
		assert.Equal(t, 2, run.status, want)
		assert.Contains(t, run.output, want)
	}
}

func TestARunThroughTheProxyHasTheSameOutcomes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	proxy := process(t, dir, nil, "proxy")
	output, err := proxy.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, proxy.Start())
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	var ready readyLine
	require.NoError(t, json.Unmarshal(lines.Bytes(), &ready))

	direct := runLine(t.Context(), t, "run")
	through := runLine(t.Context(), t, "run --target "+ready.URL, "--config", writeTemp(t, "conform.yaml", string(mockworker.Config())))
	require.Equal(t, 0, through.status, through.output)
	assert.Equal(t, direct.having(results.Pass), through.having(results.Pass))

	require.NoError(t, proxy.Process.Signal(os.Interrupt))
	for lines.Scan() { // to the end of its report
	}
	_ = proxy.Wait()
	assert.Equal(t, 1, proxy.ProcessState.ExitCode(), "the checks send bad requests on purpose")
	watched, err := results.Read(filepath.Join(dir, "conform-report", "results.json"))
	require.NoError(t, err)
	for _, c := range watched.Checks {
		assert.False(t, c.Party == results.Server && c.Outcome == results.Fail, "%s: %s", c.ID, c.Reason)
	}
}
