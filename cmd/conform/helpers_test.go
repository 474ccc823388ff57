package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

// finished is what a command left.
type finished struct {
	status int
	output string
	dir    string
	*results.File
}

func runLine(ctx context.Context, t *testing.T, line string, more ...string) finished {
	var output bytes.Buffer
	root, run := rootCommand(), finished{dir: t.TempDir()}
	root.SetOut(&output)
	root.SetErr(&output)
	run.status = execute(ctx, root, slices.Concat(strings.Fields(line), more, []string{"--out", run.dir}))
	run.output = output.String()
	run.File, _ = results.Read(filepath.Join(run.dir, "results.json"))
	return run
}

// servedWorker puts a wrapper before the mock, and gives the flags that aim at it with the mock's config and more.
func servedWorker(t *testing.T, config string, wrap func(w http.ResponseWriter, r *http.Request, mock http.Handler)) []string {
	worker, err := mockworker.New(mockworker.Options{})
	require.NoError(t, err)
	mock := worker.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { wrap(w, r, mock) }))
	t.Cleanup(server.Close)
	t.Cleanup(worker.Close)
	return []string{"--target", server.URL, "--config", writeTemp(t, "conform.yaml", string(mockworker.Config())+config)}
}

func writeTemp(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// process is the command in a folder, with only the given settings for conform.
func process(t *testing.T, dir string, env []string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), self, args...)
	command.Dir = dir
	command.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "CONFORM_") || strings.HasPrefix(entry, "GITHUB_")
	}), env...)
	return command
}

func runProcess(t *testing.T, dir string, env []string, args ...string) finished {
	command := process(t, dir, env, args...)
	output, _ := command.CombinedOutput()
	run := finished{status: command.ProcessState.ExitCode(), output: string(output), dir: filepath.Join(dir, "conform-report")}
	run.File, _ = results.Read(filepath.Join(run.dir, "results.json"))
	return run
}

// mockProcess serves the mock until the test ends.
func mockProcess(t *testing.T, args ...string) (url, token string) {
	command := process(t, t.TempDir(), nil, append([]string{"mock"}, args...)...)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	line, err := bufio.NewReader(output).ReadBytes('\n')
	require.NoError(t, err)
	var ready struct{ URL, Token string }
	require.NoError(t, json.Unmarshal(line, &ready))
	return ready.URL, ready.Token
}

func (r finished) check(t *testing.T, id string) results.Check {
	t.Helper()
	require.NotNil(t, r.File, r.output)
	i := slices.IndexFunc(r.Runs[0].Checks, func(c results.Check) bool { return c.ID == id })
	require.GreaterOrEqual(t, i, 0, "no check %s", id)
	return r.Runs[0].Checks[i]
}

func (r finished) seen(operation, status string) bool {
	return slices.ContainsFunc(r.Coverage, func(c results.Coverage) bool { return c.Operation == operation && c.Status == status && c.Seen > 0 })
}

func (r finished) having(outcome results.Outcome) []string {
	var ids []string
	for _, c := range r.Checks {
		if c.Outcome == outcome {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// written is all that the command printed and stored.
func (r finished) written(t *testing.T) string {
	all := bytes.NewBufferString(r.output)
	for _, name := range []string{"results.json", "junit.xml", "summary.md", "report.html"} {
		content, err := os.ReadFile(filepath.Join(r.dir, name))
		require.NoError(t, err)
		all.Write(content)
	}
	return all.String()
}
