package validate_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

const documents = `openapi: 3.1.0
info: {title: t, version: v}
paths:
  /a:
    post:
      responses: {200: {description: d, content: &content {
        application/xml: {schema: {$ref: "#/components/schemas/Order"}},
        application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Order"}, encoding: {sizes: {explode: false}}},
        multipart/form-data: {schema: {$ref: "#/components/schemas/Order"}, encoding: {scan: {contentType: "image/*, application/pdf"}}}}}}
      requestBody: {required: true, content: *content}
components:
  schemas:
    Order:
      type: object
      xml: {name: order}
      required: [id]
      additionalProperties: false
      properties:
        id: {type: integer, xml: {attribute: true}}
        code: {type: [string, integer], pattern: "^0", maximum: 9}
        note: {type: [string, "null"], minLength: 2}
        scan: {type: string, format: binary, maxLength: 3}
        sizes: {type: array, items: {type: integer, xml: {name: size}}, xml: {wrapped: true}}
        flags: {type: array, items: {type: boolean}}
        to: {type: object, required: [zip], properties: {zip: {type: integer}}}
`

func TestFormsAndXMLAreHeldToTheirSchema(t *testing.T) {
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(documents), contract.Options{})
	require.NoError(t, err)
	parts := func(parts ...string) string {
		const start = "--b\r\nContent-Disposition: form-data; name="
		return start + strings.Join(parts, "\r\n"+start) + "\r\n--b--\r\n"
	}
	const id = "id\r\n\r\n1"
	for contentType, bodies := range map[string]map[string]string{
		contract.URLEncoded: {
			"id=1&code=010&note=a;b&sizes=1,2&flags=true&flags=false": "",
			"id=1&to[zip]=2&flags[]=true&note=&code=7":                "",
			"id=1&zip=2":        "",
			`id=1&to={"zip":2}`: "",
			"":                  "id",
			"id=one":            "body.id: expected integer",
			"id=1&sizes=1,x":    "body.sizes[1]",
			"id=1&to[zip]=x":    "body.to.zip",
			"id=1&other=1":      "other",
			"id=%zz":            "invalid URL escape",
		},
		contract.Multipart + "; boundary=b": {
			parts(id, "scan; filename=a\r\nContent-Type: image/png\r\n\r\n\xff\xfe\x00", "to\r\n\r\n{\"zip\": 2}"): "",
			parts(id, "scan\r\n\r\n\xff\xfe\x00\x01"):                                                              "body.scan",
			parts(id, "scan\r\nContent-Type: text/html\r\n\r\na"):                                                  "part scan: expected image/*",
			parts("note\r\n\r\nhello"):                                                                             "id",
			strings.TrimSuffix(parts(id), "--b--\r\n"):                                                             "in the middle of a part",
		},
		"application/xml": {
			"\uFEFF<order id='1'><sizes><size> 1 </size></sizes><flags>true</flags><flags>false</flags><to><zip>2</zip></to></order>\n": "",
			"<?xml version='1.0' encoding='ISO-8859-1'?><order id='1'><note>\xe9\xe9</note><sizes/></order>":                            "",
			"<order id='1' xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><note i:nil='true'/></order>":                            "",
			"<order><id>1</id></order>":                            "id",
			"<item id='1'/>":                                       "expected the element order",
			"<order id='1'><sizes><n>1</n></sizes></order>":        "expected the element size",
			"<order id='1'><flags>maybe</flags></order>":           "body.flags[0]",
			"<order id='1'><to/></order>":                          "zip",
			"<order id='1'><note>ab</note><note>ab</note></order>": "body.note",
			"<order id='1'>":                                       "unexpected EOF",
			`{"id": 1}`:                                            "it has no element",
		},
	} {
		header := http.Header{"Content-Type": {contentType}}
		for body, want := range bodies {
			_, ofRequest := validate.New(c, validate.Options{Requests: true}).Request(c.Operations[0], validate.Sent{Header: header, Body: []byte(body)})
			head, _ := validate.New(c, validate.Options{}).Head(c.Operations[0], http.StatusOK, header)
			_, ofReply := head.Body([]byte(body))
			assert.Equal(t, ofRequest, ofReply, body)
			if want == "" {
				assert.Empty(t, ofRequest, body)
			} else if assert.Len(t, ofRequest, 1, body) {
				assert.Contains(t, ofRequest[0].Message, want, body)
			}
		}
	}
}
