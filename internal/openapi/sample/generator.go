// Package sample derives test data from a contract: valid requests, requests at and past each bound, and edits
// that break a reply. The same seed gives the same data, whatever the order of the calls.
package sample

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Generator makes data for one contract. It is safe for concurrent use.
type Generator struct {
	contract *contract.Contract
	seed     uint64
	checker  *validate.Validator
	open     map[*contract.Schema]bool
	frames   map[string]validate.Framing
}

// New returns a generator.
func New(c *contract.Contract, seed uint64) *Generator {
	return &Generator{contract: c, seed: seed, checker: validate.New(c, validate.Options{Requests: true})}
}

// With returns a generator that shares a validator's reading of the contract: it leaves the Open sets out of Bounds
// and Mutations, and takes from Frames what each stream's schema describes.
func (g *Generator) With(o validate.Options) *Generator {
	told := *g
	told.open, told.frames = g.contract.OpenSets(o.Open), o.Frames
	return &told
}

// maker returns a source of values that depends only on the seed and the purpose.
func (g *Generator) maker(purpose ...string) *maker {
	h := fnv.New64a()
	_, _ = h.Write([]byte(strings.Join(purpose, "\x00")))
	return &maker{Generator: g, random: rand.New(rand.NewPCG(g.seed, h.Sum64())), budget: 20_000}
}

// fits reports whether no schema refuses the value. One that cannot be compiled refuses nothing.
func (g *Generator) fits(schemas []*contract.Schema, v any) bool {
	return !slices.ContainsFunc(schemas, func(s *contract.Schema) bool {
		problems := g.checker.Value(s, "value", v)
		return len(problems) > 0 && !problems[0].Undecided
	})
}

// Fits reports whether a request may hold the value where the schema applies.
func (g *Generator) Fits(s *contract.Schema, v any) bool { return g.fits(list(s), v) }

// Valid returns the required parameters and a body. With an error, it also returns what it could make.
func (g *Generator) Valid(op *contract.Operation) (request.Values, error) {
	values := request.Values{}.Clone()
	var err error
	for _, p := range op.Parameters {
		if !p.Required {
			continue
		}
		v, ok := g.parameter(op, p)
		if ok {
			values.In(p.In)[p.Name] = v
		} else if err == nil {
			err = fmt.Errorf("%s: found no value that fits the %s parameter %s of %s; give it an example, or pin a value", p.Position, p.In, p.Name, op.Name)
		}
	}
	media := op.Body.Preferred()
	if media == nil || op.Safe() && !op.Reads && op.Method != "QUERY" && !op.Body.Required {
		return values, err
	}
	values.Body, values.HasBody = g.body(op, media)
	if !values.HasBody && op.Body.Required && err == nil {
		err = fmt.Errorf("%s: found no %s body that fits %s; give it an example, or pin a body", media.Position, media.Type, op.Name)
	}
	return values, err
}

// Example is the contract's own example of the body, even if that does not fit its schema, less what is risky in it.
func (g *Generator) Example(op *contract.Operation) (any, bool) {
	if media := op.Body.Preferred(); media != nil {
		if given := g.maker().given(flatten(list(media.Schema)), "", media.Examples); len(given) > 0 {
			return jsonvalue.Clone(given[0]), true
		}
	}
	return nil, false
}

func (g *Generator) parameter(op *contract.Operation, p *contract.Parameter) (any, bool) {
	m := g.maker(op.Name, p.In, p.Name)
	m.visible = true
	return m.value(list(p.Schema), p.Name, p.Examples)
}

func (g *Generator) body(op *contract.Operation, media *contract.Media) (any, bool) {
	m := g.maker(op.Name, "body")
	if contract.IsLines(media.Type) && media.ItemSchema != nil {
		item, ok := m.value(list(media.ItemSchema), "", nil)
		return []any{item}, ok
	}
	schemas := list(media.Schema)
	if contract.IsLines(media.Type) && (media.Schema == nil || media.Schema.Is("string")) && len(media.Examples) == 0 {
		return "{}\n", true
	}
	if t := typeOf(flatten(schemas)); t == "" && (contract.IsJSON(media.Type) || isForm(media.Type)) && len(flatten(schemas).unions()) == 0 {
		schemas = append(schemas, &contract.Schema{Types: []string{"object"}})
	}
	v, ok := m.value(schemas, "", media.Examples)
	if _, isText := v.(string); !isText && strings.HasSuffix(media.Type, "xml") {
		return nil, false
	}
	return v, ok
}

func isForm(mediaType string) bool {
	return mediaType == "application/x-www-form-urlencoded" || strings.HasPrefix(mediaType, "multipart/")
}

// UnknownID returns a value that fits the parameter and is unlikely to name anything: a UUIDv7 where that fits.
func (g *Generator) UnknownID(p *contract.Parameter, salt string) any {
	m, schemas := g.maker("unknown", p.Name, salt), list(p.Schema)
	id := m.uuid()
	for attempt := range attempts {
		shape := m.choose(flatten(schemas), attempt)
		var candidates []any
		switch values, listed := shape.values(); {
		case listed && len(values) > 0:
			candidates = values[len(values)-1:]
		case typeOf(shape) == "integer" || typeOf(shape) == "number":
			large := 1_900_000_000 + m.random.IntN(200_000_000)
			candidates = []any{large, shape.numbers(true).nearest(large)}
		default:
			candidates = []any{id, strings.ReplaceAll(id, "-", "")}
			if IsOwnText(p.Schema, p.Name) { // a name often may have no hyphen, nor a digit first
				candidates = slices.Insert(candidates, 0, any(Marker(m.letters(8))))
			}
			if pattern, ok := shape.pattern(); ok {
				least, most := shape.span("minLength", "maxLength")
				if text, ok := m.match(schemas, pattern, max(least, min(most, 24))); ok {
					candidates = append(candidates, text+Marker(m.letters(8)), text) // a mere prefix, such as ^msg, leaves room for more
				}
			}
			if v, ok := m.build(shape, schemas, p.Name, attempt); ok {
				candidates = append(candidates, v)
			}
		}
		if i := slices.IndexFunc(candidates, func(v any) bool { return g.fits(schemas, v) }); i >= 0 {
			return candidates[i]
		}
	}
	return id
}
