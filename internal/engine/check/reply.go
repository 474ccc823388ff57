package check

import (
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// Inconclusive gives the outcome for a reply that says nothing about a rule: a surface that is off, load that was shed,
// or credentials that never worked. It is nil for any other reply.
func (t *T) Inconclusive(reply *exchange.Reply) *Stop {
	about := reply.Exchange
	op := about.Operation
	switch {
	case reply.Status == http.StatusNotImplemented && (reply.Documented || op.Lifecycle == contract.Gated):
		stop := Skipf("%s is off on this target (501); turn that surface on to check it", op.Name)
		stop.Exchange = about
		return stop
	case reply.FromGateway && t.Env.Persistent || t.Env.Busy(reply):
		stop := Undecidedf(about, "the target turned the request away with %s", t.Got(reply))
		stop.Shed, stop.RetryAfter = true, retryAfter(reply)
		stop.final = reply.FromGateway // it has been ridden out already
		if !t.Env.Persistent {         // load is meant to find that limit
			stop.Reason += "; lower parallel or budget.active_runs, or raise its limits"
		}
		return stop
	case reply.Status == http.StatusUnauthorized && !t.Env.Client.Admitted(about.Identity):
		if !t.Env.Config.HasCredentials(about.Identity) {
			return Undecidedf(about, "the target asks for credentials (401), and none were given; pass them with -H, or as identities.%s in conform.yaml", about.Identity)
		}
		return Undecidedf(about, "the credentials were refused with %s; check identities.%s", t.Got(reply), about.Identity)
	}
	return nil
}

// Busy reports whether the target itself turned a request away for now: by a documented 429 or 503, or as target.busy says.
func (e *Env) Busy(reply *exchange.Reply) bool {
	if reply.Documented && (reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable) {
		return true
	}
	return e.Config.Target.Busy != nil && e.Config.Target.Busy.Holds(Variables(nil, reply))
}

// Unexpected is the outcome for a reply that is not the one wanted.
func (t *T) Unexpected(reply *exchange.Reply, wanted string) *Stop {
	if stop := t.Inconclusive(reply); stop != nil {
		return stop
	}
	return Failf(reply.Exchange, "expected %s, got %s", wanted, t.Got(reply))
}

// Got shows a reply's status and the start of its body.
func (t *T) Got(reply *exchange.Reply) string {
	if len(reply.Raw) == 0 || reply.Exchange.Private && reply.Status/100 == 2 {
		return fmt.Sprint(reply.Status)
	}
	excerpt := t.Env.Client.Secrets.Mask(string(reply.Raw[:min(len(reply.Raw), 1024)]))
	return fmt.Sprintf("%d %s", reply.Status, escape.Cut(strings.Join(strings.Fields(strings.ToValidUTF8(excerpt, "\uFFFD")), " "), 160))
}

// ReplyVariables are the names that Variables defines.
func ReplyVariables() []string { return []string{"status", "headers", "body", "text"} }

// Variables returns a copy of scope in which expressions can read the reply.
func Variables(scope expression.Scope, reply *exchange.Reply) expression.Scope {
	with := make(expression.Scope, len(scope)+8)
	maps.Copy(with, scope)
	SetVariables(with, reply)
	return with
}

// SetVariables is Variables with no copy. Of a reply that was read lazily, only what an expression reads is made.
func SetVariables(scope expression.Scope, reply *exchange.Reply) {
	text := func() any { return string(reply.Raw) }
	headers := func() any {
		headers := make(map[string]any, len(reply.Header))
		for name, values := range reply.Header {
			headers[strings.ToLower(name)] = strings.Join(values, ", ")
		}
		return headers
	}
	scope["status"] = reply.Status
	if body, isLazy := jsonvalue.LazyText(reply.Body); isLazy {
		scope["headers"], scope["body"], scope["text"] = expression.Defer(headers), expression.DeferJSON(body), expression.Defer(text)
	} else {
		scope["headers"], scope["body"], scope["text"] = headers(), reply.Body, text()
	}
}
