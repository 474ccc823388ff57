// Package container starts a target and its services with testcontainers, and removes them again.
package container

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/target"
)

// Label marks all that this package makes. Its value tells one start from another.
const Label = "conform.instance"

// engineTimeout bounds a call that must finish even after Ctrl-C.
const engineTimeout = 2 * time.Minute

// Running is a target that answers on URL.
type Running struct {
	URL string
	// ImageID is the digest of the target's image.
	ImageID string

	docker  *client.Client
	name    string // of the network, and the value of Label
	host    portHost
	image   string   // one that we built
	members []member // those that have started
	mask    func(string) string
	// targetID and restartable are for Restart.
	targetID    string
	restartable bool

	mu      sync.Mutex
	stopped bool
}

// Start starts the services and then the target, on a network of their own. On an error nothing is left.
func Start(ctx context.Context, spec config.Container) (*Running, error) {
	return start(ctx, spec, "")
}

// start owns built, if it names an image, and removes it with the rest.
func start(ctx context.Context, spec config.Container, built string) (*Running, error) {
	// Not cancelled: it takes an engine to remove the image.
	docker, err := connect(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	r := &Running{docker: docker, name: uniqueName(), image: built, restartable: spec.Restartable, mask: spec.Mask}
	if r.mask == nil {
		r.mask = strings.Clone
	}
	r.host = findPortHost(docker.DaemonHost(), os.Getenv(hostOverrideVar))
	if err := r.startAll(ctx, spec); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), err), r.Stop(ctx))
	}
	return r, nil
}

func uniqueName() string {
	return "conform-" + strings.ToLower(rand.Text()[:12])
}

func (r *Running) startAll(ctx context.Context, spec config.Container) error {
	members, err := plan(ctx, r.docker, spec)
	if err != nil {
		return err
	}
	detached, cancel := uninterrupted(ctx)
	defer cancel()
	if _, err := r.docker.NetworkCreate(detached, r.name, client.NetworkCreateOptions{Labels: r.labels()}); err != nil {
		return fmt.Errorf("make a Docker network: %w", err)
	}
	if spec.EnvFor != nil {
		gateway, err := r.gateway(ctx)
		if err != nil {
			return err
		}
		members[len(members)-1].Env = spec.EnvFor(gateway)
	}
	for _, m := range members {
		if m.id, err = r.launch(ctx, m); err != nil {
			return fmt.Errorf("start %s: %w", m, err)
		}
		address, err := r.await(ctx, m.id, m, cmp.Or(spec.Startup, target.DefaultStartup))
		if err != nil {
			return &target.StartError{Target: m.String(), Reason: err.Error(), Log: r.log(ctx, m)}
		}
		m.address = address
		r.members = append(r.members, m)
		r.URL, r.targetID, r.ImageID = "http://"+address, m.id, m.imageID // the target is the last
	}
	return nil
}

// gateway is the address that the engine's machine has on the containers' network.
func (r *Running) gateway(ctx context.Context) (string, error) {
	found, err := r.docker.NetworkInspect(ctx, r.name, client.NetworkInspectOptions{})
	if err != nil {
		return "", fmt.Errorf("read the Docker network: %w", err)
	}
	for _, subnet := range found.Network.IPAM.Config {
		if subnet.Gateway.Is4() {
			return subnet.Gateway.String(), nil
		}
	}
	return "", errors.New("the Docker network has no IPv4 gateway, so a container cannot reach the model; run the target with target.start")
}

// uninterrupted is for calls that make something: the engine may finish one that was cancelled, after Stop has looked.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
}

func (r *Running) labels() map[string]string {
	return map[string]string{Label: r.name}
}

func (r *Running) launch(ctx context.Context, m member) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// testcontainers publishes on every interface any port that has no binding.
	bindings := network.PortMap{}
	var exposed []string
	for _, port := range m.published {
		bind := loopback()
		if port == m.port { // the only one that is called from here
			bind = r.host.bind
		}
		binding := network.PortBinding{HostIP: bind}
		if r.restartable && m.isTarget() && port == m.port { // the engine would choose another at each start; on a remote one this is a guess
			var err error
			if binding.HostPort, err = target.FreePort(ctx); err != nil {
				return "", err
			}
		}
		bindings[port] = []network.PortBinding{binding}
		exposed = append(exposed, port.String())
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	made, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		ContainerRequest: testcontainers.ContainerRequest{
			Image: m.reference, Env: m.Env, Cmd: m.Command, Labels: r.labels(), ExposedPorts: exposed,
			Networks: []string{r.name}, NetworkAliases: map[string][]string{r.name: {m.Name}},
			HostConfigModifier: func(host *container.HostConfig) { host.PortBindings, host.Mounts = bindings, m.mounts() },
		},
	})
	if err != nil {
		return "", err
	}
	// Started here, since testcontainers waits out its deadline for the ports of a container that has exited.
	_, err = r.docker.ContainerStart(ctx, made.GetContainerID(), client.ContainerStartOptions{})
	return made.GetContainerID(), err
}

// Stop removes the containers, their network and any image that was built for them.
// It does so even if ctx is already cancelled, and may be called twice.
func (r *Running) Stop(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil
	}
	r.stopped = true
	ctx, cancel := uninterrupted(ctx)
	defer cancel()

	var errs []error
	note := func(err error) {
		if !errdefs.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	ours, err := r.docker.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", Label+"="+r.name),
	})
	note(err)
	for _, c := range ours.Items {
		_, err := r.docker.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		note(err)
	}
	_, err = r.docker.NetworkRemove(ctx, r.name, client.NetworkRemoveOptions{})
	note(err)
	if r.image != "" {
		note(removeImage(ctx, r.docker, r.image))
	}
	note(r.docker.Close())
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("clean up Docker: %w; what is left has the label %s=%s", err, Label, r.name)
	}
	return nil
}
