package oracle_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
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

// tangled has n schemas with three references each. /tangled takes one of them, and /plain none.
func tangled(t *testing.T, n int) *contract.Contract {
	text := `openapi: 3.1.0
info: {title: t, version: "1"}
paths:
  /tangled: {post: {requestBody: {content: {application/json: {schema: {$ref: "@0"}}}}, responses: {"200": {description: d}}}}
  /plain: {post: {requestBody: {content: {application/json: {schema: {type: object}}}}, responses: {"200": {description: d}}}}
components:
  schemas:
`
	for i := range n {
		text += fmt.Sprintf(`    S%d: {type: object, properties: {a: {$ref: "@%d"}, b: {$ref: "@%d"}, c: {$ref: "@%d"}}}`+"\n", i, (i+1)%n, (i+2)%n, (i+5)%n)
	}
	return parse(t, []byte(strings.ReplaceAll(text, "@", "#/components/schemas/S")))
}

func judgeEmptyObject(ctx context.Context, t *testing.T, c *contract.Contract, operation int) (bool, error) {
	op := c.Operations[operation]
	req, _, err := request.Build(ctx, &url.URL{}, op, request.Values{Body: map[string]any{}, HasBody: true})
	require.NoError(t, err)
	valid, _, err := oracle.New(c).Request(op, req)
	return valid, err
}

func TestSchemasThatReferToEachOtherAreBounded(t *testing.T) {
	for _, n := range []int{12, 30} {
		_, err := judgeEmptyObject(t.Context(), t, tangled(t, n), 0)
		require.ErrorContains(t, err, "expand to more than")
	}
	for operation, n := range []int{7, 30} {
		valid, err := judgeEmptyObject(t.Context(), t, tangled(t, n), operation)
		require.NoError(t, err)
		assert.True(t, valid)
	}
}

func TestAnInterruptEndsTheWait(t *testing.T) {
	c := tangled(t, 2)
	ctx, cancel := context.WithCancel(t.Context())
	req, _, err := request.Build(ctx, &url.URL{}, c.Operations[1], request.Values{Body: map[string]any{}, HasBody: true})
	require.NoError(t, err)
	req.GetBody = func() (io.ReadCloser, error) { // holds the question up until the test ends
		cancel()
		<-t.Context().Done()
		return http.NoBody, nil
	}
	_, _, err = oracle.New(c).Request(c.Operations[1], req)
	assert.ErrorIs(t, err, context.Canceled)
}
