package container

import (
	"context"
	"fmt"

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
