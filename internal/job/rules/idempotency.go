package rules

import (
	"slices"

	"github.com/conform/conform/internal/job"
)

func idempotencyRules() []Rule {
	return []Rule{{
		ID: "job.idempotency", Text: "Copies of a submit under one key make one job, and a key names no other job.",
		Needs: Of("", job.Key),
		Cases: append([]Case{
			{"in-turn", Of(job.Long), copyOfAnActiveJob},
			{"paused", Of(job.Approval), copyOfAPausedJob},
			{"at-once", Of(job.Quick), copiesAtOnce},
			{"lost-reply", Of(job.Quick), copyAfterALostReply},
			{"distinct-keys", Of(job.Quick), nearKeysMakeTwoJobs},
			{"other-body", Of(job.Quick, job.KeyBound), keyTakesNoOtherBody},
			{"after-refusal", Of(job.Long, job.OneAtATime, job.Cancel), refusalSparesTheKey},
			{"tenants", Of(job.Quick).With(Needs{Stranger: true}), keysArePerTenant},
		}, eachEnding("after-", copyOfAnEndedJob, succeeded, failed, cancelled)...),
	}}
}

// expectSameJob sends a copy of the job's submit, which may be refused but must not give another job.
func expectSameJob(c *job.Client, j *job.Job, when string) job.Receipt {
	again, receipt := c.Insist(j.Submission, c.Quiet())
	if again != nil && again.ID != j.ID && !c.Purged(j) {
		c.Failf("%s, the key of %s gave %s", when, j, again)
	}
	return receipt
}

// neighbours is how many rows on each side of a job's are read, where a row does not say whose it is.
const neighbours = 5

// expectOnlyJob demands that the list has no other job under this one's parent, where a list can show that.
func expectOnlyJob(c *job.Client, after string, j *job.Job) {
	if !c.Has(job.List) || !c.Has(job.Siblings) {
		return
	}
	var rows []job.Row
	switch {
	case c.Has(job.OwnList):
		rows = c.Listed(j.Parent, j).Rows
	case c.T.Stage() == nil: // under load a list of all jobs is too long
		rows = c.Walk(j.Parent, 0, nil).Rows
	}
	own := slices.IndexFunc(rows, func(row job.Row) bool { return row.ID == j.ID })
	related := func(value any) bool { return j.Quoted(value) || j.Parent.Mentioned(value) }
	for i, row := range rows {
		shown := row.Data
		if own >= 0 && i != own && !related(rows[own].Data) && max(i-own, own-i) <= neighbours {
			shown = c.Driver.Get(c.Flow, job.Ref{ID: row.ID, Parent: j.Parent, Latest: row.Data}).Data
		}
		if row.ID != j.ID && (c.Has(job.OwnList) || related(shown)) {
			c.Failf("after %s the list has a job that no reply named: %s", after, c.T.Show(row.Data))
		}
	}
}

func copyOfAnActiveJob(c *job.Client) {
	j := c.Start(job.Long)
	expectSameJob(c, j, "at once")
	copyWhileUnfinished(c, c.Running(j))
	expectActive(c, j, "a copy of its submit")
}

func copyOfAPausedJob(c *job.Client) {
	j, _ := pausedJob(c)
	copyWhileUnfinished(c, j)
	expectPaused(c, j, "a copy of its submit")
}

func copyWhileUnfinished(c *job.Client, j *job.Job) {
	receipt := expectSameJob(c, j, "before the job had ended")
	expectOnlyJob(c, "a copy of a submit", j)
	if receipt.Accepted() || !c.Has(job.OneAtATime) {
		return
	}
	// A refusal may say that the key is in use. One that any key gets shows that the key was never looked at.
	_, other := c.Submit(c.Draft(j.Parent, job.Quick))
	if other.Status == receipt.Status && job.Difference(other.Body, receipt.Body) == "" {
		c.FailAt(receipt.Reply, "a copy of the submit of %s is refused as any other submit is, with %s, so its sender cannot tell that it went through", j, c.Got(receipt.Reply))
	}
}

