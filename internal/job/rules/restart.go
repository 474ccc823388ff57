package rules

import (
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
)

func restartRules() []Rule {
	return []Rule{{
		ID: "job.restart", Text: "A restart loses nothing that was acknowledged, and leaves no job or place stuck.",
		Needs: Needs{Restart: true},
		Cases: []Case{
			{"ended", Of(job.Quick), endedJobsSurvive},
			{"active", Of(job.Chatty), activeJobEnds},
			{"paused", Of(job.Approval, job.Answer), pausedJobSurvives},
		},
	}}
}

// sentinel opens a stream that would stay open, and so shows whether a restart happened, and when. It may be nil.
func sentinel(c *job.Client) *job.Reader {
	if !Of(job.Long, job.Events, job.Concurrency).Met(c) {
		return nil
	}
	return c.Listen(c.Running(c.Start(job.Long)), job.Reading{Once: true})
}

// restart crashes the target, and waits until it answers for the job again.
func restart(c *job.Client, j *job.Job, sentinel *job.Reader) {
	breaks := c.T.Log.Breaks.Load()
	defer c.T.Log.Breaks.Store(breaks) // those were meant
	err := c.T.Hook(c.Context(), check.RestartHook, nil)
	if err != nil && !check.AsStop(err).Disturbed { // a hook that is a route of the target may die with it
		c.Must(err)
	}
	if sentinel == nil {
		c.Pause(c.Quiet())
	} else if !c.Within(c.T.Env.Settle(), func() bool { return sentinel.Progress().Done }) {
		c.T.Untested("hooks.%s had no effect that could be seen: no connection to the target broke", check.RestartHook)
	}
	c.T.Env.Client.HTTP.CloseIdleConnections()
	if within := 2 * c.T.Env.RunTime(); !c.Within(within, func() bool { return c.Driver.Answers(c.Flow, j.Ref()) }) {
		c.Undecidedf("the target did not come back within %s of its restart; raise timeouts.run if it is slow to start", within)
	}
}

func expectSurvived(c *job.Client, j *job.Job) {
	record := c.Get(j)
	c.Expect(record.Accepted(), "%s was acknowledged, and after a restart it gets %s", j, c.Got(record.Reply))
	if c.Has(job.Key) {
		expectSameJob(c, j, "after a restart")
	}
}

func endedJobsSurvive(c *job.Client) {
	var jobs []*job.Job
	var records []job.Record
	var logs [][]job.Event
	for _, e := range []ending{succeeded, failed, cancelled} {
		if e.possible(c) {
			j, record := finished(c, e)
			jobs, records, logs = append(jobs, j), append(records, record), append(logs, logOf(c, j))
		}
	}
	var removed *job.Job
	if c.Has(job.Remove) {
		removed, _ = finished(c, succeeded)
		if c.Remove(removed).Accepted() {
			awaitGone(c, removed)
		} else { // job.removal/ended reports that
			removed = nil
		}
	}
	restart(c, jobs[0], sentinel(c))
	for i, j := range jobs {
		expectSurvived(c, j)
		c.Watch(func() { c.Unchanged(j, records[i], "after a restart") })
		if logs[i] != nil {
			c.Whole(j, c.Follow(j, job.Reading{}), logs[i], "a reader after a restart")
		}
	}
	if removed != nil {
		expectGone(c, removed, "after a restart")
	}
}

func activeJobEnds(c *job.Client) {
	var holder *job.Job
	if Of(job.Long, job.OneAtATime, job.Concurrency).Met(c) {
		holder = c.Running(c.Start(job.Long))
	}
	open := sentinel(c)
	j := c.Start(job.Chatty)
	var before []job.Event
	if c.Has(job.Resume) {
		r := c.Follow(j, job.Reading{Once: true})
		c.Wait(r, c.Quiet(), func(p job.Progress) bool { return len(p.Events) > lastEvents })
		before = r.Leave().Events
	}
	if c.Read(j).State != job.Active {
		c.Skipf("a job of recipes.chatty ends before the target can be restarted; make it last longer")
	}
	restart(c, j, open)
	expectSurvived(c, j)
	if holder != nil && c.Read(holder).State == job.Active {
		expectHeldUntilEnd(c, holder, "after a restart")
	}
	record, ended := c.Await(j, c.T.Env.RunTime(), func(r job.Record) bool { return r.State != job.Active })
	c.Expect(ended, "%s was active at a restart, and %s later it has neither gone on to its end nor failed: it is %q", j, c.T.Env.RunTime(), record.Word)
	log := logOf(c, j)
	problem := job.Mismatch(before, log, "", true)
	c.Expect(problem == "" || c.Evicted(j, job.FirstID(before), log), "of the events that a reader of %s got before a restart, %s", j, problem)
	if c.Has(job.OneAtATime) && record.State.Ended() {
		Freed(c, j, "ended after a restart")
	}
}

func pausedJobSurvives(c *job.Client) {
	j, _ := pausedJob(c)
	restart(c, j, sentinel(c))
	expectSurvived(c, j)
	record := c.AtRest(j)
	if record.State.Ended() { // which is how some servers deal with all that was unfinished
		c.Expect(record.State != job.Succeeded, "%s waited for an answer, and after a restart it is %q, though it got none", j, record.Word)
		return
	}
	if c.Has(job.OneAtATime) && !refusesASecond(c, j, "while a job waited for an answer after a restart") {
		return
	}
	reply := c.Answer(j, record, true)
	c.Expect(reply.Accepted(), "%s is still paused after a restart, and refuses its answer with %s", j, c.Got(reply))
	awaitResumed(c, j, record)
}

// Restart crashes the target, and waits until it is back.
func Restart(c *job.Client) {
	j, _ := finished(c, succeeded)
	restart(c, j, sentinel(c))
}
