// Package inputs chooses the awkward and the invalid input that an operation is sent. All of it is harmless.
package inputs

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/client"
)

// Source gives the inputs of a contract's operations.
type Source struct {
	*setup.Planner
	cache setup.Memo[*contract.Operation, []Input]
	tried setup.Memo[string, bool]
}

// Input is one awkward change to a valid request.
type Input struct {
	Description string
	Field       string // of the body, where that is what it changes
	Valid       bool   // it gives its place an ordinary value
	// rank orders inputs by how likely they are to find something, from 0.
	rank  int
	Apply func(check.Request) check.Request
	// Parts are the inputs that it sends at once, if it is more than one.
	Parts []Input
	// Like is the same for inputs that put one value anywhere in one field or parameter. It is "" for any other input.
	Like string
	// group is the same for inputs that may be sent at once, if their places differ. It is "" for one that goes alone.
	group, place string
	// particular marks one that meets the operation's own validation, so that no other operation stands in for it.
	particular bool
}

func byRank(a, b Input) int { return a.rank - b.rank }

// Plain is the input that changes nothing.
func Plain() Input {
	return Input{Description: "plain values", Apply: func(r check.Request) check.Request { return r }}
}

// maxInputs bounds those that a run sends to one operation. explore goes on to the rest.
const maxInputs = 120

// ListedInputs takes the likeliest inputs of an operation, evenly from those that are alike.
func (plan *Source) ListedInputs(op *contract.Operation) []Input {
	return plan.likeliest(op, grouped(plan.AllInputs(op), op.Safe()))
}

// UntriedInputs is ListedInputs without those that a like operation has had, since they most often reach the same code.
func (plan *Source) UntriedInputs(op *contract.Operation) []Input {
	return plan.likeliest(op, grouped(slices.DeleteFunc(slices.Clone(plan.AllInputs(op)), func(in Input) bool {
		tried, _ := plan.tried.Get(triedKey(op, in))
		return tried
	}), false))
}

// MarkTried takes an input out of what UntriedInputs gives for like operations.
func (plan *Source) MarkTried(op *contract.Operation, in Input) {
	for _, part := range append([]Input{in}, in.Parts...) {
		plan.tried.Set(triedKey(op, part), !part.particular)
	}
}

func triedKey(op *contract.Operation, in Input) string {
	return fmt.Sprint(op.Method, op.Safe(), in.Description)
}

func (plan *Source) likeliest(op *contract.Operation, inputs []Input) []Input {
	if plan.CreatesChild(op) { // it may wait for a whole run each time, and the plain create gets them all
		return inputs[:min(len(inputs), maxInputs/10)]
	}
	if len(inputs) <= maxInputs {
		return inputs
	}
	cut := inputs[maxInputs].rank
	from := slices.IndexFunc(inputs, func(in Input) bool { return in.rank == cut })
	alike := slices.DeleteFunc(slices.Clone(inputs), func(in Input) bool { return in.rank != cut })
	chosen := slices.Clone(inputs[:from])
	for i := range maxInputs - from {
		chosen = append(chosen, alike[i*len(alike)/(maxInputs-from)])
	}
	return chosen
}

// AllInputs lists harmless changes that code often fails to expect, by rank.
func (plan *Source) AllInputs(op *contract.Operation) []Input {
	if inputs, made := plan.cache.Get(op); made {
		return inputs
	}
	var inputs []Input
	if !plan.mustBeAsPinned(op) {
		inputs = slices.Concat(plan.framings(op), plan.emptyRanges(op), plan.variations(op))
	}
	for _, bound := range plan.BoundsToTry(op) {
		// A stream that is asked for nothing may send not even a head.
		if !strings.HasPrefix(bound.Name, "path.") && bound.Keyword != "type" && (!setup.Streams(op) || !bound.Valid || op.Body == nil) {
			inputs = append(inputs, Input{Description: bound.Name + " (" + bound.Description + ")", rank: 2 * strings.Count(bound.Name, "."), Apply: Applying(bound)})
		}
	}
	slices.SortStableFunc(inputs, byRank)
	plan.cache.Set(op, inputs)
	return inputs
}

// mustBeAsPinned reports whether only the config's body keeps a write from changing all that is there.
func (plan *Source) mustBeAsPinned(op *contract.Operation) bool {
	return plan.Restricted(op) && plan.Graph.Subject(op).Form == "" && plan.PinnedBody(op) != nil
}

func (plan *Source) variations(op *contract.Operation) (inputs []Input) {
	marked := plan.markedField(op)
	for _, v := range plan.Data.Variations(op) {
		if !plan.mayVary(op, v) {
			continue
		}
		names := v.Names
		if envelope := plan.Graph.Input(op).Envelope; v.In == "body" && len(names) > 1 && names[0] == envelope {
			names = names[1:]
		}
		in := Input{Description: v.Description + " in " + cmp.Or(strings.Join(v.Names, "."), "place of the body"), Valid: v.Choice, rank: max(len(names), 1)}
		varied := v.In
		if len(names) > 0 {
			in.Field, varied = names[0], v.In+"."+names[0]
		}
		in.particular = !op.Safe() && v.In == "body" && len(names) <= 1 && v.Value == nil
		in.Like = v.Description + " in " + varied
		if v.WrongType && len(names) > 0 || v.Value == nil && len(names) > 1 { // a framework refuses most of these
			in.rank += 2
		}
		reachesMember := v.Description == sample.PlainValue && len(names) == 2 && !op.Safe() // as no other input does
		if reachesMember || v.Likely && len(names) == 1 {                                    // so that an operation with many fields keeps these
			in.rank = 0
		}
		in.Apply = func(r check.Request) check.Request {
			r.Values, r.Varied = v.Apply(r.Values, setup.WithNewMarkers(jsonvalue.Clone(v.Value))), varied
			return r
		}
		// A flag or an enum may turn off the code that the other values are for.
		isChoice := v.Choice && v.Description != sample.PlainValue
		wipesMarker := len(names) == 1 && names[0] == marked && !guard.Marker.MatchString(expression.Text(v.Value))
		if v.In == "body" && len(names) > 0 && (len(names) > 1 || !op.Safe()) && !isChoice && !wipesMarker && plan.Data.Fits(v.Schema, v.Value) {
			in.group, in.place = fmt.Sprint(v.Description, " at depth ", len(names)), v.Place()
		}
		inputs = append(inputs, in)
		if v.WrongType && len(v.Names) <= 1 && v.In == "body" && plan.Config.HasCredentials(config.Owner) {
			inputs = append(inputs, anonymous(in))
		}
	}
	return inputs
}

