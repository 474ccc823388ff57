package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARulesSeverityDecidesTheDiff(t *testing.T) {
	t.Parallel()
	contract := func(statuses string) string {
		return writeTemp(t, "openapi.yaml", "openapi: 3.1.0\npaths: {/a: {get: {responses: {"+statuses+"}}}}")
	}
	one, two := contract("204: {}"), contract("204: {}, 404: {}")
	assert.Equal(t, 1, runLine(t.Context(), t, "diff", two, one).status)
	assert.Equal(t, 0, runLine(t.Context(), t, "diff --severity status-removed=notice", two, one).status)
	assert.Equal(t, 1, runLine(t.Context(), t, "diff --severity Status-Added=breaking", one, two).status)
	assert.Contains(t, runLine(t.Context(), t, "diff --severity status-add=breaking", one, two).output, "no change has: status-add")
	assert.Equal(t, 2, runLine(t.Context(), t, "diff --severity status-added=fatal", one, two).status)
}
