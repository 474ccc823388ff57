package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oasdiff/oasdiff/checker"
	oasdiff "github.com/oasdiff/oasdiff/diff"
	"github.com/oasdiff/oasdiff/load"

	"github.com/conform/conform/internal/contract"
)

// asJSON is added to a stream's media type: oasdiff holds only JSON to its types.
const asJSON = "-item+json"

// judge puts one operation at a time before oasdiff.
type judge struct {
	rules    *checker.Config
	language checker.Localizer
}

func newJudge() *judge {
	return &judge{rules: checker.NewConfig(checker.GetAllChecks()), language: checker.NewDefaultLocalizer()}
}

func (j *judge) operation(before, after *contract.Operation) ([]finding, error) {
	t := translation{requests: newSchemas(true), replies: newSchemas(false)}
	ops := t.operations(before, after)
	for _, s := range []*schemas{t.requests, t.replies} {
		if fault := s.faults[1]; fault != nil {
			return nil, fmt.Errorf("%s: %s; %s cannot be compared until that is mended", fault.Position, explain(fault.Message, "git"), after.Name)
		}
		// This is no error, or the change that mends the old contract could never pass.
		if fault := s.faults[0]; fault != nil {
			text := "a schema was not compared, since the old contract's is broken: " + explain(fault.Message, "git")
			t.findings = append(t.findings, finding{Notice, "not-compared", text})
		}
	}

	var specs [2]*load.SpecInfo
	for i, op := range ops {
		// Any method will do, and oasdiff knows this one.
		paths := openapi3.NewPaths(openapi3.WithPath("/", &openapi3.PathItem{Post: op}))
		document := &openapi3.T{OpenAPI: "3.1.0", Info: &openapi3.Info{}, Paths: paths}
		specs[i] = &load.SpecInfo{Source: load.NewSource("contract"), Spec: document}
	}
	difference, sources, err := oasdiff.GetWithOperationsSourcesMap(oasdiff.NewConfig(), specs[0], specs[1])
	if err != nil {
		return nil, fmt.Errorf("compare %s: %w", after.Name, err)
	}
	for _, change := range checker.CheckBackwardCompatibilityUntilLevel(j.rules, difference, sources, checker.INFO) {
		level := Compatible
		if change.IsBreaking() {
			level = Breaking
		}
		text := strings.ReplaceAll(change.GetUncolorizedText(j.language), asJSON, "")
		t.findings = append(t.findings, finding{level, change.GetId(), strings.ReplaceAll(text, armPrefix, "")})
	}
	return t.findings, nil
}

// translation puts both versions of an operation into oasdiff's model. In each pair the old one comes first.
type translation struct {
	requests, replies *schemas
	findings          []finding // on what oasdiff does not look at
}

func (t *translation) operations(before, after *contract.Operation) [2]*openapi3.Operation {
	ops := [2]*openapi3.Operation{{Responses: &openapi3.Responses{}}, {Responses: &openapi3.Responses{}}}
	for _, pair := range pairUp(parameters(before, after), after.Parameters, parameterKey) {
		t.style(pair[0], pair[1])
		for i, p := range t.requests.parameters(pair) {
			if p != nil {
				ops[i].Parameters = append(ops[i].Parameters, &openapi3.ParameterRef{Value: p})
			}
		}
	}

	bodies := [2]*contract.RequestBody{before.Body, after.Body}
	var accepts [2][]*contract.Media
	for i, body := range bodies {
		if body != nil {
			accepts[i] = body.Content
		}
	}
	for i, content := range t.requests.content(accepts[0], accepts[1]) {
		if bodies[i] != nil {
			ops[i].RequestBody = &openapi3.RequestBodyRef{Value: &openapi3.RequestBody{Required: bodies[i].Required, Content: content}}
		}
	}

	for _, old := range before.Responses {
		if current := response(after, old.Status); current != nil {
			for i, r := range t.responses(old, current) {
				ops[i].Responses.Set(old.Status, &openapi3.ResponseRef{Value: r})
			}
		}
	}
	return ops
}

func (t *translation) responses(before, after *contract.Response) (out [2]*openapi3.Response) {
	for i, content := range t.replies.content(before.Content, after.Content) {
		out[i] = &openapi3.Response{Content: content, Headers: openapi3.Headers{}}
	}
	for _, pair := range pairUp(before.Headers, after.Headers, parameterKey) {
		for i, p := range t.replies.parameters(pair) {
			if p != nil {
				out[i].Headers[p.Name] = &openapi3.HeaderRef{Value: &openapi3.Header{Parameter: *p}}
			}
		}
	}
	return out
}

