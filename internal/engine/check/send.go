package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// DefaultRecipe is the kind of run that a submit starts unless a check names another.
const DefaultRecipe = "quick"

// Request is one call by a check.
type Request struct {
	Operation   *contract.Operation
	Under       *url.URL // as in client.Call
	As          string   // "" is the identity that the suite gives the operation, or else the owner
	Values      request.Values
	Credentials client.Credentials
	Unlisted    Statuses // legal for this call, though the contract does not list them
	Waived      []string // places in the reply, such as body.kind, whose schema does not hold for this call
	Drop        bool     // close the connection once the request is written
	// Racing requests are not spaced out by the cap on requests a second, unless a gateway keeps refusing them.
	Racing bool
	// Once sends it a single time, and leaves a gateway's page or a lost connection for the caller to deal with.
	Once bool
}

// WithHeader returns a copy that also sends the header, or does not send it if the value is nil.
func (r Request) WithHeader(name string, value any) Request {
	header := map[string]any{name: value}
	for own, ownValue := range r.Values.Header {
		if !strings.EqualFold(own, name) {
			header[own] = ownValue
		}
	}
	r.Values.Header = header
	return r
}

// IdentityFor is the identity that calls an operation, where as may name one.
func IdentityFor(as string, settings OperationSettings) string {
	return cmp.Or(as, settings.As, config.Owner)
}

// RunBody is the body that starts a run of the given recipe: the suite's mark, then `default`, then the recipe.
func (t *T) RunBody(op *contract.Operation, recipe string) (any, error) {
	recipes := t.Env.Config.Recipes
	if recipes[recipe] == nil {
		return nil, Skipf("needs recipes.%s in conform.yaml", recipe)
	}
	var layers []*expression.Template
	if base := recipes["default"]; base != nil {
		layers = append(layers, base.Body)
	}
	layers = append(layers, recipes[recipe].Body)
	if run := t.Env.Operations[op.Name].Run; run != nil {
		layers = slices.Insert(layers, 0, run.Mark)
	}
	var body any = map[string]any{}
	scope := expression.Scope{"unique": identity.Unique()}
	for _, layer := range layers {
		value, err := layer.Render(scope)
		if err != nil {
			return nil, fmt.Errorf("recipes.%s: %w", recipe, err)
		}
		if value != nil {
			body = expression.Merge(body, value)
		}
	}
	return body, nil
}

// Send makes the call. A stream in the reply is closed when the check ends, and a run that it started is removed.
func (t *T) Send(ctx context.Context, r Request) (*exchange.Reply, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if reason := barred(r.Operation.Name, t.Env.Config, t.Env.Client.Contract); reason != "" {
		return nil, Skipf("%s", reason)
	}
	settings, timeouts := t.Env.Operations[r.Operation.Name], t.Env.Config.Timeouts
	caller, err := t.Caller(IdentityFor(r.As, settings))
	if err != nil {
		return nil, err
	}
	call := client.Call{
		Operation: r.Operation, Under: r.Under, Caller: caller, Values: r.Values, Credentials: r.Credentials, Drop: r.Drop, Waived: r.Waived,
		Timeout:  timeouts.Scaled(timeouts.Request),
		Unlisted: func(status int) bool { return r.Unlisted.Has(status) || settings.Unlisted.Has(status) },
	}
	if _, bulky := r.Values.Body.(client.Bulk); settings.Blocks || bulky {
		call.Timeout += t.Env.RunTime()
	}
	reply, err := t.deliver(ctx, r, call)
	if err != nil {
		return nil, err
	}
	if reply.Stream != nil {
		t.Defer(nil, func(context.Context) error {
			reply.Stream.Close()
			return nil
		})
	}
	t.mu.Lock()
	t.private = t.private || reply.Exchange.Private
	t.shed = t.shed || call.AsConfigured() && t.Env.Busy(reply)
	t.mu.Unlock()
	if reply.Status == http.StatusUnauthorized && call.AsConfigured() && t.Env.Client.Expired(ctx, caller, t.Log) {
		t.Log.Drop(reply.Exchange)
		return nil, Undecidedf(reply.Exchange, "the credentials of identities.%s were accepted earlier, and now get %s; "+
			"give a token that outlasts the run, or oauth2 or token_command", caller.Name, t.Got(reply))
	}
	return reply, t.Audit()
}

// sendOnce makes one exchange, and counts the run that it may have started.
func (t *T) sendOnce(ctx context.Context, r Request, call client.Call) (*exchange.Reply, error) {
	settings := t.Env.Operations[r.Operation.Name]
	if settings.Run != nil {
		if err := t.Env.Budget.reserve(); err != nil {
			return nil, err
		}
		if !settings.Blocks {
			ctx = context.WithoutCancel(ctx) // the receipt says what to remove, so it is awaited even after an interrupt
		}
	}
	asked := time.Now()
	reply, err := t.Env.Client.Do(ctx, call, t.Log)
	var about *exchange.Exchange
	if failure, ok := errors.AsType[*exchange.Failure](err); ok {
		about = failure.Exchange
	} else if err == nil {
		about = reply.Exchange
	}
	switch {
	case settings.Run == nil:
	case about == nil || client.NeverSent(err):
		t.Env.Budget.refund()
	case reply != nil && reply.FromGateway && reply.Status != http.StatusTooManyRequests:
		t.account(settings.Run, call.Caller, r, nil)
	default:
		t.account(settings.Run, call.Caller, r, reply)
	}
	if about != nil && call.Caller.FetchesToken() {
		t.exclude(about.Started.Sub(asked))
	}
	if err == nil && !r.Drop || about != nil && errors.Is(err, exchange.ErrTimeout) {
		t.Timed(r.Operation.Name, about.Started)
	}
	return reply, err
}

// account counts a submit, and arranges for its run to be removed. With no reply, a run may have started.
func (t *T) account(settings *RunSettings, caller *identity.Caller, r Request, reply *exchange.Reply) {
	var receipt any
	if reply != nil {
		if reply.Status/100 == 4 || reply.Status == http.StatusNotImplemented || reply.Status == http.StatusServiceUnavailable {
			t.Env.Budget.refund()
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
	repeated := id != "" && t.runs[caller.Name+" "+id]
	// A submit that was dropped and its retry are one run.
	dropped := "dropped " + expression.Text(r.Values.Body)
	retried := id != "" && t.runs[dropped]
	delete(t.runs, dropped)
	if r.Drop && id == "" {
		t.runs[dropped] = true
	}
	t.runs[caller.Name+" "+id] = true
	if !repeated && !retried {
		t.started++
		t.countRun()
	}
	t.mu.Unlock()
	if repeated || retried {
		t.Env.Budget.refund()
	}
	if !repeated && settings.Remove != nil {
		t.Defer(func() string {
			label, _ := settings.Label.RenderText(expression.Scope{"sent": r.Values.Body})
			return strings.TrimSuffix(fmt.Sprintf("%s, of %s", cmp.Or(label, "a run"), caller.Principal), ", of ")
		}, func(ctx context.Context) error { return settings.Remove(ctx, t, caller.Name, r.Values.Body, receipt) })
	}
}
