package derived

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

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

// input is one awkward change to a valid request.
type input struct {
	description string
	field       string // of the body, where that is what it changes
	// rank orders inputs by how likely they are to find something, from 0.
	rank  int
	apply func(check.Request) check.Request
}

// maxInputs bounds those that a run sends to one operation. explore goes on to the rest.
const maxInputs = 120

func ownText() string {
	return "conform" + strings.Map(func(c rune) rune { return 'a' + c%26 }, strings.ToLower(rand.Text()[:8]))
}

// listedInputs takes the likeliest inputs of an operation, evenly from those that are alike.
func (plan *planner) listedInputs(op *contract.Operation) []input {
	inputs := plan.allInputs(op)
	if len(inputs) <= maxInputs {
		return slices.Clone(inputs)
	}
	cut := inputs[maxInputs].rank
	from := slices.IndexFunc(inputs, func(in input) bool { return in.rank == cut })
	alike := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.rank != cut })
	chosen := slices.Clone(inputs[:from])
	for i := range maxInputs - from {
		chosen = append(chosen, alike[i*len(alike)/(maxInputs-from)])
	}
	return chosen
}

// allInputs lists harmless changes that code often fails to expect, by rank.
func (plan *planner) allInputs(op *contract.Operation) []input {
	if inputs, made := plan.cache.get(op); made {
		return inputs
	}
	var inputs []input
	if !plan.mustBeAsPinned(op) {
		inputs = slices.Concat(plan.framings(op), plan.variations(op))
	}
	for _, bound := range plan.boundsToTry(op) {
		// A stream that is asked for nothing may send not even a head.
		if !strings.HasPrefix(bound.Name, "path.") && bound.Keyword != "type" && (!streams(op) || !bound.Valid || op.Body == nil) {
			inputs = append(inputs, input{description: bound.Name + " (" + bound.Description + ")", rank: 2 * strings.Count(bound.Name, "."), apply: applying(bound)})
		}
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return a.rank - b.rank })
	plan.cache.set(op, inputs)
	return inputs
}

// mustBeAsPinned reports whether only the config's body keeps a write from changing all that is there.
func (plan *planner) mustBeAsPinned(op *contract.Operation) bool {
	return plan.Restricted(op) && plan.Graph.Subject(op).Form == "" && plan.PinnedBody(op) != nil
}

func (plan *planner) variations(op *contract.Operation) (inputs []input) {
	for _, v := range plan.data.Variations(op) {
		if !plan.mayVary(op, v) {
			continue
		}
		names := v.Names
		if envelope := plan.Graph.Input(op).Envelope; v.In == "body" && len(names) > 1 && names[0] == envelope {
			names = names[1:]
		}
		in := input{description: v.Description + " in " + cmp.Or(strings.Join(v.Names, "."), "place of the body"), rank: max(len(names), 1)}
		varied := v.In
		if len(names) > 0 {
			in.field, varied = names[0], v.In+"."+names[0]
		}
		if v.WrongType && len(names) > 0 || v.Value == nil && len(names) > 1 { // a framework refuses most of these
			in.rank += 2
		}
		in.apply = func(r check.Request) check.Request {
			r.Values, r.Varied = v.Apply(r.Values, withNewMarkers(jsonvalue.Clone(v.Value))), varied
			return r
		}
		inputs = append(inputs, in)
		if v.WrongType && len(v.Names) <= 1 && v.In == "body" && plan.hasCredentials() {
			inputs = append(inputs, anonymous(in))
		}
	}
	return inputs
}

// hasCredentials reports whether the owner sends anything by which it is known.
func (plan *planner) hasCredentials() bool {
	owner := plan.Config.Identities[config.Owner]
	if owner == nil || len(owner.Entries) == 0 {
		return false
	}
	own := owner.Entries[0]
	return len(own.Headers)+len(own.Query) > 0 || own.OAuth2 != nil || own.TokenCommand != nil
}

// anonymous sends an input with no credentials, since a service may read a body before it knows the caller.
func anonymous(in input) input {
	signed := in.apply
	in.description, in.rank = in.description+", with no credentials", in.rank+1
	in.apply = func(r check.Request) check.Request {
		r.Credentials = client.Missing
		return signed(r)
	}
	return in
}

