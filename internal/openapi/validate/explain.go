package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// finding is one leaf of the library's tree of errors.
type finding struct {
	path     []string
	keyword  string
	want     string
	got      string
	position contract.Position
	mismatch bool // the value is of another type, or another constant, altogether
}

// scope is the value that the library's locations are relative to: the root, or the JSON inside an event's data.
type scope struct {
	path  []string
	value any
}

// maxProblems bounds the problems of one value.
const maxProblems = 100

// explain gives one problem for each place and expectation.
func explain(findings []finding, name string) []Problem {
	slices.SortStableFunc(findings, compareFindings)
	findings = slices.CompactFunc(findings, func(a, b finding) bool { return compareFindings(a, b) == 0 })
	problems := make([]Problem, min(len(findings), maxProblems))
	for i := range problems {
		f := findings[i]
		place := Place{Part: name, Path: f.path}
		problems[i] = Problem{Message: fmt.Sprintf("%s: expected %s, got %s", place, f.want, f.got), Place: place, Kind: f.keyword, Position: f.position}
	}
	return problems
}

func compareFindings(a, b finding) int {
	byToken := func(x, y string) int {
		if isIndex(x) && isIndex(y) {
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		}
		return cmp.Compare(x, y)
	}
	return cmp.Or(slices.CompareFunc(a.path, b.path, byToken), cmp.Compare(a.want, b.want))
}

func isIndex(token string) bool { return token != "" && strings.Trim(token, "0123456789") == "" }

// frameName is the root of a whole event, whose fields are better known by their own names.
const frameName = "frame"

// spell writes a path as in body.items[2].id.
func spell(name string, path []string) string {
	if name == frameName && len(path) > 0 {
		name, path = path[0], path[1:]
	}
	var out strings.Builder
	out.WriteString(name)
	for _, token := range path {
		if isIndex(token) {
			out.WriteString("[" + token + "]")
		} else {
			out.WriteString(member(token))
		}
	}
	return out.String()
}

func member(name string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-$", r)
	}
	if name == "" || len(name) > 80 || strings.ContainsFunc(name, odd) {
		return "[" + jsonvalue.Brief(name) + "]"
	}
	return "." + name
}

func valueAt(v any, path []string) any {
	for _, token := range path {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[token]
		case []any:
			if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(parent) {
				v = parent[i]
			}
		}
	}
	return v
}

func (c *compiler) findings(e *jsonschema.ValidationError, in scope) []finding {
	stored, _ := c.byLocation.Load(e.SchemaURL)
	r, v := stored.(*rule), valueAt(in.value, e.InstanceLocation)
	here := finding{path: slices.Concat(in.path, e.InstanceLocation), got: jsonvalue.Brief(v), position: r.source.Position}
	keyword := ""
	if path := e.ErrorKind.KeywordPath(); len(path) > 0 {
		keyword = path[0]
		here.keyword = keyword
		here.position = r.source.At(keyword)
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return c.causes(e, in)
	case *kind.ContentSchema:
		// The library's location here is a slice that it goes on writing to; content is only ever asserted on data.
		text, _ := valueAt(in.value, []string{"data"}).(string)
		inner := scope{path: []string{"data"}}
		if whole, ok := in.value.(string); ok {
			text, inner.path = whole, nil
		}
		inner.value, _ = jsonvalue.Decode([]byte(text))
		return c.causes(e, inner)
	case *kind.PropertyNames:
		// That slice again: its last element is the one that may be wrong.
		if object, _ := v.(map[string]any); len(here.path) > 0 && !slices.Contains(slices.Collect(maps.Keys(object)), k.Property) {
			here.path = here.path[:len(here.path)-1]
		}
		here.want, here.got = "property names that fit propertyNames", jsonvalue.Brief(k.Property)
	case *kind.AnyOf:
		return c.unionFindings(r, r.anyOf, e, in, here)
	case *kind.OneOf:
		if k.Subschemas == nil {
			return c.unionFindings(r, r.oneOf, e, in, here)
		}
		here.want = "exactly one arm of the oneOf to fit"
		here.got += fmt.Sprintf(", which fits both %s and %s", armName(r.source, r.oneOf.sources(), k.Subschemas[0]), armName(r.source, r.oneOf.sources(), k.Subschemas[1]))
	case *kind.Required:
		return eachProperty(here, k.Missing, func(f *finding, _ string) { f.want, f.got = requiredField, "none" })
	case *kind.AdditionalProperties:
		return eachProperty(here, k.Properties, func(f *finding, name string) {
			f.want, f.got = "no such field", jsonvalue.Brief(valueAt(v, []string{name}))
		})
	default:
		describe(&here, r.source, keyword, e.ErrorKind)
	}
	return []finding{here}
}

func (c *compiler) causes(e *jsonschema.ValidationError, in scope) []finding {
	var found []finding
	for _, cause := range e.Causes {
		found = append(found, c.findings(cause, in)...)
	}
	return found
}

func eachProperty(object finding, names []string, fill func(*finding, string)) []finding {
	found := make([]finding, len(names))
	for i, name := range names {
		found[i] = finding{path: append(slices.Clone(object.path), name), keyword: object.keyword, position: object.position}
		fill(&found[i], name)
	}
	return found
}

