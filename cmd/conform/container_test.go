package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/container"
	"github.com/conform/conform/mockworker"
)

func needEngine(t *testing.T) {
	err := container.Available(t.Context())
	if err != nil && os.Getenv("CONFORM_REQUIRE_DOCKER") != "" {
		t.Fatal(err)
	} else if err != nil || runtime.GOOS != "linux" {
		t.Skipf("needs Linux and a Docker engine: %v", err)
	}
}

func TestTheMockInAContainer(t *testing.T) {
	t.Parallel()
	needEngine(t)
	run := runProcess(t, t.TempDir(), nil, "run", "--mock", "container")
	require.Equal(t, 0, run.status, run.output)
	assert.True(t, run.seen("runsEvents", "416"))
	assert.True(t, run.seen("approvalsDecide", "410"))
	assert.Empty(t, run.Runs[0].Left)
}

func TestAContainerThatKeepsNothingFailsTheRestart(t *testing.T) {
	t.Parallel()
	needEngine(t)
	run := runProcess(t, t.TempDir(), nil, "run", "--mock", "container", "--chaos", "--only", "durable.runs/*")
	assert.Equal(t, 1, run.status, run.output)
	assert.Contains(t, run.check(t, "durable.runs/ended").Reason, "after the restart")
}

func TestAnImageWithItsServices(t *testing.T) {
	t.Parallel()
	needEngine(t)
	self, err := os.Executable()
	require.NoError(t, err)
	image, err := container.BuildImage(t.Context(), self, 8080)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, container.RemoveImage(t.Context(), image)) })
	runWith := func(target string) finished {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "conform.yaml"), append(mockworker.Config(), target...), 0o600))
		return runProcess(t, dir, []string{"IMAGE=" + image}, "run", "--image", image, "--only", "stream.evicted")
	}

	run := runWith(`target:
  command: [mock, --listen, "0.0.0.0:8080"]
  ready: /v1/capabilities
  services: {store: {image: "${IMAGE}", port: 9000, command: [mock, --listen, "0.0.0.0:9000"]}}`)
	require.Equal(t, 0, run.status, run.output)
	assert.True(t, run.seen("runsEvents", "416"))

	dir := t.TempDir()
	for name, content := range map[string]string{
		"data/a.yaml":      "openapi: 3.1.0\npaths: {/a: {get: {responses: {204: {}}}}}",
		"suite/hooks.yaml": "format: 1\nchecks: [{id: inside, rule: r, steps: [{hook: reads}, {hook: calls}, {call: modelsList}]}, {id: absent, rule: r, steps: [{hook: fails}, {call: modelsList}]}]",
		"conform.yaml": `
identities: {owner: {headers: {Authorization: Bearer mock-worker-token, x-agent-principal: "user:{{ unique }}"}}}
target:
  command: [mock, --listen, "0.0.0.0:8080"]
  services: {store: {image: "${IMAGE}", command: [mock, --listen, "0.0.0.0:8080"], volumes: ["./data:/data:ro"]}}
hooks:
  reads: {in: store, run: [/conform, diff, /data/a.yaml, /data/a.yaml]}
  fails: {in: target, run: [/conform, diff, /data/a.yaml, /data/a.yaml]}
  calls: {post: "http://{{ services.store.address }}/control/exhaust-quota", body: {principal: "user:a"}, headers: {Authorization: Bearer mock-worker-token}}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)) //nolint:gosec // the container's user reads it
	}
	hooked := runProcess(t, dir, []string{"IMAGE=" + image}, "run", "--image", image, "--suite", "suite", "--only", "inside", "--only", "absent")
	assert.Equal(t, results.Pass, hooked.check(t, "inside").Outcome, hooked.output)
	assert.Contains(t, hooked.check(t, "absent").Reason, "exited with status 2")
	assert.Contains(t, hooked.Runs[0].Image, "sha256:")

	broken := runWith("target: {command: [mock, --fault, no-such-fault]}")
	assert.Equal(t, 2, broken.status)
	assert.Contains(t, broken.output, `unknown fault "no-such-fault"`, "the container's log is attached")
}
