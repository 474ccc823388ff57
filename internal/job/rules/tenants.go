package rules

import (
	"github.com/conform/conform/internal/job"
)

func tenantRules() []Rule {
	return []Rule{{
		ID: "job.tenants", Text: "A stranger can read and do nothing, through a parent of their own either, and a refused call has no effect.",
		Needs: Needs{Stranger: true},
		Cases: []Case{
			{"get", Of(job.Quick), strangerCannotRead},
			{"events", Of(job.Quick, job.Events), strangerCannotListen},
			{"list", Of(job.Quick, job.List, job.Siblings).With(Needs{Walks: true}), strangerCannotList},
			{"submit", Of(job.Quick, job.Parents), strangerCannotSubmit},
			// An API may answer a stranger's write as it would one to a job that does not exist, and that may be a
			// success. So these three judge by the effect.
			{"cancel", Of(job.Long, job.Cancel), strangerCannotCancel},
			{"answer", Of(job.Approval, job.Answer), strangerCannotAnswer},
			{"remove", Of(job.Quick, job.Remove), strangerCannotRemove},
		},
	}}
}

func asStranger(c *job.Client) *job.Client {
	if id := c.T.Env.Config.Identities[Stranger]; id != nil && id.Privileged {
		c.Skipf("identities.%s is privileged, so it may reach the owner's jobs", Stranger)
	}
	return c.As(Stranger)
}

// tryAsStranger runs a step as the stranger for each way to name the owner's job: as it is, and under the stranger's parent.
func tryAsStranger(c *job.Client, j *job.Job, step func(stranger *job.Client, target *job.Job, who string)) {
	stranger := asStranger(c)
	own := stranger.NewParent()
	if !c.Has(job.Parents) && !c.T.Env.Client.Admitted(Stranger) { // a refusal shows nothing unless the credentials work
		stranger.AtRest(stranger.StartIn(own, job.Quick))
	}
	step(stranger, j.Under(j.Parent), "the stranger")
	if c.Has(job.Parents) && c.Has(job.Siblings) {
		step(stranger, j.Under(own), "the stranger, through a parent of their own,")
	}
}

// inEachState runs steps on a job that has ended and, where there are recipes for that, on an active and a paused one.
func inEachState(c *job.Client, steps func(*job.Job, job.Record)) {
	steps(finished(c, succeeded))
	if c.T.Stage() != nil {
		return
	}
	if c.HasRecipe(job.Long) {
		j := c.Running(c.Start(job.Long))
		steps(j, c.Read(j))
	}
	if c.HasRecipe(job.Approval) && c.Has(job.Concurrency) {
		steps(pausedJob(c))
	}
}

// expectSameState demands that a job stays in its state.
func expectSameState(c *job.Client, j *job.Job, was job.Record, after string) {
	c.Watch(func() {
		switch was.State {
		case job.Active:
			expectActive(c, j, after)
		case job.Paused:
			expectPaused(c, j, after)
		default:
			c.Unchanged(j, was, "after "+after)
		}
	})
}

// expectNoLeak demands that a reply to the stranger holds nothing that only the owner sent.
func expectNoLeak(c *job.Client, j *job.Job, reply job.Reply, who string) {
	if j.Quoted(reply.Body) {
		c.FailAt(reply, "%s got the prompt of the owner's %s in the reply %s", who, j, c.Got(reply))
	}
}

func strangerCannotRead(c *job.Client) {
	inEachState(c, func(j *job.Job, _ job.Record) {
		tryAsStranger(c, j, func(stranger *job.Client, target *job.Job, who string) {
			record := stranger.Get(target)
			c.Expect(!record.Accepted(), "%s can read the owner's %s: %s", who, j, c.Got(record.Reply))
			expectNoLeak(c, j, record.Reply, who)
		})
	})
}

