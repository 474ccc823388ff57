package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/mockworker"
)

// measure is what one child did, and what it took from its start to its exit.
type measure struct {
	done, runs, streams int64
	cpu                 time.Duration
	peakBytes           float64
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

// load runs conform. With a taskID, it is the principal that owns the server's runs.
func (b *bench) load(ctx context.Context, taskID string, args ...string) (measure, error) {
	config, path := mockworker.Config(), filepath.Join(b.dir, "conform.yaml")
	args = append([]string{"load", "--target", b.server.url, "--config", path, "--out", b.dir}, args...)
	if taskID != "" {
		config = fmt.Appendf(config, "\nvalues: {parameters: {taskId: %q}}\n", taskID)
		args = append(args, "-H", "x-agent-principal: "+principal)
	}
	if err := os.WriteFile(path, config, 0o600); err != nil {
		return measure{}, err
	}
	m, _, err := child(ctx, b.conform, args...)
	if err != nil {
		return m, err
	}
	file, err := results.Read(filepath.Join(b.dir, "results.json"))
	if err != nil {
		return m, err
	}
	m.done, m.runs, m.streams = file.Load.Right, file.Load.RunsStarted, file.Load.PeakStreams
	return m, nil
}

func (b *bench) vegeta(ctx context.Context, url, rate string) (measure, error) {
	self, err := os.Executable()
	if err != nil {
		return measure{}, err
	}
	m, out, err := child(ctx, self, "-as-vegeta", "-duration", b.duration.String(), url, strings.Replace(rate, "max", "0", 1))
	if err != nil {
		return m, err
	}
	return m, json.Unmarshal(out, &m.done)
}

// plainVegeta is `vegeta attack -max-body=0 -max-workers=64`, but that it counts its results and does not encode them.
func plainVegeta(args []string, duration time.Duration) error {
	if len(args) != 2 {
		return fmt.Errorf("-as-vegeta takes a URL and a rate, not %q", args)
	}
	rate, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	target := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: args[0], Header: headers()})
	served := 0
	for result := range vegeta.NewAttacker(vegeta.MaxBody(0), vegeta.MaxWorkers(64)).Attack(target, vegeta.Rate{Freq: rate, Per: time.Second}, duration, "") {
		if result.Code == http.StatusOK {
			served++
		}
	}
	fmt.Println(served)
	return nil
}
