package setup

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// detail is how far a body departs from the contract's example.
type detail int

// The details, from the least.
const (
	AsExample detail = iota
	OwnText          // its text is its own, so that it clashes with nothing
	AllFields        // each field has a value, and none its default
)

// RequestStrategy is a way to write an operation's request. A schema does not say all that a service asks, so refusals teach it.
type RequestStrategy struct {
	Detail      detail
	avoid       map[string]bool // the fields that a refusal named
	advance     int             // how many actions a thing goes through before it is referred to
	existing    bool            // only a row that was there will do as a reference
	named       bool            // an operation of no kind is given the optional text that names a thing
	exhausted   bool            // no way was accepted
	choice      int             // from 1, the optional flag or enum value without which the create is not accepted
	standsAlone bool            // the create is accepted with no optional reference
}

// AtMost is the strategy with no more detail than that.
func (l RequestStrategy) AtMost(most detail) RequestStrategy {
	l.Detail = min(l.Detail, most)
	return l
}

// StrategyFor is the one that has been learnt for the operation, or else the fullest.
func (plan *Planner) StrategyFor(op *contract.Operation) RequestStrategy {
	if l, has := plan.Learnt.strategies.Get(op); has {
		return l
	}
	return RequestStrategy{Detail: AllFields}
}

// Limits of the search for a request that is accepted.
const (
	maxAvoided = 4
	MaxAdvance = 3
)

// SendUntilAccepted sends a located request until it is accepted, each time in a plainer way, and returns the last try.
// set has the fields that the caller chose.
func (run *Run) SendUntilAccepted(ctx context.Context, located check.Request, fixtures Fixtures, set Row) (r check.Request, reply *exchange.Reply, made *Creation, err error) {
	op := located.Operation
	l, known := run.Learnt.strategies.Get(op)
	if !known && run.Graph.Made(op) != nil && len(set) == 0 && !run.Known[op.Name] {
		l, known = run.learnFromPlainest(ctx, located, fixtures)
	}
	if !known {
		l = RequestStrategy{Detail: AllFields}
	}
	for more := true; more; {
		r, err = run.Compose(ctx, located, fixtures, l)
		if err != nil && l.Detail == AllFields && check.AsStop(err).Outcome == results.Skip { // it may be an optional field that cannot be sent
			l.Detail = OwnText
			continue
		}
		if err != nil {
			return r, nil, nil, err
		}
		r = run.WithFields(r, set)
		if reply, made, err = run.Send(ctx, r); err != nil {
			return r, reply, made, err
		}
		if as := run.Privileged(); reply.Status == http.StatusForbidden && located.As == "" && as != "" && run.Restricted(op) && run.Graph.Subject(op).Form != "" {
			located.As = as
			continue
		}
		if !slices.Contains([]int{400, 404, 409, 422, 500}, reply.Status) || run.Known[op.Name] {
			break
		}
		l, more = run.next(op, l, reply, known)
	}
	if !known && len(set) == 0 && (reply.Status/100 == 2 || run.Creates(op) && fixtures.As == "" && reply.Status/100 == 4 && run.T.Inconclusive(reply) == nil) {
		l.exhausted = reply.Status/100 != 2
		run.Learnt.strategies.Set(op, l)
	}
	return r, reply, made, nil
}

// maxOptional bounds the optional fields of a create that are tried one at a time.
const maxOptional = 24

// learnFromPlainest starts from a create's plainest request and, if that makes a thing, finds the optional fields that
// can be added to it. It reports whether it did.
func (run *Run) learnFromPlainest(ctx context.Context, located check.Request, fixtures Fixtures) (RequestStrategy, bool) {
	op, fields := located.Operation, run.Graph.Input(located.Operation).Fields
	makes := func(l RequestStrategy) bool {
		r, err := run.Compose(ctx, located, fixtures, l)
		if err != nil {
			return false
		}
		_, made, _ := run.Send(ctx, Lenient(r))
		if made != nil && run.Callable(run.Graph.Made(op).Remove) { // only one such thing may be allowed at a time
			run.removeTracked(ctx, cmp.Or(run.TrackedAt(run.Graph.Made(op), made.Keys), &Tracked{gone: true}))
		}
		return made != nil
	}
	// Each try leaves a thing behind where none can be deleted.
	if !run.Callable(run.Graph.Made(op).Remove) || !slices.ContainsFunc(fields, func(field resource.Field) bool { return !field.Required }) || !makes(RequestStrategy{Detail: OwnText}) {
		return RequestStrategy{}, false
	}
	best := RequestStrategy{Detail: AllFields}
	if !makes(best) {
		best.avoid = map[string]bool{}
		for _, field := range fields {
			best.avoid[field.Name] = !field.Required
		}
		if !makes(best) {
			best, fields = RequestStrategy{Detail: OwnText}, nil
		}
		for _, field := range fields[:min(len(fields), maxOptional)] {
			if best.avoid[field.Name] {
				best.avoid[field.Name] = false
				best.avoid[field.Name] = !makes(best)
			}
		}
	}
	best.standsAlone = true
	run.Learnt.strategies.Set(op, best)
	return best, true
}