func copyOfAnEndedJob(c *job.Client, e ending) {
	j := c.Start(e.recipe)
	_, early := c.Submit(j.Submission)
	e.reach(c, j)
	record, log := readAfterEnd(c, j)
	receipt := expectSameJob(c, j, "once the job was "+record.Word)
	if early.Accepted() && !receipt.Accepted() {
		c.Failf("a copy of the submit of %s was accepted at first, and once the job is %q it is refused with %s", j, record.Word, c.Got(receipt.Reply))
	}
	c.Watch(func() { c.Unchanged(j, record, "after a copy of its submit") })
	expectSameLog(c, j, log, "a copy of its submit")
	if !c.Has(job.Siblings) {
		return
	}
	expectOnlyJob(c, "a copy of a submit", j)
	if c.Has(job.OneAtATime) {
		Freed(c, j, "had ended when a copy of its submit came")
	} else {
		c.StartIn(j.Parent, job.Quick)
	}
	expectSameJob(c, j, "after a later job under its parent") // a server may remember only a parent's latest key
}

// race sends submissions at once, and gives the jobs of those that were accepted, each once.
func race(c *job.Client, situation string, submissions []job.Submission) (jobs []*job.Job, receipts []job.Receipt) {
	all, receipts := c.Race(situation, submissions)
	for _, j := range all {
		if j != nil && !slices.ContainsFunc(jobs, func(known *job.Job) bool { return known.ID == j.ID }) {
			jobs = append(jobs, j)
		}
	}
	return jobs, receipts
}

// noneAccepted ends the check when every racer was refused: as a failure, unless a submit by itself is refused too.
func noneAccepted(c *job.Client, recipe string, receipts []job.Receipt) {
	c.Start(recipe)
	c.StopIfInconclusive(receipts[0].Reply)
	c.FailAt(receipts[0].Reply, "each of %d submits sent at once was refused, with %s", len(receipts), c.Got(receipts[0].Reply))
}

func copiesAtOnce(c *job.Client) {
	inRounds(c, func(int) {
		s := c.Draft(c.NewParent(), job.Quick)
		jobs, receipts := race(c, "copies of a key that overlapped", slices.Repeat([]job.Submission{s}, racers))
		if len(jobs) == 0 {
			noneAccepted(c, job.Quick, receipts)
		}
		if len(jobs) > 1 {
			c.FailAt(jobs[1].Receipt.Reply, "%d copies of a key, sent at once, made %d jobs: %s and %s", racers, len(jobs), jobs[0].ID, jobs[1].ID)
		}
		finish(c, jobs[0])
		expectSameJob(c, jobs[0], "after copies that were sent at once")
		expectOnlyJob(c, "copies of a key that were sent at once", jobs[0])
	})
}

// finish waits for the end of a job that ends by itself, and counts it for a load test.
func finish(c *job.Client, j *job.Job) {
	if c.AtRest(j).State == job.Succeeded {
		c.T.Completed()
	}
}

func copyAfterALostReply(c *job.Client) {
	inRounds(c, func(n int) {
		// A long job that its key does not find holds its parent, which shows even where no list does.
		recipe, patience := job.Quick, c.T.Env.Settle()
		if n >= rounds/2 && c.T.Stage() == nil && Of(job.Long, job.OneAtATime, job.Cancel).Met(c) {
			recipe, patience = job.Long, patience/2
		}
		s := c.Draft(c.NewParent(), recipe)
		lost := s
		lost.Drop = true
		first, receipt := c.Submit(lost)
		c.T.Tried("a connection dropped before its reply", receipt.Result == job.Lost)
		if n%2 == 1 && c.T.Stage() == nil { // the first may have ended by then
			c.Pause(c.Quiet() / 2)
		}
		j, receipt := c.Insist(s, patience)
		if j == nil {
			retryRefused(c, recipe, receipt)
			return
		}
		if first != nil && first.ID != j.ID {
			c.Failf("the key of %s gave %s on a retry", first, j)
		}
		if recipe == job.Long {
			c.Stop(c.Running(j))
		}
		finish(c, j)
		expectSameJob(c, j, "after a lost reply and a retry")
		expectOnlyJob(c, "a lost reply and its retry", j)
	})
}

