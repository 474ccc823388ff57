package check

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/exchange"
)

// Path is the way to the target. It spaces requests out, by the user's cap and by the limits that it meets, and counts
// what went wrong on it. Its zero value has no cap.
type Path struct {
	mu       sync.Mutex
	queue    *semaphore.Weighted
	least    time.Duration // between requests, by the cap
	interval time.Duration // between requests, by the limits met
	mean     time.Duration // between the requests of late
	last     time.Time
	slowed   time.Time
	resumeAt time.Time
	refusals map[*contract.Operation]int // in a row
	served   map[*contract.Operation]bool
	counts   map[int]int // by status, or by one of the kinds below
}

// What is counted beside a gateway's statuses.
const (
	lostConnection = iota
	rerun
)

// How the interval follows a limit: it grows at each refusal, and halves over some 350 requests that get through.
const (
	slowdown     = 1.5
	speedup      = 0.998
	longestGap   = time.Second
	refusalsUsed = 3 // an operation that is refused more often in a row is down, not limited
)

// Cap allows at most so many requests a second. Zero means no cap.
func (p *Path) Cap(rate float64) {
	p.least = 0
	if rate > 0 {
		p.least = time.Duration(float64(time.Second) / rate)
	}
}

// pace waits for a request's turn. A racing one goes at once, and those after it wait the longer.
func (p *Path) pace(ctx context.Context, racing bool) error {
	p.mu.Lock()
	if p.queue == nil {
		p.queue = semaphore.NewWeighted(1)
	}
	gap := max(p.least, p.interval)
	if racing || gap == 0 && time.Now().After(p.resumeAt) {
		defer p.mu.Unlock()
		p.sent(gap)
		return nil
	}
	p.mu.Unlock()
	// One waits at a time, so that a late timer cannot let several go together.
	if err := p.queue.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer p.queue.Release(1)
	for {
		p.mu.Lock()
		wait := max(time.Until(p.last.Add(max(p.least, p.interval))), time.Until(p.resumeAt))
		if wait <= 0 {
			defer p.mu.Unlock()
			p.sent(0)
			return nil
		}
		p.mu.Unlock()
		if err := Pause(ctx, wait); err != nil {
			return err
		}
	}
}

// sent notes a request, which takes a place at least gap after the last.
func (p *Path) sent(gap time.Duration) {
	now := time.Now()
	p.mean += (min(max(now.Sub(p.last), 0), 10*time.Millisecond) - p.mean) / 16
	if p.last = p.last.Add(gap); p.last.Before(now) {
		p.last = now
	}
}

// passed notes a request that reached the target, and whether the target took it.
func (p *Path) passed(op *contract.Operation, served bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.served == nil {
		p.served = map[*contract.Operation]bool{}
	}
	p.served[op] = p.served[op] || served
	delete(p.refusals, op)
	if p.interval = time.Duration(float64(p.interval) * speedup); p.interval < 100*time.Microsecond {
		p.interval = 0
	}
}

func (p *Path) hasServed(op *contract.Operation) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.served[op]
}

func (p *Path) slowDown(refused *exchange.Exchange, retryAfter time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusals == nil {
		p.refusals = map[*contract.Operation]int{}
	}
	p.refusals[refused.Operation]++
	if p.refusals[refused.Operation] > refusalsUsed {
		return
	}
	now := time.Now()
	if at := now.Add(retryAfter); at.After(p.resumeAt) {
		p.resumeAt = at
	}
	if refused.Started.After(p.slowed) { // an earlier request says nothing of the present pace
		p.interval = min(time.Duration(float64(max(p.interval, p.least, p.mean, 200*time.Microsecond))*slowdown), longestGap)
		p.slowed = now
	}
}

func (p *Path) count(kind int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[int]int{}
	}
	p.counts[kind]++
}

// Summary says what was met on the path, or is "" if nothing was.
func (p *Path) Summary() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var parts []string
	for _, kind := range slices.Backward(slices.Sorted(maps.Keys(p.counts))) {
		what := fmt.Sprintf("%d from a gateway", kind)
		switch kind {
		case lostConnection:
			what = "connection lost"
		case rerun:
			what = "check run again"
		case http.StatusTooManyRequests:
			what += " (a rate limit)"
		case http.StatusServiceUnavailable:
			what += " (a rate limit or an outage)"
		}
		parts = append(parts, fmt.Sprintf("%d × %s", p.counts[kind], what))
	}
	return strings.Join(parts, ", ")
}
