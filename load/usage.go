package load

import (
	"context"
	"math"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target"
)

// Meter reads what the target has used.
type Meter func(context.Context) (target.Usage, error)

const meterEvery = 500 * time.Millisecond

// usage adds up a Meter's readings.
type usage struct {
	first, last time.Time
	lastCPU     float64
	sum         results.Usage
}

// add counts only what CPU time grew by, since it falls when one of the target's processes ends.
func (u *usage) add(reading target.Usage, starting bool) {
	if u.last = time.Now(); u.first.IsZero() {
		u.first = u.last
	} else {
		u.sum.CPUSeconds += max(0, reading.CPUSeconds-u.lastCPU)
	}
	u.lastCPU, u.sum.PeakMemoryMiB = reading.CPUSeconds, max(u.sum.PeakMemoryMiB, mebibytes(reading))
	if (starting || u.sum.Cores == 0) && u.last.After(u.first) {
		u.sum.Cores = u.sum.CPUSeconds / u.last.Sub(u.first).Seconds()
	}
}

func mebibytes(reading target.Usage) float64 {
	return math.Round(float64(reading.MemoryBytes)/(1<<20)*10) / 10
}

// watchTarget reads the meter from the end of the warm-up until stop, which gives nil unless two readings came.
func (a *attack) watchTarget() (stop func() *results.Usage) {
	if a.test.Meter == nil {
		return func() *results.Usage { return nil }
	}
	var u usage
	read := func() {
		if reading, err := a.test.Meter(a.ctx); err == nil { // a target under load may miss some
			u.add(reading, !a.over(time.Since(a.began)))
		}
	}
	watching, quit := context.WithCancel(a.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for wait := time.Until(a.began); check.Pause(watching, wait) == nil; wait = meterEvery {
			read()
		}
	}()
	return func() *results.Usage {
		quit()
		<-done
		if read(); !u.last.After(u.first) {
			return nil
		}
		u.sum.CPUSeconds, u.sum.Cores = math.Round(u.sum.CPUSeconds*100)/100, math.Round(u.sum.Cores*100)/100
		return &u.sum
	}
}
