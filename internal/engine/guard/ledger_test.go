package guard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/sample"
)

func TestARealWordIsNoMarker(t *testing.T) {
	var ledger guard.Ledger
	for _, name := range []string{"conformanceTests", "ConformityReport", "nonconformingParts", "conformsToSchema", "conformedDimensions"} {
		assert.False(t, ledger.IsMadeUp(name), name)
	}
	for first := 'a'; first <= 'z'; first++ {
		assert.True(t, ledger.IsMadeUp(sample.Marker(string(first)+"bcdefgh")), string(first))
	}
}