// retryRefused fails unless the API refuses every copy, whether or not a reply was lost.
func retryRefused(c *job.Client, recipe string, receipt job.Receipt) {
	if c.T.Stage() != nil {
		c.StopIfInconclusive(receipt.Reply)
	}
	control := c.Start(recipe)
	if recipe == job.Quick {
		c.AtRest(control)
	}
	if expectSameJob(c, control, "with no reply lost").Accepted() {
		c.FailAt(receipt.Reply, "after a lost reply, each retry is refused with %s, though other copies are accepted", c.Got(receipt.Reply))
	}
}

func nearKeysMakeTwoJobs(c *job.Client) {
	j, _ := finished(c, succeeded)
	s := j.Submission
	s.Key = job.Altered(s.Key)
	other, receipt := c.Insist(s, c.T.Env.Settle())
	if other == nil {
		c.Failf("the same submit under a new key is refused with %s", c.Got(receipt.Reply))
	}
	c.Expect(other.ID != j.ID, "two keys that differ in their last character both gave %s", j)
}

func keyTakesNoOtherBody(c *job.Client) {
	j, record := finished(c, succeeded)
	s := c.Draft(j.Parent, verboseRecipe(c))
	s.Key = j.Key
	// A parent that is freed late would refuse any submit for a moment.
	if other, receipt := c.Insist(s, c.Quiet()); other != nil {
		c.FailAt(receipt.Reply, "the contract says that a key is refused with another body, and that of %s gave %s", j, other)
	}
	c.Unchanged(j, record, "after its key came with another body")
	expectSameJob(c, j, "after it came with another body")
}

func refusalSparesTheKey(c *job.Client) {
	holder := c.Running(c.Start(job.Long))
	s := c.Draft(holder.Parent, job.Quick)
	if j, _ := c.Submit(s); j != nil {
		c.Skipf("a submit under a parent that is taken is not refused, so no key meets a refusal")
	}
	c.Stop(holder)
	j, receipt := c.Insist(s, c.T.Env.Settle())
	if j == nil {
		c.StartIn(holder.Parent, job.Quick)
		c.FailAt(receipt.Reply, "a submit was refused while its parent was taken; the parent is free now, and a retry with that key still gets %s", c.Got(receipt.Reply))
	}
	c.Expect(j.ID != holder.ID, "the key of a refused submit gives %s, which held the parent and has another key", holder)
	c.Expect(c.Within(c.T.Env.Settle(), func() bool { return c.Get(j).Accepted() }), "the key of a refused submit gives %s, which does not exist", j)
}

func keysArePerTenant(c *job.Client) {
	j, _ := finished(c, succeeded)
	stranger := asStranger(c)
	s := j.Submission
	s.Parent = stranger.NewParent()
	other, receipt := stranger.Submit(s)
	switch {
	case !c.Has(job.KeyHeader): // a key in the body may be the job's name, which only one can have
	case other == nil:
		stranger.StartIn(s.Parent, job.Quick)
		c.FailAt(receipt.Reply, "the stranger's submit is refused with %s, because the owner has used its key", c.Got(receipt.Reply))
	case other.ID == j.ID:
		// Tenants may number their jobs apart, so the stranger has to lack a job of that id, or read the owner's.
		if own := stranger.Get(other); !own.Accepted() || job.Difference(own.Data, c.Read(j).Data) == "" {
			c.FailAt(receipt.Reply, "the stranger sent the owner's key, and got the owner's %s", j)
		}
	}
	if c.Has(job.Parents) {
		if stolen, receipt := stranger.Submit(j.Submission); stolen != nil && stolen.ID == j.ID {
			c.FailAt(receipt.Reply, "the stranger sent a copy of the owner's submit, and got the owner's %s", j)
		}
	}
	expectSameJob(c, j, "after the stranger had used it too")
}
