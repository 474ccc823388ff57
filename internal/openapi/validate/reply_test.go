package validate_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/wire/stream"
)

func TestMediaTypes(t *testing.T) {
	s := serviceWith(t, "3.0.3", `content: {"application/vnd.a+json; v=2": {schema: {type: integer}}, text/*: {schema: {type: string, enum: [ok]}}, text/csv: {}}`, "", validate.Options{})
	s.expect(t, "Application/VND.a+JSON;charset=utf-8", texts{"1"}, texts{`"1"`})
	s.expect(t, "text/plain", texts{"ok"}, texts{"no"})
	s.expect(t, "text/csv", texts{"no"}, nil)
	s.expect(t, "application/json", nil, texts{"1"})
	s.expect(t, "", nil, texts{"1"})
	serviceWith(t, "3.0.3", "description: no content", "", validate.Options{}).expect(t, "application/json", texts{"", "{"}, nil)
}

func TestParametersChooseAmongEntriesOfOneType(t *testing.T) {
	s := serviceWith(t, "3.0.3", `content: {"application/json;v=2": {schema: {type: string}}, application/json: {schema: {type: integer}}}`, "", validate.Options{})
	s.expect(t, "application/json; V=2", texts{`"1"`}, texts{"1"})
	s.expect(t, "application/json; charset=utf-8", texts{"1"}, texts{`"1"`})
}

func TestRepliesWithNoBody(t *testing.T) {
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(`{openapi: 3.0.3, paths: {/a: {
		head: &op {responses: {default: {content: {application/json: {schema: {type: object}}}}}}, get: *op}}}`), contract.Options{})
	require.NoError(t, err)
	v, head, get := validate.New(c, validate.Options{}), c.Operations[0], c.Operations[1]
	assert.Empty(t, judge(v, head, reply{Headers: map[string]string{"Content-Type": "application/json"}}))
	assert.Empty(t, judge(v, head, reply{}))
	assert.NotEmpty(t, judge(v, head, reply{Headers: map[string]string{"Content-Type": "text/html"}}))
	assert.Empty(t, judge(v, get, reply{Status: http.StatusNoContent}))
	assert.Empty(t, judge(v, get, reply{Status: http.StatusNotModified}))
	assert.NotEmpty(t, judge(v, get, reply{Status: http.StatusOK}))
}

func TestHeaders(t *testing.T) {
	for declared, c := range map[string]struct{ good, bad texts }{
		`schema: {type: integer, minimum: 1}`:                                     {texts{"1", "007"}, texts{"0", "1.5", "soon", ""}},
		`schema: {type: string, maxLength: 2}`:                                    {texts{"12", "ab\ncd"}, texts{"123", "ab\ncde"}},
		`schema: {type: boolean}`:                                                 {texts{"true"}, texts{"1"}},
		`schema: {type: array, items: {type: integer}}`:                           {texts{"1, 2", "1\n2"}, texts{"1,a"}},
		`schema: {oneOf: [type: integer, enum: [now]]}`:                           {texts{"1", "now"}, texts{"then"}},
		`content: {application/json: {schema: {required: [a]}}}`:                  {texts{`{"a":1}`}, texts{`{}`, `a`}},
		`explode: true, schema: {type: object, properties: {n: {type: integer}}}`: {texts{"n=1,m=x"}, texts{"n=x"}},
	} {
		s := serviceWith(t, "3.1.0", "headers: {x-thing: {required: true, "+declared+"}, content-type: {required: true}}", "", validate.Options{})
		for _, value := range c.good {
			assert.Empty(t, judge(s.Validator, s.op, reply{Headers: map[string]string{"X-THING": value}}), value)
		}
		for _, value := range c.bad {
			assert.Len(t, judge(s.Validator, s.op, reply{Headers: map[string]string{"X-THING": value}}), 1, value)
		}
		assert.Len(t, judge(s.Validator, s.op, reply{}), 1)
	}
}

func TestEachCookieIsOneItemOfAnArray(t *testing.T) {
	s := serviceWith(t, "3.1.0", `headers: {set-cookie: {schema: {type: array, maxItems: 2, items: {pattern: "^[a-z]+="}}}}`, "", validate.Options{})
	const dated = "a=b; Expires=Mon, 21 Oct 2030 07:28:00 GMT"
	for lines, problems := range map[string]int{dated: 0, dated + "\n" + dated: 0, dated + "\n1=c": 1, "a=1\nb=2\nc=3": 1} {
		assert.Len(t, judge(s.Validator, s.op, reply{Headers: map[string]string{"Set-Cookie": lines}}), problems, lines)
	}
}

