package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

const oneNumber = `paths:
  /a: {get: {operationId: a, responses: {200: {description: ok, content: {application/json: {schema: {type: integer}}}}}}}
`

func TestAHeaderOfAnyNameIsKeptOutOfTheReports(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Vault-Pass", r.Header.Get("X-Vault-Pass"))
		echo := strings.NewReplacer("/", "&#x2F;", "+", `\u002B`).Replace(r.Header.Get("X-Jwt"))
		answer(w, "application/json", fmt.Sprintf(`{"echo": "%s", "n": 2, "ok": true}`, echo))
	})
	flags := []string{
		"--target", target, "--spec", writeTemp(t, "api.yaml", contractHead+oneNumber),
		"--config", writeTemp(t, "conform.yaml", `identities: {owner: {headers:
  {X-Access: s3cr3t-in-config, X-Pin: s3cr3t1, X-Gate: "s3cr3t-before:{{ unique }}", X-User: "user:{{ unique }}"}}}`),
		"-H", "X-JWT: s3cr3t-replaced", "-H", "X-JWT: s3cr3t/Tok+en", "-H", "x-vault-pass:s3cr3t2", "-H", "X-Api-Version: 2", "-H", "X-Debug: true",
	}
	for _, line := range []string{"run", "load a --rate 10 --duration 200ms"} {
		run := runLine(t.Context(), t, line, flags...)
		require.Equal(t, 1, run.status, run.output)
		assert.NotContains(t, run.written(t), "s3cr3t", line)
		assert.Contains(t, run.Runs[0].Repeat, "--header 'X-Api-Version: 2' --header 'X-Debug: ${SECRET}'")
		exchange := run.check(t, run.having(results.Fail)[0]).Evidence[0]
		assert.JSONEq(t, `{"echo": "${SECRET}", "n": 2, "ok": true}`, exchange.ReplyBody)
		assert.Regexp(t, `^user:c\w+$`, exchange.RequestHeaders["X-User"])
	}
}

func TestThePrincipalHeaderIsShown(t *testing.T) {
	t.Parallel()
	run := runLine(t.Context(), t, "run --only shape/policyGet", "-H", "x-agent-principal: user:release-manager")
	require.NotNil(t, run.File, run.output)
	assert.Contains(t, run.Runs[0].Repeat, "user:release-manager")
}
