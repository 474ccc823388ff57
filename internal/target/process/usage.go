package process

import (
	"context"
	"errors"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/conform/conform/internal/target"
)

// Usage adds up the program and the processes that it started.
func (r *Running) Usage(ctx context.Context) (sum target.Usage, err error) {
	r.mu.Lock()
	current := r.current
	r.mu.Unlock()
	if current == nil {
		return sum, errors.New("the target has been stopped")
	}
	pids, err := process.PidsWithContext(ctx)
	for _, pid := range pids {
		if !current.group.has(int(pid)) {
			continue
		}
		member := &process.Process{Pid: pid}
		times, noTimes := member.TimesWithContext(ctx)
		memory, noMemory := member.MemoryInfoWithContext(ctx)
		if noTimes == nil && noMemory == nil { // or else it has just ended
			sum.CPUSeconds += times.User + times.System
			sum.MemoryBytes += memory.RSS
		}
	}
	return sum, err
}
