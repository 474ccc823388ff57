package check

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

// ErrDeadline is what Await returns when its time is up.
var ErrDeadline = errors.New("the deadline passed")

// Await tries until done or an error, with pauses that grow, and tries once more at the deadline.
func Await(ctx context.Context, within time.Duration, try func() (done bool, err error)) error {
	deadline := time.Now().Add(within)
	for pause := time.Millisecond; ; pause = min(pause*3/2+time.Millisecond, 500*time.Millisecond) {
		late := !time.Now().Before(deadline)
		if done, err := try(); done || err != nil {
			return err
		}
		if late {
			return ErrDeadline
		}
		if err := Pause(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// Together runs n jobs that start at one instant, waits for all, and returns a failure before any other error.
func Together(n int, job func(index int) error) error {
	errs := make([]error, n)
	start := make(chan struct{})
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			<-start
			errs[i] = Recover(func() error { return job(i) })
		})
	}
	close(start)
	group.Wait()
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return nil
	}
	return errs[max(0, slices.IndexFunc(errs, func(err error) bool { return AsStop(err).Outcome == results.Fail }))]
}

// Pause waits for d, or until the context ends.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Recover makes a panic the error of the check that it happened in, so that the others go on and reports are written.
func Recover(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Undecidedf(nil, "conform has a bug here: %v, in %s; report it, and leave this check out with --skip", cause, panicSite())
		}
	}()
	return run()
}

// panicSite is the first line outside the runtime on the stack of a panic.
func panicSite() string {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		frame, more := frames.Next()
		wrapper := strings.HasPrefix(frame.Function, "runtime.") || strings.Contains(frame.Function, ".Try.")
		if !wrapper || !more {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}