// next is the way to try after a refusal, if there is one.
func (run *Run) next(op *contract.Operation, l RequestStrategy, refusal *exchange.Reply, known bool) (RequestStrategy, bool) {
	fields := run.Graph.Input(op).Fields
	if op.Safe() || run.Graph.Subject(op).Form == "" {
		// A name of the run's own is harmless to read or to add, but any other call may give it to what is there.
		worth := !l.named && len(fields) > 0 && (op.Safe() || isAdding(op))
		return RequestStrategy{named: true}, worth
	}
	if l.exhausted || len(fields) == 0 {
		return l, false
	}
	if l.Detail == AsExample || l.choice > 0 {
		if known || !run.Creates(op) || l.choice == len(run.optionalChoices(op)) {
			return RequestStrategy{Detail: AsExample}, false
		}
		return RequestStrategy{Detail: OwnText, choice: l.choice + 1}, true
	}
	if l.Detail == AllFields {
		avoid := map[string]bool{}
		maps.Copy(avoid, l.avoid)
		for _, field := range fields {
			if Mentions(string(refusal.Raw), field.Name) && (refusal.Status != http.StatusConflict || !field.Required) && !guess.ErrorMember.MatchString(field.Name) {
				avoid[field.Name] = true
			}
		}
		if len(avoid) > len(l.avoid) && len(l.avoid) < maxAvoided {
			l.avoid = avoid
			return l, true
		}
		l.Detail, l.avoid = OwnText, nil
		return l, true
	}
	references := run.Graph.References(op)
	movable := slices.ContainsFunc(references, func(reference resource.Reference) bool { return len(run.ForwardActions(reference.Kind)) > l.advance })
	switch {
	case known:
		return l, false
	case movable && l.advance < MaxAdvance && !l.existing:
		return RequestStrategy{Detail: AllFields, advance: l.advance + 1}, true
	case len(references) > 0 && !l.existing && run.Creates(op):
		return RequestStrategy{Detail: AllFields, existing: true}, true
	}
	return RequestStrategy{Detail: AsExample}, true
}

// maxChoices bounds the flags and enum values that a create is tried with, one at a time.
const maxChoices = 8

// optionalChoices lists the values of the optional flags and enums that are not their defaults, each as a body's fields.
func (plan *Planner) optionalChoices(op *contract.Operation) (choices []Row) {
	for _, field := range plan.FreeFields(op) {
		for _, value := range resource.Choices(field.Schema) {
			if !field.Required && !jsonvalue.Equal(value, field.Schema.Default()) && (value != false || field.Schema.Default() != nil) && len(choices) < maxChoices {
				choices = append(choices, Row{field.Name: value})
			}
		}
	}
	return choices
}

func isAdding(op *contract.Operation) bool {
	return slices.ContainsFunc(resource.Words(op.Name+" "+path.Base(op.Path)), func(word string) bool {
		return slices.Contains([]string{"add", "create", "put", "insert", "new"}, word)
	})
}

// Privileged names an identity that may do what the owner may not, or is "".
func (plan *Planner) Privileged() string {
	for _, name := range plan.Identities()[1:] {
		if plan.Config.Identities[name].Privileged {
			return name
		}
	}
	return ""
}

// ForwardActions lists the actions that may bring a thing into use, such as publish.
func (plan *Planner) ForwardActions(kind *resource.Kind) []*contract.Operation {
	return slices.DeleteFunc(plan.ActionsOf(kind), func(op *contract.Operation) bool {
		return op.Method == http.MethodDelete || guess.EndingAction.MatchString(op.Path+op.Name)
	})
}

// ActionsOf lists the kind's actions that may be called, but for those of a built-in suite.
func (plan *Planner) ActionsOf(kind *resource.Kind) []*contract.Operation {
	return slices.DeleteFunc(slices.Clone(kind.Actions), func(op *contract.Operation) bool { return !plan.Callable(op) || plan.Known[op.Name] })
}

// advance takes a thing of the run's own through its first actions.
func (run *Run) advance(ctx context.Context, inst *Instance, steps int) error {
	if steps == 0 || !inst.Own || run.isShared(inst.Kind, inst.ID) {
		return nil
	}
	actions := run.ForwardActions(inst.Kind)
	return run.CallActions(ctx, inst.Fixtures, actions[:min(steps, len(actions))])
}

// CallActions calls actions on the instances of the fixtures, whatever comes of them.
func (run *Run) CallActions(ctx context.Context, fixtures Fixtures, actions []*contract.Operation) error {
	for _, op := range actions {
		r, _, err := run.RequestWith(ctx, op, fixtures, 0)
		if err == nil {
			_, _, err = run.Send(ctx, Lenient(r))
		}
		if OnlyFailure(err) != nil {
			return err
		}
	}
	return nil
}
