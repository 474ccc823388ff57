package integration

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// tool finds the first of these programs that is installed. With none, the test skips, or fails where tools are required.
func tool(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CONFORM_REQUIRE_TOOLS") != "" {
		t.Fatalf("%s is not installed, and CONFORM_REQUIRE_TOOLS is set", names[0])
	}
	t.Skipf("%s is not installed; .ci/run installs it", names[0])
	return ""
}

// workspace is a folder to run commands in, with none of the caller's own settings for conform, git or GitHub.
type workspace struct {
	t   *testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "CONFORM_") || strings.HasPrefix(entry, "GIT") || strings.HasPrefix(entry, "WORKER_")
	})
	return &workspace{t, t.TempDir(), append(env, "GIT_CONFIG_GLOBAL="+os.DevNull)}
}

func (w *workspace) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(w.t.Context(), program, args...)
	command.Dir, command.Env = w.dir, w.env
	return command
}

// run demands that exit status, and gives both output streams together.
func (w *workspace) run(status int, program string, args ...string) string {
	w.t.Helper()
	command := w.command(program, args...)
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(w.t, err)
	}
	require.Equal(w.t, status, command.ProcessState.ExitCode(), "%s\n%s", command, output)
	return string(output)
}

// shell runs a script as a GitHub Actions step does.
func (w *workspace) shell(status int, script string) string {
	w.t.Helper()
	return w.run(status, tool(w.t, "bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) read(name string) string {
	w.t.Helper()
	return readFile(w.t, w.path(name))
}

func (w *workspace) write(name, content string) {
	w.t.Helper()
	require.NoError(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	require.NoError(w.t, os.WriteFile(w.path(name), []byte(content), 0o600))
}

// mock starts the mock worker until the test ends, and sets WORKER_URL and CONFORM_TOKEN for later commands.
func (w *workspace) mock(args ...string) (url, token string) {
	w.t.Helper()
	command := w.command("conform", append([]string{"mock", "--listen", "127.0.0.1:0"}, args...)...)
	command.Stderr = w.t.Output()
	output, err := command.StdoutPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, command.Start())
	w.t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context has killed it
	var ready struct{ URL, Token string }
	require.NoError(w.t, json.NewDecoder(output).Decode(&ready))
	w.env = append(w.env, "WORKER_URL="+ready.URL, "CONFORM_TOKEN="+ready.Token)
	return ready.URL, ready.Token
}

// repository makes the workspace a git repository that has the built-in contract on origin/main.
func (w *workspace) repository() {
	w.t.Helper()
	tool(w.t, "git")
	w.write("openapi.yaml", source(w.t, "openapi.yaml"))
	w.shell(0, `git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first
		git update-ref refs/remotes/origin/main HEAD`)
}

// source is a file of this repository.
func source(t *testing.T, name string) string {
	t.Helper()
	return readFile(t, filepath.Join(root, name))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
