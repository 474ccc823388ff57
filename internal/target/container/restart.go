package container

import (
	"context"
	"fmt"
	"net"

	"github.com/moby/moby/client"
)

// Restart kills the target and starts it again at the same address. Its services and its files stay. It returns
// before the target is ready.
func (r *Running) Restart(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx) // clean-up needs the target up
	defer cancel()
	if _, err := r.docker.ContainerRestart(ctx, r.targetID, client.ContainerRestartOptions{Signal: "KILL", Timeout: new(0)}); err != nil {
		return fmt.Errorf("restart the container: %w", err)
	}
	return nil
}

// freePort is one that nothing here listens on. On a remote engine that is a guess, and the start fails if it is wrong.
func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String()) // a listener's address has one
	return port, listener.Close()
}
