package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

func serveTarget(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestABadReplyIsNamedAndIsNoLostConnection(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", apptest.Things)
	for _, c := range []struct {
		header, value, reason string
		outcome               results.Outcome
	}{
		{"Content-Encoding", "gzip", "header Content-Encoding is wrong", results.Fail},
		{"Content-Encoding", "utf-8", "no coding that was asked for", results.Fail},
		{"Padding", strings.Repeat("a", 2<<20), "headers exceeded", results.Error},
		{"Endless", "yes", "the body is over the limit", results.Error},
	} {
		target := serveTarget(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(c.header, c.value)
			apptest.Reply(w, http.StatusOK, `{"kind": "a plain text"}`)
			for i := 0; c.header == "Endless" && i < 70; i++ {
				_, _ = w.Write(make([]byte, 1<<20))
			}
		})
		run := runLine(t.Context(), t, "run --only shape/list --spec", spec, "--target", target)
		assert.Equal(t, c.outcome, run.check(t, "shape/list").Outcome)
		assert.Contains(t, run.check(t, "shape/list").Reason, c.reason)
		assert.NotRegexp(t, "lost|gone|stopped answering", run.output)
	}
}

func TestPinnedCredentialsAreSentAndNeverShown(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", `{openapi: 3.1.0, info: {title: t, version: v}, paths: {/a: {get: {operationId: a, responses: {204: {description: d}}, parameters: [
{name: clientSecret, in: query, required: true}, {name: word, in: query, required: true, schema: {format: password}},
{name: api_key, in: query, required: true}, {name: author, in: query, required: true}]}}}}`)
	rows := "first,password\n"
	for i := range 600 {
		rows += fmt.Sprintf("hush-first-%03d,%03d-hush-column\n", i, i)
	}
	config := writeTemp(t, "conform.yaml", `values: {data: "`+filepath.ToSlash(writeTemp(t, "rows.csv", rows))+`",
parameters: {clientSecret: hush-named, api_key: "{{ row.first }}", author: plain-author}, operations: {a: {query: {word: hush-typed}}}}`)
	target := serveTarget(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 3, strings.Count(r.URL.RawQuery, "hush"))
		apptest.Reply(w, http.StatusTeapot, `["hush-first-599", "598-hush-column"]`)
	})
	run := runLine(t.Context(), t, "run --only shape/a --spec", spec, "--config", config, "--target", target)
	assert.Equal(t, 1, run.status)
	assert.NotContains(t, run.written(t), "hush")
	assert.Contains(t, run.written(t), "plain-author")
}

func TestAMistypedHeaderIsNotEchoed(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"run", "-H", "Authorization:", "hush-value"}, {"run", "-HAuthorization:Bearer", "hush-value"},
		{"run", "Authorization: Bearer hush-value"}, {"run", "-Header", "X-Own: hush-value"}, {"verify", "--header=X-Key:", "hush-value"},
	} {
		run := runProcess(t, t.TempDir(), nil, args...)
		assert.Equal(t, 2, run.status)
		assert.NotContains(t, run.output, "hush")
	}
}

func TestGosOwnLogQuotesNoPeer(t *testing.T) {
	var out strings.Builder
	_, err := fmt.Fprintf(unquoted{&out}, "Unsolicited response starting with %q; err=<nil>\n", `{"token":"hush"}`)
	require.NoError(t, err)
	assert.Equal(t, "Unsolicited response starting with \"…\"; err=<nil>\n", out.String())
}

func TestATeamsOwnContractIsNotPassedOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	builtIn := runProcess(t, dir, nil, "show", "openapi.yaml").output
	for _, c := range []struct {
		text   string
		status int
	}{{builtIn, 0}, {apptest.Things, 0}, {strings.Replace(builtIn, "required: [", "required: [own, ", 1), 2}} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "openapi.yml"), []byte(c.text), 0o600))
		run := runProcess(t, dir, nil, "run", "--only", "shape/capabilities")
		assert.Equal(t, c.status, run.status, run.output)
	}
}

func TestASanitizedRecordingBlamesNobodyForItsCookies(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", `{openapi: 3.1.0, info: {title: t, version: v}, paths: {/a: {get: {operationId: a,
parameters: [{name: cart, in: cookie, required: true}], responses: {204: {description: d, headers: {set-cookie: {required: true}}}}}}}}`)
	verify := func(sent, received string) []string {
		har := `{"log": {"entries": [{"startedDateTime": "2025-01-01T00:00:00Z", "request": {"method": "GET", "url": "http://h/a", "headers": [` +
			sent + `]}, "response": {"status": 204, "headers": [` + received + `]}}]}}`
		return runLine(t.Context(), t, "verify --spec", spec, writeTemp(t, "a.har", har)).having(results.Fail)
	}
	assert.Empty(t, verify("", ""))
	assert.Equal(t, []string{"shape/a"}, verify(`{"name": "cookie", "value": "cart=1"}`, ""))
	assert.Equal(t, []string{"client.request/a"}, verify("", `{"name": "set-cookie", "value": "cart=1"}`))
}

func TestATokenIsRenewedFor403OnlyWhenItHasExpired(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var logins, uses int
	target := serveTarget(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch uses++; {
		case r.URL.Path == "/token":
			logins, uses = logins+1, 0
			apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"access_token": "the-token-%d"}`, logins))
		case r.URL.Path == "/things/private", uses > 4:
			w.WriteHeader(http.StatusForbidden)
		default:
			apptest.Reply(w, http.StatusOK, "{}")
		}
	})
	config := writeTemp(t, "conform.yaml", `identities: {owner: {oauth2: {token_url: "{{ target }}/token", client_id: a, client_secret: shush}}}`)
	suite := writeTemp(t, "own.yaml", "format: 1\n"+apptest.Steps("{call: list}, {call: read, path: {id: private}, expect: [status == 403]}, {call: list}, {call: list}"))
	spec := writeTemp(t, "api.yaml", strings.Replace(apptest.Things, "404: *error", "403: {description: No.}", 1))
	run := runLine(t.Context(), t, "run --only own/rule --spec", spec, "--suite", suite, "--config", config, "--target", target)
	assert.Equal(t, 0, run.status, run.output)
	assert.Equal(t, 2, logins)
}

