package inputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/secret"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
)

// Malformed names the bound that sends a body which is not JSON.
const Malformed = "body.malformed"

// BoundsToTry lists what is tried on an operation: each bound that is safe to send, each optional query parameter, an id
// of the wrong format, and a body that is not JSON.
func (plan *Source) BoundsToTry(op *contract.Operation) []sample.Bound {
	bounds := slices.DeleteFunc(plan.Data.Bounds(op), func(b sample.Bound) bool { return !plan.SafeToSend(op, b) || plan.isCredential(op, PlaceOf(b)) })
	for _, p := range op.Parameters {
		if p.In != "query" || p.Required || !op.Safe() || plan.isRisky(op, "query."+p.Name) {
			continue
		}
		required, only := *p, *op
		required.Required, only.Parameters, only.Body = true, []*contract.Parameter{&required}, nil
		if values, err := plan.Data.Valid(&only); err == nil {
			bounds = append(bounds, sample.Bound{Name: "query." + p.Name, Valid: true, Description: "a generated value", Apply: func(v request.Values) request.Values {
				v = v.Clone()
				v.Query[p.Name] = values.Query[p.Name]
				return v
			}})
		}
	}
	for _, p := range op.Parameters {
		if p.In == "path" && slices.ContainsFunc(p.Schema.All(), func(s *contract.Schema) bool { return s.Format != "" && s.Is("string") }) {
			bounds = append(bounds, sample.Bound{Name: "path." + p.Name + ".format", Keyword: "format", Description: "text of another format", Apply: func(v request.Values) request.Values {
				v = v.Clone()
				v.Path[p.Name] = "conform-not-of-the-format"
				return v
			}})
		}
	}
	if media := op.Body.Preferred(); media != nil && contract.IsJSON(media.Type) {
		bounds = append(bounds, sample.Bound{Name: Malformed, Description: "a body that is not JSON", Apply: func(v request.Values) request.Values {
			v.Body, v.HasBody = []byte(`{"conform":`), true
			return v
		}})
	}
	return bounds
}

// isCredential reports whether a place is a parameter without which the caller may be refused, whatever else it sends.
func (plan *Source) isCredential(op *contract.Operation, place string) bool {
	in, name, _ := strings.Cut(place, ".")
	p := op.Parameter(in, name)
	return p != nil && in != "path" && plan.Pinned(op, p) && (secret.IsCredential(name) || op.Lists("401"))
}

// isRisky reports whether a place such as body.hook.url is, or lies in, an optional one that makes the server call out
// or wait, or a write reach further.
func (plan *Source) isRisky(op *contract.Operation, place string) bool {
	in, rest, _ := strings.Cut(place, ".")
	names := strings.FieldsFunc(rest, func(c rune) bool { return strings.ContainsRune(".[]", c) })
	risky := func(name string, s *contract.Schema, description string) bool {
		return guess.CallsOutOrWaits(name, s, description) || !op.Safe() && guess.Sweeping(name)
	}
	if plan.Known[op.Name] || len(names) == 0 {
		return false
	}
	if in != "body" {
		p := op.Parameter(in, names[0])
		return p != nil && !p.Required && risky(p.Name, p.Schema, p.Description)
	}
	s := op.Body.Preferred().Schema
	for _, name := range names {
		s = cmp.Or(resource.Items(s), s)
		member := resource.Property(s, name)
		if member != nil && !resource.Requires(s, name) && risky(name, member, "") {
			return true
		}
		s = cmp.Or(member, s)
	}
	return false
}

// PlaceOf is the parameter or the field that a bound is of, as query.limit for query.limit.maximum.
func PlaceOf(bound sample.Bound) string {
	parts := strings.SplitN(bound.Name, ".", 3)
	return strings.TrimSuffix(strings.Join(parts[:min(len(parts), 2)], "."), "[]")
}

// SafeToSend keeps a write off the ids at a bound, such as 1, which are likely to be real things'.
func (plan *Source) SafeToSend(op *contract.Operation, b sample.Bound) bool {
	if slices.ContainsFunc(plan.Suite.Operations[op.Name].Untried, func(prefix string) bool { return strings.HasPrefix(b.Name, prefix) }) {
		return false
	}
	place := strings.Split(b.Name, ".")
	if plan.isRisky(op, b.Name) || plan.mustBeAsPinned(op) && b.Name != Malformed {
		return false
	}
	if plan.MayUpsert(op) && strings.Contains(b.Name, ".minLength") { // so short a text may be the key of a row that is there
		return false
	}
	if plan.Restricted(op) && place[0] != "path" && slices.ContainsFunc(place[1:], plan.Graph.MayName) {
		// Its value would be replaced; and with no id in its query, a write may apply to all things.
		return place[0] == "body" && b.Keyword == "required"
	}
	if plan.Restricted(op) && place[0] == "query" && b.Keyword == "required" {
		return false // the same for any other selector
	}
	namesThing := place[0] == "path"
	if kind := plan.Graph.Subject(op); kind.ID != nil && place[0] == "body" && len(place) > 2 {
		namesThing = setup.IDKey(setup.Row{place[1]: ""}, kind) != ""
	}
	return op.Safe() || !namesThing || !b.Valid && slices.Contains([]string{"type", "format", "pattern", "required"}, b.Keyword)
}

// Applying gives what sets the bound in a request.
func Applying(bound sample.Bound) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		r.Values, r.Varied = bound.Apply(r.Values), PlaceOf(bound)
		return r
	}
}
