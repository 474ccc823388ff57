package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

const theSecret = "s3cret/with+odd=signs"

func guardedBy(scheme string) string {
	return `security: [{only: []}]
components: {securitySchemes: {only: ` + scheme + `}}
paths:
  /a: {get: {operationId: a, responses: &replies {200: {description: ok, content: {application/json: {schema: {type: integer}}}}, 401: {description: no}}}}
  /b: {get: {operationId: b, responses: *replies}}
  /c: {get: {operationId: c, responses: *replies}}
`
}

func runConfigured(t *testing.T, contract, config string, env ...string) finished {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "api.yaml"), []byte(contractHead+contract), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "conform.yaml"), []byte("spec: api.yaml\n"+config), 0o600))
	return runProcess(t, dir, append(env, "SECRET="+theSecret), "run")
}

func TestEachKindOfCredential(t *testing.T) {
	t.Parallel()
	bearer := func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+theSecret }
	for name, c := range map[string]struct {
		scheme, identity string
		admits           func(*http.Request) bool
	}{
		"bearer": {"{type: http, scheme: bearer}", `{headers: {authorization: "Bearer ${SECRET}"}}`, bearer},
		"basic": {"{type: http, scheme: basic}", `{basic: {username: ci, password: "${SECRET}"}}`, func(r *http.Request) bool {
			user, password, _ := r.BasicAuth()
			return user == "ci" && password == theSecret
		}},
		"header key": {"{type: apiKey, in: header, name: X-Door}", `{headers: {X-Door: "${SECRET}"}}`, func(r *http.Request) bool { return r.Header.Get("X-Door") == theSecret }},
		"query key":  {"{type: apiKey, in: query, name: door}", `{query: {door: "${SECRET}"}}`, func(r *http.Request) bool { return r.URL.Query().Get("door") == theSecret }},
		"command":    {"{type: http, scheme: bearer}", `{token_command: [printenv, SECRET]}`, bearer},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "command" && runtime.GOOS == "windows" {
				t.Skip("needs printenv")
			}
			target := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case !c.admits(r) && r.URL.Path != "/b":
					w.WriteHeader(http.StatusUnauthorized)
				case r.URL.Path == "/c":
					answer(w, "application/json", fmt.Sprintf("%q", fmt.Sprint(theSecret, r.URL, r.Header)))
				default:
					answer(w, "application/json", "7")
				}
			})
			run := runConfigured(t, guardedBy(c.scheme), "target: {url: '"+target+"'}\nidentities: {owner: "+c.identity+"}")
			assert.Equal(t, []string{"shape/c", "auth.bad-token/b", "auth.no-token/b"}, run.having(results.Fail), run.output)
			assert.NotContains(t, run.written(t), "s3cret", "not even where the reply echoes it")
			assert.NotContains(t, run.written(t), "Y2k6czNjcmV0")
		})
	}
}

func TestSecretsOnTheCommandLineAreNotWrittenOut(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hidden-1" && r.URL.Query().Get("token") == "hidden-2" {
			answer(w, "text/yaml", contractHead+guardedBy("{type: apiKey, in: header, name: X-Door}"))
			return
		}
		answer(w, "application/json", "null")
	})
	spec := strings.Replace(target, "//", "//ci:hidden-1@", 1) + "/api.yaml?token=hidden-2"
	run := runLine(t.Context(), t, "run", "--spec", spec, "--target", target, "-H", "X-Door: hidden-3")
	require.Equal(t, 1, run.status, run.output)
	assert.NotContains(t, run.written(t), "hidden-")
}

func TestCredentialsRefusedThroughoutAreNoVerdict(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	run := runOn(t, guardedBy("{type: http, scheme: bearer}"), target, "")
	assert.Equal(t, 2, run.status)
	assert.Contains(t, run.output, "asks for credentials, and none were given")
	assert.Contains(t, runOn(t, guardedBy("{type: http, scheme: bearer}"), target, "-HAuthorization:stale-token").output, "refused the credentials throughout")
	assert.Equal(t, results.Inconclusive, run.Verdict)
}

func TestAnOAuth2TokenIsRenewedWhenItStopsWorking(t *testing.T) {
	t.Parallel()
	var issued, current atomic.Int64
	current.Store(1)
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			assert.Equal(t, "client_credentials", r.FormValue("grant_type"))
			answer(w, "application/json", fmt.Sprintf(`{"access_token": "minted-token-%d", "token_type": "bearer", "expires_in": 3600}`, issued.Add(1)))
		case r.Header.Get("Authorization") == fmt.Sprintf("Bearer minted-token-%d", current.Load()):
			current.Add(1) // each token is good for one call
			answer(w, "application/json", "7")
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	run := runConfigured(t, guardedBy("{type: oauth2, flows: {}}"), fmt.Sprintf(`parallel: 1
target: {url: %q}
identities: {owner: {oauth2: {token_url: "%[1]s/token", client_id: ci, client_secret: "${SECRET}"}}}`, target))
	require.Equal(t, 0, run.status, run.output)
	assert.True(t, run.seen("c", "200"))
	assert.Equal(t, current.Load()-1, issued.Load(), "one login for each call that was let in")
}

func TestAPrivateCAAndAClientCertificateOverHTTP2(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		assert.Len(t, r.TLS.PeerCertificates, 1)
		answer(w, "application/json", "7")
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate := writeTemp(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	keyFile := writeTemp(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	run := runConfigured(t, guardedBy("{type: mutualTLS}"), fmt.Sprintf("target: {url: %q, tls: {ca: %q, cert: %[2]q, key: %q}}", server.URL, certificate, keyFile))
	assert.Equal(t, 0, run.status, run.output)
}

func TestTheProxyVariablesAreFollowed(t *testing.T) {
	t.Parallel()
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "service.invalid", r.Host)
		answer(w, "application/json", "7")
	})
	run := runConfigured(t, guardedBy("{type: mutualTLS}"), "target: {url: 'http://service.invalid'}", "HTTP_PROXY="+proxy, "http_proxy="+proxy, "NO_PROXY=", "no_proxy=")
	assert.Equal(t, 0, run.status, run.output)
}
