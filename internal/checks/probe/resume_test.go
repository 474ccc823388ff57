package probe_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
)

func probeOn(t *testing.T, handler http.HandlerFunc, step string) results.Check {
	t.Helper()
	return apptest.Setup{Suite: apptest.Steps(step), Handler: handler, Config: "timeouts: {settle: 300ms}"}.Check(t)
}

// replayer sends the frames from the one that seek finds for a Last-Event-ID.
func replayer(frames []string, seek func(id string) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from := 0
		if id := r.Header.Get("Last-Event-ID"); id != "" {
			from = seek(id)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, strings.Join(frames[from:], ""))
	}
}

// after seeks to just after the last frame with the id.
func after(frames []string) func(string) int {
	return func(id string) (next int) {
		for i, frame := range frames {
			if strings.HasPrefix(frame, "id: "+id+"\n") {
				next = i + 1
			}
		}
		return next
	}
}

const resume = `{probe: resume, stream: {call: feed}, ignore: frame.event == "ping"}`

func TestResume(t *testing.T) {
	t.Parallel()
	frames := []string{"id: k\ndata: one\n\n", "id: ping-1\nevent: ping\ndata: -\n\n", "id: c\ndata: two\n\n", "id: x\ndata: three\n\n", "id: b\ndata: four\n\n"}
	exact := after(frames)
	assert.Equal(t, results.Pass, probeOn(t, replayer(frames, exact), resume).Outcome, "opaque ids")
	assert.Contains(t, probeOn(t, replayer(frames, exact), `{probe: resume, stream: {call: feed}, ids: increasing}`).Reason, "expected whole-number ids that increase")
	assert.Contains(t, probeOn(t, replayer(frames, func(string) int { return 0 }), resume).Reason, "event k was repeated")
	assert.Contains(t, probeOn(t, replayer(frames, func(id string) int {
		if id == "ping-1" {
			return len(frames)
		}
		return exact(id)
	}), resume).Reason, "event c was lost")
}

func TestAControlEventWithTheNextEventsIDFailsWhereverItStands(t *testing.T) {
	t.Parallel()
	for _, at := range []int{1, 6, 50, 97} {
		var frames []string
		for n := 1; n <= 100; n++ {
			frames = append(frames, fmt.Sprintf("id: %d\ndata: entry\n\n", n))
		}
		ping := func(id int) []string {
			return slices.Insert(slices.Clone(frames), at, fmt.Sprintf("id: %d\nevent: ping\ndata: -\n\n", id))
		}
		assert.Contains(t, probeOn(t, replayer(ping(at+1), after(ping(at+1))), resume).Reason, fmt.Sprintf("event %d was lost", at+1))
		assert.Equal(t, results.Pass, probeOn(t, replayer(ping(at), after(ping(at))), resume).Outcome, "it may repeat the last id")
	}
}

func TestPrompt(t *testing.T) {
	t.Parallel()
	for flushes, want := range map[bool]string{true: "", false: "a proxy that buffers"} {
		got := probeOn(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: one\n\n")
			if flushes {
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		}, "{probe: prompt, stream: {call: feed}}")
		assert.Equal(t, flushes, got.Outcome == results.Pass)
		assert.Contains(t, got.Reason, want)
	}
}

func TestTheResumeProbeOnAStreamThatStartsFromNow(t *testing.T) {
	for slip, want := range []results.Outcome{results.Pass, results.Fail} {
		var mu sync.Mutex
		written, grew := 0, make(chan struct{})
		got := probeOn(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			next := written
			if r.Method == http.MethodPost {
				written++
				close(grew)
				grew = make(chan struct{})
			}
			mu.Unlock()
			if _, err := fmt.Sscan(r.Header.Get("Last-Event-ID"), &next); err == nil && next < 4 {
				next += slip
			}
			if r.Method == http.MethodPost {
				apptest.Reply(w, 200, "{}")
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for r.Context().Err() == nil {
				mu.Lock()
				upTo, wake := written, grew
				mu.Unlock()
				for ; next < upTo; next++ {
					_, _ = fmt.Fprintf(w, "id: %d\ndata: n%[1]d\n\n", next+1)
				}
				_ = http.NewResponseController(w).Flush()
				select {
				case <-wake:
				case <-r.Context().Done():
				}
			}
		}, `{probe: resume, from: now, stream: {call: feed}, last: event == "n5", meanwhile: [{for_each: 1..5, steps: [{call: create, open: unread}]}]}`)
		assert.Equal(t, want, got.Outcome, got.Reason)
	}
}
