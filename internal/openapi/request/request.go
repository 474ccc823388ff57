// Package request turns values into the HTTP request that an operation describes.
package request

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Values is what a request carries, as JSON values. A parameter that is nil is not sent; one that the operation
// does not declare is. A Body of []byte is sent as it is, whatever the media type.
type Values struct {
	Path, Query, Header, Cookie map[string]any
	Body                        any
	HasBody                     bool
	MediaType                   string // default: the operation's first JSON type, else its first
	// Rewrite, if set, changes the body once it is encoded.
	Rewrite func([]byte) []byte `json:"-"`
}

// Clone returns a copy that shares no map or list with v. Its four maps are never nil.
func (v Values) Clone() Values {
	for _, m := range []*map[string]any{&v.Path, &v.Query, &v.Header, &v.Cookie} {
		*m = jsonvalue.Clone(*m).(map[string]any)
	}
	v.Body = jsonvalue.Clone(v.Body)
	return v
}

// In gives the parameters of one place: path, header, cookie, or else the query.
func (v Values) In(place string) map[string]any {
	switch place {
	case "path":
		return v.Path
	case "header":
		return v.Header
	case "cookie":
		return v.Cookie
	}
	return v.Query
}

// Build returns the request and the body that it sends. base already holds any base path.
func Build(ctx context.Context, base *url.URL, op *contract.Operation, v Values) (*http.Request, []byte, error) {
	u, err := buildURL(base, op, v)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", op.Name, err)
	}
	req := (&http.Request{
		Method: op.Method, URL: u, Host: u.Host, Header: make(http.Header, len(v.Header)+4),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}).WithContext(ctx)
	req.Header["Accept"] = []string{acceptable(op)}
	var body []byte
	if v.HasBody {
		var contentType string
		if body, contentType, err = encodeBody(op, v); err != nil {
			return nil, nil, fmt.Errorf("%s: cannot write the body: %w", op.Name, err)
		}
		if v.Rewrite != nil {
			body = v.Rewrite(body)
		}
		req.Header["Content-Type"] = []string{contentType}
		setBody(req, body)
	}
	setHeaders(req, op, v)
	return req, body, nil
}

// Beside gives the values among which a name belongs: the query if the operation has it there, and otherwise the members
// of the body. It is nil for a body that is no object.
func (v Values) Beside(op *contract.Operation, name string) map[string]any {
	if op.Parameter("query", name) != nil {
		return v.Query
	}
	members, _ := v.Body.(map[string]any)
	return members
}

func setBody(req *http.Request, body []byte) {
	if len(body) == 0 {
		return
	}
	req.ContentLength = int64(len(body))
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
}

func setHeaders(req *http.Request, op *contract.Operation, v Values) {
	for name, value := range v.Header {
		switch {
		case value == nil:
			req.Header.Del(name)
		case strings.EqualFold(name, "Host"):
			req.Host = text(value)
		default:
			req.Header.Set(name, simple(parameter(op, "header", name), value, verbatim))
		}
	}
	if len(v.Cookie) == 0 {
		return
	}
	cookies := req.Header["Cookie"]
	for _, name := range slices.Sorted(maps.Keys(v.Cookie)) {
		cookies = appendPairs(cookies, parameter(op, "cookie", name), v.Cookie[name])
	}
	if len(cookies) > 0 {
		req.Header.Set("Cookie", strings.Join(cookies, "; "))
	}
}

// parameter returns the declared parameter, or one in the default style.
func parameter(op *contract.Operation, in, name string) *contract.Parameter {
	if p := op.Parameter(in, name); p != nil {
		return p
	}
	if p := op.Parameter("querystring", name); p != nil && in == "query" {
		return p
	}
	return &contract.Parameter{Name: name, In: in, Explode: in == "query" || in == "cookie"}
}

func buildURL(base *url.URL, op *contract.Operation, v Values) (*url.URL, error) {
	template, _, _ := strings.Cut(op.Path, "#")
	template, fixedQuery, _ := strings.Cut(template, "?")
	path, err := expand(template, op, v.Path)
	if err != nil {
		return nil, err
	}
	if fixedQuery, err = expand(fixedQuery, op, v.Path); err != nil {
		return nil, err
	}
	u := *base
	u.RawPath, u.Fragment = strings.TrimSuffix(base.EscapedPath(), "/")+path, ""
	if u.Path, err = url.PathUnescape(u.RawPath); err != nil {
		return nil, fmt.Errorf("the path %s is not valid in a URL: %w", op.Path, err)
	}
	if len(v.Query) == 0 && fixedQuery == "" {
		return &u, nil
	}
	pairs := slices.DeleteFunc([]string{base.RawQuery, fixedQuery}, func(s string) bool { return s == "" })
	for _, name := range slices.Sorted(maps.Keys(v.Query)) {
		pairs = appendPairs(pairs, parameter(op, "query", name), v.Query[name])
	}
	u.RawQuery = strings.Join(pairs, "&")
	return &u, nil
}

func expand(template string, op *contract.Operation, values map[string]any) (string, error) {
	var out strings.Builder
	for {
		literal, rest, _ := strings.Cut(template, "{")
		name, rest, found := strings.Cut(rest, "}")
		if !found {
			if out.Len() == 0 {
				return escapeReserved(template), nil
			}
			out.WriteString(escapeReserved(template))
			return out.String(), nil
		}
		value := values[name]
		if value == nil {
			return "", fmt.Errorf("the path parameter %s has no value", name)
		}
		segment := pathSegment(parameter(op, "path", name), value)
		switch segment {
		case "":
			return "", fmt.Errorf("the path parameter %s is empty, which would name another path", name)
		case ".", "..":
			segment = strings.Repeat("%2E", len(segment))
		}
		out.WriteString(escapeReserved(literal))
		out.WriteString(segment)
		template = rest
	}
}

// acceptable lists the documented media types, those of a success first. Where a success can be JSON, it leaves out
// those that cannot be judged, which a server may prefer.
func acceptable(op *contract.Operation) string {
	types := make([]string, 0, 4)
	for _, success := range [2]bool{true, false} {
		for _, r := range op.Responses {
			for _, m := range r.Content {
				unjudged := !success && !isJSON(m.Type) && slices.ContainsFunc(types, isJSON)
				if (r.Status[0] == '2') == success && !unjudged && !slices.Contains(types, m.ContentType()) {
					types = append(types, m.ContentType())
				}
			}
		}
		if success && slices.ContainsFunc(types, isJSON) {
			types = slices.DeleteFunc(types, func(t string) bool { return !isJSON(t) && !isStream(t) })
		}
		// Where a success has no body, to name only the errors' types would invite a 406.
		if len(types) == 0 {
			return "*/*"
		}
	}
	return strings.Join(types, ", ")
}

func isJSON(contentType string) bool { return contract.IsJSON(contract.MediaType(contentType)) }

func isStream(contentType string) bool {
	mediaType := contract.MediaType(contentType)
	return contract.IsEvents(mediaType) || contract.IsLines(mediaType)
}