// style matters only where a value has parts, or where the style adds a prefix to it.
func (t *translation) style(before, after *contract.Parameter) {
	if before == nil || after == nil {
		return
	}
	written := func(p *contract.Parameter) string {
		switch {
		case p.MediaType != "":
			return p.MediaType
		case before.Schema.Is("object"), before.Schema.Is("array") && p.Style != "simple":
			return fmt.Sprintf("%s, explode %t", p.Style, p.Explode)
		case p.In == "path":
			return p.Style
		}
		return "plain text"
	}
	if from, to := written(before), written(after); from != to {
		text := fmt.Sprintf("the `%s` parameter `%s` is written as `%s`, and was as `%s`", after.In, after.Name, to, from)
		t.findings = append(t.findings, finding{Breaking, "request-parameter-style-changed", text})
	}
}

// parameters are the old ones, with each path variable called what the new path calls it.
func parameters(before, after *contract.Operation) []*contract.Parameter {
	from, to := pathVariable.FindAllString(before.Path, -1), pathVariable.FindAllString(after.Path, -1)
	renamed := make([]*contract.Parameter, len(before.Parameters))
	for i, p := range before.Parameters {
		renamed[i] = new(*p)
		if at := slices.Index(from, "{"+p.Name+"}"); p.In == "path" && at >= 0 && at < len(to) {
			renamed[i].Name = strings.Trim(to[at], "{}")
		}
	}
	return renamed
}

func parameterName(p *contract.Parameter) string {
	if p.In == "header" {
		return strings.ToLower(p.Name)
	}
	return p.Name
}

func parameterKey(p *contract.Parameter) string { return p.In + " " + parameterName(p) }

func (s *schemas) parameters(pair [2]*contract.Parameter) (out [2]*openapi3.Parameter) {
	var written [2]all
	for i, p := range pair {
		if p != nil {
			written[i] = all{p.Schema}
		}
	}
	for i, schema := range s.pair(written) {
		if p := pair[i]; p != nil {
			out[i] = &openapi3.Parameter{Name: parameterName(p), In: p.In, Required: p.Required, Schema: schema}
		}
	}
	return out
}

func (s *schemas) content(before, after []*contract.Media) [2]openapi3.Content {
	out := [2]openapi3.Content{{}, {}}
	for _, pair := range pairUp(before, after, func(m *contract.Media) string { return m.Type }) {
		var written [2]all
		suffix := ""
		if pair[0] != nil && pair[1] != nil {
			written = [2]all{{pair[0].Schema}, {pair[1].Schema}}
			if contract.IsEvents(pair[0].Type) || contract.IsLines(pair[0].Type) || pair[0].ItemSchema != nil || pair[1].ItemSchema != nil {
				written, suffix = items(pair), asJSON
			}
		} else {
			// oasdiff may still pair the two itself, as it does application/json with a type that ends in +json.
			written = [2]all{{firstSchema(before)}, {firstSchema(after)}}
		}
		for i, schema := range s.pair(written) {
			if pair[i] != nil {
				out[i][pair[i].Type+suffix] = &openapi3.MediaType{Schema: schema}
			}
		}
	}
	return out
}

func firstSchema(content []*contract.Media) *contract.Schema {
	if m := (&contract.RequestBody{Content: content}).Preferred(); m != nil {
		return m.Schema
	}
	return nil
}

// items gives the schema of one item of a stream, whichever of the usual ways each contract has of writing it.
func items(pair [2]*contract.Media) (out [2]all) {
	for i, m := range pair {
		switch {
		case m.ItemSchema != nil:
			out[i] = all{m.ItemSchema}
		case m.Schema.Is("array"):
			out[i] = flatten(all{m.Schema}).child(func(s *contract.Schema) *contract.Schema { return s.Items })
		case m.Schema.Is("string") && len(flatten(all{m.Schema}).embedded()) == 0:
			out[i] = all{} // it says only that the body is text
		default:
			out[i] = all{m.Schema}
		}
	}
	if !contract.IsEvents(pair[0].Type) {
		return out
	}
	// One may describe the whole event, and the other its data alone.
	data := [2]all{eventData(out[0]), eventData(out[1])}
	if (data[0] == nil) != (data[1] == nil) {
		for i := range data {
			if data[i] != nil {
				out[i] = data[i]
			}
		}
	}
	return out
}

// eventData is the schema of the data field, if item describes a whole server-sent event, and otherwise nil.
func eventData(item all) all {
	f := flatten(item)
	for name := range f.properties {
		if !slices.Contains([]string{"event", "data", "id", "retry"}, name) {
			return nil
		}
	}
	if embedded := flatten(f.properties["data"]).embedded(); embedded != nil {
		return embedded
	}
	return f.properties["data"]
}

// pairUp matches by key. What only one list has is paired with nil.
func pairUp[T any](before, after []*T, key func(*T) string) [][2]*T {
	var pairs [][2]*T
	left := slices.Clone(after)
	for _, old := range before {
		pair := [2]*T{old}
		if at := slices.IndexFunc(left, func(item *T) bool { return key(item) == key(old) }); at >= 0 {
			pair[1] = left[at]
			left = slices.Delete(left, at, at+1)
		}
		pairs = append(pairs, pair)
	}
	for _, item := range left {
		pairs = append(pairs, [2]*T{nil, item})
	}
	return pairs
}
