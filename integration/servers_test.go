package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// checked is the part of results.json that these tests read.
type checked struct {
	Checks []struct {
		ID, Outcome, Reason string
		Findings            []struct {
			Cause, Operation, Reason string
			Status                   int
		}
	}
	Runs []struct {
		Succeeded, Left []string
		Seconds         float64
	}
	Warnings []struct{ ID, Reason string }
	Coverage []struct {
		Operation, Status string
		Seen              int
	}
	Load struct{ Iterations, Right, Violations int }
}

func (w *workspace) check(status int, args ...string) checked {
	w.t.Helper()
	w.t.Log(w.run(status, "conform", args...))
	var results checked
	require.NoError(w.t, json.Unmarshal([]byte(w.read("conform-report/results.json")), &results))
	return results
}

func (c checked) having(outcome string) map[string]string {
	reasons := map[string]string{}
	for _, check := range c.Checks {
		if check.Outcome == outcome {
			reasons[check.ID] = check.Reason
		}
	}
	return reasons
}

func (c checked) seen() []string {
	var pairs []string
	for _, pair := range c.Coverage {
		if pair.Seen > 0 {
			pairs = append(pairs, pair.Operation+" "+pair.Status)
		}
	}
	return pairs
}

func (c checked) warnings() string {
	var text strings.Builder
	for _, warning := range c.Warnings {
		fmt.Fprintf(&text, "%s: %s\n", warning.ID, warning.Reason)
	}
	return text.String()
}

func example(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join(root, "examples", name, "conform.yaml"))
	require.NoError(t, err)
	return path
}

func freeAddress(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// serve runs a server until the test ends, and waits until the URL answers.
func (w *workspace) serve(ready, program string, args ...string) {
	command := w.command(program, args...)
	command.Stderr = w.t.Output()
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // so that it ends its own workers
	command.WaitDelay = 10 * time.Second
	require.NoError(w.t, command.Start())
	w.t.Cleanup(func() { _ = command.Wait() })
	require.Eventually(w.t, func() bool {
		request, _ := http.NewRequestWithContext(w.t.Context(), http.MethodGet, ready, nil)
		reply, err := http.DefaultClient.Do(request)
		return err == nil && reply.Body.Close() == nil && reply.StatusCode < 500
	}, time.Minute, 20*time.Millisecond)
}

func TestAlertmanagersDeparturesAreReportedAndNothingElse(t *testing.T) {
	w, address := newWorkspace(t), freeAddress(t)
	program := tool(t, "prometheus-alertmanager")
	if version := w.run(0, program, "--version"); !strings.Contains(version, "version 0.25.") {
		t.Skipf("these are the departures of Alertmanager 0.25, and this is %s", version)
	}
	var module struct{ Dir string }
	download, err := w.command("go", "mod", "download", "-json", "github.com/prometheus/alertmanager@v0.25.0").Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(download, &module))

	w.write("alertmanager.yml", "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
	w.serve("http://"+address+"/-/ready", program, "--config.file=alertmanager.yml", "--storage.path=data", "--log.level=error",
		"--cluster.listen-address=", "--web.listen-address="+address, "--web.external-url=http://"+address)
	w.env = append(w.env, "ALERTMANAGER_URL=http://"+address, "ALERTMANAGER_SPEC="+filepath.Join(module.Dir, "api", "v2", "openapi.yaml"))

	assert.Empty(t, w.check(0, "run", "--config", example(t, "alertmanager")).having("fail"), "its reads conform")

	run := w.check(1, "run", "--writes", "--config", example(t, "alertmanager"))
	failures := run.having("fail")
	assert.Len(t, failures, 4)
	assert.Contains(t, failures["inferred.server-error/postAlerts"], "a dropped connection each time for a list that holds null")
	assert.Contains(t, failures["inferred.server-error/postSilences"], "a dropped connection each time for a list that holds null in matchers")
	for _, id := range []string{"shape/postSilences", "shape/postAlerts"} {
		assert.Contains(t, failures[id], `body: expected string, got {"code":400`, "a body that cannot be parsed gets an object")
	}
	assert.Empty(t, run.having("error"))
	for _, warning := range []string{
		"postSilences: bad input is refused with 422, which the contract does not list",
		"getSilence: bad input is refused with 422, which the contract does not list",
		"getSilences: bad input is refused with 400, which the contract does not list",
		"deleteSilence: a made-up id gets a server error, 500",
	} {
		assert.Contains(t, run.warnings(), warning)
	}
	assert.NotContains(t, run.warnings(), "never succeeded")
}

func TestEtcdIsReadThroughPostsAndKeepsItsKeys(t *testing.T) {
	w, address, peer := newWorkspace(t), "http://"+freeAddress(t), "http://"+freeAddress(t)
	program := tool(t, "etcd")
	if version := w.run(0, program, "--version"); !strings.Contains(version, "Version: 3.4.") {
		t.Skipf("these are the departures of etcd 3.4, and this is %s", version)
	}
	var module struct{ Dir string }
	download, err := w.command("go", "mod", "download", "-json", "go.etcd.io/etcd/v3@v3.5.9").Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(download, &module))
	w.serve(address+"/health", program, "--data-dir=data", "--logger=zap", "--log-level=error", "--listen-client-urls="+address, "--advertise-client-urls="+address,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	post := func(path, body string) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address+path, strings.NewReader(body))
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = reply.Body.Close() }()
		text, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		return string(text)
	}
	post("/v3/kv/put", `{"key": "a2VlcA==", "value": "bWU="}`)
	w.env = append(w.env, "ETCD_URL="+address, "ETCD_SPEC="+filepath.Join(module.Dir, "Documentation", "dev-guide", "apispec", "swagger", "rpc.swagger.json"))

	run := w.check(1, "run", "--writes", "--config", example(t, "etcd"))
	assert.ElementsMatch(t, []string{"shape/Auth_AuthStatus", "inferred.server-error/Lease_LeaseKeepAlive", "inferred.server-error/Watch_Watch"},
		slices.Collect(maps.Keys(run.having("fail"))), "3.4 lacks the first, and its streams answer a bad body with 500")
	assert.Empty(t, run.having("error"))
	assert.Subset(t, run.seen(), []string{"KV_Put 200", "KV_Range 200", "Watch_Watch 200"})
	assert.Contains(t, post("/v3/kv/range", `{"key": "a2VlcA=="}`), `"version":"1","value":"bWU="`)
}

func TestNchanResumesAndABufferingProxyIsNamed(t *testing.T) {
	w, direct, buffered := newWorkspace(t), freeAddress(t), freeAddress(t)
	w.write("nginx.conf", strings.NewReplacer("127.0.0.1:8080", direct, "127.0.0.1:8081", buffered).Replace(source(t, "examples/nchan/nginx.conf")))
	w.serve("http://"+buffered+"/pub/ready", tool(t, "nginx"), "-p", w.dir, "-e", "stderr", "-c", w.path("nginx.conf"))
	w.env = append(w.env, "NCHAN_URL=http://"+direct)
	config := example(t, "nchan")

	passed := w.check(0, "run", "--config", config).having("pass")
	assert.Contains(t, passed, "stream.resume/subscribe")
	assert.Contains(t, passed, "stream.prompt/subscribe")

	load := w.check(0, "load", "resume", "--rate", "20", "--duration", "2s", "--config", config).Load
	assert.Equal(t, 40, load.Right)

	behind := w.check(1, "run", "--config", config, "--target", "http://"+buffered, "--only", "stream.prompt")
	assert.Contains(t, behind.having("fail")["stream.prompt/subscribe"], "a proxy that buffers")
}
