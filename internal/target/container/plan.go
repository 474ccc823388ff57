package container

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/conform/conform/internal/config"
)

// targetAlias is the target's host name on the network.
const targetAlias = "conform-target"

// member is one container to start.
type member struct {
	config.Service
	id        string // once it is made
	address   string // as reached from here, once it is up
	imageID   string
	reference string       // the image, by a name that testcontainers leaves as it is
	port      network.Port // the one to wait for; zero for a service that has none
	published []network.Port
	header    http.Header // for the readiness request
}

func (m member) isTarget() bool { return m.Name == targetAlias }

func (m member) String() string {
	if m.isTarget() {
		return "the container of " + m.Image
	}
	return fmt.Sprintf("service %s (%s)", m.Name, m.Image)
}

// plan settles every image and port before anything is started. The target comes last.
func plan(ctx context.Context, docker *client.Client, spec config.Container) ([]member, error) {
	target := config.Service{Name: targetAlias, Image: spec.Image, Port: spec.Port, Env: spec.Env, Ready: spec.Ready, Command: spec.Command, Volumes: spec.Volumes}
	var members []member
	for _, service := range append(slices.Clone(spec.Services), target) {
		m := member{Service: service}
		if m.isTarget() {
			m.header = spec.ReadyHeader
		}
		switch {
		case m.Name == "" || m.Image == "":
			return nil, errors.New("the target needs an image, and each of its services a name and an image")
		case slices.ContainsFunc(members, func(other member) bool { return other.Name == m.Name }):
			return nil, fmt.Errorf("two services are named %s; rename one", m.Name)
		}
		prefix := testcontainers.ReadConfig().Config.HubImageNamePrefix
		image, err := inspect(ctx, docker, m.Image, prefix)
		if err != nil {
			return nil, err
		}
		m.reference, m.imageID = m.Image, image.ID
		if names := slices.Concat(image.RepoTags, image.RepoDigests); prefix != "" && len(names) > 0 {
			m.reference = withRegistry(names[0])
		}
		var exposed []string
		if image.Config != nil {
			exposed = slices.Sorted(maps.Keys(image.Config.ExposedPorts))
		}
		if err := m.choosePort(exposed); err != nil {
			return nil, fmt.Errorf("%s: %w", m, err)
		}
		members = append(members, m)
	}
	return members, nil
}

func (m *member) choosePort(exposed []string) error {
	if m.Port != 0 {
		exposed = []string{strconv.Itoa(m.Port)}
	}
	var all, tcp []network.Port
	for _, text := range exposed {
		port, err := network.ParsePort(text)
		if err != nil {
			return fmt.Errorf("%s is not a port; give one from 1 to 65535", text)
		}
		all = append(all, port)
		if port.Proto() == network.TCP {
			tcp = append(tcp, port)
		}
	}
	const fix = "say which one serves with port: in conform.yaml"
	switch {
	case len(tcp) == 1:
		m.port, m.published = tcp[0], tcp
	case !m.isTarget() && m.Ready == "":
		m.published = all
	case len(tcp) == 0:
		return errors.New("the image exposes no TCP port; " + fix)
	default:
		return fmt.Errorf("the image exposes several ports (%s); %s", strings.Join(exposed, ", "), fix)
	}
	return nil
}
