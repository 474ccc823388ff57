//go:build unix

package process

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/target"
)

// TestMain lets the test binary play the programs that the tests start.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "server":
		signal.Ignore(syscall.SIGTERM)
		fmt.Println("serving with", os.Getenv("DB_PASSWORD"))
		_ = http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/crash" {
				fmt.Println("out of memory")
				os.Exit(3)
			}
			fmt.Fprint(w, os.Getpid())
		}))
	case "conform":
		if _, err := Start(context.Background(), server(os.Getenv("PORT"), true)); err == nil {
			fmt.Println("started")
			_, _ = io.Copy(io.Discard, os.Stdin)
		}
	default:
		os.Exit(m.Run())
	}
}

// server listens in a grandchild if it is wrapped.
func server(port string, wrapped bool) Spec {
	argv := []string{os.Args[0]}
	if wrapped {
		argv = []string{"sh", "-c", `"$0" & wait`, os.Args[0]}
	}
	return Spec{Name: "server", Argv: argv, Port: port, Env: map[string]string{"ROLE": "server", "PORT": port, "DB_PASSWORD": "hunter22"}, Mask: strings.Clone}
}

func freePort(t *testing.T) string {
	port, err := target.FreePort(t.Context())
	require.NoError(t, err)
	return port
}

func get(ctx context.Context, url string) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return ""
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func TestRestartAndStopReachAGrandchildThatIgnoresTERM(t *testing.T) {
	t.Parallel()
	running, err := Start(t.Context(), server(freePort(t), true))
	require.NoError(t, err)
	first := get(t.Context(), running.URL)
	require.NotEmpty(t, first)

	require.NoError(t, running.Restart(t.Context()))
	require.Eventually(t, func() bool { return get(t.Context(), running.URL) != "" }, time.Minute, 10*time.Millisecond)
	assert.NotEqual(t, first, get(t.Context(), running.URL))
	assert.NoError(t, running.Exited(t.Context()))

	require.NoError(t, running.Stop(t.Context()))
	assert.Empty(t, get(t.Context(), running.URL))
}

func TestTheGroupEndsWhenConformIsKilled(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	conform := exec.CommandContext(t.Context(), os.Args[0])
	conform.Env = append(os.Environ(), "ROLE=conform", "PORT="+port)
	_, err := conform.StdinPipe()
	require.NoError(t, err)
	output, err := conform.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, conform.Start())
	_, err = output.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NotEmpty(t, get(t.Context(), "http://127.0.0.1:"+port))

	require.NoError(t, conform.Process.Kill())
	assert.Error(t, conform.Wait())
	assert.Eventually(t, func() bool { return get(t.Context(), "http://127.0.0.1:"+port) == "" }, time.Minute, 10*time.Millisecond)
}

func TestADeathIsToldWithAMaskedLog(t *testing.T) {
	running, err := Start(t.Context(), server(freePort(t), false))
	require.NoError(t, err)
	defer func() { assert.NoError(t, running.Stop(t.Context())) }()
	get(t.Context(), running.URL+"/crash")
	require.Eventually(t, func() bool { return running.Exited(t.Context()) != nil }, time.Minute, 10*time.Millisecond)
	assert.ErrorContains(t, running.Exited(t.Context()), "exit status 3")
	assert.Equal(t, []string{"serving with ${DB_PASSWORD}", "out of memory"}, running.Logs(t.Context())[0].Lines)
}

func TestAProgramThatDoesNotStartSaysWhy(t *testing.T) {
	for want, argv := range map[string][]string{
		"ended (exit status 1) before it was ready; its log ends:\n  | no such module": {"sh", "-c", "echo no such module >&2; exit 1"},
		"install it, or correct target.start":                                          {"no-such-program"},
		"raise target.startup":                                                         {"tail", "-f", os.DevNull},
	} {
		_, err := Start(t.Context(), Spec{Argv: argv, Port: freePort(t), Startup: time.Second, Mask: strings.Clone})
		assert.ErrorContains(t, err, want)
	}
}

func TestAnInheritedCredentialIsMaskedInTheLog(t *testing.T) {
	t.Setenv("MODEL_API_KEY", "hunter2-hunter2")
	t.Setenv("USE_AUTH", "true")
	_, err := Start(t.Context(), Spec{Argv: []string{"sh", "-c", "echo bad $MODEL_API_KEY $USE_AUTH; exit 1"}, Port: freePort(t), Mask: strings.Clone})
	assert.ErrorContains(t, err, "bad ${MODEL_API_KEY} true")
}

func TestAPortInUseIsNotTakenForTheTarget(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	_, err = Start(t.Context(), server(port, false))
	assert.ErrorContains(t, err, "already listens")
}
