package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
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
	ByteLimit   int64    // cut a stream after that many bytes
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
func (t *T) Send(ctx context.Context, r Request) (*client.Reply, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if reason := barred(r.Operation.Name, t.Env.Config, t.Env.Client.Contract); reason != "" {
		return nil, Skipf("%s", reason)
	}
	if t.Env.Silent() {
		return nil, errSilent
	}
	settings, timeouts := t.Env.Operations[r.Operation.Name], t.Env.Config.Timeouts
	caller, err := t.Caller(IdentityFor(r.As, settings))
	if err != nil {
		return nil, err
	}
	call := client.Call{
		Operation: r.Operation, Under: r.Under, Caller: caller, Values: r.Values, Credentials: r.Credentials, Drop: r.Drop, ByteLimit: r.ByteLimit,
		Timeout:  timeouts.Scaled(timeouts.Request),
		Unlisted: func(status int) bool { return r.Unlisted.Has(status) || settings.Unlisted.Has(status) },
	}
	if _, bulky := r.Values.Body.(client.Bulk); settings.Blocks || bulky {
		call.Timeout += t.Env.RunTime()
	}
	if settings.Run != nil {
		if err := t.Env.Budget.reserve(); err != nil {
			return nil, err
		}
		if !settings.Blocks {
			ctx = context.WithoutCancel(ctx) // the receipt says what to remove, so it is awaited even after an interrupt
		}
	}
	started := time.Now()
	reply, err := t.Env.Client.Do(ctx, call, t.Log)
	if refusal, ok := errors.AsType[*net.OpError](err); settings.Run != nil && ok && refusal.Op == "dial" {
		t.Env.Budget.refund() // nothing was sent
	} else if settings.Run != nil {
		t.account(settings.Run, caller, r, reply)
	}
	if err != nil {
		return nil, err
	}
	if !r.Drop {
		t.Timed(r.Operation.Name, started)
	}
	t.note(reply.Exchange, r.Waived)
	if reply.Stream != nil {
		t.Defer(nil, func(context.Context) error {
			reply.Stream.Close()
			return nil
		})
	}
	return reply, t.Audit()
}

func (t *T) note(exchange *client.Exchange, waived []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.private = t.private || exchange.Private
	for _, place := range waived {
		t.waivers = append(t.waivers, waiver{exchange, place})
	}
}

// account counts a submit, and arranges for its run to be removed. With no reply, a run may have started.
func (t *T) account(settings *RunSettings, caller *identity.Caller, r Request, reply *client.Reply) {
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
	if t.runs[dropped] = r.Drop && id == ""; !t.runs[dropped] {
		delete(t.runs, dropped)
	}
	if t.runs[caller.Name+" "+id] = true; !repeated && !retried {
		t.started++
		t.lap.countRun()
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

// Inconclusive gives the outcome for a reply that says nothing about a rule: a surface that is off, load that was shed,
// or credentials that never worked. It is nil for any other reply.
func (t *T) Inconclusive(reply *client.Reply) *Stop {
	exchange := reply.Exchange
	op := exchange.Operation
	switch {
	case reply.Status == http.StatusNotImplemented && (reply.Documented || op.Lifecycle == contract.Gated):
		stop := Skipf("%s is off on this target (501); turn that surface on to check it", op.Name)
		stop.Exchange = exchange
		return stop
	case reply.Documented && (reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable):
		stop := Undecidedf(exchange, "the target turned the request away with %s; lower parallel or budget.active_runs, or raise its limits", t.Got(reply))
		if stop.Shed = true; t.Env.Persistent { // load is meant to find that limit
			stop.Reason = "the target turned the request away with " + t.Got(reply)
		}
		return stop
	case reply.Status == http.StatusUnauthorized && !t.Env.Client.Admitted(exchange.Identity):
		return Undecidedf(exchange, "the credentials were refused with %s; check identities.%s", t.Got(reply), exchange.Identity)
	}
	return nil
}

// Unexpected is the outcome for a reply that is not the one wanted.
func (t *T) Unexpected(reply *client.Reply, wanted string) *Stop {
	if excuse := t.Inconclusive(reply); excuse != nil {
		return excuse
	}
	return Failf(reply.Exchange, "expected %s, got %s", wanted, t.Got(reply))
}

// Got shows a reply's status and the start of its body.
func (t *T) Got(reply *client.Reply) string {
	if len(reply.Raw) == 0 || reply.Exchange.Private && reply.Status/100 == 2 {
		return fmt.Sprint(reply.Status)
	}
	excerpt := t.Env.Client.Secrets.Mask(string(reply.Raw[:min(len(reply.Raw), 1024)]))
	return fmt.Sprintf("%d %s", reply.Status, escape.Cut(strings.Join(strings.Fields(strings.ToValidUTF8(excerpt, "\uFFFD")), " "), 160))
}

// ReplyVariables are the names that Variables defines.
func ReplyVariables() []string { return []string{"status", "headers", "body", "text"} }

// Variables returns a copy of scope in which expressions can read the reply.
func Variables(scope expression.Scope, reply *client.Reply) expression.Scope {
	with := make(expression.Scope, len(scope)+8)
	maps.Copy(with, scope)
	headers := make(map[string]any, len(reply.Header))
	for name, values := range reply.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	with["status"], with["headers"], with["body"], with["text"] = reply.Status, headers, reply.Body, string(reply.Raw)
	return with
}
