package derived

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/identity"
)

// origins records where a check's ids came from. Ids from anywhere else, such as an example or a list, may be real.
type origins struct {
	// madeUp holds the ids that the check invented, which name nothing that was there before.
	madeUp map[string]bool
	// created holds the things that the run created, each by its path, since things of two kinds may have one id.
	created map[string]bool
	// linked holds the parameters outside the path that a link filled with the id of a created thing.
	linked map[linkedID]bool
	// referred holds the ids that were put in a field or a query on purpose.
	referred map[referredID]bool
	// borrowing holds the operations that were given a row which the run did not make, to refer to.
	borrowing map[*contract.Operation]bool
}

type referredID struct {
	op       *contract.Operation
	name, id string
}

type linkedID struct {
	parameter *contract.Parameter
	id        string
}

func newOrigins() origins {
	return origins{
		madeUp: map[string]bool{}, created: map[string]bool{}, linked: map[linkedID]bool{},
		referred: map[referredID]bool{}, borrowing: map[*contract.Operation]bool{},
	}
}

func (o origins) isMadeUp(id any) bool {
	text := expression.Text(id)
	return o.madeUp[text] || marker.MatchString(text)
}

func (o origins) isLinked(p *contract.Parameter, id any) bool {
	return o.linked[linkedID{p, expression.Text(id)}]
}

// refer lets an operation carry the ids in a value, under that name.
func (o origins) refer(op *contract.Operation, name string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			o.refer(op, name, item)
		}
	case row:
		for key, member := range value {
			o.refer(op, key, member)
		}
	default:
		o.referred[referredID{op, name, expression.Text(value)}] = true
	}
}

// shortestMadeUp is the length below which an invented id may well be a real one.
const shortestMadeUp = 7

// noteMadeUp records an invented id, and reports whether it is sure to name nothing.
func (o origins) noteMadeUp(p *contract.Parameter, id any) bool {
	text := expression.Text(id)
	if !hasManyValues(p) || len(text) < shortestMadeUp {
		return false
	}
	o.madeUp[text] = true
	return true
}

// thingKey names the thing that p stands for in the operation's path. ids are the path's values up to and with p's.
func (plan *planner) thingKey(op *contract.Operation, p *contract.Parameter, ids []any) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = expression.Text(id)
	}
	return fmt.Sprintf("%s %q", plan.Graph.Named(op, p).Form, texts)
}

// restricted reports whether an operation may be aimed only at what the run made.
func (plan *planner) restricted(op *contract.Operation) bool {
	return !op.Safe() && !plan.Known[op.Name]
}

// checkPath refuses a write whose path may name a thing that the run did not make, and that the config did not pin.
// A thing that the run created answers for its parents.
func (run *checkRun) checkPath(r check.Request) error {
	op, ids := r.Operation, run.idsOf(r)
	if !run.restricted(op) {
		return nil
	}
	for i, p := range slices.Backward(run.Graph.Parameters(op)) {
		pin, pinned := run.pinnedValue(op, p)
		text := expression.Text(ids[i])
		switch {
		case run.origins.created[run.thingKey(op, p, ids[:i+1])]:
			return nil
		case run.origins.isMadeUp(text), pinned && expression.Text(pin) == text:
		case pinsOwn(run.pins(op), p) && run.pins(op).Varies() && run.loading: // each iteration has its own value
		case !run.changes(op, p) && !resource.IsID(p.Name) && isEnumerated(p.Schema): // a version or a kind, not a thing
		default:
			return mayBeReal(op, p.Name)
		}
	}
	return nil
}

func mayBeReal(op *contract.Operation, name string) error {
	return check.Skipf("any value of %s may name what this run did not make; pin values.operations.%s to one that may be changed", name, op.Name)
}

