package mockagent

import (
	"cmp"
	"fmt"
	"maps"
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
	configs []*webhook
	shared  bool   // by a fault
	script  string // the message that it is working on
}

func (r *record) ended() bool {
	return slices.Contains([]string{completed, canceled, failed, rejected}, r.Status.State)
}

func (r *record) waits() bool {
	return r.Status.State == inputRequired || r.Status.State == authRequired
}

func (a *Agent) newID(kind string) string {
	if a.made++; a.variety.countsIDs || a.faults[restartResetsIDs] {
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
		a.setState(a.order[0], canceled)
		a.purge(a.order[0])
		a.order = a.order[1:]
	}
	return r
}

func (a *Agent) purge(r *record) {
	if a.tasks[r.ID] != r {
		return
	}
	delete(a.tasks, r.ID)
	maps.DeleteFunc(r.owner.sent, func(_ string, made *receipt) bool { return made.record == r })
	if r.owner.tasks = slices.DeleteFunc(r.owner.tasks, func(other *record) bool { return other == r }); len(r.owner.tasks) == 0 {
		delete(a.callers, r.owner.name)
	}
}

// purgeEnded forgets all but a caller's last few ended tasks.
func (a *Agent) purgeEnded(owner *caller) {
	ended := slices.DeleteFunc(slices.Clone(owner.tasks), func(r *record) bool { return !r.ended() })
	slices.SortFunc(ended, func(x, y *record) int { return cmp.Compare(x.tick, y.tick) })
	for _, r := range ended[:max(len(ended)-a.variety.keepsEnded, 0)] {
		a.purge(r)
	}
}

func (a *Agent) find(c *call, id string) (*record, *refusal) {
	r := a.tasks[id]
	switch {
	case r == nil:
		return nil, notFound()
	case r.owner == c.caller, a.faults[sharesTasks], r.shared:
		return r, nil
	case a.faults[tellsInWords]:
		refused := notFound()
		refused.message = "the task is another caller's"
		return nil, refused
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
	if state == inputRequired || state == completed || state == failed || state == authRequired {
		note = &message{MessageID: a.newID("message"), TaskID: r.ID, ContextID: r.ContextID, Role: "ROLE_AGENT", Parts: []part{{Text: "Over to you."}}}
		if state == failed && a.faults[showsPaths] {
			note.Parts[0].Text = "cannot open /home/agent/prompt.txt"
		}
		r.History = append(r.History, *note)
	}
	tick := r.tick
	a.stamp(r, state, note)
	if a.faults[listsByCreation] {
		r.tick = tick
	}
	a.publish(r, event{StatusUpdate: &update{TaskID: r.ID, ContextID: r.ContextID, Status: new(r.Status)}})
	if r.ended() && a.variety.keepsEnded > 0 {
		a.purgeEnded(r.owner)
	}
}

func (a *Agent) addChunk(r *record, text string) {
	if r.ended() {
		return
	}
	chunk := artifact{ArtifactID: "answer", Parts: []part{{Text: text}}}
	if a.faults[artifactWithoutID] {
		chunk.ArtifactID = ""
	}
	a.publish(r, event{ArtifactUpdate: &update{TaskID: r.ID, ContextID: r.ContextID, Artifact: &chunk, Append: r.Artifacts != nil}})
	stored := chunk
	if r.Artifacts != nil {
		stored.Parts = append(r.Artifacts[0].Parts, chunk.Parts...) //nolint:gocritic // views of the shorter list stay as they were
	}
	if a.variety.joinsChunks {
		stored.Parts = []part{{Text: (&message{Parts: stored.Parts}).text()}}
	}
	r.Artifacts = []artifact{stored}
}

func (a *Agent) publish(r *record, e event) {
	a.notify(r, e)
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
	switch {
	case historyLength == nil, a.faults[ignoresHistoryLength]:
	case a.faults[keepsOldestHistory]:
		t.History = t.History[:min(len(t.History), *historyLength)]
	default:
		t.History = t.History[max(0, len(t.History)-*historyLength):]
	}
	if a.faults[historyBackwards] {
		t.History = slices.Clone(t.History)
		slices.Reverse(t.History)
	}
	t.History = slices.Clip(t.History)
	return &t
}
