package request_test

import (
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
)

type object = map[string]any

func build(t *testing.T, path, operation string, v request.Values) (*http.Request, string, error) {
	t.Helper()
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(`{openapi: 3.2.0, paths: {"`+path+`": {post: {`+operation+`}}}}`), contract.Options{})
	require.NoError(t, err)
	req, body, err := request.Build(t.Context(), &url.URL{Scheme: "http", Host: "a.invalid", Path: "/v1/"}, c.Operations[0], v)
	return req, string(body), err
}

func TestStyles(t *testing.T) {
	values := []any{"a b/c", []any{1, "x,y"}, object{"k": true, "m": 0.5}}
	for style, want := range map[string][3]string{
		"in: path":                               {"/a%20b%2Fc", "/1,x%2Cy", "/k,true,m,0.5"},
		"in: path, explode: true":                {"/a%20b%2Fc", "/1,x%2Cy", "/k=true,m=0.5"},
		"in: path, style: label":                 {"/.a%20b%2Fc", "/.1,x%2Cy", "/.k,true,m,0.5"},
		"in: path, style: label, explode: true":  {"/.a%20b%2Fc", "/.1.x%2Cy", "/.k=true.m=0.5"},
		"in: path, style: matrix":                {"/;p=a%20b%2Fc", "/;p=1,x%2Cy", "/;p=k,true,m,0.5"},
		"in: path, style: matrix, explode: true": {"/;p=a%20b%2Fc", "/;p=1;p=x%2Cy", "/;k=true;m=0.5"},
		"in: path, allowReserved: true":          {"/a%20b%2Fc", "/1,x,y", "/k,true,m,0.5"},
		"in: query":                              {"/?p=a%20b%2Fc", "/?p=1&p=x%2Cy", "/?k=true&m=0.5"},
		"in: query, allowReserved: true":         {"/?p=a%20b/c", "/?p=1&p=x,y", "/?k=true&m=0.5"},
		"in: query, explode: false":              {"/?p=a%20b%2Fc", "/?p=1,x%2Cy", "/?p=k,true,m,0.5"},
		"in: query, style: pipeDelimited":        {"/?p=a%20b%2Fc", "/?p=1%7Cx%2Cy", "/?p=k%7Ctrue%7Cm%7C0.5"},
		"in: query, style: deepObject":           {"/?p=a%20b%2Fc", "/?p=1&p=x%2Cy", "/?p%5Bk%5D=true&p%5Bm%5D=0.5"},
		"in: query, content: {application/json: {}}": {
			"/?p=%22a%20b%2Fc%22", "/?p=%5B1%2C%22x%2Cy%22%5D", "/?p=%7B%22k%22%3Atrue%2C%22m%22%3A0.5%7D",
		},
	} {
		for i, value := range values {
			path, v := "/#hint", request.Values{Query: object{"p": value}}
			if style[:8] == "in: path" {
				path, v = "/{p}", request.Values{Path: object{"p": value}}
			}
			req, _, err := build(t, path, "parameters: [{name: p, "+style+"}]", v)
			require.NoError(t, err)
			assert.Equal(t, "/v1"+want[i], req.URL.RequestURI(), style)
		}
	}
}

func TestPathValueStaysOneSegment(t *testing.T) {
	for value, want := range map[string]string{"..": "%2E%2E", "a?b#c": "a%3Fb%23c", "%2F": "%252F"} {
		req, _, err := build(t, "/é/{p}/x", "", request.Values{Path: object{"p": value}})
		require.NoError(t, err)
		assert.Equal(t, "/v1/%C3%A9/"+want+"/x", req.URL.RequestURI())
	}
	for _, value := range []any{nil, ""} {
		_, _, err := build(t, "/{p}", "", request.Values{Path: object{"p": value}})
		assert.ErrorContains(t, err, "path parameter p")
	}
}

func TestHeaders(t *testing.T) {
	const operation = `responses: {400: {content: {application/json: {}}}, 200: {content: {text/event-stream: {}}}}`
	req, _, err := build(t, "/", operation, request.Values{Header: object{"x-ids": []any{1, 2}, "x-none": nil}, Cookie: object{"a": "b=;", "c": 1}})
	require.NoError(t, err)
	assert.Equal(t, http.Header{"Accept": {"text/event-stream, application/json"}, "X-Ids": {"1,2"}, "Cookie": {"a=b=%3B; c=1"}}, req.Header)
}

