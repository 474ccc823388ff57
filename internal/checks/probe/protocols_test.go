package probe_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/mockjob"
)

func TestAStreamThatAPostStartsIsResumedByAQueryWithTheIDInItsData(t *testing.T) {
	t.Parallel()
	steps := apptest.Steps(`{call: createFolder, body: {}, name: folder}, {probe: resume, id: event.seq,
		stream: {call: startExport, path: {folder: "{{ folder.id }}"}, body: {task: count}},
		again: {call: exportEvents, path: {folder: "{{ folder.id }}", export: "{{ first.export }}"}, query: {since: "{{ last_id }}"}}}`)
	for fault, want := range map[string]results.Outcome{"": results.Pass, "resume-repeats": results.Fail} {
		mock := mockjob.New("streamed-start", "ids-in-data", fault)
		t.Cleanup(mock.Close)
		got := apptest.Setup{Contract: string(mockjob.Contract), Config: mockjob.Config(), Suite: steps, Handler: mock.ServeHTTP}.Check(t)
		assert.Equal(t, want, got.Outcome, got.Reason)
	}
}

func TestAKeyMayBeInTheBody(t *testing.T) {
	t.Parallel()
	for honours, want := range map[bool]results.Outcome{true: results.Pass, false: results.Fail} {
		var made sync.Map
		var count atomic.Int64
		got := probeOn(t, func(w http.ResponseWriter, r *http.Request) {
			var body struct{ Key string }
			_ = json.NewDecoder(r.Body).Decode(&body)
			var id any = count.Add(1)
			if honours && strings.HasPrefix(body.Key, "msg_") {
				id, _ = made.LoadOrStore(body.Key, id)
			}
			apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"id": %d}`, id))
		}, `{probe: idempotency, submit: {call: create, body: {key: "msg_{{ key }}"}}, id: body.id}`)
		assert.Equal(t, want, got.Outcome, got.Reason)
	}
}

func TestAReaderWhoGetsNoFurtherGivesUp(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	got := probeOn(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprint(w, "id: 1\ndata: one\n\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}, `{probe: resume, stream: {call: feed}, last: count == 100}`)
	assert.Contains(t, got.Reason, "event 1 was repeated")
	assert.Less(t, requests.Load(), int64(50))
}

func TestEventsLostBetweenTheReplayAndTheLiveStreamAreFound(t *testing.T) {
	t.Parallel()
	contract := strings.Replace(apptest.Things, "operationId: feed", "operationId: feed\n      description: Replays the stored events.\n      parameters: [{name: Last-Event-ID, in: header, schema: {type: string}}]", 1)
	for lost, want := range map[int]results.Outcome{0: results.Pass, 3: results.Fail} {
		got, _ := apptest.Setup{Contract: contract, Handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			after, _ := strconv.Atoi(r.Header.Get("Last-Event-ID"))
			for id := after + 1; id <= 12; id++ {
				if id != lost || after > 0 {
					_, _ = fmt.Fprintf(w, "id: %d\ndata: event\n\n", id)
				}
			}
		}}.Run(t, "inferred.resume/feed")
		assert.Equal(t, want, got.Checks[0].Outcome, got.Checks[0].Reason)
	}
}

func TestStaysHoldsItsStepsForAWhile(t *testing.T) {
	t.Parallel()
	for changesAt, want := range map[int64]results.Outcome{3: results.Fail, 1 << 40: results.Pass} {
		var calls atomic.Int64
		got := probeOn(t, func(w http.ResponseWriter, _ *http.Request) {
			apptest.Reply(w, http.StatusOK, fmt.Sprintf(`{"changed": %t}`, calls.Add(1) >= changesAt))
		}, `{stays: [{call: list, expect: "!body.changed"}], for: 300ms}`)
		assert.Equal(t, want, got.Outcome, got.Reason)
	}
}