// unionFindings reports on the arm that the value was meant for: by its tag, else the one that it comes nearest to.
func (c *compiler) unionFindings(r *rule, u *union, e *jsonschema.ValidationError, in scope, here finding) []finding {
	v := valueAt(in.value, e.InstanceLocation)
	object, isObject := v.(map[string]any)
	candidates := u.candidates(v)
	if _, tagged := u.tagOf(v); isObject && u.byTag != nil && (len(candidates) == 0 || !tagged && len(u.untagged) == 0) {
		here.path, here.want, here.got = append(here.path, u.tag), oneOfValues(anys(u.known)), "none"
		if value, ok := object[u.tag]; ok {
			here.got = jsonvalue.Brief(value)
		}
		return []finding{here}
	}
	if meant := mappedArm(r.source.Discriminator, object, candidates); meant != nil {
		candidates = []*rule{meant}
	}
	var nearest []finding
	var wants, lacking []string
	for i, cause := range e.Causes {
		if !slices.Contains(candidates, u.arms[i]) {
			continue
		}
		found := c.findings(cause, in)
		if len(found) == 1 && found[0].want == requiredField && len(found[0].path) == len(here.path)+1 {
			lacking = append(lacking, found[0].path[len(here.path)])
		}
		if other := slices.IndexFunc(found, func(f finding) bool { return f.mismatch && len(f.path) == len(here.path) }); other >= 0 {
			if !slices.Contains(wants, found[other].want) {
				wants = append(wants, found[other].want)
			}
		} else if nearest == nil || len(found) < len(nearest) {
			nearest = found
		}
	}
	lacking = slices.Compact(lacking)
	if len(lacking) > 1 && nearest[0].want == requiredField {
		nearest[0].want = "one of the fields " + strings.Join(lacking, ", ")
	}
	if nearest != nil {
		return nearest
	}
	here.want, here.mismatch = strings.Join(wants[:min(len(wants), 8)], " or "), true
	return []finding{here}
}

const requiredField = "this required field"

func mappedArm(d *contract.Discriminator, object map[string]any, arms []*rule) *rule {
	if d == nil {
		return nil
	}
	for _, arm := range arms {
		target := arm.source.Target()
		mapped := func(p contract.Property) bool { return object[d.Property] == p.Name && p.Schema.Target() == target }
		if object[d.Property] == target.Name() || slices.ContainsFunc(d.Mapping, mapped) {
			return arm
		}
	}
	return nil
}

func oneOfValues(values []any) string {
	const shown = 16
	var texts []string
	for _, v := range values[:min(len(values), shown)] {
		texts = append(texts, jsonvalue.Brief(v))
	}
	if len(values) > shown {
		texts = append(texts, "…")
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "one of " + strings.Join(texts, ", ")
}

func describe(f *finding, s *contract.Schema, keyword string, k jsonschema.ErrorKind) {
	written := jsonvalue.Brief(s.Keywords[keyword])
	counted := func(limit, unit string, got int) {
		f.want, f.got = limit+" "+written+" "+unit, fmt.Sprintf("%d: %s", got, f.got)
	}
	switch k := k.(type) {
	case *kind.Type:
		f.want, f.mismatch = strings.Join(s.Types, " or "), true
	case *kind.Enum:
		f.want, f.mismatch = oneOfValues(k.Want), true
	case *kind.Const:
		f.want, f.mismatch = written, true
	case *kind.FalseSchema:
		f.want, f.mismatch = "nothing here", true
	case *kind.Format:
		f.want = "the format " + k.Want
	case *kind.Pattern:
		f.want = "a match of " + strings.ReplaceAll(k.Want, "\n", `\n`)
	case *kind.Minimum:
		f.want = "at least " + written
	case *kind.Maximum:
		f.want = "at most " + written
	case *kind.ExclusiveMinimum:
		f.want = "more than " + written
	case *kind.ExclusiveMaximum:
		f.want = "less than " + written
	case *kind.MultipleOf:
		f.want = "a multiple of " + written
	case *kind.MinLength:
		counted("at least", "characters", k.Got)
	case *kind.MaxLength:
		counted("at most", "characters", k.Got)
	case *kind.MinItems:
		counted("at least", "items", k.Got)
	case *kind.MaxItems:
		counted("at most", "items", k.Got)
	case *kind.MinProperties:
		counted("at least", "fields", k.Got)
	case *kind.MaxProperties:
		counted("at most", "fields", k.Got)
	case *kind.UniqueItems:
		f.want, f.got = "distinct items", fmt.Sprintf("the same at %d and %d", k.Duplicates[0], k.Duplicates[1])
	case *kind.DependentRequired:
		f.want = strings.Join(k.Missing, " and ") + " along with " + k.Prop
	case *kind.ContentMediaType:
		f.want, f.got = "JSON", fmt.Sprintf("%s (%v)", f.got, k.Err)
	case *kind.Not:
		f.want, f.position = "a value that the schema under not refuses", s.At("not")
		if why := s.Not.Description(); why != "" {
			f.want, f.got = "another form", fmt.Sprintf("%s (%s)", f.got, why)
		}
	default:
		f.want = "a value that fits " + keyword
	}
}
