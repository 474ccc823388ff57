package container

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/llm"
)

// TestMain makes the test binary the program in the containers.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "serve":
		greet := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, os.Getenv("GREETING")) })
		panic((&http.Server{Addr: ":8080", Handler: greet, ReadHeaderTimeout: time.Second}).ListenAndServe())
	case "relay":
		upstream, _ := url.Parse(os.Getenv("UPSTREAM"))
		panic((&http.Server{Addr: ":8080", Handler: httputil.NewSingleHostReverseProxy(upstream), ReadHeaderTimeout: time.Second}).ListenAndServe())
	case "crash":
		_, _ = fmt.Fprintln(os.Stderr, "cannot log in with", os.Getenv("DB_PASSWORD"))
		os.Exit(3)
	}
	os.Exit(m.Run())
}

func TestPortsLeaveLoopbackOnlyForAnEngineElsewhere(t *testing.T) {
	const socket = "unix:///var/run/docker.sock"
	for _, c := range []struct{ engine, override, name, bind string }{
		{socket, "", "127.0.0.1", "127.0.0.1"},
		{"npipe:////./pipe/docker_engine", "", "127.0.0.1", "127.0.0.1"},
		{"tcp://localhost:2375", "", "127.0.0.1", "127.0.0.1"},
		{"tcp://docker:2376", "", "docker", "0.0.0.0"},
		{"tcp://[2001:db8::1]:2376", "", "2001:db8::1", "::"},
		{socket, "host.invalid", "host.invalid", "0.0.0.0"},
		{"tcp://docker:2376", "127.0.0.1", "127.0.0.1", "127.0.0.1"},
	} {
		host := findPortHost(c.engine, c.override)
		assert.Equal(t, []string{c.name, c.bind}, []string{host.name, host.bind.String()}, c.engine)
	}
}

func TestThePortIsTheOneGivenOrTheOnlyOneExposed(t *testing.T) {
	target := member{Service: config.Service{Name: targetAlias}}
	require.ErrorContains(t, target.choosePort(nil), "no TCP port")
	require.ErrorContains(t, target.choosePort([]string{"80/tcp", "81/tcp"}), "several ports")
	require.NoError(t, target.choosePort([]string{"53/udp", "80/tcp"}))
	assert.Equal(t, "80/tcp", target.port.String())
	target.Port = 81
	require.NoError(t, target.choosePort([]string{"80/tcp"}))
	assert.Equal(t, "81/tcp", target.port.String())
}

func TestContainersUnderAnImageNamePrefix(t *testing.T) {
	registry := httptest.NewServer(http.NotFoundHandler())
	defer registry.Close()
	mirror := registry.Listener.Addr().String() + "/hub"
	// testcontainers reads this once, so no other test of the package may use the engine.
	t.Setenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX", mirror)
	ctx := t.Context()
	docker, err := connect(ctx)
	if os.Getenv("CONFORM_REQUIRE_DOCKER") == "" && (err != nil || runtime.GOOS != "linux") {
		t.Skipf("needs Linux and a Docker engine: %v", err)
	}
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	image, err := BuildImage(ctx, self, 8080)
	require.NoError(t, err)
	mirrored := uniqueName()
	t.Cleanup(func() {
		assert.NoError(t, RemoveImage(context.Background(), mirror+"/"+mirrored))
		assert.NoError(t, RemoveImage(context.Background(), image))
		assert.NoError(t, docker.Close())
	})

	_, err = Start(ctx, config.Container{Image: image, Command: []string{"crash"}, Env: map[string]string{"DB_PASSWORD": "hunter22"}})
	require.ErrorContains(t, err, "exited with status 3")
	require.ErrorContains(t, err, "cannot log in with ${DB_PASSWORD}")

	model := llm.New(llm.Options{})
	defer func() { assert.NoError(t, model.Close()) }()
	// The relay is ready only once the model answers it.
	relay, err := Start(ctx, config.Container{Image: image, Command: []string{"relay"}, Ready: "/v1/models", EnvFor: func(gateway string) map[string]string {
		origin, err := model.Listen(ctx, gateway+":0")
		require.NoError(t, err)
		return map[string]string{"UPSTREAM": origin}
	}})
	require.NoError(t, err)
	require.NoError(t, relay.Stop(ctx))

	_, err = docker.ImageTag(ctx, client.ImageTagOptions{Source: image, Target: mirror + "/" + mirrored})
	require.NoError(t, err)
	running, err := Start(ctx, config.Container{Image: mirrored, Command: []string{"serve"}, Env: map[string]string{"GREETING": "hello"}})
	require.NoError(t, err)
	defer func() { assert.NoError(t, running.Stop(ctx)) }()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, running.URL, nil)
	require.NoError(t, err)
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, "hello", string(body))

	require.NoError(t, running.Stop(ctx))
	left, err := docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", Label+"="+running.name)})
	require.NoError(t, err)
	assert.Empty(t, left.Items)
}
