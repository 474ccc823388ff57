package validate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

const sharedFolder = "../../../../shared"

// inputs returns the project's own files that match, and those in a folder named shared beside the checkout, if any.
func inputs(t *testing.T, own string, shared ...string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("../testdata", own))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, pattern := range shared {
		more, err := filepath.Glob(filepath.Join(sharedFolder, pattern))
		require.NoError(t, err)
		files = append(files, more...)
	}
	return files
}

func TestReportedCases(t *testing.T) {
	for _, file := range inputs(t, "cases/*/case.json", "cases/*/case.json") {
		folder := filepath.Dir(file)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			var entries struct{ Good, Bad []reply }
			require.NoError(t, json.Unmarshal(data, &entries))
			if len(entries.Good)+len(entries.Bad) == 0 {
				return // a case about diff or load has no replies to judge
			}
			c, err := contract.Load(t.Context(), filepath.Join(folder, "openapi.yaml"), contract.Options{})
			require.NoError(t, err)
			v := validate.New(c, validate.Options{Observe: true})
			for _, r := range entries.Good {
				assert.Empty(t, judge(v, c.Operations[0], r), r.Body)
			}
			for _, r := range entries.Bad {
				problems := judge(v, c.Operations[0], r)
				require.NotEmpty(t, problems, r.Body)
				assert.False(t, problems[0].Undecided)
			}
		})
	}
}

func TestPublishedContractsCompile(t *testing.T) {
	for _, file := range inputs(t, "*.yaml", "specs/*/openapi*", "contract/*.yaml") {
		c, err := contract.Load(t.Context(), file, contract.Options{})
		require.NoError(t, err)
		assert.NotEmpty(t, c.Operations, file)
		assert.Empty(t, validate.New(c, validate.Options{}).Defects(), file)
	}
}
