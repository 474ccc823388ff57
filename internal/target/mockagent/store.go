package mockagent

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// maxTasks bounds the memory of a load test. Beyond it the oldest tasks are purged.
const maxTasks = 20_000

// record is a task with all that the agent knows of it. The agent's lock guards it.
type record struct {
	task
	owner   *caller
	changed time.Time
	tick    int64 // the agent's clock at the last change of status
	log     []event
	news    chan struct{} // closed and replaced at each event
	feeds   []*feed
	opened  int // streams so far
	configs []pushConfig
}

func (r *record) ended() bool { return r.Status.State == completed || r.Status.State == canceled }

func (a *Agent) newID(kind string) string {
	if a.made++; a.variety.countsIDs {
		return fmt.Sprintf("%s-%d", kind, a.made)
	}
	return uuid.NewString()
}

func (a *Agent) newTask(owner *caller, contextID string) *record {
	r := &record{task: task{ID: a.newID("task"), ContextID: contextID}, owner: owner, news: make(chan struct{})}
	if a.faults[reusesTaskID] && len(owner.tasks) > 0 {
		r.ID = owner.tasks[0].ID
	}
	a.stamp(r, submitted, nil)
	a.tasks[r.ID], a.order, owner.tasks = r, append(a.order, r), append(owner.tasks, r)
	if len(a.order) > maxTasks {
		a.purge(a.order[0])
		a.order = a.order[1:]
	}
	return r
}

func (a *Agent) purge(r *record) {
	a.setState(r, canceled)
	delete(a.tasks, r.ID)
	delete(r.owner.sent, r.History[0].MessageID)
	if r.owner.tasks = r.owner.tasks[1:]; len(r.owner.tasks) == 0 {
		delete(a.callers, r.owner.name)
	}
}

func (a *Agent) find(c *call, id string) (*record, *refusal) {
	r := a.tasks[id]
	switch {
	case r == nil:
		return nil, notFound()
	case r.owner == c.caller, a.faults[sharesTasks]:
		return r, nil
	case a.faults[revealsTasks]:
		return nil, standard(-32041, "not your task").withStatus(http.StatusForbidden)
	}
	return nil, notFound()
}

func (a *Agent) stamp(r *record, state string, note *message) {
	a.clock++
	r.Status, r.tick, r.changed = status{State: state, Message: note}, a.clock, time.Now().UTC()
	switch {
	case a.faults[localTime]:
		r.Status.Timestamp = r.changed.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)
	case !a.variety.noTimestamps:
		r.Status.Timestamp = r.changed.Format("2006-01-02T15:04:05.000000Z")
	}
}

// setState does nothing to a task that has ended.
func (a *Agent) setState(r *record, state string) {
	if r.ended() {
		return
	}
	var note *message
	if state == inputRequired || state == completed {
		note = &message{MessageID: a.newID("message"), TaskID: r.ID, ContextID: r.ContextID, Role: "ROLE_AGENT", Parts: []part{{Text: "Over to you."}}}
		r.History = append(r.History, *note)
	}
	a.stamp(r, state, note)
	r.publish(event{StatusUpdate: &update{TaskID: r.ID, ContextID: r.ContextID, Status: new(r.Status)}})
}

func (a *Agent) addChunk(r *record, text string) {
	if r.ended() {
		return
	}
	chunk := artifact{ArtifactID: "answer", Parts: []part{{Text: text}}}
	if a.faults[artifactWithoutID] {
		chunk.ArtifactID = ""
	}
	r.publish(event{ArtifactUpdate: &update{TaskID: r.ID, ContextID: r.ContextID, Artifact: &chunk, Append: r.Artifacts != nil}})
	stored := chunk
	if r.Artifacts != nil {
		stored.Parts = append(r.Artifacts[0].Parts, chunk.Parts...) //nolint:gocritic // views of the shorter list stay as they were
	}
	if a.variety.joinsChunks {
		stored.Parts = []part{{Text: (&message{Parts: stored.Parts}).text()}}
	}
	r.Artifacts = []artifact{stored}
}

func (r *record) publish(e event) {
	r.log = append(r.log, e)
	r.wake()
}

func (r *record) wake() {
	close(r.news)
	r.news = make(chan struct{})
}

// view is a copy that can be written out with no lock.
func (a *Agent) view(r *record, historyLength *int) *task {
	t := r.task
	if historyLength != nil && !a.faults[ignoresHistoryLength] {
		t.History = t.History[max(0, len(t.History)-*historyLength):]
	}
	t.History = slices.Clip(t.History)
	return &t
}
