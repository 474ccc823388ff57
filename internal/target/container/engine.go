package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

// ErrNoEngine says that no Docker engine answered.
var ErrNoEngine = errors.New("no Docker engine")

const connectTimeout = 10 * time.Second

// Available reports why containers cannot be started here, or nil if they can.
func Available(ctx context.Context) error {
	docker, err := connect(ctx)
	if err != nil {
		return err
	}
	return docker.Close()
}

func connect(ctx context.Context) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	docker, err := findEngine(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; start Docker or set DOCKER_HOST, or use --target with a running server", ErrNoEngine, err)
	}
	return docker, nil
}

func findEngine(ctx context.Context) (_ *client.Client, err error) {
	defer func() {
		// testcontainers panics on some set-ups that it cannot make sense of.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	if err := configure(); err != nil {
		return nil, err
	}
	// testcontainers passes over a dead DOCKER_HOST and takes another engine, which the user did not ask for.
	if os.Getenv(client.EnvOverrideHost) != "" {
		named, err := client.New(client.FromEnv)
		if err != nil {
			return nil, err
		}
		_, err = named.Ping(ctx, client.PingOptions{})
		if err := errors.Join(err, named.Close()); err != nil {
			return nil, err
		}
	}
	found, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := found.Ping(ctx, client.PingOptions{}); err != nil {
		return nil, errors.Join(err, found.Close())
	}
	return found.Client, nil
}

// configure sets what testcontainers keeps for the whole process.
func configure() error {
	quiet()
	// Its reaper is an image that would have to be pulled. Stop does that job.
	const reaperOff = "TESTCONTAINERS_RYUK_DISABLED"
	if os.Getenv(reaperOff) == "" {
		return os.Setenv(reaperOff, "true")
	}
	return nil
}

// inspect looks the image up, and pulls it if need be. It tries once, where testcontainers would for minutes.
// The prefix stands for Docker Hub, so it applies only to an image that the engine lacks and that names no registry.
func inspect(ctx context.Context, docker *client.Client, image, prefix string) (client.ImageInspectResult, error) {
	found, err := docker.ImageInspect(ctx, image)
	if errdefs.IsNotFound(err) && prefix != "" && !hasRegistry(image) {
		return inspect(ctx, docker, path.Join(prefix, image), "")
	}
	if errdefs.IsNotFound(err) {
		if err := pull(ctx, docker, image); err != nil {
			return found, fmt.Errorf("image %s is not on the Docker engine and cannot be pulled: %w; check the name, or build or pull it first", image, err)
		}
		found, err = docker.ImageInspect(ctx, image)
	}
	if err != nil {
		return found, fmt.Errorf("look up image %q: %w", image, err)
	}
	return found, nil
}

func hasRegistry(image string) bool {
	first, _, nested := strings.Cut(image, "/")
	return nested && (strings.ContainsAny(first, ".:") || first == "localhost")
}

// withRegistry spells out Docker Hub by its longer name, which the engine takes as the same image, and before which
// testcontainers puts no prefix.
func withRegistry(image string) string {
	image = strings.TrimPrefix(image, "docker.io/")
	if hasRegistry(image) {
		return image
	}
	return "index.docker.io/" + image
}

func pull(ctx context.Context, docker *client.Client, image string) error {
	var options client.ImagePullOptions
	if _, login, err := testcontainers.DockerImageAuth(ctx, image); err == nil {
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return err
		}
	}
	progress, err := docker.ImagePull(ctx, image, options)
	if err != nil {
		return err
	}
	defer func() { _ = progress.Close() }()
	return progress.Wait(ctx)
}

// quiet is done once, since the library reads its logger without a lock.
var quiet = sync.OnceFunc(func() { tclog.SetDefault(tclog.NewNoopLogger()) })
