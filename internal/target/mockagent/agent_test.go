package mockagent

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func served(t *testing.T, o Options) func(token, target, body string) (int, map[string]any) {
	agent, err := New(o)
	require.NoError(t, err)
	server := httptest.NewServer(agent.Handler())
	t.Cleanup(server.Close)
	t.Cleanup(agent.Close)
	return func(token, target, body string) (status int, reply map[string]any) {
		method, path, _ := strings.Cut(target, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL+restPath+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "A2a-Version": {"1.0"}, "Content-Type": {"application/json"}}
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
		return response.StatusCode, reply
	}
}

func TestATaskIsItsCallersAloneUnlessAFaultSharesIt(t *testing.T) {
	for want, faults := range map[int][]string{http.StatusNotFound: nil, http.StatusOK: {string(sharesTasks)}} {
		call := served(t, Options{Faults: faults})
		status, reply := call(Token, "POST /message:send", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"hello"}]}}`)
		require.Equal(t, http.StatusOK, status, reply)
		get := "GET /tasks/" + reply["task"].(map[string]any)["id"].(string)

		_, task := call(Token, get, "")
		assert.Equal(t, "TASK_STATE_COMPLETED", task["status"].(map[string]any)["state"])
		status, _ = call("wrong", get, "")
		assert.Equal(t, http.StatusUnauthorized, status)
		status, _ = call(Token+":other", get, "")
		assert.Equal(t, want, status)
	}
}

func TestNewRefusesUnknownNames(t *testing.T) {
	_, err := New(Options{Profile: "tiny"})
	assert.ErrorContains(t, err, `no profile "tiny"`)
	_, err = New(Options{Faults: []string{"nope"}})
	assert.ErrorContains(t, err, `no fault "nope"`)
}

func TestEachFaultHasANameOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range Faults() {
		assert.False(t, seen[f.Name], f.Name)
		assert.Contains(t, Profiles(), f.Profile, f.Name)
		seen[f.Name] = true
	}
}
