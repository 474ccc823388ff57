package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

// measure is what one child did, and what it took from its start to its exit.
type measure struct {
	done      int64
	load      *results.Load // of conform
	cpu       time.Duration
	peakBytes float64
}

func (m measure) perCPUSecond() float64 { return float64(m.done) / m.cpu.Seconds() }

func child(ctx context.Context, name string, args ...string) (m measure, stdout []byte, err error) {
	var out, diagnostics bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = &out, &diagnostics
	if err := cmd.Start(); err != nil {
		return m, nil, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for watched, tick := (&process.Process{Pid: int32(cmd.Process.Pid)}), time.Tick(20*time.Millisecond); ; {
		select {
		case <-tick:
			if memory, err := watched.MemoryInfoWithContext(ctx); err == nil {
				m.peakBytes = max(m.peakBytes, float64(memory.RSS))
			}
		case err := <-exited:
			if err != nil {
				return m, nil, fmt.Errorf("%s: %w\n%s%s", cmd, err, &diagnostics, &out)
			}
			m.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return m, out.Bytes(), nil
		}
	}
}

// load runs conform on the mock. With a taskID, it is the principal that owns the server's runs.
func (b *bench) load(ctx context.Context, taskID string, args ...string) (measure, error) {
	config, path := mockworker.Config(), filepath.Join(b.dir, "conform.yaml")
	args = append([]string{"--target", b.server.url, "--config", path}, args...)
	if taskID != "" {
		config = fmt.Appendf(config, "\nvalues: {parameters: {taskId: %q}}\n", taskID)
		args = append(args, "-H", "x-agent-principal: "+principal)
	}
	if err := os.WriteFile(path, config, 0o600); err != nil {
		return measure{}, err
	}
	return b.run(ctx, args...)
}

// run gives the measure with its report even where the test did not pass.
func (b *bench) run(ctx context.Context, args ...string) (measure, error) {
	report := filepath.Join(b.dir, "results.json")
	_ = os.Remove(report) // that of the last measurement, if any
	m, _, failed := child(ctx, b.conform, append([]string{"load", "--out", b.dir}, args...)...)
	file, err := results.Read(report)
	if err != nil || file.Load == nil {
		return m, errors.Join(failed, err, errors.New("there is no report of a load test"))
	}
	m.done, m.load = file.Load.Right, file.Load
	return m, failed
}
