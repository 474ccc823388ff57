package job_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/job"
)

func TestAViewMayCutOrEscapeATextButNotChangeIt(t *testing.T) {
	separators, nul, large := job.Edges()[0], job.Edges()[1], job.Edges()[2]
	short, long := separators.Within(0), large.Within(8192)
	assert.Len(t, long, 8192)
	for _, legal := range []any{nil, short, short[:8] + "…", strings.NewReplacer(`"`, `\"`, "\u2028", `\u2028`).Replace(short)} {
		assert.Empty(t, separators.Altered(legal), "%q", legal)
	}
	assert.Empty(t, large.Altered(long[:45]+"…"+long[len(long)-2:]))
	assert.Equal(t, "has other characters", separators.Altered([]any{short, map[string]any{"a": strings.ReplaceAll(short, "\u2028", " ")}}))
	assert.Equal(t, "has a broken character", large.Altered(long[:46]))
	before, _, _ := strings.Cut(nul.Within(0), "\x00")
	assert.Equal(t, "ends at its NUL", nul.Altered(before))
}

func TestNoNearNameIsThePatternForAll(t *testing.T) {
	assert.ElementsMatch(t, []string{"u:a", "u:ab0", "u:a_", "u:a%", "u:ab%", "u_ab", "U:AB"}, job.Near("u:ab"))
	assert.ElementsMatch(t, []string{"a0", "a%"}, job.NearID("a"))
}
