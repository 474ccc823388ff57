package job_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/job"
)

func events(ids string) (all []job.Event) {
	for id := range strings.FieldsSeq(ids) {
		all = append(all, job.Event{ID: strings.Trim(id, "-*"), Data: id})
	}
	return all
}

func TestMismatch(t *testing.T) {
	log := events("a b c d")
	for _, c := range []struct {
		reading, after string
		partial        bool
		want           string
	}{
		{"a b c d", "", false, ""},
		{"- a b - c d -", "", false, ""},
		{"c d", "b", false, ""},
		{"a b", "", true, ""},
		{"a b", "", false, "event c was lost"},
		{"a c d", "", true, "event b was lost, or came out of order"},
		{"b c d", "b", false, "event b was repeated"},
		{"a b b", "", false, "event b was repeated"},
		{"a x", "", false, "event x came"},
		{"a b* c d", "", false, "event b is another"},
	} {
		got := job.Mismatch(events(c.reading), log, c.after, c.partial)
		assert.True(t, strings.HasPrefix(got, c.want) && (got == "") == (c.want == ""), "%+v gives %q", c, got)
	}
}

func TestDifference(t *testing.T) {
	type object = map[string]any
	for want, pair := range map[string][2]any{
		"":                            {object{"n": 1, "requestId": "a", "url": "https://x/f?sig=1"}, object{"n": 1.0, "requestId": "b", "url": "https://x/f?sig=2"}},
		"a.b[1] was 2, and is 3":      {object{"a": object{"b": []any{1, 2}}}, object{"a": object{"b": []any{1, 3}}}},
		`error was null, and is "no"`: {object{}, object{"error": "no"}},
	} {
		assert.Equal(t, want, job.Difference(pair[0], pair[1]))
	}
}

func TestAlteredKeepsTheForm(t *testing.T) {
	for text, want := range map[string]string{"tok_9f": "tok_9a", "k0": "k1", `"KEY-A"`: `"KEY-B"`, "ca==": "cb==", "": "0"} {
		assert.Equal(t, want, job.Altered(text))
	}
}
