// Package workload makes the iterations of a load test: one call to an operation, or one run of a scenario.
package workload

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Workload is what a load test repeats. It is safe for concurrent use.
type Workload interface {
	Iterate(ctx context.Context, stage *check.Stage, seed uint64) Result
	// Conclude looks once more at iterations that were right, and returns those that no longer are.
	Conclude(ctx context.Context, stage *check.Stage) []Result
}

// Kind is how an iteration ended.
type Kind string

// The kinds, as results.Counts describes them.
const (
	Right      Kind = "right"
	Violation  Kind = "violation"
	Shed       Kind = "shed"
	Error      Kind = "error"
	Unverified Kind = "unverified"
)

// Result is what one iteration showed. Its texts hold no secret.
type Result struct {
	Kind  Kind
	Ended time.Time
	// Step, Status and Reason say where and why it was not right.
	Step   string
	Status int
	Reason string
	// Silent marks an error in which the target gave no whole reply.
	Silent bool
	// TimedOut marks a step whose time was recorded, though it got no reply.
	TimedOut bool
	// Resends counts the requests that the transport sent again.
	Resends int64
	// Shortage names what ran out on this side.
	Shortage string
	// Fatal says that no further iteration can do better.
	Fatal      bool
	Situations map[string]bool // as in check.Iteration
	Evidence   results.Check
	Warnings   []results.Note
}

// classify sorts a check that did not pass. about is the one that it is about, if any.
func classify(c results.Check, shed bool, about *exchange.Exchange) Result {
	r := Result{Kind: Unverified, Reason: c.Reason, Evidence: c}
	if about != nil {
		r.Step, r.Status, r.Shortage = about.Operation.Name, about.Status(), shortage(about.Err())
		r.TimedOut = errors.Is(about.Err(), exchange.ErrTimeout)
	}
	switch {
	case c.Outcome == results.Fail:
		r.Kind = Violation
	case c.Outcome == results.Skip:
		r.Fatal = true
	case shed:
		r.Kind = Shed
	case about != nil && r.Shortage == "":
		r.Kind, r.Silent = Error, about.Err() != nil
	}
	return r
}

// Winsock has numbers of its own, which package syscall does not name.
const (
	wsaTooManyFiles = syscall.Errno(10024)
	wsaAddressInUse = syscall.Errno(10048)
	wsaNoBuffers    = syscall.Errno(10055)
)

// OutOfRoom is the shortage of a generator whose exchange.Intake was full.
const OutOfRoom = "the replies that it had in hand filled the memory that it allows them; " +
	"give it more cores, lower the rate, or spread the test over shards"

func shortage(err error) string {
	if errors.Is(err, exchange.ErrNoRoom) {
		return OutOfRoom
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EMFILE, syscall.ENFILE, wsaTooManyFiles:
		return "it ran out of file descriptors; raise ulimit -n, or lower --max-in-flight"
	case syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, wsaAddressInUse, wsaNoBuffers:
		return "it ran out of local ports; widen their range, or spread the test over shards"
	default:
		return ""
	}
}
