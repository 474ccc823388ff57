package oracle_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/oracle"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/openapi/sample"
)

func parse(t testing.TB, text []byte) *contract.Contract {
	t.Helper()
	c, err := contract.Parse(t.Context(), "openapi.yaml", text, contract.Options{})
	require.NoError(t, err)
	return c
}

// judgeAll has the judge confirm the label of every generated request, and returns how many there were.
func judgeAll(t testing.TB, c *contract.Contract, seed uint64) int64 {
	g, judge, base := sample.New(c, seed), oracle.New(c), &url.URL{Scheme: "http", Host: "worker.invalid", Path: "/behind/a/proxy"}
	var count atomic.Int64
	confirm := func(op *contract.Operation, name string, v request.Values, want bool) {
		req, _, err := request.Build(t.Context(), base, op, v)
		if assert.NoError(t, err, name) {
			valid, reason, err := judge.Request(op, req)
			assert.NoError(t, err, "%s %s", op.Name, name)
			assert.Equal(t, want, valid, "%s %s: %s", op.Name, name, reason)
			count.Add(1)
		}
	}
	var all sync.WaitGroup
	for _, op := range c.Operations {
		all.Go(func() {
			valid, err := g.Valid(op)
			assert.NoError(t, err)
			confirm(op, "valid", valid, true)
			for _, b := range g.Bounds(op) {
				confirm(op, b.Name, b.Apply(valid), b.Valid)
			}
		})
	}
	all.Wait()
	return count.Load()
}

func TestGeneratedRequestsAreAsLabelled(t *testing.T) {
	count := judgeAll(t, parse(t, conform.Contract()), 1)
	assert.Greater(t, count, int64(300))
	t.Log(count, "requests")
}

func TestBuiltInContractIsValid(t *testing.T) {
	valid, reason, err := oracle.New(parse(t, conform.Contract())).Document()
	require.NoError(t, err)
	assert.True(t, valid, reason)
}

const oneReply = `{openapi: 3.1.0, info: {title: t, version: "1"}, paths: {/a: {get: {responses: {"200": {description: d,
  content: {application/json: {schema: %s}}}}}}}}`

func judgeReply(t *testing.T, schema, body string) (bool, string, error) {
	c := parse(t, fmt.Appendf(nil, oneReply, schema))
	return oracle.New(c).Response(c.Operations[0], http.StatusOK, http.Header{"Content-Type": {"application/json"}}, []byte(body))
}

func TestResponse(t *testing.T) {
	const schema = `{type: object, properties: {n: {type: integer}}}`
	valid, _, err := judgeReply(t, schema, `{"n": 1}`)
	require.NoError(t, err)
	assert.True(t, valid)

	valid, reason, err := judgeReply(t, schema, `{"n": "1"}`)
	require.NoError(t, err)
	assert.False(t, valid)
	assert.Contains(t, reason, "want integer")

	_, _, err = judgeReply(t, `{type: string, pattern: "^(?!a)"}`, `"b"`)
	assert.ErrorContains(t, err, "cannot judge")
}

func TestNothingIsFetched(t *testing.T) {
	var fetches atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetches.Add(1) }))
	defer server.Close()

	valid, _, err := judgeReply(t, `{$schema: "`+server.URL+`/dialect", type: object}`, `{}`)
	require.NoError(t, err)
	assert.True(t, valid)
	_, _, err = judgeReply(t, `{$id: "`+server.URL+`/a", $dynamicAnchor: a, items: {$dynamicRef: "#a"}}`, `[]`)
	require.ErrorContains(t, err, "might try to fetch")
	assert.Zero(t, fetches.Load())
}

func TestSwaggerCannotBeJudged(t *testing.T) {
	c := parse(t, []byte(`{swagger: "2.0", paths: {/a: {get: {responses: {200: {description: d}}}}}}`))
	_, _, err := oracle.New(c).Response(c.Operations[0], http.StatusOK, http.Header{}, nil)
	assert.ErrorContains(t, err, "Swagger 2.0")
}

func BenchmarkGenerateAndJudgeEveryRequest(b *testing.B) {
	c := parse(b, conform.Contract())
	for b.Loop() {
		judgeAll(b, c, 1)
	}
}
