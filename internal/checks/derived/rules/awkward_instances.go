package rules

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/wire/exchange"
)

// bareInputs is how many of the likeliest inputs a thing in its default state gets.
const bareInputs = 12

// tryOnBareInstance calls the operation on a thing that was given only what is required.
func (x *tester) tryOnBareInstance(op *contract.Operation, all []inputs.Input) {
	kind := x.Graph.Last(op)
	if kind == nil || x.MakerOf(kind) == nil || !x.Callable(kind.Remove) || setup.Streams(op) {
		return
	}
	bare := x.makeBare(kind, setup.NewFixtures(""))
	if bare == nil {
		return
	}
	for _, in := range append([]inputs.Input{inputs.Plain()}, all[:min(len(all), bareInputs)]...) {
		x.sendInParts(in, func(in inputs.Input) *exchange.Reply {
			r := in.Apply(x.plainRequest(op, bare.Fixtures))
			if x.CheckPath(r) != nil || x.Secure(r) != nil {
				return nil
			}
			x.input += ", on a thing that has only its required fields"
			return x.ask(r)
		})
	}
}

// tryOnLongestInstance calls an action on a thing whose text is as long as it may be, since one such as a copy adds to it.
func (x *tester) tryOnLongestInstance(op *contract.Operation) {
	kind := x.Graph.Last(op)
	if kind == nil || x.MakerOf(kind) == nil || !slices.Contains(kind.Actions, op) || !x.Callable(kind.Remove) || x.sampling {
		return
	}
	const most = 10_000
	longest := setup.Row{}
	for _, field := range x.FreeFields(x.MakerOf(kind)) {
		text := setup.NewMarker()
		if room := setup.Keyword(field.Schema, "maxLength") - len(text); room > 0 && room < most && sample.IsOwnText(field.Schema, field.Name) && !sample.Leads(field.Schema, field.Name) {
			longest[field.Name] = text + strings.Repeat("z", room)
		}
	}
	if len(longest) == 0 {
		return
	}
	if inst, _ := x.tryMake(kind, setup.NewFixtures(""), longest); inst != nil {
		x.input = "a thing whose text is as long as it may be"
		x.ask(x.request(op, inst.Fixtures))
		x.input = ""
	}
}

// deleteDefaultChild deletes what a new parent came with, which a service often refuses by an error that nothing catches.
func (x *tester) deleteDefaultChild(op *contract.Operation) {
	kind := x.Graph.Subject(op)
	if op != kind.Remove || kind.Parent == nil {
		return
	}
	child, err := x.DefaultChild(x.f.Context(), kind)
	x.f.Must(err)
	if child != nil {
		x.input = "the one that a new parent comes with"
		x.ask(x.request(op, child.Fixtures))
		x.input = ""
	}
}
