package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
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

// judge compares what operations send and receive. In each pair, the old one comes first.
type judge struct {
	rules    *checker.Config
	language checker.Localizer
	graphs   map[graphKey]*graph
	// typed holds the schemas that this package makes up, so that each is made once.
	typed    map[string]*contract.Schema
	standIns map[float64]json.Number
	sound    [2]map[*contract.Schema]bool // those already searched for a fault
	// whole shows oasdiff each body in one piece, which is only for working out earlier ids.
	whole bool
	err   error // oasdiff's first
}

type graphKey struct {
	request   bool
	mediaType string
}

func newJudge() *judge {
	return &judge{
		rules: checker.NewConfig(checker.GetAllChecks()), language: checker.NewDefaultLocalizer(),
		graphs: map[graphKey]*graph{}, typed: map[string]*contract.Schema{}, standIns: map[float64]json.Number{},
		sound: [2]map[*contract.Schema]bool{{}, {}},
	}
}

func (j *judge) graph(request bool, mediaType string) *graph {
	key := graphKey{request, mediaType}
	if j.graphs[key] == nil {
		j.graphs[key] = &graph{judge: j, request: request, mediaType: mediaType, nodes: map[[2]string]*node{}}
	}
	return j.graphs[key]
}

func (j *judge) operation(before, after *contract.Operation) ([]finding, error) {
	if fault := j.fault(1, after); fault != nil {
		return nil, fmt.Errorf("%s: %s; %s cannot be compared until that is mended", fault.Position, explain(fault.Message, "git"), after.Name)
	}
	findings := j.request(before, after)
	for _, current := range after.Responses {
		if old := response(before, current.Status); old != nil {
			findings = append(findings, j.response(old, current)...)
		} else if old := covering(before, current.Status); old != nil {
			for _, f := range j.response(old, current) {
				f.text += fmt.Sprintf(", now that `%s` is split out of `%s`", current.Status, old.Status)
				findings = append(findings, f)
			}
		}
	}
	if j.err != nil {
		return nil, fmt.Errorf("compare %s: %w", after.Name, j.err)
	}
	// This is no error, or the change that mends the old contract could never pass.
	if fault := j.fault(0, before); fault != nil {
		text := "a schema was not compared, since the old contract's is broken: " + explain(fault.Message, "git")
		findings = append(findings, finding{level: Notice, rule: "not-compared", text: text})
	}
	return findings, nil
}

// fault finds a broken schema that no earlier operation has led to.
func (j *judge) fault(side int, op *contract.Operation) (fault *contract.Defect) {
	for _, root := range schemasOf(op) {
		root.Walk(j.sound[side], func(s *contract.Schema) { fault = cmp.Or(fault, s.Fault) })
	}
	return fault
}

func schemasOf(op *contract.Operation) all {
	if op == nil {
		return nil
	}
	var roots all
	add := func(parameters []*contract.Parameter, content []*contract.Media) {
		for _, p := range parameters {
			roots = append(roots, p.Schema)
		}
		for _, m := range content {
			roots = append(roots, m.Schema, m.ItemSchema)
		}
	}
	add(op.Parameters, cmp.Or(op.Body, &contract.RequestBody{}).Content)
	for _, r := range op.Responses {
		add(r.Headers, r.Content)
	}
	return roots
}

// changes is what oasdiff finds from version 0 of an operation to version 1.
func (j *judge) changes(version func(int) *openapi3.Operation) []checker.ApiChange {
	versions := [2]*openapi3.Operation{version(0), version(1)}
	if reflect.DeepEqual(versions[0], versions[1]) {
		return nil
	}
	var specs [2]*load.SpecInfo
	for i := range specs {
		// Any method will do, and oasdiff knows this one.
		paths := openapi3.NewPaths(openapi3.WithPath("/", &openapi3.PathItem{Post: versions[i]}))
		document := &openapi3.T{OpenAPI: "3.1.0", Info: &openapi3.Info{}, Paths: paths}
		specs[i] = &load.SpecInfo{Source: load.NewSource("contract"), Spec: document}
	}
	difference, sources, err := oasdiff.GetWithOperationsSourcesMap(oasdiff.NewConfig(), specs[0], specs[1])
	if err != nil {
		j.err = cmp.Or(j.err, err)
		return nil
	}
	var changes []checker.ApiChange
	for _, change := range checker.CheckBackwardCompatibilityUntilLevel(j.rules, difference, sources, checker.INFO) {
		// The other kinds are about parts of a document that these two lack.
		if change, ok := change.(checker.ApiChange); ok {
			changes = append(changes, change)
		}
	}
	return changes
}

