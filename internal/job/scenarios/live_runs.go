package scenarios

import (
	"context"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/outcome/results"
)

// LiveRunsID is the name of the scenario that follows live runs.
const LiveRunsID = "live-runs"

const (
	// longSilence is how long a stream may be silent before its job's record is read.
	longSilence, longestSilence = time.Second, 4 * time.Second
	// closing is how long a stream gets to close after its last word, which spares the target some polls.
	closing = 50 * time.Millisecond
)

// liveRuns is the scenario that submits a chatty job and follows it to its end.
func liveRuns(suite *scripted.Suite, d job.Driver) *check.Check {
	c := rules.Check(suite, d, rules.Of(job.Chatty, job.Events), followLiveRun)
	c.ID, c.Rule, c.Demand.Runs = LiveRunsID, "The stream of a live run has each of its words once, whole and in order, and the run succeeds.", 1
	return c
}

// liveRun is one iteration.
type liveRun struct {
	*job.Client
	job    *job.Job
	reader *job.Reader
	timer  *wordTimer
}

func followLiveRun(c *job.Client) {
	hasModel := c.T.Env.Config.Model != nil
	s := c.Draft(c.NewParent(), job.Chatty)
	s.Marker = llm.TimedPrefix + s.Marker
	s.Prompt, s.ExactPrompt = job.Prompt(job.Chatty, s.Marker), hasModel
	submitted := time.Now()
	j, receipt := c.Submit(s)
	if j == nil {
		c.StopIfInconclusive(receipt.Reply)
		c.Must(check.Undecidedf(receipt.Exchange, "the submit was refused with %s", c.Got(receipt.Reply)))
	}
	// With no resume, a stream need not have what was said before it was opened.
	words := transcript{marker: s.Marker, mayJoinLate: !c.Has(job.Resume) && receipt.Opened == nil}
	r := liveRun{Client: c, job: j, timer: &wordTimer{Driver: c.Driver, t: c.T, submitted: submitted, now: received{words: words, lastText: submitted}}}
	reading, how := *c, job.Reading{SharedIDs: true}
	reading.Driver = r.timer
	if receipt.Opened != nil {
		how.Opened = new(r.timer.wrap(*receipt.Opened))
	}
	r.reader = reading.Follow(j, how)

	record := r.awaitEnd()
	c.T.Timed(rules.StepEnd, submitted)
	r.expectNoFault()
	if record.State != job.Succeeded {
		c.Must(check.Undecidedf(record.Exchange, "%s came to rest as %q", j, record.Word))
	}
	r.expectWhole(hasModel && c.Has(job.Text))
	c.T.Completed()
}

// awaitEnd reads the job's record only when its stream closes, falls silent or shows the end.
func (r liveRun) awaitEnd() job.Record {
	for closes, patience := 0, longSilence; ; {
		p := r.Wait(r.reader, patience, func(p job.Progress) bool { return len(p.Closes) > closes || r.timer.soFar().over() })
		r.expectNoFault()
		now := r.timer.soFar()
		if now.over() || p.Done {
			r.Wait(r.reader, closing, func(p job.Progress) bool { return len(p.Closes) > closes })
			return r.AtRest(r.job)
		}
		silence := time.Since(now.lastText)
		if len(p.Closes) == closes && silence < patience {
			continue
		}
		closes, patience = len(p.Closes), min(2*patience, longestSilence) // a target that is slow needs no more polls
		record := r.Read(r.job)
		r.T.Log.Supersede(record.Exchange)
		if record.State != job.Active {
			return record
		}
		if silence > r.T.Env.RunTime() {
			r.giveUp(record, now)
		}
	}
}

func (r liveRun) giveUp(record job.Record, now received) {
	if !now.hasText && r.Has(job.Text) { // or else the slowest runs would be missing from that step
		r.T.Timed(results.StepFirstText, r.timer.submitted)
	}
	r.Must(check.Undecidedf(record.Exchange, "%s is still %q, and its stream has had no text for %s; raise timeouts.run if it is slow",
		r.job, record.Word, r.T.Env.RunTime()))
}

func (r liveRun) expectNoFault() {
	if fault := r.timer.soFar().words.fault; fault != "" {
		r.FailAt(r.reader.Progress().Reply, "the stream of %s %s", r.job, fault)
	}
}

// expectWhole judges the stream of a job that has succeeded: by the model's words, or else by a replay.
func (r liveRun) expectWhole(needsWords bool) {
	// Under load a stream may be far behind its job's record.
	p := r.Wait(r.reader, r.T.Env.RunTime(), func(p job.Progress) bool {
		words := r.timer.soFar().words
		return words.whole() || words.fault != "" || !needsWords && words.last == 0 && len(p.Events) > 0
	})
	r.expectNoFault()
	switch words := r.timer.soFar().words; {
	case words.whole():
	case p.Refused():
		r.Must(check.Undecidedf(p.Reply.Exchange, "the stream of %s was refused with %s", r.job, r.Got(p.Reply)))
	case p.Connected() && p.Reply.Exchange.Err() != nil:
		r.Must(check.Undecidedf(p.Reply.Exchange, "%v", p.Reply.Exchange.Err()))
	case p.Repeated:
		r.FailAt(p.Reply, "the stream of %s has two events with the id %s", r.job, job.LastID(p.Events))
	case words.last > 0:
		r.FailAt(p.Reply, "%s has succeeded, and its stream stops at word %d of the model's %d", r.job, words.last, words.total)
	case needsWords:
		r.Undecidedf("no event of %s has the model's words; point the agent at the model, have the submit pass {{ prompt }} on, and check job.events.text", r.job)
	case len(p.Events) == 0:
		r.Undecidedf("the stream of %s has no event, so nothing of it was checked", r.job)
	case r.Has(job.Resume):
		r.Must(r.T.SetUp(func() error { // so that it is not timed
			return r.Try(func() {
				if r.Replays(r.job) {
					r.Whole(r.job, r.reader, r.Replay(r.job), "a live reader")
				}
			})
		}))
	}
}

// Events opens no further connection once all has been read.
func (w *wordTimer) Events(f *scripted.Flow, j job.Ref, after string) job.Stream {
	if w.soFar().words.whole() {
		<-f.Context().Done()
		f.Must(context.Cause(f.Context()))
	}
	return w.wrap(w.Driver.Events(f, j, after))
}
