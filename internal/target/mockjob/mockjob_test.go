package mockjob_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/target/mockjob"
)

type reply struct {
	code              int
	text              string
	ID, Status, Token string
}

type service struct {
	t   *testing.T
	url string
}

func serve(t *testing.T, on ...string) (service, *mockjob.Server) {
	mock := mockjob.New(on...)
	server := httptest.NewServer(mock)
	t.Cleanup(server.Close)
	t.Cleanup(mock.Close)
	return service{t, server.URL}, mock
}

// call sends a request as ana, unless its headers, each a name and a value, say otherwise.
func (s service) call(method, path, body string, headers ...string) reply {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(cmp.Or(body, "{}")))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer token-of-ana")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	got := reply{code: response.StatusCode, text: string(text)}
	_ = json.Unmarshal(text, &got) // a stream is no JSON
	return got
}

// start gives the path of a new folder, and that of an export in it.
func (s service) start(mode string) (folder, export string) {
	folder = "/folders/" + s.call("POST", "/folders", "").ID
	return folder, folder + "/exports/" + s.call("POST", folder+"/exports", `{"task": "t", "mode": "`+mode+`"}`, "Idempotency-Key", "k").ID
}

func (s service) await(export, status string) (record reply) {
	require.Eventually(s.t, func() bool {
		record = s.call("GET", export, "")
		return record.Status == status
	}, 10*time.Second, 5*time.Millisecond)
	return record
}

func TestAPausedExportTakesOnlyItsOwnersAnswerWithItsToken(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	_, export := s.start("approval")
	answer := `{"ok": true, "token": "` + s.await(export, "waiting").Token + `"}`
	assert.Equal(t, 403, s.call("POST", export+"/decision", `{"ok": true, "token": "other"}`).code)
	assert.Equal(t, 404, s.call("POST", export+"/decision", answer, "Authorization", "Bearer token-of-bo").code)
	assert.Equal(t, 200, s.call("POST", export+"/decision", answer).code)
	s.await(export, "done")
	assert.Equal(t, 409, s.call("POST", export+"/decision", answer).code)
}

func TestAFolderHasOneActiveExportAndLeavesNothingWhenDeleted(t *testing.T) {
	t.Parallel()
	s, mock := serve(t)
	folder, export := s.start("long")
	const body = `{"task": "t", "mode": "long"}`
	assert.Equal(t, export, folder+"/exports/"+s.call("POST", folder+"/exports", body, "Idempotency-Key", "k").ID)
	assert.Equal(t, 409, s.call("POST", folder+"/exports", body).code)
	s.call("POST", export+"/cancel", "")
	s.await(export, "stopped")
	assert.NotEmpty(t, s.call("POST", folder+"/exports", body).ID)
	assert.Equal(t, 3, mock.Left())
	s.call("DELETE", folder, "")
	assert.Zero(t, mock.Left())
}

func TestAStreamResumesAfterAnID(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	_, export := s.start("")
	s.await(export, "done")
	ids := func(headers ...string) []string {
		return regexp.MustCompile(`(?m)^id: .*`).FindAllString(s.call("GET", export+"/events", "", headers...).text, -1)
	}
	all := ids()
	require.Greater(t, len(all), 1)
	assert.Equal(t, all[1:], ids("Last-Event-ID", strings.TrimPrefix(all[0], "id: ")))
}

// A misspelt name would be a variant that is never tried, or a switch that nothing turns on.
func TestEachFaultAndVariantIsASwitchOfTheService(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var source string
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		source += string(text)
	}
	names := slices.Concat(slices.Concat(mockjob.Variants(), mockjob.ModelVariants())...)
	for _, fault := range slices.Concat(mockjob.Faults(), mockjob.ModelFaults()) {
		names = append(names, fault.Name)
	}
	for _, name := range names {
		assert.GreaterOrEqual(t, strings.Count(source, `"`+name+`"`), 2, "%s is listed, and never read", name)
	}
	for _, read := range regexp.MustCompile(`\.on\("([^"]+)"\)`).FindAllStringSubmatch(source, -1) {
		assert.Contains(t, names, read[1], "it is read, and never listed")
	}
}
