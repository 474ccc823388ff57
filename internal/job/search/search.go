// Package search is what `conform explore` does with any job API: it makes random calls through the Driver, records
// them, and has package history judge the record.
package search

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/history"
	"github.com/conform/conform/internal/job/rules"
)

// Model is the exploration's model of the API's jobs. extend may be nil.
func Model(d job.Driver, extend Extend) explore.Model {
	topic := explore.Topic{
		Name: "jobs", Rule: "Whatever calls race, each job keeps to its states, its key, its place and its owner, and its stream stays whole.",
		Uses: scripted.Uses{Recipes: []string{job.Quick}, Optional: &scripted.Uses{Identities: []string{rules.Stranger}}}, RunsAtOnce: parents,
	}
	if d.Lacks(job.Concurrency) != "" {
		topic.Exclusive, topic.RunsAtOnce = "the one active job", 1
	}
	return explore.Model{Topic: topic, Weight: 8, New: func(f *scripted.Flow, h *explore.History) explore.World { return newWorld(f, h, d, extend) }}
}

// parents is how many a history has, and maxJobs how many jobs each gets.
const parents, maxJobs = 2, 6

// world is one history.
type world struct {
	client    *job.Client
	story     *explore.History
	parents   []*parent
	extension Extension
	moves     []move
	// starting counts the submits of the round that is being prepared.
	starting int
	// readAll has the next Observe read every job.
	readAll bool

	mu      sync.Mutex
	record  history.History
	calls   []*explore.Call // one for each of the record's
	readers []reader
}

type parent struct {
	*job.Parent
	number int
	drafts []job.Submission
	lost   []job.Submission // whose replies were dropped, and of which no copy has been accepted
	jobs   []*tracked
}

// tracked is a job with what has been seen of it.
type tracked struct {
	*job.Job
	name   string
	parent *parent
	latest job.Record
	pause  job.Record // the latest in which it was paused
	spent  string     // the token of the latest answer that it took
	// The calls whose effects are due.
	cancel, removal, answer *explore.Call
	removed                 bool
}

type reader struct {
	*job.Reader
	job  *tracked
	call *explore.Call
}

func newWorld(f *scripted.Flow, h *explore.History, d job.Driver, extend Extend) *world {
	c := job.NewClient(f, d)
	w := &world{client: c, story: h, record: history.History{OneAtATime: c.Has(job.OneAtATime), Keys: c.Has(job.Key), Autonomous: !c.Has(job.OwnerDriven)}}
	if extend != nil {
		w.extension = extend(f, h, w.observe)
	}
	w.moves = w.offeredMoves()
	h.Go(f, func(f *scripted.Flow) {
		<-f.Context().Done()
		c.Close()
	})
	count := parents
	if !c.Has(job.Parents) {
		count = 1
	} else if !c.Has(job.Siblings) { // each takes one job
		count = 2 * parents
	}
	for number := range count {
		w.parents = append(w.parents, &parent{Parent: c.NewParent(), number: number})
	}
	return w
}

// caller is the client that makes one call.
func (w *world) caller(f *scripted.Flow, call *explore.Call) *job.Client {
	c := w.client.On(f)
	if w.extension.Driver != nil {
		c.Driver = w.extension.Driver(call)
	}
	return c
}

// ownCall makes a call between rounds.
func (w *world) ownCall(f *scripted.Flow, steps func(*job.Client, *explore.Call)) {
	call := &explore.Call{Start: time.Now()}
	defer func() { call.End = time.Now() }()
	steps(w.caller(f, call), call)
}

func (w *world) observe(call *explore.Call, id string, record job.Record) {
	w.add(call, history.Op{Kind: history.Get, Job: id, State: record.State, Record: record.Data})
}

func (w *world) add(call *explore.Call, op history.Op) {
	op.Start, op.End = call.Start, time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record.Ops, w.calls = append(w.record.Ops, op), append(w.calls, call)
}

