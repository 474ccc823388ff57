package exchange

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/secret"
)

const api = `openapi: 3.1.0
info: {title: T, version: "1"}
paths:
  /things:
    get:
      operationId: list
      responses:
        200:
          description: ok
          content:
            application/json: {schema: {properties: {rows: {items: {required: [id], properties: {size: {type: integer}}}}}}}
            text/event-stream: {schema: {type: object, required: [id]}}
        503: {description: busy}
`

// receive passes a recorded reply through a pipeline, with no sender at all.
func receive(t *testing.T, status int, mediaType, body string, waived ...string) (*Pipeline, *Reply, *Log) {
	spec, err := contract.Parse(t.Context(), "api.yaml", []byte(api), contract.Options{})
	require.NoError(t, err)
	secrets := &secret.Keeper{}
	secrets.AddToken("a-long-token")
	noThirteen := Invariant{ID: "own/luck", Check: func(seen Observation) error {
		if (jsonvalue.Node{Value: seen.Body}).Get("id").Is(13) {
			return errors.New("it is 13")
		}
		return nil
	}}
	p, log := New(Options{Contract: spec, Validator: validate.New(spec, validate.Options{}), Secrets: secrets, FindLeaks: true, Invariants: []Invariant{noThirteen}}), &Log{}
	req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/things", nil)
	req.Header.Set("Authorization", "Bearer a-long-token")
	e := p.Begin(log, Request{Operation: spec.Operations[0], HTTP: req, Waived: waived})
	response := &http.Response{StatusCode: status, ContentLength: -1, Header: http.Header{"Content-Type": {mediaType}}, Body: io.NopCloser(strings.NewReader(body))}
	reply, err := p.Receive(e, response, func(error) {})
	require.NoError(t, err)
	return p, reply, log
}

func kinds(violations []Violation) (found []string) {
	for _, v := range violations {
		found = append(found, v.Where()+" "+v.Kind+v.Invariant)
	}
	return found
}

func TestAReplyIsValidatedCountedMaskedAndRecorded(t *testing.T) {
	const body = `{"id": 13, "rows": [{"size": "a-long-token"}]}`
	p, reply, log := receive(t, 200, "application/json", body)
	assert.Equal(t, []string{"body.rows[].id required", "body.rows[].size type", "body " + LeakID, "body own/luck"}, kinds(reply.Violations))
	assert.Equal(t, validate.Place{Part: "body", Path: []string{"rows", "0", "id"}}, reply.Violations[0].Place)
	assert.Equal(t, 1, p.Seen(reply.Exchange.Operation.Response(200)))
	assert.False(t, reply.Exchange.Ended().Before(reply.Exchange.Started))
	evidence, _ := log.Evidence(p.Secrets, 1, nil)
	assert.NotContains(t, fmt.Sprint(evidence), "a-long-token")

	_, reply, _ = receive(t, 200, "application/json", body, "body.rows[0].size", "body.row")
	assert.Equal(t, "body.rows[].id required", kinds(reply.Violations)[0])
	assert.Len(t, reply.Violations, 3)
}

func TestFramesAreJudgedAsTheyAreRead(t *testing.T) {
	_, reply, log := receive(t, 200, "text/event-stream", "data: {}\n\ndata: {}\n\ndata: {\"id\": 13}\n\n")
	assert.True(t, reply.Exchange.Ended().IsZero())
	var err error
	for err == nil {
		_, err = reply.Stream.Next()
	}
	assert.ErrorIs(t, err, io.EOF)
	assert.False(t, reply.Exchange.Ended().IsZero())
	assert.Equal(t, []string{"data.id required", "body own/luck"}, kinds(log.TakeViolations()))
}

func TestWhatIsAGatewaysPage(t *testing.T) {
	for _, c := range []struct {
		status    int
		mediaType string
		want      bool
	}{{502, "text/html", true}, {429, "application/json", true}, {503, "text/html", true}, {503, "application/json", false}, {500, "text/html", false}} {
		p, reply, _ := receive(t, c.status, c.mediaType, "{}")
		assert.Equal(t, c.want, reply.FromGateway, "%+v", c)
		assert.Equal(t, c.status == 503 && !c.want, p.Seen(reply.Exchange.Operation.Response(503)) == 1, "a page is no coverage")
	}
}
