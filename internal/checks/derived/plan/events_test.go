package plan_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestEventsAreCausedByWritesThatAskForThemToBeKept(t *testing.T) {
	type event struct {
		id   int
		kept bool
	}
	var mu sync.Mutex
	var events []event
	changed := make(chan struct{})
	since := func(seen int) ([]event, chan struct{}) {
		mu.Lock()
		defer mu.Unlock()
		return events[seen:], changed
	}
	s := &table{rows: map[string]map[string]any{}}
	run := setup{writes: true, settle: time.Second, only: []string{"inferred.resume/*"}, contract: boats("") + `  /boats/{id}/events:
    ` + byID + `
    get: {operationId: events, parameters: [{name: Last-Event-ID, in: header, schema: {type: string}}], responses: {200: {description: d, content: {text/event-stream: {}}}}}
  /boats/{id}/close: {` + byID + `, post: {` + bodyOf(`properties: {stream_resumable: {type: boolean, default: false}}`) + `, ` + replies + `}}
  /boats/{id}/confirm: {` + byID + `, post: {` + bodyOf(`properties: {stream_resumable: {type: boolean, default: true}}`) + `, ` + replies + `}}
`, handler: func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/events"):
			stored, _ := since(0)
			seen, resumed := len(stored), r.Header.Get("Last-Event-ID")
			if resumed != "" {
				seen, _ = strconv.Atoi(resumed)
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for r.Context().Err() == nil {
				batch, more := since(seen)
				for _, e := range batch {
					if seen = e.id; e.kept || e.id > len(stored) {
						_, _ = fmt.Fprintf(w, "id: %d\ndata: {}\n\n", e.id)
					}
				}
				_ = http.NewResponseController(w).Flush()
				select {
				case <-more:
				case <-r.Context().Done():
				}
			}
		case strings.Count(r.URL.Path, "/") == 3:
			var body map[string]bool
			_ = json.NewDecoder(r.Body).Decode(&body)
			mu.Lock()
			defer mu.Unlock()
			events = append(events, event{len(events) + 1, body["stream_resumable"]}, event{len(events) + 2, body["stream_resumable"]})
			close(changed)
			changed = make(chan struct{})
			answer(w, http.StatusOK, `{}`)
		default:
			s.serve(s.crud)(w, r)
		}
	}}.run(t)

	assertPasses(t, run.check(t, "inferred.resume/events"))
}
