package resource_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

const document = `openapi: 3.1.0
info: {title: Test, version: "1"}
paths:
  /companies:
    get: {operationId: companies, responses: &ok {200: {description: d}}}
    post: {operationId: found, responses: &made {201: {description: d}}}
  /company/{slug}: {parameters: [{name: slug, in: path, required: true}], delete: {operationId: close, responses: *ok}}
  /company/{slug}/tickets:
    parameters: [{name: slug, in: path, required: true}]
    post:
      operationId: open
      responses: *made
      requestBody:
        content:
          application/json:
            schema:
              properties:
                data:
                  properties:
                    title: {type: string}
                    parentId: {type: integer}
                    lines: {anyOf: [type: "null", {type: array, items: {properties: {from_company_slug: {type: string}}}}]}
  /tickets/{id}: {parameters: &id [{name: id, in: path, required: true}], get: {operationId: ticket, responses: *ok}}
  /tickets/{id}/reopen: {parameters: *id, post: {operationId: reopen, responses: *ok}}
  /labels:
    get:
      parameters: [{name: match, in: query}]
      responses: &labels {200: {description: d, content: {application/json: {schema: {$ref: "#/components/schemas/Labels"}}}}}
    post: {operationId: query, requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {match: {}}}}}}, responses: *labels}
  /labels/{id}/values: {parameters: *id, get: {responses: *ok}}
components: {schemas: {Labels: {type: array}}}
`

func load(t *testing.T) (*contract.Contract, func(string) *contract.Operation) {
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(document), contract.Options{})
	require.NoError(t, err)
	return c, func(name string) *contract.Operation {
		op, found := c.Operation(name)
		require.True(t, found, name)
		return op
	}
}

func TestKindsAreFoundByTheirPathsAndFields(t *testing.T) {
	c, op := load(t)
	g, err := resource.New(c)
	require.NoError(t, err)
	company, ticket := g.Made(op("found")), g.Made(op("open"))
	assert.Same(t, op("companies"), company.List, "a singular path belongs to its plural")
	assert.Same(t, op("close"), company.Remove)
	assert.Same(t, op("ticket"), ticket.Read, "it is made under a parent, and read without one")
	assert.Same(t, company, ticket.Parent)
	assert.Equal(t, []*contract.Operation{op("reopen")}, ticket.Actions)
	assert.Equal(t, "data", g.Input(op("open")).Envelope)
	assert.Equal(t, []resource.Reference{{Field: "parentId", Kind: ticket, Key: "id"}, {Field: "from_company_slug", Kind: company, Key: "slug"}}, g.References(op("open")))
	assert.Nil(t, g.Made(op("query")), "a POST that repeats a GET makes nothing")
}

func TestACorrectionMustSuitItsRole(t *testing.T) {
	c, op := load(t)
	correct := func(role, name string) error {
		_, err := resource.New(c, resource.Correction{Kind: "tickets", At: "conform.yaml:3", Operations: map[string]*contract.Operation{role: op(name)}})
		return err
	}
	require.NoError(t, correct("delete", "reopen"))
	assert.ErrorContains(t, correct("list", "query"), "list a POST that only reads under reads")
	assert.ErrorContains(t, correct("delete", "found"), "has no id in its path")
}

func TestAFieldNamedForAKindRefersToItOnlyIfItCanHoldItsID(t *testing.T) {
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(`openapi: 3.1.0
info: {title: Test, version: "1"}
paths:
  /limits: {post: {responses: {201: {description: d, content: {application/json: {schema: {properties: {id: {type: string}}}}}}}}}
  /limits/{id}: &one {parameters: [{name: id, in: path, required: true, schema: {type: string}}], delete: {responses: {204: {description: d}}}}
  /berths: {post: {responses: {201: {description: d, content: {application/json: {schema: {properties: {id: {type: integer}}}}}}}}}
  /berths/{id}: *one
  /boats:
    post:
      operationId: launch
      responses: {201: {description: d}}
      requestBody:
        content:
          application/json:
            schema:
              properties:
                limit: {type: integer}
                limits: {type: array, items: {type: string}}
                berth: {type: integer}
                berths: {oneOf: [{type: object}, {type: boolean}]}
`), contract.Options{})
	require.NoError(t, err)
	g, err := resource.New(c)
	require.NoError(t, err)
	launch, _ := c.Operation("launch")
	var fields []string
	for _, reference := range g.References(launch) {
		fields = append(fields, reference.Field)
	}
	assert.Equal(t, []string{"limits", "berth"}, fields)
}
