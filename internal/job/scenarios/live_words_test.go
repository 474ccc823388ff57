package scenarios

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/llm"
)

func TestWhatAStreamMayRepeatOrLeaveOut(t *testing.T) {
	now := time.Now()
	word := func(n int, sent time.Time) string {
		return llm.TimedWord{Number: n, Total: 3, Called: now, Sent: sent}.Text("own")
	}
	one, two, three := word(1, now), word(2, now), word(3, now)
	for name, c := range map[string]struct {
		events      []string
		mayJoinLate bool
		fault       string
	}{
		"a snapshot, and then its one word": {events: []string{one, one, two, three}},
		"the whole answer at the end":       {events: []string{one, two, three, one + two + three}},
		"a late start with no resume":       {events: []string{two, three}, mayJoinLate: true},
		"a gap after a late start":          {events: []string{one, three}, mayJoinLate: true, fault: "goes from the model's word 1 to word 3"},
		"a part of the answer again":        {events: []string{one, two, one, three}, fault: "has the model's word 1 again, after word 2"},
		"a retry that starts afresh":        {events: []string{one, word(1, now.Add(time.Second))}, fault: "has the model's word 1 again, after word 1"},
	} {
		words := transcript{marker: "own", mayJoinLate: c.mayJoinLate}
		for _, text := range c.events {
			words.add(text)
		}
		assert.Equal(t, c.fault, words.fault, name)
		assert.Equal(t, c.fault == "", words.whole(), name)
	}
}
