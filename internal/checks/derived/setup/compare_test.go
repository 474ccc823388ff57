package setup

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

func TestWhatAServiceMayNormaliseIsAlike(t *testing.T) {
	for _, pair := range [][2]any{
		{" Ann Lee ", "ann-lee"}, {"mconformzbcdefgh", "<p>mconformzbcdefgh</p>"}, {30.25, "30.25"}, {"", nil}, {7, Row{"id": 7, "name": "n"}},
		{"2031-05-06T07:08:09+02:00", "2031-05-06T05:08:09Z"}, {"2031-05-06", "2031-05-06T00:00:00Z"},
		{[]any{"b", "A"}, []any{"a", "b"}}, {Row{"n": 1}, Row{"n": 1, "id": 9}},
	} {
		assert.True(t, Alike(pair[0], pair[1]), "%v", pair)
	}
	for _, pair := range [][2]any{
		{"mconformzbcdefgh", "mconformzbcd"}, {30, 31}, {false, true}, {false, nil}, {nil, "a"}, {[]any{"a", "b"}, []any{"a"}}, {[]any{}, []any{"a"}},
		{"2031-05-06T07:08:09Z", "2031-05-06T09:08:09Z"}, {Row{"n": 1}, Row{"n": 2}}, {Row{"n": 1}, Row{}},
	} {
		assert.False(t, Alike(pair[0], pair[1]), "%v", pair)
	}
}

func TestARowWithTheSameNumberUnderAnotherParentIsAnotherThing(t *testing.T) {
	issues := &resource.Kind{ID: &contract.Parameter{Name: "number"}, Parent: &resource.Kind{}}
	issue := &Instance{Kind: issues, ID: 1, Row: Row{"id": 372, "number": 1}}
	assert.True(t, issue.Is(Row{"id": 372, "number": 1}))
	assert.True(t, issue.Is(Row{"number": 1}))
	assert.False(t, issue.Is(Row{"id": 9, "number": 1}))
}

func TestRoundingChangesOnlyAFraction(t *testing.T) {
	assert.True(t, IsRounded(Row{"archived": 6936.25, "name": "a"}, Row{"archived": 6936, "name": "a"}))
	assert.True(t, IsRounded(7.75, 8))
	assert.False(t, IsRounded(Row{"archived": 6936.25, "name": "a"}, Row{"archived": 6936, "name": "b"}))
	assert.False(t, IsRounded(7.25, 9))
	assert.False(t, IsRounded(7, 8))
}
