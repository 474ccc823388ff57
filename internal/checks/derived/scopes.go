package derived

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/wire/exchange"
)

var readOnlyName = regexp.MustCompile(`(?i)read.?only|^ro$`)

// scopeKey is the same for operations that ask the same of a token. It is "" for one that names no scope.
func scopeKey(op *contract.Operation) string {
	if len(op.Scopes) == 0 || slices.ContainsFunc(op.Scopes, func(scopes []string) bool { return len(scopes) == 0 }) {
		return ""
	}
	return fmt.Sprint(op.Scopes)
}

func (plan *planner) groupByScopes() map[string][]*contract.Operation {
	groups := map[string][]*contract.Operation{}
	for _, op := range plan.Contract.Operations {
		groups[scopeKey(op)] = append(groups[scopeKey(op)], op)
	}
	return groups
}

func (plan *planner) needsScope(op *contract.Operation) bool {
	switch {
	case !plan.needsCredentials(op):
		return false
	case scopeKey(op) == "":
		return !op.Safe() && plan.Graph.Subject(op).Form != "" && op.Lists("403") && len(plan.Config.Identities) > 2
	case !op.Safe():
		return true
	}
	// A scope that most reads ask for is one that any identity has, unless the config lists its scopes.
	return 3*len(plan.byScopes[scopeKey(op)]) < len(plan.Contract.Operations) || slices.ContainsFunc(plan.identities(), func(name string) bool {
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
	if has := x.Config.Identities[identity].Scopes; has != nil && scopeKey(op) != "" {
		if slices.ContainsFunc(op.Scopes, func(needed []string) bool {
			return !slices.ContainsFunc(needed, func(scope string) bool { return !slices.Contains(has, scope) })
		}) {
			return ""
		}
		return fmt.Sprintf("its scopes are %s", has)
	}
	if readOnlyName.MatchString(identity) && !op.Safe() {
		return "it is read-only"
	}
	kind, witnesses := x.Graph.Subject(op), x.byScopes[scopeKey(op)]
	if scopeKey(op) == "" {
		witnesses = []*contract.Operation{kind.Create, kind.Patch, kind.Replace, kind.Remove}
	}
	tried := 0
	for _, witness := range witnesses {
		if witness == op || !x.callable(witness) || x.Known[witness.Name] || scopeKey(witness) != scopeKey(op) || streams(witness) {
			continue
		}
		reply, _ := x.callAs(identity, witness)
		if reply != nil && mentionsScope(reply) {
			return fmt.Sprintf("%s, which asks the same of a token, refuses it for its scope", witness.Name)
		}
		if tried++; tried == maxWitnesses || reply != nil && accepted(reply) {
			break
		}
	}
	return ""
}

// callAs has an identity call an operation on the owner's things, and says what that did. The reply is nil if no
// request could be made.
func (x *tester) callAs(identity string, op *contract.Operation) (reply *exchange.Reply, effect string) {
	err := x.f.Try(func() {
		sc := newScene("")
		if kind := x.Graph.Last(op); kind != nil && !op.Safe() && x.makerOf(kind) != nil && !x.creates(op) {
			if th := x.owners(kind, sc, op); th != nil {
				reply, effect = x.intrude(identity, op, th, sc)
				return
			}
		}
		reply = x.ask(as(identity, x.request(op, sc)))
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		if accepted(reply) {
			effect = fmt.Sprintf("it is served with %d", reply.Status)
		}
	})
	x.f.Must(onlyFailure(err))
	return reply, effect
}

func (x *tester) tryScope(op *contract.Operation) {
	judged := false
	for _, identity := range x.identities() {
		reply, effect := x.callAs(identity, op)
		switch {
		case reply == nil:
		case effect == "":
			judged = judged || reply.Status == http.StatusForbidden && (mentionsScope(reply) || x.lacksScope(identity, op) != "")
		case refused(reply):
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
