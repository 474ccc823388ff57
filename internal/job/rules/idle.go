package rules

import (
	"time"

	"github.com/conform/conform/internal/job"
)

func idleRules() []Rule {
	return []Rule{{
		ID: "job.idle", Text: "Time alone changes nothing: an active and a paused job keep their states, places and keys, and a reader still gets the end.",
		Cases: []Case{{"wait", Of(job.Long).With(Needs{Jobs: 2}), func(c *job.Client) {
			parts := IdleParts(c, c.T.Env.Idle())
			c.Together(len(parts), func(c *job.Client, i int) { parts[i](c) })
		}}},
	}}
}

// IdleParts are steps that each leave something alone for the wait. Run at once, they share it.
func IdleParts(c *job.Client, wait time.Duration) []func(*job.Client) {
	parts := []func(*job.Client){func(c *job.Client) { activeJobLasts(c, wait) }}
	if Of(job.Approval, job.Deny, job.Concurrency).Met(c) {
		parts = append(parts, func(c *job.Client) { pausedJobLasts(c, wait) })
	}
	return parts
}

func activeJobLasts(c *job.Client, wait time.Duration) {
	j := c.Running(c.Start(job.Long))
	var reader *job.Reader
	if c.Has(job.Events) {
		reader = c.Listen(j, job.Reading{})
	}
	c.Pause(wait)
	after := wait.String() + " with no call"
	// A job may have a limit of its own, and then fails.
	if record := c.Read(j); record.State != job.Active && record.State != job.Cancelled {
		c.T.Untested("needs recipes.long to last for timeouts.idle; after %s its job is %q", wait, record.Word)
		return
	}
	expectActive(c, j, after)
	if reader != nil && !c.Has(job.Resume) && len(reader.Progress().Closes) > 0 {
		c.Warnf("the server ended the stream of %s, which is active, within %s, and it cannot be resumed", j, wait)
		reader = nil
	}
	expectKeyAndPlace(c, j, after)
	if c.Has(job.Cancel) {
		c.Stop(j)
		if reader != nil && (c.Has(job.Resume) || c.StreamsEnd()) {
			readersSeeTheEnd(c, j, []*job.Reader{reader}, "was cancelled after "+after)
		}
	}
}

func pausedJobLasts(c *job.Client, wait time.Duration) {
	j, before := pausedJob(c)
	c.Pause(wait)
	if record := c.Read(j); record.State != job.Paused {
		c.Warnf("%s was paused, and %s later it is %q, though nobody answered it", j, wait, record.Word)
		return
	}
	expectKeyAndPlace(c, j, wait.String()+" with no call")
	if reply := c.Answer(j, before, false); !reply.Accepted() {
		c.FailAt(reply, "%s is still paused after %s, and its answer is refused with %s", j, wait, c.Got(reply))
	}
}

// expectKeyAndPlace demands that an unfinished job has its key and its place.
func expectKeyAndPlace(c *job.Client, j *job.Job, after string) {
	if c.Has(job.Key) && c.T.Env.Config.Target.Replicas == 1 {
		expectSameJob(c, j, "after "+after)
	}
	if !c.Has(job.OneAtATime) {
		return
	}
	if rival, _ := c.Submit(c.Draft(j.Parent, job.Long)); rival != nil {
		c.Expect(len(survivors(c, j, rival)) < 2, "after %s, the parent of %s took a second job beside it", after, j)
		c.Skipf("a submit under a parent that is taken is not refused, so the job cannot be followed further")
	}
}
