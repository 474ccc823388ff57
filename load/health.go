package load

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// The generator is short of CPU while it uses this share of its cores, or while most of its goroutines wait this
// long for one, as they do when other processes have the cores.
const (
	saturated = 0.9
	queued    = 10 * time.Millisecond
)

// health measures whether the generator had the CPU that it needed.
type health struct {
	cores          int
	cpuBefore, cpu float64
	at, until      time.Time // the wait for the last iterations, after until, is not judged
	waits, long    uint64
	watched, short time.Duration
}

func newHealth(until time.Time) *health {
	h := &health{until: until, cores: runtime.GOMAXPROCS(0), cpu: cpuSeconds(), at: time.Now()}
	h.cpuBefore = h.cpu
	h.waits, h.long = schedulerWaits()
	return h
}

func (h *health) sample() {
	cpu, took := cpuSeconds(), time.Since(h.at)
	waits, long := schedulerWaits()
	// CPU time comes in ticks, which say little about a moment.
	if took >= time.Second/2 && h.at.Before(h.until) {
		if h.watched += took; cpu-h.cpu >= saturated*float64(h.cores)*took.Seconds() || 2*(long-h.long) > waits-h.waits {
			h.short += took
		}
	}
	h.cpu, h.at, h.waits, h.long = cpu, time.Now(), waits, long
}

// limit passes over a short burst, such as follows when a frozen target thaws.
func (h *health) limit() string {
	if h.short == 0 || h.short*4 < h.watched {
		return ""
	}
	return fmt.Sprintf("it was short of CPU for %.0f of %.0f seconds; give it more cores, or spread the test over shards",
		h.short.Seconds(), h.watched.Seconds())
}

// cpuSeconds is this process's, or 0 where the system does not say.
func cpuSeconds() float64 {
	times, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
	if err != nil {
		return 0
	}
	return times.User + times.System
}

// schedulerWaits counts the times that a goroutine was ready to run, and those in which it then waited long.
func schedulerWaits() (all, long uint64) {
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	waits := sample[0].Value.Float64Histogram()
	for i, count := range waits.Counts {
		if all += count; waits.Buckets[i] >= queued.Seconds() {
			long += count
		}
	}
	return all, long
}
