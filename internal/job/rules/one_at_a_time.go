package rules

import (
	"slices"

	"github.com/conform/conform/internal/job"
)

func oneAtATimeRules() []Rule {
	pastEarlier := eachEnding("held-past-", heldPastAnEarlierJob, succeeded, cancelled, approved)
	for i := range pastEarlier {
		pastEarlier[i].Needs = pastEarlier[i].Needs.With(Of(job.Long, job.Siblings))
	}
	return []Rule{{
		ID: "job.one-at-a-time", Text: "A parent has one active job at most. Every kind of ending frees its place, and nothing else does.",
		Needs: Of("", job.OneAtATime),
		Cases: slices.Concat([]Case{
			{"race", Of(job.Long), oneWinner},
			{"held-active", Of(job.Long), heldWhileActive},
			{"held-paused", Of(job.Approval), heldWhilePaused},
			{"held-past-cancelled-work", Of(job.Long, job.Siblings, job.Cancel).With(Of(job.Chatty)).AtOnce(2), heldPastACancelledJob},
			{"held-while-stopping", Of(job.Long, job.Cancel), heldUntilStopped},
			{"other-parent", Of(job.Long).AtOnce(2), placeIsPerParent},
			{"freed-removed", Of(job.Long, job.Remove, job.Siblings), freedByRemoval},
			{"freed-cancelled-at-once", Of(job.Long, job.Cancel), freedByAnEarlyCancel},
		}, eachEnding("freed-", freedByEnding, succeeded, failed, cancelled, cancelledInPause, approved, denied), pastEarlier),
	}}
}

// unfinished are those of the jobs that are active or paused. They are read in order and then once more, so that
// any two that are left were so at one moment.
func unfinished(c *job.Client, jobs ...*job.Job) []*job.Job {
	jobs = slices.Clone(jobs)
	for range 2 {
		jobs = slices.DeleteFunc(jobs, func(j *job.Job) bool { return c.Read(j).State.Ended() })
	}
	return jobs
}

// survivors is unfinished, for a server that takes every job: it may end the old one for the new, or keep the new one
// queued behind the old.
func survivors(c *job.Client, jobs ...*job.Job) (left []*job.Job) {
	c.Within(c.Quiet(), func() bool {
		left = unfinished(c, jobs...)
		return len(left) <= 1
	})
	if len(left) <= 1 {
		return left
	}
	c.AwaitStart(0, left...)
	var started []*job.Job
	c.Within(c.T.Env.Settle()/2, func() bool {
		started = slices.DeleteFunc(slices.Clone(left), func(j *job.Job) bool { return c.Read(j).Queued() })
		return len(started) > 1
	})
	if len(started) == 1 {
		return started
	}
	return left
}

// refusesASecond demands that a second job does not become active beside the holder, and reports whether it was refused.
func refusesASecond(c *job.Client, holder *job.Job, when string) bool {
	second, receipt := c.Submit(c.Draft(holder.Parent, endlessRecipe(c)))
	if second == nil {
		return true
	}
	if left := survivors(c, holder, second); len(left) > 1 {
		c.FailAt(receipt.Reply, "%s, a second job was accepted under its parent: %s and %s are both unfinished", when, holder.ID, second.ID)
	}
	if c.Read(holder).State == job.Succeeded {
		c.Retryf("%s of recipes.%s ended by itself; it has to keep going", holder, holder.Recipe)
	}
	return false
}

// expectHeld is refusesASecond, for a check that cannot go on once the holder has made way.
func expectHeld(c *job.Client, holder *job.Job, when string) {
	if !refusesASecond(c, holder, when) {
		c.Skipf("the API takes a second job, and queues it or ends the first, so no submit is ever refused")
	}
}

// endlessRecipe is a recipe whose job does not end by itself.
func endlessRecipe(c *job.Client) string {
	if c.HasRecipe(job.Long) {
		return job.Long
	}
	return job.Approval
}

func oneWinner(c *job.Client) {
	inRounds(c, func(n int) {
		p := c.NewParent()
		used := n%2 == 1 && c.Has(job.Siblings) // a place that has been used may be kept in another way than a new one
		if used {
			finish(c, c.StartIn(p, job.Quick))
		}
		var jobs []*job.Job
		var receipts []job.Receipt
		c.Within(c.T.Env.Settle(), func() bool {
			submissions := make([]job.Submission, racers)
			for i := range submissions {
				submissions[i] = c.Draft(p, job.Long)
			}
			jobs, receipts = race(c, "a race whose requests overlapped", submissions)
			return len(jobs) > 0 || !used && c.Has(job.Parents)
		})
		if len(jobs) == 0 {
			noneAccepted(c, job.Long, receipts)
		}
		if left := survivors(c, jobs...); len(left) > 1 {
			c.FailAt(left[1].Receipt.Reply, "of %d submits sent at once under one parent, %d made jobs that are active together", racers, len(left))
		}
		if len(jobs) == 1 && refusesASecond(c, jobs[0], "once a race for the place was over") && !used {
			expectOnlyJob(c, "submits that were refused", jobs[0])
		}
		if c.Has(job.Cancel) {
			c.Cancel(jobs[0])
		}
	})
}

