package load

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
)

const (
	// grace is how long after the end an iteration that was due in time may still start.
	grace   = time.Second
	longGap = 100 * time.Millisecond
	// overdue is how long an iteration must wait for a place to count as held back.
	overdue  = 10 * time.Millisecond
	roomPoll = 5 * time.Millisecond
)

// attack is the pacer and the transport of Vegeta's attack loop, so that one hit is one whole iteration. Vegeta's own
// pacers know no shards, and cannot say when a hit was due, which is what latency counts from.
type attack struct {
	schedule
	ctx    context.Context
	test   Test
	began  time.Time // when the warm-up ends
	stage  *check.Stage
	warmUp *check.Stage // whose times and counts go nowhere
	tally  *tally
	users  atomic.Int64

	starting sync.Mutex // so that iterations are due in the order of their numbers
	started  atomic.Uint64
	warmed   uint64
}

// run returns when the last iteration has ended.
func (a *attack) run() {
	attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: a}), vegeta.MaxBody(0),
		vegeta.Workers(1), vegeta.MaxWorkers(uint64(a.test.Plan.MaxInFlight)))
	// Vegeta's own results time from the actual send, so they are dropped.
	for hits, open := attacker.Attack(vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet}), a, 0, ""), true; open; {
		_, open = <-hits
	}
}

// Pace waits out a long gap by itself, since Vegeta's sleep cannot be interrupted.
func (a *attack) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) {
	if hits >= a.total+a.warmUps && (a.paced() || a.test.Holds) {
		return 0, true
	}
	a.awaitRoom(hits)
	elapsed := time.Since(a.began)
	if a.over(elapsed) {
		return 0, true
	}
	if a.paced() {
		wait = a.dueWithWarmUp(hits) - elapsed
	}
	if wait < longGap {
		return wait, false
	}
	return 0, check.Pause(a.ctx, wait) != nil
}

// awaitRoom holds the nth iteration back while the replies in hand fill the memory that is allowed them.
func (a *attack) awaitRoom(n uint64) {
	if !a.test.Intake.Full() {
		return
	}
	due := time.Since(a.began)
	if a.paced() {
		due = a.dueWithWarmUp(n)
	}
	for a.test.Intake.Full() && !a.over(time.Since(a.began)) {
		_ = check.Pause(a.ctx, roomPoll) // over sees an interrupt
	}
	if time.Since(a.began)-due > overdue {
		a.tally.outOfRoom()
	}
}

// over reports whether it is too late to start an iteration.
func (a *attack) over(elapsed time.Duration) bool {
	if a.paced() {
		elapsed -= grace
	}
	return elapsed >= a.duration || a.started.Load() >= a.total || a.tally.halt.Load() || a.ctx.Err() != nil
}

// RoundTrip runs the iteration that has been due for longest. With no rate to keep, a hit is one user's whole test.
func (a *attack) RoundTrip(*http.Request) (*http.Response, error) {
	if a.paced() || a.test.Holds {
		a.iterate()
	} else {
		a.stagger()
		for a.iterate() {
			a.think(1)
			a.awaitRoom(0)
		}
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// stagger holds a user's first iteration back, or else all users would act at one instant, time after time.
func (a *attack) stagger() {
	spread := cmp.Or(a.test.Stagger, fromSeconds(a.test.Plan.WarmUp))
	if spread == 0 {
		a.think(rand.Float64())
		return
	}
	share := float64(a.users.Add(1)-1) / float64(a.test.Plan.MaxInFlight)
	start := time.Duration(share*float64(spread)) - fromSeconds(a.test.Plan.WarmUp)
	for now := time.Since(a.began); now < start && !a.over(now); now = time.Since(a.began) {
		_ = check.Pause(a.ctx, min(start-now, time.Second)) // over sees an interrupt
	}
}

// think pauses for a share of a think time, but not past the end.
func (a *attack) think(share float64) {
	if a.stage.Think != nil {
		_ = check.Pause(a.ctx, min(time.Duration(share*float64(a.stage.Think())), time.Until(a.stage.Ends))) // over sees an interrupt
	}
}

// next gives the iteration to run.
func (a *attack) next() (it iteration, inTime bool) {
	a.starting.Lock()
	defer a.starting.Unlock()
	now := time.Since(a.began)
	if a.over(now) {
		return it, false
	}
	it = iteration{due: now, started: now, warmUp: a.warmed < a.warmUps || !a.paced() && now < 0}
	if it.warmUp {
		it.n = a.warmed
		a.warmed++
		return it, true
	}
	if it.n = a.started.Add(1) - 1; a.paced() {
		it.due = a.due(it.n)
	}
	return it, true
}

// warmUpSeeds sets the iterations of a warm-up apart, so that those after it are the same with or without one.
const warmUpSeeds = 1 << 39

// warm runs an iteration of the warm-up, which counts only if it breaks a rule.
func (a *attack) warm(it iteration) {
	a.tally.warming.Add(1)
	result := a.test.Workload.Iterate(a.ctx, a.warmUp, a.test.firstSeed+warmUpSeeds+a.number(it.n))
	a.noteCap()
	a.tally.warming.Add(-1)
	if result.Fatal {
		a.tally.halt.Store(true)
		a.tally.cutShort(result.Reason)
	} else if result.Kind == workload.Violation {
		a.tally.add(it, &result)
	}
}

func (a *attack) iterate() (inTime bool) {
	it, inTime := a.next()
	if !inTime {
		return false
	}
	if it.warmUp {
		a.warm(it)
		return true
	}
	a.tally.begun.Add(1)
	result := a.test.Workload.Iterate(a.ctx, a.stage, a.test.firstSeed+a.number(it.n))
	a.noteCap()
	a.tally.ended.Add(1)
	switch {
	case result.Fatal:
		a.tally.halt.Store(true)
		a.tally.cutShort(result.Reason)
		a.tally.leaveOut(it)
	case a.ctx.Err() == nil, result.Kind == workload.Right, result.Kind == workload.Violation:
		a.tally.add(it, &result)
	default:
		a.tally.leaveOut(it)
	}
	return true
}

func (a *attack) noteCap() {
	if a.test.CappedBy != "" && a.heldByCap() {
		a.tally.heldBy(a.test.CappedBy)
	}
}

// heldByCap reports whether every place is taken while the next iteration is overdue.
func (a *attack) heldByCap() bool {
	next := a.started.Load()
	return a.paced() && next < a.total && a.tally.inFlight() >= int64(a.test.Plan.MaxInFlight) && time.Since(a.began)-a.due(next) > overdue
}