// note adds a call that has just ended to the record.
func (w *world) note(call *explore.Call, op history.Op, reply job.Reply) {
	op.Result = reply.Result
	w.add(call, op)
	if call.Lost = reply.Result == job.Lost; call.Lost {
		call.Text += ": the reply is lost"
	} else if reply.Reply != nil {
		call.Text += fmt.Sprintf(": %d", reply.Status)
	}
}

func (w *world) get(c *job.Client, call *explore.Call, j *tracked) job.Record {
	call.Text = "get " + j.name
	record := c.Get(j.Job)
	if rules.Gone(record) {
		record.Result = job.NotFound
	}
	w.note(call, history.Op{Kind: history.Get, Parent: j.parent.number, Job: j.ID, State: record.State, Record: record.Data}, record.Reply)
	if record.Accepted() {
		call.Text += ", " + record.Word
	}
	return record
}

// look reads a job between rounds.
func (w *world) look(f *scripted.Flow, j *tracked) (record job.Record) {
	w.ownCall(f, func(c *job.Client, call *explore.Call) { record = w.get(c, call, j) })
	w.mu.Lock()
	defer w.mu.Unlock()
	// A read that shows nothing new beside the two before it would only make the record long.
	if n := len(w.record.Ops); n > 2 && sameRead(w.record.Ops[n-3], w.record.Ops[n-2]) && sameRead(w.record.Ops[n-2], w.record.Ops[n-1]) {
		w.record.Ops, w.calls = append(w.record.Ops[:n-2], w.record.Ops[n-1]), append(w.calls[:n-2], w.calls[n-1])
	}
	j.latest = record
	if w.record.Autonomous && record.Result == job.NotFound { // it has been purged
		j.removed = true
	}
	if record.State == job.Paused {
		j.pause = record
	}
	return record
}

func sameRead(a, b history.Op) bool {
	unfinished := a.Kind == history.Get && b.Kind == history.Get && !a.State.Ended()
	return unfinished && a.Job == b.Job && a.State == b.State && a.Result == b.Result && a.Stranger == b.Stranger
}

func (w *world) judge(f *scripted.Flow) {
	if violation := history.Judge(w.record); violation != nil {
		var calls []*explore.Call
		for _, at := range violation.Ops {
			calls = append(calls, w.calls[at])
		}
		w.story.Failf(f, violation.Rule, calls, "%s", violation.Message)
	}
}

// Observe reads the jobs and, unless it is in a hurry, waits for what is due.
func (w *world) Observe(f *scripted.Flow, hurry bool) {
	c := w.client.On(f)
	w.starting = 0
	for _, p := range w.parents {
		p.lost = slices.DeleteFunc(p.lost, func(s job.Submission) (accepted bool) { // retried as a client would, and so that its job is known
			w.ownCall(f, func(c *job.Client, call *explore.Call) { accepted = w.submit(c, call, p, s, "retry") })
			return accepted
		})
	}
	for _, j := range w.jobs() {
		if !j.over() || w.readAll || !w.extension.ReadsEndedLast {
			w.look(f, j)
		}
	}
	w.readAll = false
	w.judge(f)
	if hurry {
		return
	}
	for _, j := range w.jobs() {
		w.awaitEffects(c, j)
	}
	w.judge(f)
}

func (w *world) jobs() (all []*tracked) {
	for _, p := range w.parents {
		all = append(all, p.jobs...)
	}
	return all
}

