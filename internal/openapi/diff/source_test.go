package diff

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/textfile"
)

func TestGitRefReadsEveryFileFromTheCommit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	main, part := filepath.Join(dir, "my api", "openapi.yaml"), filepath.Join(dir, "shared", "thing.yaml")
	require.NoError(t, textfile.Write(main, []byte(replying(`{application/json: {schema: {$ref: ../shared/thing.yaml}}}`)+"servers: [{url: v1}]\n")))
	require.NoError(t, textfile.Write(part, []byte("type: string\n")))
	for _, args := range []string{"init", "add .", "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -m first"} {
		_, err := git(t.Context(), dir, "", strings.Fields(args)...)
		require.NoError(t, err)
	}
	require.NoError(t, textfile.Write(part, []byte("type: integer\n")))
	current, err := Load(t.Context(), dir, main)
	require.NoError(t, err)

	for _, source := range []string{"HEAD:my api/openapi.yaml", "HEAD:./openapi.yaml"} {
		old, err := Load(t.Context(), filepath.Dir(main), source)
		require.NoError(t, err)
		report, err := Compare(old, current)
		require.NoError(t, err)
		require.Len(t, report.Changes, 1)
		assert.Equal(t, "response-body-type-changed", report.Changes[0].Rule)
		assert.Equal(t, "HEAD:my api/openapi.yaml", report.Old)
	}
	for source, want := range map[string]string{
		"nowhere:openapi.yaml":     `does not know the ref "nowhere"`,
		"--output=x:openapi.yaml":  `does not know the ref "--output=x"`,
		"HEAD:missing.yaml":        "HEAD:missing.yaml: git has no such file",
		"HEAD:shared":              "git has no such file",
		":openapi.yaml":            "neither a file nor git-ref:path",
		"HEAD\nHEAD:shared/x.yaml": "does not know the ref",
	} {
		_, err := Load(t.Context(), dir, source)
		assert.ErrorContains(t, err, want)
	}
}

func TestURLsStayOnTheirOrigin(t *testing.T) {
	var strayed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer other.Close()
	mux := http.NewServeMux()
	for path, text := range map[string]string{
		"/near.yaml":  replying(`{application/json: {schema: {$ref: thing.yaml}}}`),
		"/far.yaml":   replying(`{application/json: {schema: {$ref: "` + other.URL + `/thing.yaml"}}}`),
		"/thing.yaml": "type: string",
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(text)) })
	}
	mux.Handle("/moved.yaml", http.RedirectHandler(other.URL, http.StatusFound))
	server := httptest.NewServer(mux)
	defer server.Close()

	_, err := Load(t.Context(), "", server.URL+"/near.yaml")
	require.NoError(t, err)
	for path, want := range map[string]string{"/far.yaml": "another origin", "/moved.yaml": "redirects", "/none.yaml": "answered 404"} {
		_, err = Load(t.Context(), "", server.URL+path+"?key=hunter2")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.False(t, strayed.Load())
}

func TestAcceptLetsOnlyTheListedBreakThrough(t *testing.T) {
	report := compare(t, shop, strings.NewReplacer("x-status: live", "x-status: gated", "404:", "410:").Replace(shop))
	require.Equal(t, 2, report.Breaking)
	path := filepath.Join(t.TempDir(), "accept.txt")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff# agreed\r\n"+report.Changes[0].ID+"  # why\r\n\r\nstatus-removed/0123456789\r\n"), 0o600))
	ids, err := ReadAccepted(path)
	require.NoError(t, err)
	report.Accept(ids)
	assert.Equal(t, 1, report.Breaking)
	assert.Equal(t, []string{"status-removed/0123456789"}, report.Unused)

	require.NoError(t, os.WriteFile(path, []byte("\neverything\n"), 0o600))
	_, err = ReadAccepted(path)
	assert.ErrorContains(t, err, "accept.txt:2")
}

func TestFormats(t *testing.T) {
	report := compare(t, shop, strings.Replace(shop, "x-status: live", `x-status: "\e[2J<b>"`, 1))
	written := func(format string) string {
		write, err := Writer(format)
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, write(&out, report))
		assert.NotContains(t, out.String(), "\x1b")
		return out.String()
	}
	assert.Contains(t, written("text"), "BREAKING getOrder (GET /orders/{id})\n")
	assert.Contains(t, written("text"), "at new.yaml:7    accept: "+report.Changes[0].ID)
	assert.Contains(t, written("markdown"), "`x-status went from 'live' to '\\x1b[2j<b>'`")
	var again Report
	require.NoError(t, json.Unmarshal([]byte(written("json")), &again))
	report.comparison, report.Changes[0].edit, report.Changes[0].texts = comparison{}, "", nil
	report.Changes[0].direct, report.Changes[0].shortID = nil, ""
	assert.Equal(t, *report, again)
	_, err := Writer("pdf")
	assert.ErrorContains(t, err, "use text, json or markdown")
}
