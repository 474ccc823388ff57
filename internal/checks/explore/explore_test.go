package explore_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/outcome/results"
)

// counters is a server with a counter for each principal. With lossy, it ignores the third increment after a reset.
func counters(lossy bool) http.HandlerFunc {
	var mu sync.Mutex
	size, wasReset := map[string]int{}, map[string]bool{}
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		who := r.Header.Get("Who")
		switch {
		case r.Method == http.MethodDelete:
			size[who], wasReset[who] = 0, true
		case r.Method == http.MethodPost && (!lossy || !wasReset[who] || size[who] != 2):
			size[who]++
		}
		apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"size": %d}`, size[who]))
	}
}

// counter is a model of that server.
type counter struct {
	h        *explore.History
	register explore.Register[int]
	mu       sync.Mutex
	whim     func() bool
}

// Choices race only where there is a whim, so that a story of order can be told in one way alone.
func (c *counter) Choices() []explore.Choice {
	alone := c.whim == nil
	return []explore.Choice{{Op: "create", State: "any", Weight: 3, Alone: alone}, {Op: "remove", State: "any", Alone: alone}, {Op: "list", State: "any", Alone: alone}}
}

func (c *counter) Prepare(call *explore.Call) func(*scripted.Flow) {
	call.Text = call.Op
	return func(f *scripted.Flow) {
		size := c.h.Send(f, call, f.Request(call.Op, scripted.Args{})).JSON.Get("size").Int()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.register.Add(call, func(before int) []int {
			after := map[string]int{"create": before + 1, "list": before}[call.Op]
			return explore.Keep(after, call.Lost || size == after)
		})
	}
}

func (c *counter) Observe(f *scripted.Flow, _ bool) { c.register.Check(f, c.h) }
func (*counter) Restarted(*scripted.Flow)           {}

func (c *counter) Audit(f *scripted.Flow) {
	if c.whim != nil && c.whim() {
		c.h.Suspectf(f, "whim", nil, "it did something odd")
	}
}

func options(t *testing.T, handler http.HandlerFunc, duration time.Duration, whim func() bool) explore.Options {
	session := apptest.Setup{Suite: apptest.Steps("{call: list}"), Config: "identities: {owner: {headers: {who: '{{ unique }}'}}}", Handler: handler}.Start(t)
	model := explore.Model{Topic: explore.Topic{Name: "counter"}, New: func(_ *scripted.Flow, h *explore.History) explore.World {
		return &counter{h: h, whim: whim, register: explore.Register[int]{Name: "the counter"}}
	}}
	return explore.Options{Env: session.Env, Suite: session.Suite, Duration: duration, Spec: explore.Spec{Models: []explore.Model{model}}}
}

func TestAFaultOfOrderIsFoundShrunkAndReplayed(t *testing.T) {
	o := options(t, counters(true), time.Minute, nil)
	o.FailFast = true
	report := explore.Run(t.Context(), o)
	require.Equal(t, results.Fail, report.Checks[0].Outcome)
	var story []string
	for _, call := range report.Checks[0].Story {
		story = append(story, call.Text)
	}
	assert.Equal(t, []string{"remove: 200", "create: 200", "create: 200", "create: 200"}, story)
	assert.True(t, report.Checks[0].Story[3].Marked)

	path := filepath.Join(t.TempDir(), "replay.json")
	require.NoError(t, report.Replays[0].Write(path))
	saved, err := explore.ReadReplay(path)
	require.NoError(t, err)
	for lossy, want := range map[bool]results.Outcome{true: results.Fail, false: results.Pass} {
		again, err := saved.Play(t.Context(), options(t, counters(lossy), time.Minute, nil))
		require.NoError(t, err)
		assert.Equal(t, want, again.Checks[0].Outcome)
	}
}

func TestASoundTargetPassesUnderChaosAndAWhimOnlyWarns(t *testing.T) {
	var audits atomic.Int64
	o := options(t, counters(false), 1500*time.Millisecond, func() bool { return audits.Add(1) == 2 })
	o.Chaos = true
	report := explore.Run(t.Context(), o)
	assert.Equal(t, results.Pass, report.Checks[0].Outcome, report.Checks[0].Reason)
	assert.Contains(t, fmt.Sprint(report.Warnings), "whim")
	assert.Len(t, report.Exploration.StatePairs, 3)
	assert.Contains(t, report.Exploration.RacePairs, "counter: create | remove")
	assert.Positive(t, report.Exploration.Disruptions)
}

func TestASearchThatCannotDecideIsNoPass(t *testing.T) {
	busy := func(w http.ResponseWriter, _ *http.Request) {
		apptest.Reply(w, http.StatusTooManyRequests, `{"error": "busy"}`)
	}
	assert.Equal(t, results.Error, explore.Run(t.Context(), options(t, busy, 300*time.Millisecond, nil)).Checks[0].Outcome)
}

func TestAReplayFile(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFF{\"format\": 1, \"check\": \"a\",\r\n\"rounds\": [{\"steps\": [{\"op\": \"list\", \"thing\": 0, \"arg\": 4}], \"hurry\": true}]}": "",
		`[]`: "is not a replay file", `{"format": 1}`: "is not a replay file", `{"format": 2, "check": "a"}`: "upgrade conform",
		`{"format": 1, "check": "a", "rounds": [{"steps": [{"op": "list", "thing": -1}]}]}`: "past the limits",
	} {
		path := filepath.Join(t.TempDir(), "replay.json")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		replay, err := explore.ReadReplay(path)
		if want != "" {
			assert.ErrorContains(t, err, want, text)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, []explore.Round{{Steps: []explore.Step{{Op: "list", Arg: 4}}, Hurry: true}}, replay.Rounds)
	}
}
