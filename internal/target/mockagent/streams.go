package mockagent

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// feed is one stream: its first event, and then the task's log from some point on.
type feed struct {
	first  event
	record *record // nil for a Message
	caller *caller
	next   int
	nth    int  // among the task's streams, from 0
	spoilt bool // by a fault that strikes now and then
	joined bool // by a subscription
	cut    bool
	skips  bool // its first chunk
}

func (a *Agent) sendStreaming(c *call) (any, *refusal) {
	if a.minimal && !a.faults[streamsUndeclared] {
		return nil, unsupported()
	}
	made, refused := a.accept(c)
	if refused != nil {
		return nil, refused
	}
	if made.record == nil {
		return &feed{first: event{Message: made.reply}}, nil
	}
	f := a.attach(c, made.record)
	if !a.faults[streamIgnoresHistoryLength] {
		f.first.Task = a.view(made.record, c.Configuration.HistoryLength)
	}
	return f, nil
}

func (a *Agent) subscribe(c *call) (any, *refusal) {
	if a.minimal {
		return nil, unsupported()
	}
	r, refused := a.find(c, c.ID)
	switch {
	case refused != nil:
		return nil, refused
	case r.ended() && !a.faults[subscribesToEnded], r.Status.State == authRequired && a.faults[authNotSubscribable]:
		return nil, unsupported()
	case len(r.feeds) >= streamsPerTask && !a.faults[noTaskCap], c.caller.streams >= streamsPerCaller && !a.faults[noCallerCap]:
		return nil, standard(-32000, "too many streams").withStatus(http.StatusTooManyRequests)
	}
	f := a.attach(c, r)
	if seen, err := strconv.Atoi(c.request.Header.Get("Last-Event-ID")); err == nil && !a.faults[ignoresLastEventID] {
		f.next = min(max(seen, 0), f.next)
	}
	f.joined = true
	if a.faults[subscribeGap] && len(r.log)%4 == 3 && !r.waits() {
		f.skips = true
	}
	return f, nil
}

func (a *Agent) attach(c *call, r *record) *feed {
	f := &feed{first: event{Task: a.view(r, nil)}, record: r, caller: c.caller, next: len(r.log), nth: r.opened, spoilt: r.tick%5 == 0}
	r.feeds, r.opened = append(r.feeds, f), r.opened+1
	c.caller.streams++
	return f
}

func (a *Agent) detach(f *feed) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := f.record
	r.feeds = slices.DeleteFunc(r.feeds, func(other *feed) bool { return other == f })
	f.caller.streams--
	if a.faults[closeCancelsTask] {
		a.setState(r, canceled)
	}
	if a.faults[closeEndsOthers] {
		for _, other := range r.feeds {
			other.cut = true
		}
		r.wake()
	}
}

// take gives the events that are due, and whether they are the last.
func (a *Agent) take(f *feed) (events []event, news <-chan struct{}, over bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := f.record
	events, f.next = slices.Clone(r.log[f.next:]), len(r.log)
	if r.ended() && a.variety.closingSnapshot {
		events = append(events, event{Task: a.view(r, nil)})
	}
	over = r.ended() && !a.faults[streamStaysOpen] || r.waits() && !a.variety.staysOpenOnInput
	return events, r.news, over || f.cut
}

// stream writes a feed as server-sent events. An event's id is the number of the log's entries up to it.
func (a *Agent) stream(w http.ResponseWriter, r *http.Request, f *feed, wrap func(any) any) {
	startStream(w)
	if f.record != nil {
		defer a.detach(f)
	}
	if !a.faults[streamWithoutTask] && (!f.joined || !a.faults[subscribeWithoutTask]) {
		a.writeEvent(w, f.next, wrap(f.first))
	}
	for f.record != nil {
		id := f.next
		events, news, over := a.take(f)
		for _, e := range events {
			id++
			for range a.copies(f, &e) {
				a.writeEvent(w, id, wrap(a.frame(e)))
			}
		}
		if over || !a.await(r, news) {
			return
		}
	}
}

// frame is an event as it is written.
func (a *Agent) frame(e event) any {
	type tagged struct {
		*update
		Kind string `json:"kind"`
	}
	switch {
	case !a.faults[oldFrames] || e.Task != nil:
		return e
	case e.StatusUpdate != nil:
		return tagged{e.StatusUpdate, "status-update"}
	}
	return tagged{e.ArtifactUpdate, "artifact-update"}
}

// copies is how many times an event is sent.
func (a *Agent) copies(f *feed, e *event) int {
	switch {
	case a.withholds(f, e):
		return 0
	case f.joined && e.ArtifactUpdate != nil && a.faults[subscribeRepeats]:
		return 2
	}
	return 1
}

// withholds applies the faults that lose or change an event.
func (a *Agent) withholds(f *feed, e *event) bool {
	if e.StatusUpdate != nil && a.faults[streamsDiffer] {
		changed := *e.StatusUpdate
		changed.Status = &status{State: changed.Status.State, Timestamp: fmt.Sprintf("%d-01-01T00:00:00Z", 2000+f.nth%1000)}
		e.StatusUpdate = &changed
	}
	if e.ArtifactUpdate == nil {
		return a.faults[streamEndsEarly] && e.StatusUpdate != nil && e.StatusUpdate.Status.State == completed
	}
	switch text := e.ArtifactUpdate.Artifact.Parts[0].Text; {
	case f.skips:
		f.skips = false
		return true
	case a.faults[sometimesLosesChunk]:
		return f.spoilt
	case text != "part 19. ":
		return false
	case a.faults[sometimesStarvesSubscriber]:
		return f.spoilt && f.nth == 3
	default:
		return f.joined && (a.faults[subscribeLoses] || a.faults[sometimesLosesOnResubscribe] && f.spoilt)
	}
}

func startStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(w).Flush() // a caller that has left shows in its context
}

func (a *Agent) writeEvent(w http.ResponseWriter, id int, data any) {
	if a.variety.keepAlives {
		fmt.Fprint(w, ": still here\n\n")
	}
	fmt.Fprintf(w, "id: %d\ndata: %s\n\n", id, a.encode(data))
	_ = http.NewResponseController(w).Flush()
}
