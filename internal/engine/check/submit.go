package check

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// announce pays for a run, and writes it in the journal, before its submit is sent.
func (t *T) announce(ctx context.Context, settings *RunSettings, caller *identity.Caller, r Request) (entry journal.Entry, err error) {
	patience := t.Env.Settle()
	if t.options.Stage != nil { // a load test ends when its budget does
		patience = 0
	}
	if err := t.Env.Budget.reserve(ctx, patience); err != nil {
		return entry, err
	}
	label, _ := settings.Label.RenderText(expression.Scope{"sent": r.Values.Body})
	entry = journal.Entry{
		What: strings.TrimSuffix(fmt.Sprintf("%s, of %s", cmp.Or(label, "a run"), caller.Principal), ", of "),
		As:   caller.Name, Run: &journal.Run{Operation: r.Operation.Name, Sent: r.Values.Body},
	}
	for name, value := range r.Values.Header {
		suffix, extends := strings.CutPrefix(expression.Text(value), caller.Principal)
		if extends && caller.Fresh && strings.EqualFold(name, t.Env.Roster.PrincipalHeader) {
			entry.Run.Suffix, entry.What = suffix, entry.What+suffix
		}
	}
	if settings.Remove != nil {
		if entry.Number, err = t.Note(entry); err != nil {
			t.Env.Budget.refund()
			t.Env.Budget.answered()
		}
	}
	return entry, err
}

// withdraw takes back the announcement of a run that did not start.
func (t *T) withdraw(entry journal.Entry) {
	t.Env.Budget.refund()
	t.Env.Journal.Removed(entry.Number)
}

// account counts a submit, and arranges for its run to be removed. With no reply, a run may have started.
func (t *T) account(settings *RunSettings, entry journal.Entry, r Request, reply *exchange.Reply) {
	var receipt any
	if reply != nil {
		if reply.Status/100 == 4 || reply.Status == http.StatusNotImplemented || reply.Status == http.StatusServiceUnavailable {
			t.withdraw(entry)
			return
		}
		receipt = reply.Body
	}
	id := ""
	if settings.ID != nil {
		value, _ := settings.ID.Eval(expression.Scope{"body": receipt})
		id = expression.Text(value)
	}
	t.mu.Lock()
	repeated := id != "" && t.runs[entry.As+" "+id]
	// A submit that was dropped and its retry are one run.
	dropped := "dropped " + expression.Text(r.Values.Body)
	retried := id != "" && t.runs[dropped]
	delete(t.runs, dropped)
	if r.Drop && id == "" {
		t.runs[dropped] = true
	}
	t.runs[entry.As+" "+id] = true
	if !repeated && !retried {
		t.started++
		t.countRun()
	}
	t.mu.Unlock()
	if repeated || retried {
		t.Env.Budget.refund()
	}
	switch {
	case repeated:
		t.Env.Journal.Removed(entry.Number)
	case settings.Remove != nil:
		entry.Run = &journal.Run{Operation: r.Operation.Name, Sent: r.Values.Body, Receipt: receipt, Suffix: entry.Run.Suffix}
		// Where the receipt cannot be added, the run is still found by its mark.
		_, _ = t.DeferRemoval(entry, func(ctx context.Context) error { return settings.Remove(ctx, t, entry.As, r.Values.Body, receipt) })
	}
}

// awaitArrival holds the clean-up back after a submit was abandoned. That may still be on its way, and a search for its
// run would then find none.
func (t *T) awaitArrival() {
	arrives := time.Now().Add(t.Env.Settle() / 10)
	t.Defer(nil, func(ctx context.Context) error {
		_ = Pause(ctx, time.Until(arrives)) // the removals that follow say if time has run out
		return nil
	})
}
