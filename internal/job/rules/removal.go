package rules

import (
	"regexp"

	"github.com/conform/conform/internal/job"
)

func removalRules() []Rule {
	return []Rule{{
		ID: "job.removal", Text: "A removal that is accepted is final, for the job's events and its row too, and touches no other job.",
		Needs: Of("", job.Remove),
		Cases: []Case{
			{"ended", Of(job.Quick), removesAnEndedJob},
			{"active", Of(job.Long), removesAnActiveJob},
			{"midway", Of(job.Chatty), removalOutlastsTheWork},
			{"paused", Of(job.Approval), removesAPausedJob},
			{"sibling", Of(job.Quick, job.Siblings), removalSparesSiblings},
		},
	}}
}

// tombstone finds the state of a record that is kept to say that its job was removed.
var tombstone = regexp.MustCompile(`(?i)(^|:")(deleted|removed|archived|purged)("|$)`)

// Gone reports whether a read shows that its job has been removed.
func Gone(record job.Record) bool { return !record.Accepted() || tombstone.MatchString(record.Word) }

// awaitGone waits until a job whose removal was accepted can no longer be read.
func awaitGone(c *job.Client, j *job.Job) {
	var record job.Record
	if !c.Within(c.T.Env.Settle(), func() bool {
		record = c.Get(j)
		return Gone(record)
	}) {
		c.Failf("the removal of %s was accepted, and %s later it can still be read, as %q", j, c.T.Env.Settle(), record.Word)
	}
}

// expectGone demands that nothing of a removed job can be read, now or in a moment.
func expectGone(c *job.Client, j *job.Job, when string) {
	c.Watch(func() {
		record := c.Get(j)
		c.Expect(Gone(record), "%s was removed, and %s it is back, as %q", j, when, record.Word)
	})
	if c.Has(job.List) {
		c.Expect(unlisted(c, j), "%s was removed, and %s later the list still has it", j, c.T.Env.Settle())
	}
}

// expectNoEvents demands that a removed job's stream gives no stored event, from its start or from an id.
func expectNoEvents(c *job.Client, j *job.Job, after ...string) {
	if !c.Has(job.Events) {
		return
	}
	for _, id := range append(after, "") {
		var p job.Progress
		c.Within(c.Quiet(), func() bool { // they may go a moment after the record
			r := c.Follow(j, job.Reading{After: id, Once: true})
			defer r.Leave()
			p = c.Wait(r, c.Quiet()/2, leaks)
			return !leaks(p)
		})
		if leaks(p) {
			c.FailAt(p.Reply, "%s was removed, and its events can still be read: %s", j, c.T.Show(p.Events[0].Data))
		}
	}
}

// leaks reports whether a stream that should be refused gave more than one event that may say so.
func leaks(p job.Progress) bool { return len(p.Events) > 1 || hasAnID(p) }

func removesAnEndedJob(c *job.Client) {
	j, _ := finished(c, succeeded)
	var ids []string
	if log := logOf(c, j); len(log) > 0 {
		ids = append(ids, log[0].ID)
	}
	if c.Has(job.List) {
		c.Driver.List(c.Flow, j.Parent, nil, 0) // so that a cache has the row
	}
	if reply := c.Remove(j); !reply.Accepted() {
		c.Undecidedf("job.remove of the ended %s was refused with %s; check its values", j, c.Got(reply))
	}
	awaitGone(c, j)
	expectNoEvents(c, j, ids...)
	c.Remove(j)
	if c.Has(job.Cancel) {
		c.Cancel(j)
	}
	// Only a key in a header is sure not to be the job's id, under which a copy would rightly make it anew.
	if c.Has(job.KeyHeader) && c.Has(job.Siblings) {
		c.Submit(j.Submission)
	}
	expectGone(c, j, "after more calls about it")
}

func removesAnActiveJob(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	var r *job.Reader
	if c.Has(job.Events) {
		r = c.Listen(j, job.Reading{Once: true})
	}
	if !c.Remove(j).Accepted() {
		c.Watch(func() { expectActive(c, j, "a removal that was refused") })
		return
	}
	awaitGone(c, j)
	expectGone(c, j, "a moment later")
	if r == nil {
		return
	}
	before := len(r.Progress().Events)
	writesOn := func(p job.Progress) bool { return len(job.Stored(p.Events[before:])) > lastEvents }
	if p := c.Wait(r, c.Quiet(), writesOn); writesOn(p) {
		c.FailAt(p.Reply, "%s was removed, and goes on writing to a stream that was open: %s", j, c.T.Show(p.Events[len(p.Events)-1].Data))
	}
	if c.StreamsEnd() {
		expectClosed(c, j, r, "was removed")
	}
	expectNoEvents(c, j)
}

// removalOutlastsTheWork looks again once the removed job would have ended, and written its result.
func removalOutlastsTheWork(c *job.Client) {
	var removed []*job.Job
	for _, wait := range []bool{false, true} {
		j := c.Start(job.Chatty)
		if wait {
			midway(c, j)
		}
		if c.Read(j).State == job.Active && c.Remove(j).Accepted() {
			awaitGone(c, j)
			removed = append(removed, j)
		} else {
			c.AtRest(j)
		}
	}
	if len(removed) == 0 {
		c.Skipf("the API refuses to remove an active job, or recipes.chatty ends too soon for that")
	}
	awaitControlJob(c, job.Chatty)
	for _, j := range removed {
		expectGone(c, j, "by the time that it would have ended")
		expectNoEvents(c, j)
	}
}

func removesAPausedJob(c *job.Client) {
	j, paused := pausedJob(c)
	if !c.Remove(j).Accepted() {
		c.Watch(func() { expectPaused(c, j, "a removal that was refused") })
		return
	}
	awaitGone(c, j)
	if c.Has(job.Answer) {
		c.Answer(j, paused, true)
	}
	expectGone(c, j, "after a late answer")
	if c.Has(job.OneAtATime) && c.Has(job.Siblings) {
		Freed(c, j, "was removed while it was paused")
	}
}

func removalSparesSiblings(c *job.Client) {
	kept, record := finished(c, succeeded)
	log := logOf(c, kept)
	j := c.StartIn(kept.Parent, job.Quick)
	c.AtRest(j)
	var going *job.Job
	if c.HasRecipe(job.Long) {
		going = c.Running(c.StartIn(kept.Parent, job.Long))
	}
	if reply := c.Remove(j); !reply.Accepted() {
		c.Skipf("the API refuses to remove a job while its parent has an active one (%d)", reply.Status)
	}
	awaitGone(c, j)
	c.Watch(func() {
		c.Unchanged(kept, record, "after the removal of "+j.String())
		if going != nil {
			expectActive(c, going, "the removal of the earlier "+j.String())
		}
	})
	if log != nil && c.Has(job.OwnStream) {
		c.Whole(kept, c.Follow(kept, job.Reading{}), log, "a reader after the removal of another job")
	}
}