func TestProxyEndsAllThatItsCommandStarted(t *testing.T) {
	t.Parallel()
	capabilitiesCheck(t, "")
	for _, killed := range []bool{false, true} {
		proxy := process(t, t.TempDir(), nil, "proxy", "--", "sh", "-c", "sleep 600 & echo started; read -r _")
		output, input, err := os.Pipe()
		require.NoError(t, err)
		proxy.Stdout = input
		typed, err := proxy.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, proxy.Start())
		require.NoError(t, input.Close())
		_, err = bufio.NewReader(output).ReadString('\n')
		require.NoError(t, err)
		if killed {
			require.NoError(t, proxy.Process.Kill())
		} else {
			require.NoError(t, typed.Close())
		}
		require.NoError(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err = io.Copy(io.Discard, output)
		assert.NoError(t, err, "sleep holds the pipe open for as long as it lives")
		_ = proxy.Wait() // it saw no traffic, or was killed
	}
}

func TestARecordedFormIsJudgedButForWhatIsMasked(t *testing.T) {
	t.Parallel()
	spec := writeTemp(t, "api.yaml", `{openapi: 3.1.0, info: {title: t, version: v}, paths: {/a: {post: {operationId: a, responses: {204: {description: d}},
requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {key_id: {type: integer}, size: {type: integer}}}}}}}}}}`)
	for form, status := range map[string]int{"key_id=${SECRET}&size=1": 0, "key_id=${SECRET}&size=big": 1} {
		har := `{"log": {"entries": [{"startedDateTime": "2025-01-01T00:00:00Z", "response": {"status": 204}, "request": {"method": "POST",
"url": "http://h/a", "postData": {"mimeType": "application/x-www-form-urlencoded", "text": "` + form + `"}}}]}}`
		run := runLine(t.Context(), t, "verify --spec", spec, writeTemp(t, "a.har", har))
		assert.Equal(t, status, run.status, run.output)
	}
}
