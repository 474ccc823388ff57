package rules

import (
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
)

// StepEnd is the time that a load test records from a job's submit to its end.
const StepEnd = "time to end"

func cancelRules() []Rule {
	return []Rule{{
		ID: "job.cancel", Text: "A cancel that is accepted ends the job for good and reaches its open streams. It changes no ended job, and no other job.",
		Needs: Of("", job.Cancel),
		Cases: append([]Case{
			{"active", Of(job.Long), cancelsARunningJob},
			{"at-once", Of(job.Long), cancelsANewJob},
			{"early", Of(job.Chatty), func(c *job.Client) { cancelStopsTheWork(c, c.Start(job.Chatty)) }},
			{"midway", Of(job.Chatty), func(c *job.Client) { cancelStopsTheWork(c, midway(c, c.Start(job.Chatty))) }},
			{"paused", Of(job.Approval), cancelsAPausedJob},
			{"open-stream", Of(job.Long, job.Events), cancelReachesReaders},
			{"other-job", Of(job.Long).AtOnce(3), cancelsOnlyItsJob},
			{"earlier-job", Of(job.Long, job.Siblings), lateCancelSparesTheNextJob},
			{"race", Of(job.Quick), cancelRacesTheEnd},
		}, eachEnding("ended-", lateCancelChangesNothing, succeeded, failed, cancelled)...),
	}}
}

func expectInterrupted(c *job.Client, j *job.Job, record job.Record) {
	c.Expect(record.State != job.Succeeded,
		"the cancel of %s was accepted, and it went on to end as %q; if recipes.long ends that soon by itself, make it longer", j, record.Word)
}

func cancelsARunningJob(c *job.Client) {
	j, record := finished(c, cancelled)
	expectInterrupted(c, j, record)
}

func cancelsOnlyItsJob(c *job.Client) {
	earlier := c.Start(job.Long)
	j := c.StartIn(parentBeside(c, earlier), job.Long)
	later := c.StartIn(parentBeside(c, earlier), job.Long)
	c.Running(earlier)
	// A target with few workers keeps the other two queued, and the rule holds for those too.
	c.Within(c.T.Env.Settle(), func() bool { return !c.Read(j).Queued() && !c.Read(later).Queued() })
	stopSoon(c, j)
	c.Watch(func() {
		expectActive(c, earlier, "the cancel of "+j.String())
		expectActive(c, later, "the cancel of "+j.String())
	})
}

// stopSoon cancels a long job now or, if that is refused, once it has started. It may not be there yet, or be queued.
func stopSoon(c *job.Client, j *job.Job) job.Record {
	if !c.Cancel(j).Accepted() {
		return c.Stop(c.Running(j))
	}
	return c.Stopped(j)
}

// cancelsANewJob catches a cancel that is lost while the job is still queued.
func cancelsANewJob(c *job.Client) {
	j := c.Start(job.Long)
	record := stopSoon(c, j)
	expectInterrupted(c, j, record)
	awaitControlJob(c, job.Quick)
	c.Watch(func() { c.Unchanged(j, record, "a moment later") })
}

// cancelStopsTheWork cancels a job that would end by itself, and looks again once it would have.
func cancelStopsTheWork(c *job.Client, j *job.Job) {
	if !c.Cancel(j).Accepted() {
		c.OutlivesReaders(j, c.Read(j))
		endedTooSoon(c)
	}
	record := c.Stopped(j)
	if record.State == job.Succeeded {
		endedTooSoon(c)
	}
	written := len(logOf(c, j))
	awaitControlJob(c, job.Chatty)
	c.Watch(func() { c.Unchanged(j, record, "by the time that it would have ended by itself") })
	log := logOf(c, j)
	c.Expect(len(log)-written <= lastEvents, "%s went on to write %d more events after it had ended as %q", j, len(log)-written, record.Word)
	expectSilenceAfterEnd(c, j, record, log)
}

// endedTooSoon skips the check if that is so at every try.
func endedTooSoon(c *job.Client) {
	stop := check.Skipf("a job of recipes.chatty ends before it can be cancelled; make it last longer")
	stop.Retry = true
	c.Must(stop)
}

