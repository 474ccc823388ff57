package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/harness"
)

func TestAFaultyLoginShowsNoSecretInTheResultsOrTheRecording(t *testing.T) {
	recording := filepath.Join(t.TempDir(), "a.har")
	s := open(t, harness.ProxyOptions{Record: recording}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Location", "/back#access_token=hidden")
		fmt.Fprint(w, `{"accessToken":"hidden"}`)
	})
	_, _, _, err := s.whole("POST", s.URL()+"/orders", `{"item":"x","password":"hidden","clientSecret":"hidden"}`)
	require.NoError(t, err)
	run := s.Finish(t.Context(), nil)
	assert.Contains(t, strings.Join(apptest.Findings(run), "\n"), `got 6: "${SECRET}"`)
	reported, err := json.Marshal(run)
	require.NoError(t, err)
	recorded, err := os.ReadFile(recording)
	require.NoError(t, err)
	assert.NotContains(t, string(reported)+string(recorded), "hidden")
}