func TestEventConventions(t *testing.T) {
	const schemas = `N: {required: [n], properties: {n: {type: integer}}},
  T: {oneOf: [{required: [kind, n], properties: {kind: {const: a}}}, {required: [kind], properties: {kind: {const: b}}}]}`
	const good, bad = `data: {"n":1}`, `data: {"n":"1"}`
	for name, c := range map[string]struct {
		media     string
		framing   validate.Framing
		good, bad texts
	}{
		"data":       {`schema: {$ref: "@N"}`, "", texts{good, ": hi", "id: 1", "event: x"}, texts{bad, "data: text", "data:", good + "\n\n" + bad}},
		"any text":   {`schema: {type: string}`, "", texts{good, "data: text"}, nil},
		"a sentinel": {`schema: {oneOf: [$ref: "@O", enum: ["[DONE]"]]}`, "", texts{good, "data: [DONE]"}, texts{bad, "data: [END]"}},
		"a list":     {`schema: {type: array, items: {$ref: "@O"}}`, "", texts{good, `data: [{"n":1}]`}, texts{bad}},
		"typed":      {`schema: {$ref: "@T"}`, validate.TypedData, texts{"event: a\n" + good, `data: {"kind":"b"}`}, texts{good, "event: a\ndata: {}"}},
		"envelope":   {`schema: {required: [event], properties: {data: {$ref: "@N"}}}`, validate.Envelope, texts{"event: a\n" + good}, texts{good, "event: a\n" + bad}},
		"either": {
			`schema: {required: [event, data], properties: {event: {const: a}, data: {$ref: "@O"}}}`, "",
			texts{"event: a\n" + good, `data: {"event":"a","data":{"n":1}}`}, texts{good, "event: a\n" + bad, `data: {"event":"a","data":{}}`},
		},
		"array of events": {
			`schema: {type: array, items: {oneOf: [
  {required: [data], properties: {event: {const: message}, id: {type: integer}, retry: {type: integer}, data: {$ref: "@O"}}},
  {required: [data, event], properties: {event: {const: say}, data: {type: string}}}]}}`, "",
			texts{"id: 7\nretry: 1\n" + good, "event: say\ndata: \"hi\""}, texts{bad, "id: x\n" + good, "event: other\n" + good},
		},
		"item with content": {
			`itemSchema: {required: [event], properties: {event: {const: message}, id: {type: string}, data: {contentMediaType: application/json, contentSchema: {$ref: "@O"}}}}`, "",
			texts{"id: 7\n" + good}, texts{bad, "data: text", `data: "{\"n\":1}"`, "event: x\n" + good},
		},
		"item by event name": {
			`itemSchema: {properties: {data: {type: string}}, oneOf: [
  properties: {event: {const: a}, data: {contentMediaType: application/json, contentSchema: {$ref: "@N"}}}, properties: {event: {const: b}}]}`, "",
			texts{"event: a\n" + good, "event: b\ndata: text"}, texts{"event: a\n" + bad, "event: c\n" + good},
		},
		"item with parsed data": {`itemSchema: {properties: {data: {$ref: "@O"}}}`, "", texts{good}, texts{bad, "data: text"}},
		"item that is the data": {`itemSchema: {$ref: "@O"}`, "", texts{good}, texts{bad}},
	} {
		t.Run(name, func(t *testing.T) {
			ended := func(blocks texts) (streams texts) {
				for _, block := range blocks {
					streams = append(streams, block+"\n\n")
				}
				return streams
			}
			options := validate.Options{Frames: map[string]validate.Framing{"GET /a": c.framing}}
			s := serviceWith(t, "3.1.0", "content: {text/event-stream: {"+c.media+"}}", schemas+`, O: {type: object, $ref: "@N"}`, options)
			s.expect(t, "text/event-stream; charset=utf-8", ended(c.good), ended(c.bad))
		})
	}
}

func TestLineConventions(t *testing.T) {
	for media, bad := range map[string]string{
		`schema: {type: string}`:                        "{",
		`schema: {type: integer}`:                       "1\n{}",
		`itemSchema: {type: integer}`:                   "1\n{}\n",
		`schema: {type: array, items: {type: integer}}`: "{}\n1",
	} {
		s := serviceWith(t, "3.2.0", "content: {application/x-ndjson: {"+media+"}}", "", validate.Options{})
		s.expect(t, "application/x-ndjson", texts{"", "1\r\n\n2"}, texts{bad})
	}
}