func (w *world) awaitEffects(c *job.Client, j *tracked) {
	env := c.T.Env
	await := func(kind string, most time.Duration, holds func(job.Record) bool) bool {
		return holds(j.latest) || w.story.Await(c.Flow, kind, most, func() bool { return holds(w.look(c.Flow, j)) || j.removal == nil && j.removed })
	}
	switch {
	case j.removed:
		if !await("removal", env.Settle(), func(r job.Record) bool { return !r.Accepted() }) {
			w.story.Failf(c.Flow, "removal", []*explore.Call{j.removal}, "the removal of %s was accepted, and it can still be read", j)
		}
	case j.cancel != nil:
		if !await("cancel", env.RunTime(), func(r job.Record) bool { return r.State.Ended() }) {
			w.story.Failf(c.Flow, "cancel", []*explore.Call{j.cancel}, "the cancel of %s was accepted, and it is still %q", j, j.latest.Word)
		}
	case j.answer != nil:
		spent := j.spent
		if !await("answer", c.AnswerTime(), func(r job.Record) bool { return r.State != job.Paused || r.Token != spent || spent == "" }) {
			w.story.Failf(c.Flow, "answer", []*explore.Call{j.answer}, "%s took an answer, and still waits for one", j)
		}
		j.answer = nil
	case j.latest.Queued() && j.isBehindAnother():
	case j.Recipe != job.Long && j.Recipe != job.Chatty:
		await("rest", env.RunTime(), func(r job.Record) bool { return r.Accepted() && r.State != job.Active })
	}
}

// isBehindAnother reports whether an earlier job of its parent is unfinished, which it may have to wait for.
func (j *tracked) isBehindAnother() bool {
	earlier := j.parent.jobs[:slices.Index(j.parent.jobs, j)]
	return slices.ContainsFunc(earlier, func(other *tracked) bool { return !other.over() })
}

// Restarted notes the restart. What a reader had got before it is not judged.
func (w *world) Restarted(*scripted.Flow) {
	w.client.Close()
	w.readers = nil
	if w.extension.Restarted != nil {
		w.extension.Restarted()
	}
	w.note(&explore.Call{Start: time.Now(), Text: "restart"}, history.Op{Kind: history.Restart}, job.Reply{})
}

// Audit ends every job, and holds the readers, the list and the parents to the records.
func (w *world) Audit(f *scripted.Flow) {
	c := w.client.On(f)
	w.Observe(f, false)
	for _, j := range w.jobs() {
		if j.over() {
			continue
		}
		if c.Has(job.Cancel) {
			w.ownCall(f, func(c *job.Client, call *explore.Call) { w.cancel(c, call, j) })
		}
		if j.cancel == nil && j.latest.State == job.Paused && c.Has(job.Answer) {
			w.ownCall(f, func(c *job.Client, call *explore.Call) { w.answer(c, call, j, j.pause, false) })
		}
	}
	w.Observe(f, false)
	w.readAll = true
	w.Observe(f, false) // so that each end has been looked at twice
	for _, r := range w.readers {
		if !r.job.removed && r.job.latest.State.Ended() {
			w.story.Blame("resume", r.call)
			w.readerIsWhole(c, r)
		}
	}
	for _, j := range w.jobs() {
		if w.extension.Audit != nil && j.latest.State.Ended() {
			w.extension.Audit(c, j.Job)
		}
	}
	for _, p := range w.parents {
		w.ownCall(f, func(c *job.Client, _ *explore.Call) { w.auditParent(c, p) })
	}
	w.judge(f)
	w.story.Blame("")
}

func (w *world) readerIsWhole(c *job.Client, r reader) {
	if !c.Replays(r.job.Job) {
		return
	}
	if log := c.Replay(r.job.Job); r.After != job.LastID(log) {
		c.Whole(r.job.Job, r.Reader, log, "a reader")
	}
}

func (w *world) auditParent(c *job.Client, p *parent) {
	var kept []*job.Job
	idle := len(p.lost) == 0
	for _, j := range p.jobs {
		if !j.removed {
			kept, idle = append(kept, j.Job), idle && j.latest.State.Ended()
		}
	}
	if c.Has(job.OwnList) && c.Has(job.Paging) {
		w.story.Blame("list")
		c.Listed(p.Parent, kept...)
	}
	if c.Has(job.OneAtATime) && c.Has(job.Siblings) && idle && len(p.jobs) > 0 {
		w.story.Blame("one-at-a-time")
		rules.Freed(c, p.jobs[len(p.jobs)-1].Job, "and all before it have ended or been removed")
	}
}
