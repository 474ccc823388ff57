package container

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/moby/moby/client"

	"github.com/conform/conform/internal/target"
)

// holdFor is how long a connection must stay open to count as taken.
const holdFor = 300 * time.Millisecond

// await returns the member's address once it is up.
// Its error is a predicate, to follow the member's name.
func (r *Running) await(ctx context.Context, id string, m member, startup time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startup)
	defer cancel()
	tick := time.NewTicker(target.PollEvery)
	defer tick.Stop()
	last := errors.New("it gave no answer")
	for {
		state, err := r.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
		if err == nil {
			c := state.Container
			switch {
			case !c.State.Running:
				return "", fmt.Errorf("exited with status %d before it was ready", c.State.ExitCode)
			case m.port.IsZero():
				return "", nil
			case len(c.NetworkSettings.Ports[m.port]) == 0:
				err = errors.New("the port was not published")
			default:
				address := net.JoinHostPort(r.host.name, c.NetworkSettings.Ports[m.port][0].HostPort)
				if err = m.probe(ctx, address); err == nil {
					return address, nil
				}
			}
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			last = err
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return "", fmt.Errorf("was not ready on port %d after %s (%w); check port: and ready:, and that it listens on 0.0.0.0", m.port.Num(), startup, last)
		}
	}
}

func (m member) probe(ctx context.Context, address string) error {
	if !m.isTarget() && m.Ready == "" {
		return probeTCP(ctx, address)
	}
	return target.Probe(ctx, address, m.Ready, m.header)
}

// probeTCP does more than connect: Docker's proxy accepts for a port where nothing listens yet, and then hangs up.
func probeTCP(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetReadDeadline(time.Now().Add(holdFor)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("nothing listens there")
	}
	return nil
}
