package modelrules

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/job"
)

func TestAStreamIsHeldToTheModelsWords(t *testing.T) {
	t.Parallel()
	for texts, want := range map[string]string{
		"w1 |w2 |w3":             "",
		"w1 w2 |w3":              "",
		"Thinking. |w1 |w2 w3|!": "",
		"w1 |w2 |w3|w1 w2 w3":    "",
		"w1 |w1 w2 |w1 w2 w3":    "",
		"w1 |w3":                 `"w2" 0 times`,
		"w1 |w1 |w2 |w3":         `"w1" 2 times`,
		"w1 |w2 |w1 |w2 |w3":     `"w1" 2 times`,
		"w1 |w3 |w2":             `"w3" out of order`,
	} {
		var events []job.Event
		for text := range strings.SplitSeq(texts, "|") {
			events = append(events, job.Event{Text: text})
		}
		got := mismatch(textOf(events, "w1"), []string{"w1", "w2", "w3"}, false)
		assert.Contains(t, got, want, texts)
		assert.Equal(t, want == "", got == "", texts)
	}
	assert.Empty(t, mismatch("w1 ", []string{"w1", "w2"}, true))
	assert.NotEmpty(t, mismatch("w1 w1 ", []string{"w1", "w2"}, true))
}

func TestAValueIsFoundAcrossFragments(t *testing.T) {
	t.Parallel()
	events := []any{map[string]any{"seq": "1", "part": `{"a":"ti`}, map[string]any{"seq": "2", "part": `des"}`}}
	assert.Equal(t, []string{"tides"}, valuesIn([]string{"tides", "moon"}, events...))
}
