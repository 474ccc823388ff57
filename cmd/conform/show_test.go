package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShowPrintsWhatAFailureCites(t *testing.T) {
	files, err := builtInFiles()
	require.NoError(t, err)
	for place, want := range map[string]string{
		"suites/agentworker/checks.go": "package agentworker", "suites/a2a/suite.yaml": "preflight:", "./openapi.yaml:1": ">    1  openapi:",
	} {
		text, err := cited(files, place)
		require.NoError(t, err)
		assert.Contains(t, text, want)
	}
	for _, place := range []string{"", "go.mod", "suites/a2a/functions_test.go", "openapi.yaml:0", "openapi.yaml:99999999999999999999"} {
		_, err := cited(files, place)
		assert.Error(t, err, place)
	}
}