// expectSilenceAfterEnd demands that a log which says that its job was cancelled has next to nothing after that.
func expectSilenceAfterEnd(c *job.Client, j *job.Job, record job.Record, log []job.Event) {
	for i := len(log) - 1; i >= 0; i-- {
		if log[i].State == job.Cancelled || log[i].Named == job.Cancelled {
			c.Expect(len(log)-1-i <= lastEvents, "%s wrote %d more events after the one that says that it is %q", j, len(log)-1-i, record.Word)
			return
		}
	}
}

// midway waits for a job to have done some of its work. A busy server may be slow to begin.
func midway(c *job.Client, j *job.Job) *job.Job {
	if !c.Has(job.Resume) {
		c.AwaitStart(0, j)
		c.Pause(c.Quiet() / 20)
		return j
	}
	r := c.Follow(j, job.Reading{})
	defer r.Leave()
	worked := func(p job.Progress) bool { return len(p.Events) > lastEvents }
	if !worked(c.Wait(r, c.T.Env.Settle(), worked)) && c.Read(j).Queued() {
		c.AwaitStart(0, j)
		c.Wait(r, c.T.Env.Settle(), worked)
	}
	return j
}

func cancelsAPausedJob(c *job.Client) {
	j, paused := pausedJob(c)
	if !c.Cancel(j).Accepted() {
		c.Watch(func() { expectPaused(c, j, "a cancel that was refused") })
		if c.Has(job.Answer) {
			c.MustAnswer(j, paused, true)
			record := awaitResumed(c, j, paused)
			c.Expect(record.State != job.Cancelled, "%s refused a cancel while it waited for an answer, and once it had that, it is %q", j, record.Word)
		}
		return
	}
	record := c.Stopped(j)
	c.Expect(record.State != job.Succeeded, "%s was cancelled while it waited for an answer, and ended as %q", j, record.Word)
	c.Watch(func() { c.Unchanged(j, record, "a moment later") })
}

func cancelReachesReaders(c *job.Client) {
	reach := func(j *job.Job) {
		readers := []*job.Reader{c.Listen(j, job.Reading{}), c.Listen(j, job.Reading{})}
		if j.Recipe == job.Long {
			c.Stop(j)
		} else if !c.Cancel(j).Accepted() {
			return
		}
		c.Stopped(j)
		readersSeeTheEnd(c, j, readers, "was cancelled")
	}
	reach(c.Running(c.Start(job.Long)))
	if c.HasRecipe(job.Approval) {
		j, _ := pausedJob(c)
		reach(j)
	}
}

func lateCancelChangesNothing(c *job.Client, e ending) {
	j, _ := finished(c, e)
	record, log := readAfterEnd(c, j)
	c.Cancel(j)
	c.Watch(func() { c.Unchanged(j, record, "after a late cancel") })
	expectSameLog(c, j, log, "a late cancel")
}

func lateCancelSparesTheNextJob(c *job.Client) {
	earlier, _ := finished(c, succeeded)
	c.Cancel(earlier)
	j := c.StartIn(earlier.Parent, job.Long)
	c.Await(j, c.Quiet()/4, func(r job.Record) bool { return r.State != job.Active })
	expectActive(c, j, "a cancel of the earlier "+earlier.String()+", sent before its submit,")
	c.Cancel(earlier)
	c.Watch(func() { expectActive(c, j, "a cancel of the earlier "+earlier.String()) })
	if c.Has(job.OneAtATime) {
		refusesASecond(c, j, "after a cancel of an earlier job that had ended")
	}
}

// cancelRacesTheEnd sends cancels at about the time at which a job ends. Either may win, but only once.
func cancelRacesTheEnd(c *job.Client) {
	usual := c.T.Usual(StepEnd)
	if c.T.Stage() == nil {
		j, began := c.Start(job.Quick), time.Now()
		c.AtRest(j)
		usual = time.Since(began)
	}
	var jobs []*job.Job
	var records []job.Record
	inRounds(c, func(n int) {
		j := c.Start(job.Quick)
		c.Pause(usual * time.Duration(n) / rounds)
		var accepted [2]bool
		c.Together(len(accepted), func(c *job.Client, i int) { accepted[i] = c.Cancel(j).Accepted() })
		if accepted[0] || accepted[1] {
			c.Stopped(j)
		}
		jobs, records = append(jobs, j), append(records, c.AtRest(j))
	})
	c.Watch(func() {
		for i, j := range jobs {
			c.Unchanged(j, records[i], "a moment after cancels had raced with its end")
		}
	})
}
