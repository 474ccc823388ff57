package container

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
)

// Services gives the address, the host and the port at which each service is reached from here, for expressions.
func (r *Running) Services() map[string]any {
	services := map[string]any{}
	for _, m := range r.members {
		if host, port, err := net.SplitHostPort(m.address); err == nil && !m.isTarget() {
			services[m.Name] = map[string]any{"address": m.address, "host": host, "port": port}
		}
	}
	return services
}

// Exec runs a command in a service's container or, for the name "target", in the target's.
func (r *Running) Exec(ctx context.Context, name string, argv []string) error {
	at := slices.IndexFunc(r.members, func(m member) bool { return m.Name == name || m.isTarget() && name == "target" })
	if at < 0 {
		return fmt.Errorf("no service is called %s", name)
	}
	made, err := r.docker.ExecCreate(ctx, r.members[at].id, client.ExecCreateOptions{Cmd: argv, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return err
	}
	attached, err := r.docker.ExecAttach(ctx, made.ID, client.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	if _, err := stdcopy.StdCopy(io.Discard, io.Discard, attached.Reader); err != nil { // what it prints may hold a secret
		return err
	}
	ended, err := r.docker.ExecInspect(ctx, made.ID, client.ExecInspectOptions{})
	if err == nil && ended.ExitCode != 0 {
		return fmt.Errorf("%s exited with status %d in %s", argv[0], ended.ExitCode, r.members[at])
	}
	return err
}

func (m member) mounts() (mounts []mount.Mount) {
	for _, volume := range m.Volumes {
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: volume.Source, Target: volume.Target, ReadOnly: volume.ReadOnly})
	}
	return mounts
}
