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
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/engine/journal"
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
	Ledger      *guard.Ledger // as in client.Call
	Credentials client.Credentials
	Unlisted    Statuses // legal for this call, though the contract does not list them
	Waived      []string // places in the reply, such as body.kind, whose schema does not hold for this call
	Drop        bool     // close the connection once the request is written
	// Racing requests are not spaced out by the cap on requests a second, unless a gateway keeps refusing them.
	Racing bool
	// MayBeLimited says that a 429 is an answer that the check judges, not a sign of load.
	MayBeLimited bool
	// Once sends it a single time, and leaves a gateway's page or a lost connection for the caller to deal with.
	Once bool
	// Lazy and Varied are as in exchange.Request.
	Lazy   bool
	Varied string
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
	t.usesRecipes(recipe)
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
	if t.keeps(r) {
		return nil, errKept
	}
	settings, timeouts := t.Env.Operations[r.Operation.Name], t.Env.Config.Timeouts
	caller, err := t.Caller(IdentityFor(r.As, settings))
	if err != nil {
		return nil, err
	}
	call := client.Call{
		Operation: r.Operation, Under: r.Under, Caller: caller, Values: r.Values, Ledger: r.Ledger, Credentials: r.Credentials, Drop: r.Drop, Waived: r.Waived, Varied: r.Varied,
		Lazy:     r.Lazy && t.Env.Config.Target.Busy == nil,
		Timeout:  timeouts.Scaled(timeouts.Request),
		Unlisted: func(status int) bool { return r.Unlisted.Has(status) || settings.Unlisted.Has(status) },
	}
	if _, bulky := r.Values.Body.(client.Bulk); settings.Blocks || bulky {
		call.Timeout += t.Env.RunTime()
	}
	if err := t.awaitLag(ctx, r); err != nil {
		return nil, err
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
	if t.pairs != nil && !t.cleaning {
		t.pairs[Pair{r.Operation.Name, reply.Status}] = true
	}
	t.noteLag(r, reply)
	t.private = t.private || reply.Exchange.Private
	if call.AsConfigured() && t.sheds(r, reply) {
		t.shed = append(t.shed, reply.Exchange)
	}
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
	var entry journal.Entry
	if settings.Run != nil {
		var err error
		if entry, err = t.announce(ctx, settings.Run, call.Caller, r); err != nil {
			return nil, err
		}
		defer t.Env.Budget.answered()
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
	case about == nil || client.NeverSent(err), reply != nil && t.busy(r, reply) != nil:
		t.withdraw(entry)
	case reply != nil && reply.FromGateway && reply.Status != http.StatusTooManyRequests:
		t.account(settings.Run, entry, r, nil)
	default:
		t.account(settings.Run, entry, r, reply)
		if reply == nil && ctx.Err() != nil {
			t.awaitArrival()
		}
	}
	if about != nil && call.Caller.FetchesToken() {
		t.exclude(about.Started.Sub(asked))
	}
	if err == nil && !r.Drop || about != nil && errors.Is(err, exchange.ErrTimeout) {
		t.Timed(r.Operation.Name, about.Started)
	}
	return reply, err
}
