package check

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

const (
	// maxResends is how often one request is sent again because of the path.
	maxResends = 6
	// racingReruns is the number of reruns after which racing requests are spaced out like any other.
	racingReruns = 2
)

// deliver sends a request, and rides out what the path does to it. One that is safe to repeat is sent again. After
// any other is lost, nothing more is sent for the check but its clean-up, and Run starts it again.
func (t *T) deliver(ctx context.Context, r Request, call client.Call) (*exchange.Reply, error) {
	env, cleaning := t.Env, t.isCleaning()
	began := time.Now()
	for resends := 0; ; resends++ {
		if err := t.maySend(r, cleaning); err != nil {
			return nil, err
		}
		racing := r.Racing && resends == 0 && t.options.reruns < racingReruns
		if err := env.Path.pace(ctx, racing); err != nil {
			return nil, err
		}
		reply, err := t.sendOnce(ctx, r, call)
		if !client.ConnectionLost(err) && (err != nil || !reply.FromGateway) {
			if err == nil && cleaning && env.Busy(reply) && t.waitToClean(ctx, began, resends, retryAfter(reply)) {
				continue
			}
			shed := err == nil && env.Busy(reply)
			env.Path.passed(r.Operation, err == nil && !shed)
			if shed && t.waitForRoom(ctx, r, began, max(retryAfter(reply), backoff(resends))) {
				continue
			}
			if err != nil || t.busy(r, reply) == nil {
				return reply, err
			}
			busy := t.busy(r, reply) // nothing was started, so it is safe to ask again
			pause := max(busy.RetryAfter, backoff(resends))
			if waited := time.Since(began) + pause; env.Persistent || waited > env.Settle() || Pause(ctx, pause) != nil {
				busy.final = true
				return nil, busy
			}
			continue
		}
		if err == nil && reply.Status == http.StatusRequestEntityTooLarge { // which no second try would change
			return nil, Undecidedf(reply.Exchange, "a gateway seems to have refused the body, with a 413 page that is not the contract's; "+
				"raise its limit above the target's (nginx: client_max_body_size)")
		}
		stop := t.disturbance(r, reply, err)
		switch {
		case cleaning && t.waitToClean(ctx, began, resends, stop.RetryAfter):
			continue
		case cleaning, r.Once:
			return nil, stop
		case env.Persistent && err == nil:
			return nil, t.Inconclusive(reply)
		case env.Persistent:
			return nil, err
		}
		if err == nil && reply.Documented && looksOwn(reply) && len(reply.Violations) > 0 {
			t.Warn(Failf(reply.Exchange, "a %d was taken for a gateway's and ridden out, but it may be the target's own: %s", reply.Status, reply.Violations[0].Message))
		}
		repeatable := r.Operation.Safe() || client.NeverSent(err) || err == nil && reply.Status == http.StatusTooManyRequests
		pause := max(stop.RetryAfter, backoff(resends))
		if repeatable && resends < maxResends && env.worthWaiting(time.Since(began)+pause) {
			if err := Pause(ctx, pause); err != nil {
				return nil, err
			}
			continue
		}
		stop.final = repeatable
		if err == nil && (repeatable || t.options.reruns == maxReruns || env.Impatient) && looksOwn(reply) {
			t.Log.Report(reply.Violations...)
			return reply, nil
		}
		t.mu.Lock()
		t.disturbed = stop
		t.mu.Unlock()
		return nil, stop
	}
}

// looksOwn reports whether a page that comes every time is the target's, and so breaks the contract: it is JSON, and
// not a rate limit on an operation that has none.
func looksOwn(reply *exchange.Reply) bool {
	return json.Valid(reply.Raw) && (reply.Documented || reply.Status != http.StatusTooManyRequests)
}

func (t *T) maySend(r Request, cleaning bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case r.Once:
	case t.disturbed != nil && !cleaning:
		return t.disturbed
	case t.Env.Silent() && (!cleaning || t.Env.Client.DownFor() > t.Env.restartTime()):
		return errSilent
	}
	return nil
}

// disturbance counts a gateway's page or a lost connection, slows down for a limit, and gives the outcome if it lasts.
func (t *T) disturbance(r Request, reply *exchange.Reply, err error) *Stop {
	var stop *Stop
	kind := lostConnection
	switch {
	case err != nil:
		stop = AsStop(err)
	case reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable:
		stop = Undecidedf(reply.Exchange, "a gateway's rate limit, or an outage, turned the request away with %s; "+
			"cap the run with --max-rate, or raise the limit", t.Got(reply))
		stop.RetryAfter, kind = retryAfter(reply), reply.Status
		if !t.Env.Persistent && t.Env.worthWaiting(stop.RetryAfter) {
			t.Env.Path.slowDown(reply.Exchange, stop.RetryAfter)
		}
	default:
		stop, kind = Undecidedf(reply.Exchange, "a gateway, not the target, seems to have answered %s; look at its log", t.Got(reply)), reply.Status
	}
	if !r.Once {
		t.Env.Path.count(kind)
	}
	stop.Disturbed = true
	return stop
}

// restartTime is how long clean-up waits for a target that is down or busy.
func (e *Env) restartTime() time.Duration { return 2 * e.Settle() }

// waitToClean pauses before a clean-up request is sent again, and reports whether that is worth while.
func (t *T) waitToClean(ctx context.Context, began time.Time, resends int, asked time.Duration) bool {
	pause, limit := max(asked, backoff(resends)), t.Env.restartTime()
	return !t.Env.Impatient && time.Since(began)+pause < limit && t.Env.Client.DownFor() < limit && Pause(ctx, pause) == nil
}

// waitForRoom pauses before a request that the target turned away is sent again, and reports whether to send it. A first
// try never does, since the refusal may be what the check is after.
func (t *T) waitForRoom(ctx context.Context, r Request, began time.Time, pause time.Duration) bool {
	worthWhile := t.options.shed && !r.Once && t.Env.Path.hasServed(r.Operation)
	return worthWhile && time.Since(began)+pause <= t.Env.Settle() && Pause(ctx, pause) == nil
}

// worthWaiting bounds the waiting for one request or check, and for a target that serves nothing at all.
func (e *Env) worthWaiting(total time.Duration) bool {
	return !e.Impatient && total <= e.RunTime() && e.Client.UnservedFor() <= e.RunTime()
}

func backoff(tries int) time.Duration { return min(10*time.Millisecond<<min(tries, 10), time.Second) }

// retryAfter reads the header in either of its forms. It is 0 where there is none.
func retryAfter(reply *exchange.Reply) time.Duration {
	text := strings.TrimSpace(reply.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
