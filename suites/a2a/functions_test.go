package a2a

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	value, err := jsonvalue.Decode([]byte(text))
	require.NoError(t, err, text)
	return at[T](value)
}

func snapshot(state string) string {
	return fmt.Sprintf(`{"task":{"id":"t","contextId":"c","status":{"state":"TASK_STATE_%s"}}}`, state)
}

func statusUpdate(state string) string {
	return fmt.Sprintf(`{"statusUpdate":{"taskId":"t","contextId":"c","status":{"state":"TASK_STATE_%s"}}}`, state)
}

func chunk(text string, appended bool) string {
	return fmt.Sprintf(`{"artifactUpdate":{"taskId":"t","contextId":"c","append":%t,"artifact":{"artifactId":"a","parts":[{"text":%q}]}}}`, appended, text)
}

func stream(t *testing.T, events ...string) []any {
	t.Helper()
	decoded := make([]any, len(events))
	for i, event := range events {
		decoded[i] = decode[object](t, event)
	}
	return decoded
}

func TestOrderOfAStream(t *testing.T) {
	const message = `{"message":{}}`
	for _, c := range []struct {
		flaw   string
		events []string
	}{
		{"", []string{message}},
		{"", []string{snapshot("COMPLETED")}},
		{"", []string{snapshot("WORKING"), chunk("a", false), statusUpdate("FAILED"), snapshot("FAILED")}},
		{"an event follows the Message", []string{message, message}},
		{"the first event is neither a Task nor a Message", []string{statusUpdate("WORKING")}},
		{"event 2 is not an update of the task", []string{snapshot("WORKING"), message}},
		{"event 2 is not an update of the task", []string{snapshot("SUBMITTED"), snapshot("WORKING"), statusUpdate("COMPLETED")}},
		{"event 2 is about another task", []string{snapshot("WORKING"), `{"statusUpdate":{"taskId":"u","contextId":"c"}}`}},
		{"event 2 has another contextId than its task", []string{snapshot("WORKING"), `{"statusUpdate":{"taskId":"t","contextId":"d"}}`}},
		{"event 3 changes the task after TASK_STATE_CANCELED", []string{snapshot("WORKING"), statusUpdate("CANCELED"), chunk("a", false)}},
	} {
		assert.Equal(t, c.flaw, outOfOrder(stream(t, c.events...)), c.events)
	}
}

func TestAStreamAddsUpToItsTask(t *testing.T) {
	task := decode[object](t, `{"status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"artifactId":"a","parts":[{"text":"xy"}]}]}`)
	adds := func(chunks ...string) bool {
		return lost(append(stream(t, chunks...), stream(t, statusUpdate("COMPLETED"))...), task) == ""
	}
	assert.True(t, adds(chunk("x", false), chunk("y", true)), "chunks that were joined")
	assert.True(t, adds(chunk("draft", false), chunk("xy", false)), "an artifact that was replaced")
	assert.False(t, adds(chunk("x", false)), "a loss")
	assert.False(t, adds(chunk("y", false), chunk("x", true)), "another order")
	assert.False(t, adds(chunk("x", false), chunk("y", true), chunk("y", true)), "a repeat")
	assert.Contains(t, lost(stream(t, statusUpdate("FAILED")), task), "sent TASK_STATE_FAILED")
}

func TestStreamsAreComparedFromTheirEnds(t *testing.T) {
	early := stream(t, snapshot("SUBMITTED"), chunk("x", true), chunk("y", true), statusUpdate("COMPLETED"))
	assert.Empty(t, disagreement([]any{early, stream(t, snapshot("WORKING"), chunk("y", true), statusUpdate("COMPLETED"))}))
	assert.NotEmpty(t, disagreement([]any{early, stream(t, snapshot("WORKING"), chunk("x", true), statusUpdate("COMPLETED"))}))
}

func TestOnlyTheProtocolsOwnNamesAreJudged(t *testing.T) {
	assert.Empty(t, notProtoJSON(decode[any](t, `{"vendor_field":1,"metadata":{"task_id":1,"state":2},"status":{"timestamp":null}}`)))
	assert.NotEmpty(t, notProtoJSON(decode[any](t, `[{"task":{"context_id":"c"}}]`)))
	assert.NotEmpty(t, notProtoJSON(decode[any](t, `{"status":{"state":3}}`)))
	assert.NotEmpty(t, notProtoJSON(decode[any](t, `{"status":{"timestamp":"2026-01-01T00:00:00+00:00"}}`)))
}

func TestErrorsHaveOneNameInBothBindings(t *testing.T) {
	const info = `"details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"TASK_NOT_CANCELABLE"}]`
	for _, c := range []struct {
		read   func(int, any) object
		status int
		body   string
		name   any
	}{
		{rpcError, 200, `{"jsonrpc":"2.0","result":{}}`, nil},
		{rpcError, 200, `{"jsonrpc":"2.0","error":{"code":-32002}}`, "TaskNotCancelable"},
		{rpcError, 200, `{"jsonrpc":"2.0","error":{"code":-31401}}`, "Custom"},
		{rpcError, 401, `{"jsonrpc":"2.0","error":{"code":-32600}}`, "Unauthenticated"},
		{rpcError, 404, `{"error":{"code":404}}`, "HTTP 404"},
		{restError, 409, `{"error":{` + info + `}}`, "TaskNotCancelable"},
		{restError, 200, `{"error":{"code":404}}`, "TaskNotFound"},
		{restError, 400, `{"type":"https://a2a-protocol.org/errors/version-not-supported"}`, "VersionNotSupported"},
		{restError, 400, `null`, "InvalidParams"},
	} {
		assert.Equal(t, c.name, c.read(c.status, decode[any](t, c.body))["name"], c.body)
	}
}

func TestCredentialsAreDemandedOnlyWhereTheCardRequiresThem(t *testing.T) {
	for card, guarded := range map[string]bool{
		`{"securitySchemes":{"b":{}}}`:                                              false,
		`{"securityRequirements":[{"schemes":{"b":{}}}]}`:                           true,
		`{"securityRequirements":[{"schemes":{"b":{}}},{}]}`:                        false,
		`{"security":[{"b":[]}]}`:                                                   true,
		`{"security":[{"m":[]}],"securitySchemes":{"m":{"mtlsSecurityScheme":{}}}}`: false,
	} {
		assert.Equal(t, guarded, at[bool](readCard(decode[object](t, card)), "guarded"), card)
	}
}