// word gives a finding for each change, in the contract's own terms.
func (j *judge) word(changes []checker.ApiChange) []finding {
	var findings []finding
	for _, change := range changes {
		level := Compatible
		if change.IsBreaking() {
			level = Breaking
		}
		for i, arg := range change.Args {
			if n, ok := arg.(float64); ok && j.standIns[n] != "" {
				change.Args[i] = j.standIns[n]
			}
		}
		text := restoreMediaTypes(change.GetUncolorizedText(j.language))
		findings = append(findings, finding{level: level, rule: change.Id, text: strings.ReplaceAll(text, armPrefix, "")})
	}
	return findings
}

func (j *judge) request(before, after *contract.Operation) []finding {
	var findings []finding
	old, current := parameters(before, after), after.Parameters
	if !j.whole {
		old, current = exploded(old, current, false), exploded(current, old, true)
	}
	for _, pair := range pairUp(old, current, parameterKey) {
		findings = slices.Concat(findings, style(pair[0], pair[1]), j.parameter(pair, ""))
	}

	bodies := [2]*contract.RequestBody{before.Body, after.Body}
	var accepts [2][]*contract.Media
	for i, body := range bodies {
		if body != nil {
			accepts[i] = body.Content
		}
	}
	content, inBodies := j.content(accepts[0], accepts[1], "")
	return append(append(findings, inBodies...), j.word(j.changes(func(i int) *openapi3.Operation {
		if bodies[i] == nil {
			return &openapi3.Operation{Responses: &openapi3.Responses{}}
		}
		return withBody(&openapi3.RequestBody{Required: bodies[i].Required, Content: content[i]})
	}))...)
}

func (j *judge) response(before, after *contract.Response) []finding {
	content, findings := j.content(before.Content, after.Content, after.Status)
	findings = append(findings, j.word(j.changes(func(i int) *openapi3.Operation {
		return withResponse(after.Status, &openapi3.Response{Content: content[i]})
	}))...)
	for _, pair := range pairUp(before.Headers, after.Headers, parameterKey) {
		findings = append(findings, j.parameter(pair, after.Status)...)
	}
	return findings
}

func withBody(body *openapi3.RequestBody) *openapi3.Operation {
	return &openapi3.Operation{RequestBody: &openapi3.RequestBodyRef{Value: body}, Responses: &openapi3.Responses{}}
}

func withResponse(status string, r *openapi3.Response) *openapi3.Operation {
	return &openapi3.Operation{Responses: openapi3.NewResponses(openapi3.WithName(status, r))}
}

// content gives the media types for oasdiff to judge, and what changed in their schemas. status is "" for a request.
func (j *judge) content(before, after []*contract.Media, status string) (out [2]openapi3.Content, findings []finding) {
	out = [2]openapi3.Content{{}, {}}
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
		translated := [2]*openapi3.SchemaRef{{Value: &openapi3.Schema{}}, {Value: &openapi3.Schema{}}}
		if j.whole {
			translated = newSchemas(status == "", j.standIns).pair(written)
		} else if old := pair[0]; old != nil && (pair[1] != nil || succeeded(old, before, after)) {
			findings = append(findings, j.graph(status == "", mediaKey(old, suffix)).findings(written, "", status)...)
		}
		for i, schema := range translated {
			if pair[i] != nil {
				out[i][mediaKey(pair[i], suffix)] = &openapi3.MediaType{Schema: schema}
			}
		}
	}
	return out, findings
}

// succeeded says that a JSON media type is gone, and that another has come in its place.
func succeeded(old *contract.Media, before, after []*contract.Media) bool {
	return contract.IsJSON(old.Type) && slices.ContainsFunc(after, func(m *contract.Media) bool {
		return contract.IsJSON(m.Type) && !slices.ContainsFunc(before, func(had *contract.Media) bool { return had.Type == m.Type })
	})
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