func workerOperation(b *testing.B, name string) (*validate.Validator, *contract.Operation) {
	c, err := contract.Parse(b.Context(), "openapi.yaml", conform.Contract(), contract.Options{})
	require.NoError(b, err)
	op, _ := c.Operation(name)
	return validate.New(c, validate.Options{}), op
}

type endless struct{ *strings.Reader }

func (e endless) Read(p []byte) (int, error) {
	if e.Len() == 0 {
		_, _ = e.Seek(0, 0)
	}
	return e.Reader.Read(p)
}

func BenchmarkFrameReadAndValidated(b *testing.B) {
	const frame = "id: 1234\nevent: tool_start\n" + `data: {"type":"tool_start","eventId":"01930000-0000-7000-8000-000000000001",` +
		`"toolCallId":"call_1","toolName":"read_file","args":{"path":"notes/today.md","limit":200}}` + "\n\n"
	v, op := workerOperation(b, "runsEvents")
	r, _ := v.Head(op, http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}})
	events := stream.NewSSE(endless{strings.NewReader(frame)}, 1<<20)
	for b.Loop() {
		e, err := events.Next()
		if _, problems := r.Event(e); err != nil || problems != nil {
			b.Fatal(err, problems)
		}
	}
}

func BenchmarkSmallReply(b *testing.B) {
	v, op := workerOperation(b, "runsCreate")
	h := http.Header{"Content-Type": {"application/json; charset=utf-8"}}
	body := []byte(`{"taskId":"01930000-0000-7000-8000-000000000001","sessionId":"01930000-0000-7000-8000-000000000002","status":"running"}`)
	for b.Loop() {
		r, _ := v.Head(op, http.StatusAccepted, h)
		if _, problems := r.Body(body); problems != nil {
			b.Fatal(problems)
		}
	}
}

func TestTextIsReadInItsCharset(t *testing.T) {
	s := serviceWith(t, "3.1.0", `content: {text/plain: {schema: {enum: [né]}}, text/html: {schema: {type: string}}}`, "", validate.Options{})
	s.expect(t, "text/plain", texts{"né", "\uFEFFné"}, texts{"ne"})
	s.expect(t, `text/plain; Charset="ISO-8859-1"`, texts{"n\xe9"}, texts{"né", "m\xe9"})
	s.expect(t, "text/plain; charset=utf-16le", texts{"n\x00\xe9\x00"}, texts{"m\x00\xe9\x00"})
	s.expect(t, "text/plain; charset=utf-16", texts{"\xff\xfen\x00\xe9\x00", "\x00n\x00\xe9"}, nil)
	s.expect(t, "text/html; charset=martian", texts{"\xe9"}, nil)
	for _, contentType := range []string{"text/plain", "text/plain; charset=martian"} {
		problems := s.send(contentType, "n\xe9")
		require.Len(t, problems, 1)
		assert.True(t, problems[0].Undecided)
	}
}

func TestJSONTextSequence(t *testing.T) {
	s := serviceWith(t, "3.2.0", "content: {application/json-seq: {itemSchema: {required: [n]}}}", "", validate.Options{})
	s.expect(t, "application/json-seq", texts{"\x1e{\n\"n\": 1\n}\n\x1e{\"n\":2}\n"}, texts{"\x1e{\n}\n", "{\"n\":1}\n", "\x1e{\"n\":\n"})
}

func BenchmarkLargeInvalidBody(b *testing.B) {
	const document = `{openapi: 3.1.0, paths: {/a: {get: {responses: {200: {content: {application/json: {schema:
  {properties: {rows: {items: {required: [a, b], properties: {n: {type: string}}}}}}}}}}}}}}`
	c, err := contract.Parse(b.Context(), "api.yaml", []byte(document), contract.Options{})
	require.NoError(b, err)
	r, _ := validate.New(c, validate.Options{}).Head(c.Operations[0], http.StatusOK, http.Header{"Content-Type": {"application/json"}})
	body := []byte(manyRows(`{"n":1,"name":"a row of some fifty bytes in all"}`, 110_000))
	for b.Loop() {
		_, problems := r.Body(body)
		require.NotEmpty(b, problems)
	}
}
