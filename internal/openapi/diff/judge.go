package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oasdiff/oasdiff/checker"
	oasdiff "github.com/oasdiff/oasdiff/diff"
	"github.com/oasdiff/oasdiff/load"

	"github.com/conform/conform/internal/openapi/contract"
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
	standIns := map[float64]json.Number{}
	t := translation{judge: j, requests: newSchemas(true, standIns), replies: newSchemas(false, standIns), standIns: standIns}
	findings := t.request(before, after)
	for _, current := range after.Responses {
		if old := response(before, current.Status); old != nil {
			findings = append(findings, t.response(old, current)...)
		} else if old := covering(before, current.Status); old != nil {
			for _, f := range t.response(old, current) {
				f.text += fmt.Sprintf(", now that `%s` is split out of `%s`", current.Status, old.Status)
				findings = append(findings, f)
			}
		}
	}
	if t.err != nil {
		return nil, fmt.Errorf("compare %s: %w", after.Name, t.err)
	}
	for _, s := range []*schemas{t.requests, t.replies} {
		if fault := s.faults[1]; fault != nil {
			return nil, fmt.Errorf("%s: %s; %s cannot be compared until that is mended", fault.Position, explain(fault.Message, "git"), after.Name)
		}
		// This is no error, or the change that mends the old contract could never pass.
		if fault := s.faults[0]; fault != nil {
			text := "a schema was not compared, since the old contract's is broken: " + explain(fault.Message, "git")
			findings = append(findings, finding{Notice, "not-compared", text})
		}
	}
	return findings, nil
}

// translation puts both versions of an operation into oasdiff's model, a part at a time. In each pair the old one comes first.
type translation struct {
	*judge
	requests, replies *schemas
	standIns          map[float64]json.Number
	err               error // oasdiff's first
}

// changes is what oasdiff finds from version 0 of an operation to version 1.
func (t *translation) changes(version func(int) *openapi3.Operation) []checker.ApiChange {
	var specs [2]*load.SpecInfo
	for i := range specs {
		// Any method will do, and oasdiff knows this one.
		paths := openapi3.NewPaths(openapi3.WithPath("/", &openapi3.PathItem{Post: version(i)}))
		document := &openapi3.T{OpenAPI: "3.1.0", Info: &openapi3.Info{}, Paths: paths}
		specs[i] = &load.SpecInfo{Source: load.NewSource("contract"), Spec: document}
	}
	difference, sources, err := oasdiff.GetWithOperationsSourcesMap(oasdiff.NewConfig(), specs[0], specs[1])
	if err != nil {
		t.err = cmp.Or(t.err, err)
		return nil
	}
	var changes []checker.ApiChange
	for _, change := range checker.CheckBackwardCompatibilityUntilLevel(t.rules, difference, sources, checker.INFO) {
		// The other kinds are about parts of a document that these two lack.
		if change, ok := change.(checker.ApiChange); ok {
			changes = append(changes, change)
		}
	}
	return changes
}

// word gives a finding for each change, in the contract's own terms.
func (t *translation) word(changes []checker.ApiChange) []finding {
	var findings []finding
	for _, change := range changes {
		level := Compatible
		if change.IsBreaking() {
			level = Breaking
		}
		for i, arg := range change.Args {
			if n, ok := arg.(float64); ok && t.standIns[n] != "" {
				change.Args[i] = t.standIns[n]
			}
		}
		text := restoreMediaTypes(change.GetUncolorizedText(t.language))
		findings = append(findings, finding{level, change.Id, strings.ReplaceAll(text, armPrefix, "")})
	}
	return findings
}

func (t *translation) request(before, after *contract.Operation) []finding {
	var findings []finding
	for _, pair := range pairUp(parameters(before, after), after.Parameters, parameterKey) {
		findings = slices.Concat(findings, style(pair[0], pair[1]), t.parameter(pair, ""))
	}

	bodies := [2]*contract.RequestBody{before.Body, after.Body}
	var accepts [2][]*contract.Media
	for i, body := range bodies {
		if body != nil {
			accepts[i] = body.Content
		}
	}
	content := t.requests.content(accepts[0], accepts[1])
	return append(findings, t.word(t.changes(func(i int) *openapi3.Operation {
		if bodies[i] == nil {
			return &openapi3.Operation{Responses: &openapi3.Responses{}}
		}
		return withBody(&openapi3.RequestBody{Required: bodies[i].Required, Content: content[i]})
	}))...)
}

func (t *translation) response(before, after *contract.Response) []finding {
	content := t.replies.content(before.Content, after.Content)
	findings := t.word(t.changes(func(i int) *openapi3.Operation {
		return withResponse(after.Status, &openapi3.Response{Content: content[i]})
	}))
	for _, pair := range pairUp(before.Headers, after.Headers, parameterKey) {
		findings = append(findings, t.parameter(pair, after.Status)...)
	}
	return findings
}

func withBody(body *openapi3.RequestBody) *openapi3.Operation {
	return &openapi3.Operation{RequestBody: &openapi3.RequestBodyRef{Value: body}, Responses: &openapi3.Responses{}}
}

func withResponse(status string, r *openapi3.Response) *openapi3.Operation {
	return &openapi3.Operation{Responses: openapi3.NewResponses(openapi3.WithName(status, r))}
}

func (s *schemas) content(before, after []*contract.Media) [2]openapi3.Content {
	out := [2]openapi3.Content{{}, {}}
	for _, pair := range pairUp(before, after, func(m *contract.Media) string { return mediaKey(m, "") }) {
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
				out[i][mediaKey(pair[i], suffix)] = &openapi3.MediaType{Schema: schema}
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
