package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// wholeBed reports whether every trial is wanted, as .ci/testbed asks, and not only the quick ones.
func wholeBed() bool { return os.Getenv("CONFORM_TESTBED") == "all" }

// installed is where .ci/install-servers put a server.
func installed(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("CONFORM_ISOLATED") == "" {
		t.Skip("real servers call out and run commands, so they run only with loopback alone; use .ci/testbed")
	}
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "conform-testbed", name)
	require.DirExists(t, dir, "run .ci/install-servers")
	return dir
}

// asNobody runs opencode, which has a real shell, as a user who can harm nothing. That user cannot reach root's files.
const asNobody = `#!/bin/sh
ln -L %[1]q "$HOME/.opencode-program" 2>/dev/null || cp %[1]q "$HOME/.opencode-program"
chown nobody "$HOME"
exec setpriv --reuid nobody --regid nogroup --clear-groups "$HOME/.opencode-program" "$@"
`

// newBed is a copy of a folder of examples, in which its server is installed.
func newBed(t *testing.T, name string) *workspace {
	t.Helper()
	dir, w := installed(t, name), newWorkspace(t)
	require.NoError(t, os.CopyFS(w.dir, os.DirFS(filepath.Join(root, "examples", name))))
	require.NoError(t, os.Symlink(filepath.Join(dir, "node_modules"), w.path("node_modules")))
	if name == "opencode" && os.Geteuid() == 0 {
		w.write("bin/opencode", fmt.Sprintf(asNobody, filepath.Join(dir, "node_modules", ".bin", "opencode")))
		require.NoError(t, os.Chmod(w.path("bin/opencode"), 0o700)) //nolint:gosec // a program
	}
	path := []string{w.path("bin"), filepath.Join(dir, "bin"), w.path("node_modules/.bin"), os.Getenv("PATH")}
	w.env = append(w.env, "PATH="+strings.Join(path, string(filepath.ListSeparator)))
	return w
}

// server is an example's server that outlives a command, so that a test can look at it before and after.
type server struct {
	*workspace
	url, spec      string
	user, password string
}

const serverLog = "server.log"

// startServer does what conform does for target.start.
func startServer(t *testing.T, name string) *server {
	t.Helper()
	w, address := newBed(t, name), freeAddress(t)
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	store, err := os.MkdirTemp("", "conform-testbed-") // t.TempDir is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(store) })
	var config struct {
		Spec   string
		Target struct {
			Start []string
			Env   map[string]string
			Ready string
		}
		Identities struct {
			Owner struct {
				Basic struct{ Username, Password string }
			}
		}
	}
	model := freeAddress(t) // each command serves it while it runs
	w.write("conform.yaml", strings.Replace(w.read("conform.yaml"), "\nmodel: {}", fmt.Sprintf("\nmodel: {listen: %q}", model), 1))
	filled := strings.NewReplacer("{{ port }}", port, "{{ tmp }}", store, "{{ target }}", "http://"+address, "{{ model.url }}", "http://"+model)
	require.NoError(t, yaml.Unmarshal([]byte(filled.Replace(w.read("conform.yaml"))), &config))

	command := w.command("env", config.Target.Start...) // which looks the program up on the workspace's PATH
	command.Env = slices.Clone(w.env)
	for key, value := range config.Target.Env {
		command.Env = append(command.Env, key+"="+value)
	}
	log, err := os.Create(w.path(serverLog))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })

	basic := config.Identities.Owner.Basic
	s := &server{w, "http://" + address, config.Spec, basic.Username, basic.Password}
	require.Eventually(t, func() bool {
		_, err := s.try(call{http.MethodGet, cmp.Or(config.Target.Ready, strings.TrimPrefix(s.spec, s.url)), ""})
		return err == nil
	}, 3*time.Minute, 100*time.Millisecond)
	return s
}

// call is a request of the test's own.
type call struct{ method, path, body string }

func (s *server) try(c call) (string, error) {
	request, err := http.NewRequestWithContext(s.t.Context(), c.method, s.url+c.path, strings.NewReader(c.body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.user != "" {
		request.SetBasicAuth(s.user, s.password)
	}
	reply, err := (&http.Client{Timeout: 20 * time.Second}).Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s: %s", c.method, c.path, reply.Status, body)
	}
	return string(body), err
}

func (s *server) send(c call) string {
	s.t.Helper()
	body, err := s.try(c)
	require.NoError(s.t, err)
	return body
}

// conform runs a command against the server, to any verdict.
func (s *server) conform(args ...string) (checked, string) {
	s.t.Helper()
	return s.judged(append(args, "--target", s.url)...)
}

// judged runs a command that may pass or fail, and gives its results and what it printed.
func (w *workspace) judged(args ...string) (checked, string) {
	w.t.Helper()
	command := w.command("conform", args...)
	output, _ := command.CombinedOutput()
	require.Contains(w.t, []int{0, 1}, command.ProcessState.ExitCode(), "%s\n%s", command, output)
	var results checked
	require.NoError(w.t, json.Unmarshal([]byte(w.read("conform-report/results.json")), &results))
	return results, string(output)
}