// markedField is the one that keeps a create's made-up text while the others are changed at once, or "". By it a thing is
// found that was stored though the reply was an error.
func (plan *Source) markedField(op *contract.Operation) (name string) {
	for _, field := range slices.Backward(plan.Graph.Input(op).Fields) {
		better := name == "" || field.Required || !resource.Requires(plan.Graph.Input(op).Schema, name)
		if plan.Graph.Made(op) != nil && sample.IsOwnText(field.Schema, field.Name) && better {
			name = field.Name
		}
	}
	return name
}

func (plan *Source) ownerSends(header string) bool {
	owner := plan.Config.Identities[config.Owner]
	return owner != nil && len(owner.Entries) > 0 &&
		slices.ContainsFunc(slices.Collect(maps.Keys(owner.Entries[0].Headers)), func(name string) bool { return strings.EqualFold(name, header) })
}

// anonymous sends an input with no credentials, since a service may read a body before it knows the caller.
func anonymous(in Input) Input {
	signed := in.Apply
	in.Description, in.rank = in.Description+", with no credentials", in.rank+1
	in.Like = in.Description
	in.Apply = func(r check.Request) check.Request {
		r.Credentials = client.Missing
		return signed(r)
	}
	return in
}

// mayVary keeps a variation off what the config pins, what is risky, and what may name or choose somebody else's thing.
func (plan *Source) mayVary(op *contract.Operation, v sample.Variation) bool {
	// A thing that is put off for ever keeps nobody waiting, and is deleted like any other.
	putsOff := v.Description == sample.Overflow && plan.Creates(op) && plan.Callable(plan.Graph.Subject(op).Remove) && len(v.Names) == 1 && guess.PutsOff(v.Names[0], v.Schema.Description())
	if plan.isRisky(op, v.Place()) && !putsOff || v.In == "body" && setup.Streams(op) {
		return false
	}
	if v.In != "body" {
		return plan.mayVaryParameter(op, op.Parameter(v.In, v.Names[0]), v)
	}
	if slices.ContainsFunc(v.Names[:min(len(v.Names), 2)], func(name string) bool { return plan.PinnedField(op, name) }) {
		return false
	}
	if op.Safe() || op.Method == http.MethodDelete { // a delete's body may say what is deleted
		return op.Safe()
	}
	if kind := plan.Graph.Made(op); kind != nil && len(v.Names) > 0 && takesAsKey(kind, v.Names[len(v.Names)-1]) {
		if text, isText := v.Value.(string); isText && (setup.IsEmpty(text) || strings.ContainsAny(text, "/\n\x00")) {
			return false // no path could reach the thing, so it could not be deleted
		}
	}
	if v.Description == sample.Infinity && plan.isCreate(op) {
		return false // JSON cannot show it once it is stored, so the thing's id never comes, and its list fails for everyone
	}
	harmless := v.AddsNothing() || guard.Marker.MatchString(expression.Text(v.Value))
	return !slices.ContainsFunc(v.Names, func(name string) bool {
		names := plan.Graph.MayName(name) || plan.Graph.Referent(op, name, v.Schema).Kind != nil // a small number is some real thing's id
		widens := guess.IsSelector(name) && (!holdsNull(v.Value) || !resource.Requires(plan.Graph.Input(op).Schema, name))
		return guess.Privilege.MatchString(resource.Plain(name)) || widens || names && !harmless && !v.WrongType
	})
}

func (plan *Source) isCreate(op *contract.Operation) bool {
	return plan.Graph.Made(op) != nil || plan.Creates(op)
}

func holdsNull(value any) bool {
	list, _ := value.([]any)
	return slices.Contains(list, nil)
}

// takesAsKey reports whether a field may be the one by which a thing's path names it.
func takesAsKey(kind *resource.Kind, field string) bool {
	return field == kind.IDField() || setup.IDKey(setup.Row{field: ""}, kind) != "" || resource.Plain(field) == "name" && !resource.IsID(kind.ID.Name)
}

func (plan *Source) mayVaryParameter(op *contract.Operation, p *contract.Parameter, v sample.Variation) bool {
	switch {
	case plan.Pinned(op, p):
		return false
	case p.In == "header" && !op.Safe() && (p.Required || plan.ownerSends(p.Name)):
		return false // it may say whose the thing is, which then could not be found again
	case p.In == "header":
		return !secret.IsCredential(p.Name) && !slices.Contains([]string{"host", "content-length", "transfer-encoding"}, strings.ToLower(p.Name))
	case p.In == "path":
		// A service that documents no 404 may well have chosen its 500 for an id that names nothing.
		return op.Safe() && (op.Lists("404") || !op.Lists("500"))
	}
	// Of a write's query, only a choice is safe: other text may be a selector, or a place on the server.
	return op.Safe() || v.Choice && resource.IsEnumerated(p.Schema) && plan.Graph.Subject(op).Form != ""
}
