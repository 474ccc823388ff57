package conform_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/text/jsonvalue"
)

func validateYAML(t *testing.T, schema string, content []byte) error {
	compiled, err := jsonschema.NewCompiler().Compile(filepath.Join("schemas", schema))
	require.NoError(t, err)
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal(content, &document))
	value, err := jsonvalue.FromYAML(document.Content[0])
	require.NoError(t, err)
	return compiled.Validate(value)
}

func TestTheEditorSchemasTakeEveryConfigAndSuiteHere(t *testing.T) {
	for schema, globs := range map[string][]string{
		"config.json": {"mockworker/conform.yaml", "examples/*/conform.yaml", "internal/app/starter/*.yaml", "internal/app/harness/testdata/*/conform.yaml"},
		"suite.json":  {"suites/*/*.yaml", "examples/*/suite/*.yaml", "internal/app/harness/testdata/*/suite/*.yaml"},
	} {
		for _, glob := range globs {
			paths, _ := filepath.Glob(glob)
			assert.NotEmpty(t, paths, glob)
			for _, path := range paths {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				if schema == "config.json" || !strings.HasSuffix(path, "openapi.yaml") && !strings.HasSuffix(path, "conform.yaml") {
					assert.NoError(t, validateYAML(t, schema, content), path)
				}
			}
		}
	}
}

func TestTheEditorSchemasRefuseAMisspeltKey(t *testing.T) {
	assert.Error(t, validateYAML(t, "config.json", []byte("target: {ulr: x}")))
	assert.Error(t, validateYAML(t, "suite.json", []byte("{format: 1, checks: [{id: a, rule: b, steps: [{cal: c}]}]}")))
}
