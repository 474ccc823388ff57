//go:build unix

package target

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFreePortRefusesWhileOtherProgramsAreStarted(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var starters sync.WaitGroup
	defer starters.Wait()
	defer stop()
	for range 4 {
		starters.Go(func() {
			for ctx.Err() == nil {
				_ = exec.CommandContext(ctx, "true").Run()
			}
		})
	}
	for range 1000 {
		port, err := FreePort(ctx)
		require.NoError(t, err)
		require.False(t, Listens(ctx, port))
	}
}