// replaceIDs gives a write made-up ids in the place of those from examples and schemas, outside its path.
func (run *checkRun) replaceIDs(r check.Request) error {
	op := r.Operation
	if !run.restricted(op) {
		return nil
	}
	if run.origins.borrowing[op] && run.pinnedBody(op) == nil && takesOddAmount("", r.Values.Body) {
		return check.Skipf("%s would take an odd amount of a row that this run did not make; pin values.operations.%[1]s to one that may be used up", op.Name)
	}
	for _, p := range op.Parameters {
		values := valuesIn(r.Values, p.In)
		value := values[p.Name]
		if p.In == "path" || value == nil || run.pinned(op, p) || run.origins.isLinked(p, value) {
			continue
		}
		replaced, err := run.withoutRealIDs(op, p.Name, p.Schema, value, nil)
		if err != nil {
			return err
		}
		values[p.Name] = replaced
	}
	media := op.Body.Preferred()
	if media == nil {
		return nil
	}
	if list, isList := r.Values.Body.([]any); isList && run.pinnedBody(op) == nil {
		// A bare list of values has no name to tell by, and is most often a list of ids.
		_, err := run.withoutRealIDs(op, "ids", media.Schema, list, nil)
		return err
	}
	_, err := run.withoutRealIDs(op, "", media.Schema, r.Values.Body, run.pinnedBody(op))
	return err
}

// takesOddAmount reports whether a body asks for more than a few of something, or for less than one.
func takesOddAmount(name string, value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return takesOddAmount(name, item) }) || len(value) > 2 && jsonvalue.Type(value[0]) == "object"
	case row:
		return slices.ContainsFunc(slices.Collect(maps.Keys(value)), func(key string) bool { return takesOddAmount(key, value[key]) })
	}
	amount, isNumber := jsonvalue.Rat(value)
	return isNumber && sample.IsTaken(name) && (amount.Sign() <= 0 || amount.Cmp(big.NewRat(5, 1)) > 0)
}

// withoutRealIDs changes lists and objects in place. pinned is what the config gives for the same place.
func (run *checkRun) withoutRealIDs(op *contract.Operation, name string, s *contract.Schema, value, pinned any) (_ any, err error) {
	pinnedMembers, partly := pinned.(map[string]any)
	if pinned != nil && !partly {
		return value, nil
	}
	switch value := value.(type) {
	case nil, bool, []byte:
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = run.withoutRealIDs(op, name, resource.Items(s), value[i], nil)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if run.mayBeRealID(op, key, resource.Property(s, key), value[key]) && resource.IsID(key) && pinnedMembers[key] == nil && !requires(s, key) {
				delete(value, key)
			} else if value[key], err = run.withoutRealIDs(op, key, resource.Property(s, key), value[key], pinnedMembers[key]); err != nil {
				break
			}
		}
	default:
		if run.mayBeRealID(op, name, s, value) {
			return run.makeUpID(op, &contract.Parameter{Name: name, Schema: s}, value)
		}
	}
	return value, err
}

func (run *checkRun) mayBeRealID(op *contract.Operation, name string, s *contract.Schema, value any) bool {
	switch value := value.(type) {
	case nil, bool, []any, map[string]any:
		return false
	default:
		return run.Graph.MayName(name) && !isEnumerated(s) && !run.origins.isMadeUp(value) && !run.origins.referred[referredID{op, name, expression.Text(value)}]
	}
}

// makeUpID invents an id. Where there is no room for one, only an operation that the config names may go on.
func (run *checkRun) makeUpID(op *contract.Operation, p *contract.Parameter, like any) (any, error) {
	typed := *p
	if _, isText := like.(string); p.Schema == nil && !isText {
		typed.Schema = &contract.Schema{Types: []string{"integer"}}
	}
	id := run.data.UnknownID(&typed, identity.Unique())
	if !run.origins.noteMadeUp(&typed, id) && run.pins(op) == nil {
		return nil, mayBeReal(op, p.Name)
	}
	return id, nil
}

func requires(s *contract.Schema, name string) bool {
	return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return slices.Contains(part.Required, name) })
}
