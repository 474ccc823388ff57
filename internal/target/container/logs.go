package container

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target"
)

// Logs gives the end of each container's log, the target's last.
func (r *Running) Logs(ctx context.Context) []results.Log {
	logs := make([]results.Log, len(r.members))
	for i, m := range r.members {
		logs[i] = r.log(ctx, m)
	}
	return logs
}

func (r *Running) log(ctx context.Context, m member) results.Log {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), target.ProbeTimeout)
	defer cancel()
	stream, err := r.docker.ContainerLogs(ctx, m.id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: strconv.Itoa(target.LogLines)})
	if err != nil {
		return results.Log{Of: m.String(), Lines: []string{fmt.Sprintf("(the log could not be read: %v)", err)}}
	}
	defer func() { _ = stream.Close() }()
	var text bytes.Buffer
	_, _ = stdcopy.StdCopy(&text, &text, io.LimitReader(stream, 1<<20)) // a part is better than nothing
	return target.Tail(m.String(), text.String(), m.Env, r.mask)
}

// Exited says how the target's container ended by itself, or is nil while it runs.
func (r *Running) Exited(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), target.ProbeTimeout)
	defer cancel()
	state, err := r.docker.ContainerInspect(ctx, r.targetID, client.ContainerInspectOptions{})
	if err != nil || state.Container.State.Running {
		return nil // an engine that does not answer says nothing of the target
	}
	return fmt.Errorf("the target's container exited with status %d", state.Container.State.ExitCode)
}
