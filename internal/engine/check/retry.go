package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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

// delivery is one request, over all the times that it is sent.
type delivery struct {
	*T
	request  Request
	cleaning bool
	began    time.Time
	resends  int
}

// errResend is the outcome of a try after which the request is sent again.
var errResend = errors.New("send it again")

// deliver sends a request, and rides out what the path does to it. One that is safe to repeat is sent again. After
// any other is lost, nothing more is sent for the check but its clean-up, and Run starts it again.
func (t *T) deliver(ctx context.Context, r Request, call client.Call) (*exchange.Reply, error) {
	for d := (delivery{T: t, request: r, cleaning: t.isCleaning(), began: time.Now()}); ; d.resends++ {
		reply, err := d.try(ctx, call)
		if !errors.Is(err, errResend) {
			return reply, err
		}
	}
}

func (d delivery) try(ctx context.Context, call client.Call) (*exchange.Reply, error) {
	if err := d.maySend(d.request, d.cleaning); err != nil {
		return nil, err
	}
	racing := d.request.Racing && d.resends == 0 && d.options.reruns < racingReruns
	if err := d.Env.Path.pace(ctx, racing); err != nil {
		return nil, err
	}
	reply, err := d.sendOnce(ctx, d.request, call)
	switch {
	case client.ConnectionLost(err):
		return d.notAnswered(ctx, nil, err)
	case err != nil:
		d.Env.Path.passed(d.request.Operation, false)
		return reply, err
	case !reply.FromGateway:
		return d.answered(ctx, reply)
	case reply.Status == http.StatusRequestEntityTooLarge: // which no second try would change
		return nil, Undecidedf(reply.Exchange, "a gateway seems to have refused the body, with a 413 page that is not the contract's; "+
			"raise its limit above the target's (nginx: client_max_body_size)")
	}
	return d.notAnswered(ctx, reply, nil)
}

// answered deals with the target's own reply, which may say that it is busy.
func (d delivery) answered(ctx context.Context, reply *exchange.Reply) (*exchange.Reply, error) {
	env, r := d.Env, d.request
	shed := d.sheds(r, reply)
	mayPass := shed || reply.Status == http.StatusServiceUnavailable && !r.Operation.Safe() // listed or not
	if mayPass && d.cleaning && d.waitToClean(ctx, d.began, d.resends, retryAfter(reply)) {
		return nil, errResend
	}
	env.Path.passed(r.Operation, !shed)
	if shed && d.waitForRoom(ctx, r, d.began, d.pause(retryAfter(reply))) {
		return nil, errResend
	}
	busy := d.busy(r, reply)
	if busy == nil {
		return reply, nil
	}
	pause := d.pause(busy.RetryAfter) // nothing was started, so it is safe to ask again
	if !env.Persistent && time.Since(d.began)+pause <= env.Settle() && Pause(ctx, pause) == nil {
		return nil, errResend
	}
	busy.final = true
	return nil, busy
}

// notAnswered deals with a gateway's page or, with no page, a lost connection.
func (d delivery) notAnswered(ctx context.Context, page *exchange.Reply, lost error) (*exchange.Reply, error) {
	stop := d.disturbance(d.request, page, lost)
	switch {
	case d.cleaning && d.waitToClean(ctx, d.began, d.resends, stop.RetryAfter):
		return nil, errResend
	case d.cleaning, d.request.Once:
		return nil, stop
	case d.Env.Persistent && page != nil:
		return nil, d.Inconclusive(page)
	case d.Env.Persistent:
		return nil, lost
	}
	return d.rideOut(ctx, page, lost, stop)
}

// rideOut sends the request again if that is safe. A page that comes every time is the target's own after all.
func (d delivery) rideOut(ctx context.Context, page *exchange.Reply, lost error, stop *Stop) (*exchange.Reply, error) {
	own := page != nil && looksOwn(page)
	if own && page.Documented && len(page.Violations) > 0 {
		d.Warn(Failf(page.Exchange, "a %d was taken for a gateway's and ridden out, but it may be the target's own: %s", page.Status, page.Violations[0].Message))
	}
	limited := page != nil && page.Status == http.StatusTooManyRequests
	repeatable := d.request.Operation.Safe() || client.NeverSent(lost) || limited
	pause := d.pause(stop.RetryAfter)
	if repeatable && d.resends < maxResends && d.Env.worthWaiting(time.Since(d.began)+pause) {
		return nil, cmp.Or(Pause(ctx, pause), errResend)
	}
	stop.final = repeatable
	lastTry := repeatable || d.options.reruns == maxReruns || d.Env.Impatient
	if own && lastTry {
		d.Log.Report(page.Violations...)
		return page, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.disturbed = stop
	return nil, stop
}

// pause is how long to wait before the next try, given what the target asked for.
func (d delivery) pause(asked time.Duration) time.Duration { return max(asked, backoff(d.resends)) }

// sheds reports whether the target turned the request away for now.
func (t *T) sheds(r Request, reply *exchange.Reply) bool {
	return t.Env.Busy(reply) && (!r.MayBeLimited || reply.Status != http.StatusTooManyRequests)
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
		// A rate limit turns reads away too. A database that is locked refuses only writes, at any pace.
		locked := reply.Status == http.StatusServiceUnavailable && !r.Operation.Safe() && looksOwn(reply) && stop.RetryAfter == 0
		if !t.Env.Persistent && !locked && t.Env.worthWaiting(stop.RetryAfter) {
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
