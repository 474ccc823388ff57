package recent

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeepsWhatIsUsedAndForgetsTheRest(t *testing.T) {
	var m Map[int, bool]
	for key := range 10 * Kept {
		m.Put(key, true)
		m.Get(0)
	}
	assert.LessOrEqual(t, len(m.young)+len(m.old), 2*Kept)
	assert.False(t, m.Get(1))
	assert.True(t, m.Take(0))
	assert.False(t, m.Get(0))
}