func TestBodies(t *testing.T) {
	for mediaType, c := range map[string]struct {
		body any
		want string
	}{
		"application/merge-patch+json":      {object{"a": "<"}, `{"a":"<"}`},
		"application/json":                  {[]byte("{broken"), "{broken"},
		"application/x-ndjson":              {[]any{object{"a": 1}, 2}, "{\"a\":1}\n2\n"},
		"application/x-www-form-urlencoded": {object{"a": []any{1, "&"}, "b": object{}}, "a=1&a=%26&b=%7B%7D"},
		"text/plain":                        {"é", "é"},
	} {
		req, body, err := build(t, "/", "requestBody: {content: {"+mediaType+": {}}}", request.Values{Body: c.body, HasBody: true})
		require.NoError(t, err)
		sent, err := io.ReadAll(req.Body)
		require.NoError(t, err)
		assert.Equal(t, []string{mediaType, c.want, c.want}, []string{req.Header.Get("Content-Type"), body, string(sent)})
	}
}

func TestMultipart(t *testing.T) {
	const operation = `requestBody: {content: {multipart/form-data: {schema: {properties: {file: {type: string, format: binary}}}}}}`
	req, _, err := build(t, "/", operation, request.Values{Body: object{"file": "bytes", "tags": []any{"a", "b"}, "meta": object{"n": 1}}, HasBody: true})
	require.NoError(t, err)
	require.NoError(t, req.ParseMultipartForm(1<<20))
	assert.Equal(t, map[string][]string{"tags": {"a", "b"}, "meta": {`{"n":1}`}}, req.MultipartForm.Value)
	assert.EqualValues(t, 5, req.MultipartForm.File["file"][0].Size)
}

func TestReservedCharactersInAPathFrom32On(t *testing.T) {
	for version, want := range map[string]string{"3.1.0": "/a%3Ab%40c%252F%3F", "3.2.0": "/a:b@c%2F%3F"} {
		document := `{openapi: ` + version + `, paths: {"/{p}": {get: {parameters: [{name: p, in: path, allowReserved: true}]}}}}`
		c, err := contract.Parse(t.Context(), "api.yaml", []byte(document), contract.Options{})
		require.NoError(t, err)
		req, _, err := request.Build(t.Context(), &url.URL{}, c.Operations[0], request.Values{Path: object{"p": "a:b@c%2F?"}})
		require.NoError(t, err)
		assert.Equal(t, want, req.URL.RequestURI())
	}
}

func TestCookieStyleIsNotEscaped(t *testing.T) {
	for want, value := range map[string]any{`p="a b,100%"`: `"a b,100%"`, "p=1; p=x,y": []any{1, "x,y"}, "a$=1; b=2": object{"a$": 1, "b": 2}, "p=a%3Bb%0A": "a;b\n"} {
		req, _, err := build(t, "/", "parameters: [{name: p, in: cookie, style: cookie}]", request.Values{Cookie: object{"p": value}})
		require.NoError(t, err)
		assert.Equal(t, want, req.Header.Get("Cookie"))
	}
}

func TestMediaTypeParametersAreSent(t *testing.T) {
	const versions = `{content: {"application/json;version=2": {}, "application/json; version=1": {}}}`
	req, _, err := build(t, "/", "requestBody: "+versions+", responses: {200: "+versions+"}", request.Values{Body: 1, HasBody: true})
	require.NoError(t, err)
	assert.Equal(t, "application/json; version=2, application/json; version=1", req.Header.Get("Accept"))
	assert.Equal(t, "application/json; version=2", req.Header.Get("Content-Type"))

	_, body, err := build(t, "/", `requestBody: {content: {"text/plain; charset=latin1": {}}}`, request.Values{Body: "é", HasBody: true})
	require.NoError(t, err)
	assert.Equal(t, "\xe9", body)

	const swagger = `{swagger: "2.0", produces: ["application/json; version=2"], paths: {/a: {get: {responses: {200: {schema: {}}}}}}}`
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(swagger), contract.Options{})
	require.NoError(t, err)
	req, _, err = request.Build(t.Context(), &url.URL{}, c.Operations[0], request.Values{})
	require.NoError(t, err)
	assert.Equal(t, "application/json; version=2", req.Header.Get("Accept"))
}
