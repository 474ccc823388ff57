package repro

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/exchange"
)

const target = "http://127.0.0.1:1"

// recording makes records that follow each other.
type recording []*exchange.Record

func (r *recording) add(t *testing.T, method, path, sent string, status int, reply string) *exchange.Record {
	started := time.Unix(0, 0).Add(time.Duration(len(*r)) * time.Millisecond)
	record := &exchange.Record{
		Exchange: &exchange.Exchange{Operation: &contract.Operation{Name: method, Method: method, Path: "/notes/{id}"}, Identity: "owner"},
		Request:  httptest.NewRequestWithContext(t.Context(), method, target+path, nil), Sent: []byte(sent),
		Started: started, Ended: started.Add(time.Microsecond), Status: status, Body: []byte(reply),
	}
	*r = append(*r, record)
	return record
}

func (r *recording) script(reason string, secrets *secret.Keeper) (string, error) {
	culprit := (*r)[len(*r)-1].Exchange
	return Script(results.Check{ID: "a", Script: Lines(Failure{Records: *r, Culprit: culprit, Reason: reason, Target: target, Secrets: secrets})}, target)
}

func TestIDsAreCarriedAndSecretsComeFromTheEnvironment(t *testing.T) {
	secrets := &secret.Keeper{}
	secrets.Add("named-secret-1", "API_KEY")
	secrets.AddHeader("Authorization", "Basic Zmlyc3Q6aHVudGVyMjI=")
	secrets.HideFields([]string{"token"})
	var calls recording
	calls.add(t, http.MethodPost, "/notes?key=named-secret-1", `{"title":"conformbcdfghjk"}`, 201, `{"id":7,"token":"t0k3n-from-the-server"}`)
	calls.add(t, http.MethodPut, "/notes/7", `{"token":"t0k3n-from-the-server","note":"${HOME}"}`, 200, "{}").Request.SetBasicAuth("first", "hunter22")
	script, err := calls.script("expected 409, got 200", secrets)
	require.NoError(t, err)

	for _, hidden := range []string{"named-secret-1", "hunter22", "Zmlyc3Q6", "t0k3n", "conformbcdfghjk", "/notes/7"} {
		assert.NotContains(t, script, hidden)
	}
	for _, shown := range []string{"need API_KEY", `--user 'first:'"$CONFORM_PASSWORD"`, "'.body.id'", "'.body.token'", `"note":"${HOME}"}'`, `test("409") | not`} {
		assert.Contains(t, script, shown)
	}
}

func TestNoScriptAimsAWriteAtTheFirstRowOfAList(t *testing.T) {
	var calls recording
	calls.add(t, http.MethodGet, "/notes", "", 200, `[{"id":7}]`)
	calls.add(t, http.MethodDelete, "/notes/7", "", 500, "")
	_, err := calls.script("expected 204, got 500", &secret.Keeper{})
	assert.ErrorContains(t, err, "whichever row")
}

func TestPollsBecomeOneWaitAndARaceSaysSo(t *testing.T) {
	var calls recording
	for _, state := range []string{"queued", "queued", "paused"} {
		calls.add(t, http.MethodGet, "/notes/a", "", 200, `{"status":"`+state+`"}`)
	}
	first, second := calls.add(t, http.MethodPost, "/notes/a", "", 200, "{}"), calls.add(t, http.MethodPost, "/notes/a", "", 200, "{}")
	first.Ended, first.Exchange.Operation = second.Ended, second.Exchange.Operation
	script, err := calls.script("expected one winner, got 2", &secret.Keeper{})
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(script, "\npoll "))
	assert.Contains(t, script, `== "paused"`)
	assert.Contains(t, script, "may need several tries")
}

// Were an id left as it stands, or taken from another thing's reply, the script would delete what somebody else made.
func TestAWriteGoesToWhatTheScriptMade(t *testing.T) {
	for name, c := range map[string]struct{ reply, location, take string }{
		"the same id as the folder": {`{"folder_id":1,"id":1}`, "", "2 '.body.id'"},
		"another name":              {`{"number":1}`, "", "2 '.body.number'"},
		"only a Location":           {`{"version":1}`, "/notes/1", "2 '.headers.location"},
	} {
		var calls recording
		calls.add(t, http.MethodPost, "/folders", "{}", 201, `{"id":1}`)
		calls.add(t, http.MethodPost, "/notes", `{"folder_id":1}`, 201, c.reply).Header = http.Header{"Location": {c.location}}
		calls.add(t, http.MethodDelete, "/notes/1", "", 500, "")
		script, err := calls.script("expected 204, got 500", &secret.Keeper{})
		require.NoError(t, err, name)
		deleted := regexp.MustCompile(`DELETE "\$target"'/notes/'"\$\(uri "\$(\w+)"`).FindStringSubmatch(script)
		require.NotNil(t, deleted, script)
		assert.Contains(t, script, "take "+deleted[1]+" "+c.take, name)
	}
}

