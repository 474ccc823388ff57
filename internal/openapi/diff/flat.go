package diff

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// all is the schemas that apply to one value together. None at all allows anything.
type all []*contract.Schema

// flat is a schema with its references and allOf merged, so that how it was put together no longer shows.
type flat struct {
	parts    all
	nullable bool // by a union of null and one other schema
	unions   []union
	choices  [][]arm // every union that is still open, that of null and one other schema too
	// given is what was flattened. A union with an arm among these is settled, and chosen says that one is.
	given      all
	chosen     bool
	properties map[string]all
	required   []string
}

type union struct {
	exclusive bool // oneOf, as against anyOf
	arms      []arm
}

type arm struct {
	name     string // of the component, if it is one
	schemas  all
	selector selector
}

func flatten(schemas all) *flat {
	f := &flat{given: schemas, properties: map[string]all{}}
	for _, s := range schemas {
		f.add(s)
	}
	slices.Sort(f.required)
	f.required = slices.Compact(f.required)
	return f
}

func (f *flat) add(schema *contract.Schema) {
	for _, part := range schema.All() {
		if slices.Contains(f.parts, part) {
			continue
		}
		f.parts = append(f.parts, part)
		f.required = append(f.required, part.Required...)
		for _, p := range part.Properties {
			f.properties[p.Name] = append(f.properties[p.Name], p.Schema)
		}
		f.addUnion(true, part.OneOf, part.Discriminator)
		f.addUnion(false, part.AnyOf, part.Discriminator)
	}
}

func (f *flat) addUnion(exclusive bool, arms []*contract.Schema, d *contract.Discriminator) {
	if len(arms) == 0 || slices.ContainsFunc(arms, func(s *contract.Schema) bool { return slices.Contains(f.given, s) }) {
		f.chosen = f.chosen || len(arms) > 0
		return
	}
	u := union{exclusive: exclusive}
	for _, s := range arms {
		u.arms = append(u.arms, arm{s.Target().Name(), all{s}, armSelector(d, s)})
	}
	if len(arms) > 1 {
		f.choices = append(f.choices, u.arms)
	}
	if rest := slices.DeleteFunc(slices.Clone(arms), isNull); len(rest) == 1 {
		f.nullable = f.nullable || len(arms) > 1
		f.add(rest[0])
	} else if len(arms) == 1 {
		f.add(arms[0])
	} else {
		f.unions = append(f.unions, u)
	}
}

func isNull(s *contract.Schema) bool { return slices.Equal(s.Target().Types, []string{"null"}) }

// asserts is false for a schema that only leads to others.
func asserts(s *contract.Schema) bool {
	lists := len(s.Types) + len(s.Required) + len(s.Keywords) + len(s.Properties) + len(s.PatternProperties) + len(s.DependentSchemas) +
		len(s.PrefixItems) + len(s.KnownValues) + len(s.Format) + len(s.ContentMediaType) + len(s.ContentEncoding)
	return lists > 0 || s.Never || s.ReadOnly || s.WriteOnly || s.Fault != nil || s.Discriminator != nil ||
		cmp.Or(s.Not, s.If, s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames, s.Items, s.Contains, s.UnevaluatedItems, s.ContentSchema) != nil
}

// key is the same for two schemas that are made of the same parts. It ends the walk through a cycle.
func (f *flat) key() string {
	var key strings.Builder
	for _, part := range f.parts {
		if asserts(part) {
			fmt.Fprintf(&key, "%p ", part)
		}
	}
	for _, choice := range f.choices {
		fmt.Fprintf(&key, "|%p", choice[0].schemas[0])
	}
	return key.String()
}

func (f *flat) child(of func(*contract.Schema) *contract.Schema) all {
	var children all
	for _, part := range f.parts {
		if s := of(part); s != nil {
			children = append(children, s)
		}
	}
	return children
}

// embedded is the schema of the JSON that a string holds.
func (f *flat) embedded() all {
	return f.child(func(s *contract.Schema) *contract.Schema { return s.ContentSchema })
}

func (f *flat) some(is func(*contract.Schema) bool) bool { return slices.ContainsFunc(f.parts, is) }

func (f *flat) never() bool { return f.some(func(s *contract.Schema) bool { return s.Never }) }

// values is what const and enum leave; ok is false where there is neither.
func (f *flat) values() (values []any, ok bool) {
	for _, part := range f.parts {
		switch own, listed := part.OwnValues(); {
		case listed && ok:
			values = slices.DeleteFunc(values, func(v any) bool { return !contract.Among(own, v) })
		case listed:
			values, ok = slices.Clone(own), true
		}
	}
	if ok && f.nullable && !contract.Among(values, nil) {
		values = append(values, nil)
	}
	return values, ok
}

// types is nil where any type will do.
func (f *flat) types() []string {
	values, listed := f.values()
	if !listed && !f.some(func(s *contract.Schema) bool { return len(s.Types) > 0 }) {
		return nil
	}
	var types []string
	for _, name := range []string{"array", "boolean", "number", "integer", "object", "string", "null"} {
		refused := f.some(func(s *contract.Schema) bool {
			return len(s.Types) > 0 && !slices.Contains(s.Types, name) && (name != "integer" || !slices.Contains(s.Types, "number"))
		})
		// Listed values say the type, whether or not it is also written.
		unlisted := listed && !slices.ContainsFunc(values, func(v any) bool { return typeOf(v) == name })
		implied := name == "integer" && slices.Contains(types, "number")
		if (!refused && !unlisted && !implied) || (name == "null" && f.nullable) {
			types = append(types, name)
		}
	}
	return types
}

func typeOf(v any) string {
	if number, ok := jsonvalue.Rat(v); ok && number.IsInt() {
		return "integer"
	}
	return jsonvalue.Type(v)
}

// exact is the tightest value of a numeric keyword: the greatest if inward is 1, and the least if it is -1.
func (f *flat) exact(keyword string, inward int) *big.Rat {
	var tightest *big.Rat
	for _, part := range f.parts {
		if n, ok := jsonvalue.Rat(part.Keywords[keyword]); ok && (tightest == nil || n.Cmp(tightest) == inward) {
			tightest = n
		}
	}
	return tightest
}

// words joins the distinct values of a textual keyword.
func (f *flat) words(of func(*contract.Schema) string) string {
	var words []string
	for _, part := range f.parts {
		if word := of(part); word != "" {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " and ")
}
