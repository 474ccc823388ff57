package validate

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Sent is a request that a client made.
type Sent struct {
	Path   map[string]string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Unread says that there is a body, and that Body is not the whole of it.
	Unread bool
}

// Request checks a request's parameters and body, and returns the body's value where it is JSON, a form or XML.
// The validator needs Options.Requests.
func (v *Validator) Request(op *contract.Operation, sent Sent) (any, []Problem) {
	var problems []Problem
	for _, p := range op.Parameters {
		problems = append(problems, v.parameter(p, sent)...)
	}
	value, more := v.requestBody(op, sent)
	return value, append(problems, more...)
}

func (v *Validator) parameter(p *contract.Parameter, sent Sent) []Problem {
	var texts []string
	switch {
	case p.In == "header":
		// OpenAPI says to ignore these three as parameters, and net/http takes the other two out.
		if slices.Contains([]string{"Accept", "Content-Type", "Authorization", "Host", "Content-Length"}, http.CanonicalHeaderKey(p.Name)) {
			return nil
		}
		return v.header(p, sent.Header)
	case p.MediaType == "" && mayBe(p.Schema, "object"), p.Style == "label", p.Style == "matrix":
		return nil // such a value has no one spelling to read back
	case p.In == "path":
		text, found := sent.Path[p.Name]
		if !found {
			return nil
		}
		texts = []string{text}
	case p.In == "query":
		texts = sent.Query[p.Name]
	case p.In == "cookie":
		for _, cookie := range (&http.Request{Header: sent.Header}).CookiesNamed(p.Name) {
			texts = append(texts, cookie.Value)
		}
	default:
		return nil
	}
	name := p.In + " " + p.Name
	if len(texts) == 0 && p.Required {
		return []Problem{{Message: name + ": expected this required parameter, got none", Place: Place{Part: name}, Kind: "required", Position: p.Position}}
	}
	k := v.checkerOf(p, p.Schema)
	if len(texts) > 0 && p.In == "query" && p.Explode && p.MediaType == "" && mayBe(p.Schema, "array") {
		items := make([]any, len(texts))
		for i, text := range texts {
			items[i] = scalar(itemsOf(p.Schema), text)
		}
		if problems := k.check(name, items); problems == nil || len(texts) > 1 || k.check(name, texts[0]) != nil {
			return problems
		}
		return nil
	}
	for _, text := range texts {
		if problems := checkHeader(k, p, name, text); problems != nil {
			return problems
		}
	}
	return nil
}

// checkerOf compiles the schema of a parameter or a media type once.
func (v *Validator) checkerOf(owner any, s *contract.Schema) *checker {
	stored, found := v.headers.Load(owner)
	if !found {
		stored, _ = v.headers.LoadOrStore(owner, v.compiler.checker(s, plain))
	}
	return stored.(*checker)
}

func (v *Validator) requestBody(op *contract.Operation, sent Sent) (any, []Problem) {
	if op.Body == nil || len(op.Body.Content) == 0 {
		return nil, nil
	}
	contentType := sent.Header.Get("Content-Type")
	media := contract.Match(op.Body.Content, contentType)
	isJSON := contract.IsJSON(contract.MediaType(contentType))
	body := Place{Part: "body"}
	switch empty := len(sent.Body) == 0 && !sent.Unread; {
	case empty && (!op.Body.Required || media != nil && !isJSON && !readsAsDocument(media)): // an empty file is a body
		return nil, nil
	case empty && (media == nil || media.Type != contract.URLEncoded): // a form with no fields is empty
		return nil, []Problem{{Message: "body: expected this required body, got none", Place: body, Kind: "required", Position: op.Body.Content[0].Position}}
	case media == nil:
		return nil, []Problem{wrongMediaType(op.Body.Content, contract.MediaType(contentType))}
	case !sent.Unread && !isJSON && readsAsDocument(media):
		return v.checkDocument(media, contentType, sent.Body)
	case sent.Unread || !isJSON:
		return nil, nil
	}
	value, err := jsonvalue.Decode(sent.Body)
	if err != nil {
		shown := jsonvalue.Brief(strings.ToValidUTF8(string(sent.Body[:min(len(sent.Body), 400)]), "?"))
		return nil, []Problem{{
			Message: fmt.Sprintf("body: expected JSON, got %s (%v)", shown, err), Place: body, Kind: KindSyntax,
			Position: media.Position, Undecided: errors.Is(err, jsonvalue.ErrLimit),
		}}
	}
	return value, v.checkerOf(media, media.Schema).check("body", value)
}