func heldWhileActive(c *job.Client) {
	j := c.Start(job.Long)
	expectHeld(c, j, "just after a submit")
	expectHeld(c, c.Running(j), "after a submit that was refused")
	if c.Has(job.Key) {
		c.Submit(j.Submission)
		expectHeld(c, j, "after a copy of the active job's submit")
	}
	if c.Has(job.Events) {
		connectAndLeave(c, j)
	}
	c.Pause(c.Quiet())
	expectActive(c, j, "submits that were refused")
	expectHeld(c, j, "after the active job had run a while, and a reader had come and gone")
}

func heldWhilePaused(c *job.Client) {
	j, paused := pausedJob(c)
	expectHeld(c, j, "while a job waited for an answer")
	c.Pause(c.Quiet() / 4)
	if c.Has(job.Token) && forge(c, j, paused, true).Accepted() {
		return
	}
	expectHeld(c, j, "after a job had waited a while for a right answer")
	if c.Has(job.Answer) && c.Answer(j, paused, true).Accepted() {
		expectHeldUntilEnd(c, j, "after an answer had let a job go on")
	}
}

// expectHeldUntilEnd is expectHeld for a job that is about to end, and so may rightly have freed its place.
func expectHeldUntilEnd(c *job.Client, j *job.Job, when string) {
	second, receipt := c.Submit(c.Draft(j.Parent, endlessRecipe(c)))
	if second == nil || len(unfinished(c, j, second)) <= 1 {
		return
	}
	if c.Has(job.Concurrency) { // a server that ends the old job for a new one has both for a moment
		expectHeld(c, c.Running(c.Start(endlessRecipe(c))), "while a job was active")
	}
	c.FailAt(receipt.Reply, "%s, a second job was accepted under its parent before it had ended: %s and %s were both unfinished", when, j.ID, second.ID)
}

func heldUntilStopped(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	if !c.Cancel(j).Accepted() {
		c.Stop(j)
	}
	expectHeldUntilEnd(c, j, "after the cancel of a job")
}

// heldPastAnEarlierJob does to an ended job all that frees a place when it is done to the active one.
func heldPastAnEarlierJob(c *job.Client, e ending) {
	earlier := c.Start(e.recipe)
	var paused job.Record
	if e.recipe == job.Approval {
		paused = c.Reach(earlier, job.Paused)
	}
	e.reach(c, earlier)
	j := c.Running(c.StartIn(earlier.Parent, job.Long))
	expectHeld(c, j, "while the second job of a parent was active")
	if c.Has(job.Cancel) {
		c.Cancel(earlier)
		expectActive(c, j, "a cancel of an earlier job")
		expectHeld(c, j, "after a cancel of an earlier job that had ended")
	}
	if paused.State == job.Paused {
		c.Answer(earlier, paused, !c.Has(job.Deny))
		expectHeld(c, j, "after a late answer to an earlier job")
	}
	if c.Has(job.Key) {
		c.Submit(earlier.Submission)
		expectHeld(c, j, "after a copy of an earlier job's submit")
	}
	if c.Has(job.Remove) {
		c.Remove(earlier)
		expectHeld(c, j, "after the removal of an earlier job")
	}
}

// heldPastACancelledJob catches a worker that frees the place again when its cancelled job would have ended.
func heldPastACancelledJob(c *job.Client) {
	earlier := c.Start(job.Chatty)
	midway(c, earlier)
	c.Cancel(earlier)
	c.AtRest(earlier)
	j := c.Running(c.StartIn(earlier.Parent, job.Long))
	awaitControlJob(c, job.Chatty)
	if c.Read(j).State == job.Succeeded {
		c.Skipf("recipes.long ends sooner than recipes.chatty")
	}
	expectHeld(c, j, "by the time that an earlier, cancelled job would have ended")
}

func placeIsPerParent(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	if other, receipt := c.Insist(c.Draft(c.NewParent(), job.Quick), c.T.Env.Settle()); other == nil {
		c.StopIfInconclusive(receipt.Reply)
		c.Failf("while %s is active, a submit under another parent is refused with %s", j, c.Got(receipt.Reply))
	}
	expectActive(c, j, "a submit under another parent")
}

// Freed demands that the job's parent takes a job again.
func Freed(c *job.Client, j *job.Job, how string) {
	var receipt job.Receipt
	c.Within(c.T.Env.Settle(), func() bool {
		_, receipt = c.Submit(c.Draft(j.Parent, job.Quick))
		return receipt.Accepted()
	})
	c.Expect(receipt.Accepted(), "%s %s, and %s later its parent still refuses a job with %s", j, how, c.T.Env.Settle(), c.Got(receipt.Reply))
}

func freedByEnding(c *job.Client, e ending) {
	j, record := finished(c, e)
	Freed(c, j, "ended as "+record.Word)
}

func freedByAnEarlyCancel(c *job.Client) {
	j := c.Start(job.Long)
	stopSoon(c, j)
	Freed(c, j, "was cancelled as soon as it was submitted")
}

func freedByRemoval(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	if !c.Remove(j).Accepted() {
		expectHeld(c, j, "after a removal that was refused")
		return
	}
	Freed(c, j, "was removed while it was active")
}
