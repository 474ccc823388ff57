package validate

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/wire/stream"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Kind says how a reply's body is to be read.
type Kind int

// The kinds of body. Empty is a reply that HTTP allows no body, and Opaque one of any other media type, or of none.
const (
	Empty Kind = iota
	JSON
	SSE
	NDJSON
	Opaque
)

// Reply checks the body of a reply whose head has been seen.
type Reply struct {
	Response  *contract.Response // nil when the status is undocumented
	Media     *contract.Media    // nil when the contract does not describe this body
	MediaType string             // as it came, in lower case and with no parameters
	Kind      Kind               // from the media type that came, whatever the contract says

	contentType string
	validator   *Validator
	operation   *contract.Operation
	plan        *plan
	lazy        bool
}

// Head checks a reply's media type and declared headers. An undocumented status is no Problem: Response is then nil.
func (v *Validator) Head(op *contract.Operation, status int, h http.Header) (Reply, []Problem) {
	contentType := h.Get("Content-Type")
	r := Reply{Response: op.Response(status), MediaType: contract.MediaType(contentType), contentType: contentType, validator: v, operation: op}
	bodiless := status < 200 || status == http.StatusNoContent || status == http.StatusResetContent || status == http.StatusNotModified
	if !bodiless && op.Method != http.MethodHead {
		r.Kind = kindOf(r.MediaType)
	}
	if op.Streams && r.Kind == JSON && status/100 == 2 {
		r.Kind = NDJSON
	}
	if r.Response == nil {
		return r, nil
	}
	var problems []Problem
	if content := r.Response.Content; len(content) > 0 && !bodiless && (r.Kind != Empty || r.MediaType != "") {
		r.Media = contract.Match(content, contentType)
		if r.Media == nil {
			problems = append(problems, wrongMediaType(content, r.MediaType))
		} else if r.Kind != Empty {
			r.plan = v.planFor(op, r.Media, r.Kind)
		}
	}
	for _, declared := range r.Response.Headers {
		problems = append(problems, v.header(declared, h)...)
	}
	return r, problems
}

func kindOf(mediaType string) Kind {
	switch {
	case contract.IsJSON(mediaType):
		return JSON
	case contract.IsEvents(mediaType):
		return SSE
	case contract.IsLines(mediaType):
		return NDJSON
	}
	return Opaque
}

func wrongMediaType(content []*contract.Media, got string) Problem {
	var want []string
	for _, m := range content {
		want = append(want, m.Type)
	}
	shown := "none"
	if got != "" {
		shown = jsonvalue.Brief(got)
	}
	return Problem{Message: fmt.Sprintf("header Content-Type: expected %s, got %s", strings.Join(want, " or "), shown), Place: Place{Part: "header Content-Type"}, Kind: KindMediaType, Position: content[0].Position}
}

// Body checks a whole body that is no stream, and returns its value where it is JSON.
func (r Reply) Body(data []byte) (any, []Problem) {
	switch r.Kind {
	case Empty:
		if len(data) > 0 && r.Response != nil {
			return nil, []Problem{{Message: fmt.Sprintf("body: expected none, got %d bytes", len(data)), Place: Place{Part: "body"}, Kind: KindSyntax, Position: r.Response.Position}}
		}
	case JSON:
		if r.passesUnread(data) {
			return jsonvalue.Lazy(data), nil
		}
		value, err := jsonvalue.Decode(data)
		if err != nil {
			return nil, r.notJSON("body", data, err)
		}
		return value, r.check("body", value)
	case Opaque:
		if readsAsDocument(r.Media) {
			_, problems := r.validator.checkDocument(r.Media, r.contentType, data)
			return nil, problems
		}
		return nil, r.checkText(data)
	case SSE, NDJSON:
	}
	return nil, nil
}

// Line checks one line of an NDJSON body or one record of a JSON text sequence, and returns its value.
func (r Reply) Line(line []byte) (any, []Problem) {
	if contract.IsSequence(r.MediaType) {
		var separated bool
		line, separated = bytes.CutPrefix(line, []byte{stream.RecordSeparator})
		if !separated {
			return nil, r.notJSON("line", line, errors.New("a record of a JSON text sequence starts with 0x1E"))
		}
	}
	if r.passesUnread(line) {
		return jsonvalue.Lazy(bytes.Clone(line)), nil // the reader uses its buffer again
	}
	value, err := jsonvalue.Decode(line)
	if err != nil {
		return nil, r.notJSON("line", line, err)
	}
	return value, r.check("line", value)
}

func (r Reply) notJSON(name string, data []byte, err error) []Problem {
	switch {
	case r.Media == nil:
		return nil
	case errors.Is(err, jsonvalue.ErrLimit):
		return []Problem{{Message: fmt.Sprintf("%s cannot be judged, as it is %v", name, err), Place: Place{Part: name}, Position: r.Media.Position, Undecided: true}}
	}
	shown := jsonvalue.Brief(string(data[:min(len(data), 400)]))
	return []Problem{{Message: fmt.Sprintf("%s: expected JSON, got %s (%v)", name, shown, err), Place: Place{Part: name}, Kind: KindSyntax, Position: r.Media.Position}}
}

// check holds a value to the plan's schema, or else to its alternative.
func (r Reply) check(name string, value any) []Problem {
	if r.plan == nil {
		return nil
	}
	problems := r.checkWith(r.plan.checker, name, value)
	if _, isList := value.([]any); isList && problems != nil && r.plan.list != nil {
		return r.checkWith(r.plan.list, name, value)
	}
	return problems
}

func (r Reply) checkWith(k *checker, name string, value any) []Problem {
	problems := k.check(name, value)
	if problems == nil && k != nil && r.validator.options.Observe {
		r.validator.observer.observe(r.operation.Name, name, k.rule, value)
	}
	return problems
}
