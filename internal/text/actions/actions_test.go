package actions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/textfile"
)

func TestPublish(t *testing.T) {
	workspace := t.TempDir()
	summary := filepath.Join(workspace, "summary")
	require.NoError(t, textfile.Write(summary, []byte("earlier\n")))
	require.NoError(t, textfile.Write(filepath.Join(workspace, "api", "a,b.yaml"), nil))
	t.Chdir(filepath.Join(workspace, "api"))
	env := map[string]string{"GITHUB_WORKSPACE": workspace, "GITHUB_STEP_SUMMARY": summary}

	var log strings.Builder
	require.NoError(t, Publish(&log, func(name string) string { return env[name] }, []Annotation{
		{Level: Error, Title: "a::b,c", Message: "50%0A\n::add-mask::x\r##[group]", File: "a,b.yaml", Line: 7},
		{Level: Notice, Title: "built in", Message: "m", File: "suites/none.yaml", Line: 3},
	}, "now"))

	assert.Equal(t, `::error title=a%3A%3Ab%2Cc,file=api/a%2Cb.yaml,line=7::50%250A%0A::add-mask::x\r##\[group]`+"\n"+
		"::notice title=built in::m\n", log.String())
	text, err := os.ReadFile(summary)
	require.NoError(t, err)
	assert.Equal(t, "earlier\nnow\n", string(text))
}

func TestPublishKeepsToWhatGitHubShows(t *testing.T) {
	var log strings.Builder
	many := append(slices.Repeat([]Annotation{{Level: Warning}}, 50), Annotation{Level: Error})
	require.NoError(t, Publish(&log, func(string) string { return "" }, many, ""))
	assert.Equal(t, maxPerLevel, strings.Count(log.String(), "::warning"))
	assert.Contains(t, log.String(), "::error")
}
