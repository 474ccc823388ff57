package rules

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/wire/exchange"
)

func (plan *planner) needsScope(op *contract.Operation) bool {
	switch {
	case !plan.needsCredentials(op):
		return false
	case setup.ScopeKey(op) == "":
		return !op.Safe() && plan.Graph.Subject(op).Form != "" && op.Lists("403") && len(plan.Config.Identities) > 2
	case !op.Safe():
		return true
	}
	// A scope that most reads ask for is one that any identity has, unless the config lists its scopes.
	return 3*len(plan.ByScopes[setup.ScopeKey(op)]) < len(plan.Contract.Operations) || slices.ContainsFunc(plan.Identities(), func(name string) bool {
		return plan.Config.Identities[name].Scopes != nil
	})
}

func mentionsScope(reply *exchange.Reply) bool {
	return reply.Status == http.StatusForbidden && strings.Contains(strings.ToLower(string(reply.Raw)+reply.Header.Get("WWW-Authenticate")), "scope")
}

// maxWitnesses bounds the other operations that are tried to learn whether a token has a scope.
const maxWitnesses = 3

// lacksScope says what shows that an identity's token does not allow an operation, or is "".
func (x *tester) lacksScope(identity string, op *contract.Operation) string {
	if has := x.Config.Identities[identity].Scopes; has != nil && setup.ScopeKey(op) != "" {
		if slices.ContainsFunc(op.Scopes, func(needed []string) bool {
			return !slices.ContainsFunc(needed, func(scope string) bool { return !slices.Contains(has, scope) })
		}) {
			return ""
		}
		return fmt.Sprintf("its scopes are %s", has)
	}
	if guess.ReadOnlyIdentity.MatchString(identity) && !op.Safe() {
		return "it is read-only"
	}
	kind, witnesses := x.Graph.Subject(op), x.ByScopes[setup.ScopeKey(op)]
	if setup.ScopeKey(op) == "" {
		witnesses = []*contract.Operation{kind.Create, kind.Patch, kind.Replace, kind.Remove}
	}
	tried := 0
	for _, witness := range witnesses {
		if witness == op || !x.Callable(witness) || x.Known[witness.Name] || setup.ScopeKey(witness) != setup.ScopeKey(op) || setup.Streams(witness) {
			continue
		}
		reply, _ := x.callAs(identity, witness)
		if reply != nil && mentionsScope(reply) {
			return fmt.Sprintf("%s, which asks the same of a token, refuses it for its scope", witness.Name)
		}
		if tried++; tried == maxWitnesses || reply != nil && setup.Accepted(reply) {
			break
		}
	}
	return ""
}

// callAs has an identity call an operation on the owner's things, and says what that did. The reply is nil if no
// request could be made.
func (x *tester) callAs(identity string, op *contract.Operation) (reply *exchange.Reply, effect string) {
	err := x.f.Try(func() {
		fixtures := setup.NewFixtures("")
		if kind := x.Graph.Last(op); kind != nil && !op.Safe() && x.MakerOf(kind) != nil && !x.Creates(op) {
			if inst := x.owners(kind, fixtures, op); inst != nil {
				reply, effect = x.writeAndCompare(identity, op, inst, fixtures)
				return
			}
		}
		reply = x.ask(setup.As(identity, x.request(op, fixtures)))
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		if setup.Accepted(reply) {
			effect = fmt.Sprintf("it is served with %d", reply.Status)
		}
	})
	x.f.Must(setup.OnlyFailure(err))
	return reply, effect
}

func (x *tester) tryScope(op *contract.Operation) {
	judged := false
	for _, identity := range x.Identities() {
		reply, effect := x.callAs(identity, op)
		switch {
		case reply == nil:
		case effect == "":
			judged = judged || reply.Status == http.StatusForbidden && (mentionsScope(reply) || x.lacksScope(identity, op) != "")
		case setup.Refused(reply):
			x.broke(reply, "%s refuses %s with %d, and yet %s", op.Name, identity, reply.Status, effect)
		default:
			if reason := x.lacksScope(identity, op); reason != "" {
				x.broke(reply, "%s lets %s in, though %s: %s", op.Name, identity, reason, effect)
			}
		}
	}
	if !judged {
		x.f.Skipf("no identity is known to lack what %s asks of a token; add one, and list its scopes under identities", op.Name)
	}
}
