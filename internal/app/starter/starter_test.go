package starter

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
)

func TestAStarterConfigLoadsAndIsNeverOverwritten(t *testing.T) {
	for _, suite := range builtin.Names() {
		options := harness.Options{NoConfig: true, Offline: true, Suites: []string{suite}, LookupEnv: func(string) (string, bool) { return "", false }}
		h, err := harness.Load(t.Context(), options)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "conform.yaml")
		written, err := Write(h, path)
		require.NoError(t, err)
		assert.Equal(t, []string{path}, written)

		options.NoConfig, options.Config, options.Suites = false, path, nil
		again, err := harness.Load(t.Context(), options)
		require.NoError(t, err)
		assert.Equal(t, suite, again.BuiltIn.Name)
		_, err = Write(h, path)
		assert.ErrorContains(t, err, path)
	}
}