func TestNoScriptAimsAWriteAtAnIDThatMayBeAnothers(t *testing.T) {
	var twice, filtered recording
	twice.add(t, http.MethodPost, "/folders", "{}", 201, `{"id":1}`)
	twice.add(t, http.MethodPost, "/drafts", "{}", 201, `{"id":1}`)
	filtered.add(t, http.MethodGet, "/notes?title=conformbcdfghjk", "", 200, `[{"id":1}]`)
	for _, calls := range []recording{twice, filtered} {
		calls.add(t, http.MethodDelete, "/notes/1", "", 500, "")
		_, err := calls.script("expected 204, got 500", &secret.Keeper{})
		assert.ErrorContains(t, err, "it would aim a write at")
	}
}

func TestAMethodOrAHeaderDoesNotBecomeShellCode(t *testing.T) {
	var calls recording
	sent := calls.add(t, "`true`", "/notes", "", 500, "")
	script, err := calls.script("expected 204, got 500", &secret.Keeper{})
	require.NoError(t, err)
	assert.Contains(t, script, "-X '`true`' ")

	sent.Request.Header.Set("If-Match", "\x00$(true)\x00")
	_, err = calls.script("expected 204, got 500", &secret.Keeper{})
	assert.ErrorContains(t, err, "NUL")
}

func TestAKeyThatIsSentAsTheUserNeedsNoPassword(t *testing.T) {
	var calls recording
	sent, secrets := calls.add(t, http.MethodGet, "/notes", "", 500, ""), &secret.Keeper{}
	sent.Request.SetBasicAuth("key-of-the-api", "")
	secrets.AddHeader("Authorization", sent.Request.Header.Get("Authorization"))
	script, err := calls.script("expected 200, got 500", secrets)
	require.NoError(t, err)
	assert.Contains(t, script, `--user "$CONFORM_USER":`)
	assert.NotContains(t, script, "key-of-the-api")
	assert.NotContains(t, script, "CONFORM_PASSWORD")
}

func TestAScriptDoesNotWaitForAStateThatIsOver(t *testing.T) {
	var calls recording
	calls.add(t, http.MethodGet, "/notes/a", "", 200, `{"status":"running"}`)
	calls.add(t, http.MethodPost, "/notes/a", "", 202, "{}")
	calls.add(t, http.MethodGet, "/notes/a", "", 200, `{"status":"cancelled"}`)
	script, err := calls.script("it is cancelled", &secret.Keeper{})
	require.NoError(t, err)
	assert.Contains(t, script, `== "running" or (.body.status) == "cancelled"`)
}

func TestAScriptReadsAStreamWithAnyLineEnding(t *testing.T) {
	if _, err := exec.LookPath("jq"); err != nil {
		t.Skip("needs jq")
	}
	for _, end := range []string{`\n`, `\r\n`, `\r`} {
		stream := strings.ReplaceAll(`\357\273\277id: 1|data: a||id: 2|data: b||`, "|", end)
		read, err := exec.CommandContext(t.Context(), "sh", "-c", prelude+`
			printf 'HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n' >"$dir/1.head"
			printf '`+stream+`' >"$dir/1.body"
			reply 1 | jq -c '[.events[].id]'`).Output()
		require.NoError(t, err)
		assert.JSONEq(t, `["1","2"]`, string(read), end)
	}
}

func TestAWriteTakesNothingFromAReadThatRanBesideIt(t *testing.T) {
	var calls recording
	read := calls.add(t, http.MethodGet, "/notes/a", "", 200, `{"title":"title-0001"}`)
	read.Ended = calls.add(t, http.MethodPatch, "/notes/a", `{"title":"title-0001"}`, 500, "").Ended
	script, err := calls.script("expected 200, got 500", &secret.Keeper{})
	require.NoError(t, err)
	assert.NotContains(t, script, "\ntake ")
}