// mayVary keeps a variation off what the config pins, what is risky, and what may name or choose somebody else's thing.
func (plan *planner) mayVary(op *contract.Operation, v sample.Variation) bool {
	if plan.isRisky(op, v.Place()) || v.In == "body" && streams(op) {
		return false
	}
	if v.In != "body" {
		return plan.mayVaryParameter(op, op.Parameter(v.In, v.Names[0]), v)
	}
	if slices.ContainsFunc(v.Names[:min(len(v.Names), 2)], func(name string) bool { return plan.pinnedField(op, name) }) {
		return false
	}
	if op.Safe() {
		return true
	}
	if kind := plan.Graph.Made(op); kind != nil && len(v.Names) > 0 && takesAsKey(kind, v.Names[len(v.Names)-1]) {
		if text, isText := v.Value.(string); isText && (isEmpty(text) || strings.ContainsAny(text, "/\n\x00")) {
			return false // no path could reach the thing, so it could not be deleted
		}
	}
	harmless := v.AddsNothing() || guard.Marker.MatchString(expression.Text(v.Value))
	return plan.Graph.Subject(op).Form != "" && !slices.ContainsFunc(v.Names, func(name string) bool {
		names := plan.Graph.MayName(name) || plan.Graph.Referent(op, name, v.Schema).Kind != nil // a small number is some real thing's id
		return privilege.MatchString(resource.Plain(name)) || guess.IsSelector(name) || names && !harmless && !v.WrongType
	})
}

// takesAsKey reports whether a field may be the one by which a thing's path names it.
func takesAsKey(kind *resource.Kind, field string) bool {
	return field == kind.IDField() || idKey(row{field: ""}, kind) != "" || resource.Plain(field) == "name" && !resource.IsID(kind.ID.Name)
}

func (plan *planner) mayVaryParameter(op *contract.Operation, p *contract.Parameter, v sample.Variation) bool {
	switch {
	case plan.Pinned(op, p):
		return false
	case p.In == "header":
		return !secret.IsCredential(p.Name) && !slices.Contains([]string{"host", "content-length", "transfer-encoding"}, strings.ToLower(p.Name))
	case p.In == "path":
		// A service that documents no 404 may well have chosen its 500 for an id that names nothing.
		return op.Safe() && (op.Lists("404") || !op.Lists("500"))
	}
	// Of a write's query, only a choice is safe: other text may be a selector, or a place on the server.
	return op.Safe() || v.Choice && resource.IsEnumerated(p.Schema) && plan.Graph.Subject(op).Form != ""
}

// framings are the ways to send a valid body otherwise than plainly, and to ask for each kind of reply.
func (plan *planner) framings(op *contract.Operation) (inputs []input) {
	add := func(place, description string, change func(check.Request) check.Request) {
		inputs = append(inputs, input{description: description, apply: func(r check.Request) check.Request {
			r.Values, r.Varied = r.Values.Clone(), place
			return change(r)
		}})
	}
	if op.Response(http.StatusOK) != nil && len(op.Response(http.StatusOK).Content) > 1 && !streams(op) {
		for _, media := range op.Response(http.StatusOK).Content {
			if !contract.IsEvents(media.Type) {
				add("header.Accept", "Accept: "+media.ContentType(), func(r check.Request) check.Request { return r.WithHeader("Accept", media.ContentType()) })
			}
		}
	}
	if op.Body.Preferred() == nil || streams(op) {
		return inputs
	}
	for _, media := range op.Body.Content {
		if media != op.Body.Preferred() && media.Schema.Target() == op.Body.Preferred().Schema.Target() && isWritable(media.Type) {
			add("header.Content-Type", "a body as "+media.Type, func(r check.Request) check.Request {
				r.Values.MediaType = media.ContentType()
				return r
			})
		}
	}
	if !op.Safe() && plan.Graph.Subject(op).Form == "" { // a body that is not read would select nothing, and so all
		return inputs
	}
	for _, contentType := range []string{"multipart/form-data", "application/json; charset=conform", "conform"} {
		add("header.Content-Type", "Content-Type: "+contentType, func(r check.Request) check.Request { return r.WithHeader("Content-Type", contentType) })
	}
	if contract.IsJSON(op.Body.Preferred().Type) {
		for description, mangle := range map[string]string{"bytes that are not UTF-8": "\xff", "half of a surrogate pair": `\ud83d`} {
			add("body.encoding", description+" in the body", func(r check.Request) check.Request { return mangled(r, mangle) })
		}
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return strings.Compare(a.description, b.description) })
	return inputs
}

func isWritable(mediaType string) bool {
	return contract.IsJSON(mediaType) || mediaType == "application/x-www-form-urlencoded" || mediaType == "multipart/form-data"
}

// mangled has what no JSON encoder writes after the first marker of the body.
func mangled(r check.Request, text string) check.Request {
	r.Values.Rewrite = func(body []byte) []byte {
		at := guard.Marker.FindIndex(body)
		if at == nil {
			return body
		}
		return slices.Concat(body[:at[1]], []byte(text), body[at[1]:])
	}
	return r
}
