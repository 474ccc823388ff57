package route_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/route"
)

func TestFind(t *testing.T) {
	c, err := contract.Parse(t.Context(), "api.yaml", []byte(`openapi: 3.1.0
info: {title: T, version: "1"}
servers: [{url: /v2}]
paths:
  /things/{id}: {get: {operationId: read, responses: &ok {200: {description: ok}}}}
  /things/mine: {get: {operationId: mine, responses: *ok}}
  /things/{id}.{format}: {get: {operationId: export, responses: *ok}}
`), contract.Options{})
	require.NoError(t, err)
	router := route.New(c, "/gateway")
	for path, want := range map[string]struct {
		name   string
		values map[string]string
	}{
		"/v2/things/mine":        {"mine", map[string]string{}},
		"/things/a%2Fb":          {"read", map[string]string{"id": "a/b"}},
		"/gateway/things/7":      {"read", map[string]string{"id": "7"}},
		"/gateway/v2/things/7.x": {"export", map[string]string{"id": "7", "format": "x"}},
	} {
		op, values := router.Find("GET", path)
		require.NotNil(t, op, path)
		assert.Equal(t, want.name, op.Name, path)
		assert.Equal(t, want.values, values, path)
	}
	for _, path := range []string{"/things/", "/things/7/", "/v3/things/7", ""} {
		op, _ := router.Find("GET", path)
		assert.Nil(t, op, path)
	}
	op, _ := router.Find("PUT", "/things/7")
	assert.Nil(t, op)
}
