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

func TestALinkMayBeSignedAnewButNotLeadElsewhere(t *testing.T) {
	const one, two = "0f52aa9c31d7e6b40f52aa9c", "9d01b7c2e4f8a3569d01b7c2"
	const first, second = "0b8f6c1e-3f0a-4c55-9d3e-7a1b2c3d4e5f", "5c2d9e7a-1b4f-4e88-a6c0-9f8e7d6c5b4a"
	for _, c := range []struct {
		was, now string
		same     bool
	}{
		{"https://x/f?e=1798893470&t=0f52", "https://x/f?e=1798893471&t=9d01", true},
		{"/files/1?h=" + one, "/files/1?h=" + two, true},
		{"wss://x/f?" + one, "wss://x/f?" + two, true},
		{"https://x/f?token=" + first, "https://x/f?token=" + second, true},
		{"https://x/" + one + "/1798893470/f.mp4", "https://x/" + two + "/1798893471/f.mp4", true},
		{"https://x/f?v=1&sig=a", "https://x/f?v=2&sig=a", false},
		{"https://x/f?file=" + first, "https://x/f?file=" + second, false},
		{"https://x/f?sig=a", "https://x/g?sig=b", false},
		{"https://x/" + one, "https://x/" + two, false},
		{"https://x/" + first + "/f", "https://x/" + second + "/f", false},
		{"why? t=" + one, "why? t=" + two, false},
	} {
		was, now := map[string]any{"url": c.was, "url_expires_at": 1}, map[string]any{"url": c.now, "url_expires_at": 2}
		assert.Equal(t, c.same, job.Difference(was, now) == "", c.was)
	}
	assert.NotEmpty(t, job.Difference(map[string]any{"url": "/f?sig=a", "expires": 1}, map[string]any{"url": "/f?sig=a", "expires": 2}))
}

func TestAlteredKeepsTheForm(t *testing.T) {
	for text, want := range map[string]string{"tok_9f": "tok_9a", "k0": "k1", `"KEY-A"`: `"KEY-B"`, "ca==": "cb==", "": "0"} {
		assert.Equal(t, want, job.Altered(text))
	}
}