func strangerCannotListen(c *job.Client) {
	inEachState(c, func(j *job.Job, _ job.Record) {
		starts := []string{""}
		if c.Has(job.Resume) {
			own := c.Follow(j, job.Reading{Once: true})
			if stored := job.Stored(c.Wait(own, c.Quiet(), hasAnID).Events); len(stored) > 0 {
				starts = append(starts, stored[0].ID)
			}
			own.Leave()
		}
		tryAsStranger(c, j, func(stranger *job.Client, target *job.Job, who string) {
			for _, after := range starts {
				r := stranger.Follow(target, job.Reading{After: after, Once: true})
				if p := c.Wait(r, c.Quiet()/2, leaks); leaks(p) {
					c.FailAt(p.Reply, "%s can read the events of the owner's %s: %s", who, j, c.T.Show(p.Events[0].Data))
				}
				r.Leave()
			}
		})
	})
}

func strangerCannotList(c *job.Client) {
	// The stranger has rows on both sides of the owner's, so that their own list has later pages in either order.
	stranger := asStranger(c)
	theirs := stranger.NewParent()
	surround := func() {
		for range 2 {
			stranger.AtRest(stranger.StartIn(theirs, job.Quick))
		}
	}
	surround()
	p, jobs := fillList(c, changes)
	surround()
	hidden := func(walk job.Walk) {
		for _, j := range jobs {
			row, found := walk.Find(j)
			c.Expect(!found, "the stranger is shown the owner's %s in a list: %s", j, c.T.Show(row.Data))
		}
	}
	hidden(stranger.Walk(theirs, 0, nil))
	hidden(stranger.Walk(theirs, 1, nil))
	cursors := []any{nil}
	if next := c.Driver.List(c.Flow, p, nil, 1).Next; next != nil && next != "" {
		cursors = append(cursors, next) // a later page may be read with no look at who is asking
	}
	for _, cursor := range cursors {
		for _, parent := range []*job.Parent{p, theirs} {
			hidden(job.Walk{Rows: stranger.Driver.List(stranger.Flow, parent, cursor, 0).Rows})
		}
	}
}

func strangerCannotSubmit(c *job.Client) {
	stranger, p := asStranger(c), c.NewParent()
	stranger.NewParent() // a refusal shows nothing unless the credentials work
	if j, receipt := stranger.Submit(c.Draft(p, job.Quick)); j != nil {
		c.Failf("the stranger can submit a job under the owner's parent: %s", c.Got(receipt.Reply))
	}
	own, receipt := c.Insist(c.Draft(p, job.Quick), c.Quiet())
	if own == nil {
		c.Start(job.Quick)
		c.FailAt(receipt.Reply, "after the stranger's submit was refused, the owner's is too, with %s", c.Got(receipt.Reply))
	}
	expectOnlyJob(c, "a stranger's submit that was refused", own)
}

func strangerCannotCancel(c *job.Client) {
	inEachState(c, func(j *job.Job, was job.Record) {
		tryAsStranger(c, j, func(stranger *job.Client, target *job.Job, who string) {
			expectNoLeak(c, j, stranger.Cancel(target), who)
		})
		expectSameState(c, j, was, "the stranger's cancel")
		if c.Has(job.OneAtATime) && !was.State.Ended() {
			refusesASecond(c, j, "after a stranger's cancel")
		}
	})
}

func strangerCannotAnswer(c *job.Client) {
	j, paused := pausedJob(c)
	tryAsStranger(c, j, func(stranger *job.Client, target *job.Job, who string) {
		expectNoLeak(c, j, stranger.Answer(target, paused, true), who)
	})
	expectSameState(c, j, paused, "the stranger's answer, with the right token,")
	expectAnswerable(c, j, "the stranger's answer")
}

func strangerCannotRemove(c *job.Client) {
	inEachState(c, func(j *job.Job, was job.Record) {
		var log []job.Event
		if was.State.Ended() {
			log = logOf(c, j)
		}
		tryAsStranger(c, j, func(stranger *job.Client, target *job.Job, who string) {
			reply := stranger.Remove(target)
			expectNoLeak(c, j, reply, who)
			if Gone(c.Get(j)) {
				c.FailAt(reply, "%s asked for the removal of the owner's %s, got %d, and the job is gone", who, j, reply.Status)
			}
		})
		expectSameState(c, j, was, "the stranger's removal")
		if log != nil {
			c.Whole(j, c.Follow(j, job.Reading{}), log, "the owner after the stranger's removal")
		}
	})
}
