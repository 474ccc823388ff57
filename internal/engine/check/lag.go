package check

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Some operations may be a moment behind the rest, where the contract does not say how fresh they are: a list that a
// queue fills, or a lock that is freed after a run's status is written. A check that met that is run again, patiently.

// lag is what one attempt knows of such operations.
type lag struct {
	reads     map[string]laggingRead // the latest of each, since the last write
	lastOther time.Time              // when any other operation answered
}

type laggingRead struct {
	request Request
	status  int
	body    []byte
}

// maxLaggingReads bounds what is read again after a check has stopped.
const maxLaggingReads = 8

// lagTime is how far behind an operation may be.
func (e *Env) lagTime() time.Duration { return e.Settle() / 10 }

// awaitLag lets an operation catch up, if this attempt is patient or the target has been seen to need it.
func (t *T) awaitLag(ctx context.Context, r Request) error {
	if !t.Env.Operations[r.Operation.Name].Lags || !t.options.patient && (!r.Operation.Safe() || !t.Env.readsLag.Load()) {
		return nil
	}
	t.mu.Lock()
	due := t.lag.lastOther.Add(t.Env.lagTime())
	t.mu.Unlock()
	return Pause(ctx, time.Until(due))
}

// noteLag is called with t.mu held.
func (t *T) noteLag(r Request, reply *exchange.Reply) {
	lags := t.Env.Operations[r.Operation.Name].Lags
	switch {
	case t.options.planned == nil || t.cleaning: // only Decide runs a check again
		return
	case !r.Operation.Safe():
		clear(t.lag.reads)
	case lags && (len(t.lag.reads) < maxLaggingReads || t.lag.reads[reply.Exchange.Line()].status != 0):
		if t.lag.reads == nil {
			t.lag.reads = map[string]laggingRead{}
		}
		t.lag.reads[reply.Exchange.Line()] = laggingRead{r, reply.Status, reply.Raw}
	}
	if !lags || !r.Operation.Safe() {
		t.lag.lastOther = time.Now()
	}
}

// lagged reports whether the check may have stopped only for being early: at a write's 409, or at a read that now
// gives another answer, though nothing has been written since.
func (t *T) lagged(ctx context.Context, err error) bool {
	if err == nil || t.options.planned == nil || t.options.patient || t.Env.Impatient {
		return false
	}
	stop := AsStop(err)
	if stop.Shape || stop.Disturbed {
		return false
	}
	if about := stop.Exchange; about != nil && !about.Operation.Safe() {
		return stop.Outcome != results.Skip && t.Env.Operations[about.Operation.Name].Lags && about.Status() == http.StatusConflict
	}
	t.mu.Lock()
	reads := slices.Collect(maps.Values(t.lag.reads))
	t.mu.Unlock()
	if len(reads) == 0 || Pause(ctx, t.Env.lagTime()) != nil {
		return false
	}
	changed := false
	t.Log.Aside(func() {
		changed = slices.ContainsFunc(reads, func(read laggingRead) bool {
			reply, err := t.Send(ctx, read.request)
			return err == nil && (reply.Status != read.status || !bytes.Equal(reply.Raw, read.body))
		})
	})
	return changed
}
