package diff

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/oasdiff/oasdiff/checker"

	"github.com/conform/conform/internal/openapi/contract"
)

// asProperty is what a parameter is called in the body that stands for it. No contract has this name.
const asProperty = "\x00value"

// parameter judges a request's parameter or, given a status, a reply's header.
// oasdiff's rules for these see little of a schema, so it is also shown the schema inside a body.
func (j *judge) parameter(pair [2]*contract.Parameter, status string) []finding {
	var findings []finding
	if !j.whole && (intricate(pair[0]) || intricate(pair[1])) {
		if p := pair[1]; pair[0] != nil && p != nil {
			written := [2]all{{pair[0].Schema}, {p.Schema}}
			for _, f := range j.graph(status == "", cmp.Or(p.MediaType, "text/plain")).findings(written, parameterName(p), status) {
				f.text = parameterPlace(p, status) + f.text
				findings = append(findings, f)
			}
		}
		for i, p := range pair {
			if p != nil {
				pair[i] = new(*p)
				pair[i].Schema = nil
			}
		}
	}
	for _, f := range j.plainParameter(pair, status) {
		if pair[1] != nil {
			f.at = pair[1].Position
		}
		findings = append(findings, f)
	}
	return findings
}

// intricate says that a parameter's schema has a union or a cycle, and so is judged as a body's is.
func intricate(p *contract.Parameter) (is bool) {
	if p == nil {
		return false
	}
	p.Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) { is = is || len(flatten(all{s}).unions) > 0 })
	return is || cycles(p.Schema) > 0
}

func parameterPlace(p *contract.Parameter, status string) string {
	if status != "" {
		return fmt.Sprintf("in the response header `%s`, ", parameterName(p))
	}
	return fmt.Sprintf("in the `%s` request parameter `%s`, ", p.In, parameterName(p))
}

// exploded replaces an object that is sent as one query parameter for each member with those members,
// unless the other contract has the object too.
func exploded(own, others []*contract.Parameter, current bool) []*contract.Parameter {
	var out []*contract.Parameter
	for _, p := range own {
		f := flatten(all{p.Schema})
		shared := slices.ContainsFunc(others, func(o *contract.Parameter) bool { return parameterKey(o) == parameterKey(p) && o.Schema.Is("object") })
		if p.In != "query" || p.Style != "form" || !p.Explode || p.MediaType != "" || len(f.properties) == 0 || len(f.unions) > 0 || shared {
			out = append(out, p)
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(f.properties)) {
			member := *p
			member.Name, member.Schema = name, &contract.Schema{AllOf: f.properties[name]}
			// In an optional object, a required member is demanded of whoever sends another.
			member.Required = slices.Contains(f.required, name) && (p.Required || current && len(f.properties) > 1)
			out = append(out, &member)
		}
	}
	return out
}

func (j *judge) plainParameter(pair [2]*contract.Parameter, status string) []finding {
	translated := newSchemas(status == "", j.standIns).parameters(pair)
	own := j.changes(func(i int) *openapi3.Operation { return withParameter(translated[i], status) })
	if pair[0] == nil || pair[1] == nil {
		return j.word(own)
	}

	p := pair[1]
	mediaType := cmp.Or(p.MediaType, "text/plain")
	inBody := j.changes(func(i int) *openapi3.Operation { return withProperty(translated[i].Schema, mediaType, status) })
	var more []checker.ApiChange
	for _, change := range inBody {
		twin := func(other checker.ApiChange) bool { return sameChange(change, other) }
		if slices.ContainsFunc(own, twin) {
			broke := slices.ContainsFunc(own, func(other checker.ApiChange) bool { return twin(other) && other.IsBreaking() })
			overrules := change.IsBreaking() && !broke
			if topic(change.Id) == "type" {
				// The rules for parameters know which types are alike as text, and those for bodies which are in JSON.
				overrules = contract.IsJSON(mediaType) && broke != slices.ContainsFunc(inBody, func(other checker.ApiChange) bool {
					return topic(other.Id) == "type" && pathOf(other) == pathOf(change) && other.IsBreaking()
				})
			}
			if !overrules {
				continue
			}
			own = slices.DeleteFunc(own, twin)
		}
		more = append(more, change)
	}

	place := parameterPlace(p, status)
	findings := j.word(more)
	for i, f := range findings {
		noun := "property"
		if pathOf(more[i]) == "" {
			noun = "value"
		}
		findings[i].text = place + strings.NewReplacer(asProperty, parameterName(p),
			"request property", noun, "response property", noun, "response's property", noun).Replace(f.text)
	}
	return append(j.word(own), findings...)
}

func withParameter(p *openapi3.Parameter, status string) *openapi3.Operation {
	if status != "" {
		headers := openapi3.Headers{}
		if p != nil {
			headers[p.Name] = &openapi3.HeaderRef{Value: &openapi3.Header{Parameter: *p}}
		}
		return withResponse(status, &openapi3.Response{Headers: headers})
	}
	op := &openapi3.Operation{Responses: &openapi3.Responses{}}
	if p != nil {
		op.AddParameter(p)
	}
	return op
}

func withProperty(schema *openapi3.SchemaRef, mediaType, status string) *openapi3.Operation {
	// A parameter is sent even if its schema is that of a read-only field.
	if value := *schema.Value; value.ReadOnly || value.WriteOnly {
		value.ReadOnly, value.WriteOnly = false, false
		schema = value.NewRef()
	}
	body := &openapi3.Schema{Properties: openapi3.Schemas{asProperty: schema}}
	content := openapi3.NewContentWithSchema(body, []string{mediaType})
	if status != "" {
		return withResponse(status, &openapi3.Response{Content: content})
	}
	return withBody(&openapi3.RequestBody{Content: content})
}

// sameChange reports whether a rule for bodies and one for parameters speak of one keyword in one place.
func sameChange(inBody, own checker.ApiChange) bool {
	path := pathOf(inBody)
	if topic(inBody.Id) != topic(own.Id) || (path != "") != strings.Contains(own.Id, "-property") {
		return false
	}
	return path == "" || slices.ContainsFunc(own.Args, func(arg any) bool { return strings.Trim(fmt.Sprint(arg), "/") == path })
}

// pathOf is where a change lies inside the parameter. It is "" for the value as a whole.
func pathOf(inBody checker.ApiChange) string {
	for _, arg := range inBody.Args {
		if path, ok := strings.CutPrefix(fmt.Sprint(arg), asProperty); ok {
			return strings.Trim(path, "/")
		}
	}
	return ""
}

var rulePlace = regexp.MustCompile(`(request|response|parameter|header|property)(-|$)`)

// topic is what a rule is about, wherever it applies. On types and enums, the two sets of rules divide the cases differently.
func topic(rule string) string {
	switch {
	case strings.Contains(rule, "x-extensible"):
	case strings.Contains(rule, "type"), strings.Contains(rule, "nullable"):
		return "type"
	case strings.Contains(rule, "enum"):
		return "enum"
	}
	return rulePlace.ReplaceAllString(rule, "")
}

// style matters only where a value has parts, or where the style adds a prefix to it.
func style(before, after *contract.Parameter) []finding {
	if before == nil || after == nil {
		return nil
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
		return []finding{{level: Breaking, rule: "request-parameter-style-changed", text: text}}
	}
	return nil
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
