package rules

import (
	"slices"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/wire/exchange"
)

func answerRules() []Rule {
	return []Rule{{
		ID: "job.answer", Text: "A paused job takes one answer, with its own token. A wrong, spent or late one is refused, and changes nothing.",
		Needs: Of(job.Approval, job.Answer),
		Cases: []Case{
			{"wrong-token", Of("", job.Token), wrongTokenIsRefused},
			{"other-token", Of("", job.Token).AtOnce(2), tokenIsPerJob},
			{"earlier-token", Of("", job.Token, job.Siblings), tokenIsNotInherited},
			{"spent-token", Needs{}, spentTokenIsRefused},
			{"race", Of("", job.OneAnswer), oneAnswerWins},
			{"after-cancel", Of("", job.Cancel), lateAnswerRevivesNothing},
			{"cancel-race", Of("", job.Cancel), answerRacesACancel},
		},
	}}
}

// maxPauses is how often a job may pause again before it is given up.
const maxPauses = 5

func pausedJob(c *job.Client) (*job.Job, job.Record) {
	j := c.Start(job.Approval)
	return j, c.Reach(j, job.Paused)
}

func forge(c *job.Client, j *job.Job, paused job.Record, approve bool) job.Reply {
	return c.Driver.Answer(c.Flow, j.Ref(), job.Decision{Approve: approve, Record: paused.Data, Forged: true})
}

// awaitResumed waits until a job that took an answer has ended, or paused anew.
func awaitResumed(c *job.Client, j *job.Job, paused job.Record) job.Record {
	record, moved := c.Await(j, c.AnswerTime(), func(r job.Record) bool { return r.State != job.Paused || r.Token != paused.Token })
	if !moved && (c.Has(job.Token) || job.Difference(paused.Data, record.Data) == "") {
		c.Failf("%s took an answer, and %s later it still waits for one", j, c.AnswerTime())
	}
	return c.AtRest(j)
}

// answerAll answers each pause of a job, until it ends.
func answerAll(c *job.Client, j *job.Job, approve bool) job.Record {
	record := c.Reach(j, job.Paused)
	for pauses := 0; record.State == job.Paused; pauses++ {
		if pauses == maxPauses {
			c.Undecidedf("%s of recipes.approval still pauses after %d answers; it has to end", j, maxPauses)
		}
		c.MustAnswer(j, record, approve)
		record = awaitResumed(c, j, record)
	}
	return record
}

// expectAnswerable demands that a job takes its own token, unless no job does.
func expectAnswerable(c *job.Client, j *job.Job, after string) {
	if reply := c.Answer(j, c.Read(j), true); !reply.Accepted() {
		control, record := pausedJob(c)
		c.MustAnswer(control, record, true)
		c.FailAt(reply, "after %s, %s refuses its own token with %s", after, j, c.Got(reply))
	}
}

func wrongTokenIsRefused(c *job.Client) {
	j, paused := pausedJob(c)
	for _, approve := range []bool{true, false} {
		reply := forge(c, j, paused, approve)
		c.Expect(!reply.Accepted(), "an answer to %s with a wrong token was accepted with %s", j, c.Got(reply))
	}
	c.Watch(func() { expectPaused(c, j, "answers with a wrong token, which were refused,") })
	expectAnswerable(c, j, "answers with a wrong token")
}

// twoTokens skips the check where the token is, say, a count of the job's pauses.
func twoTokens(c *job.Client, one, other job.Record) {
	if one.Token == other.Token {
		c.Skipf("two jobs have the same token, so it cannot tell them apart")
	}
}

func tokenIsPerJob(c *job.Client) {
	other, theirs := pausedJob(c)
	j := c.StartIn(parentBeside(c, other), job.Approval)
	own := c.Reach(j, job.Paused)
	twoTokens(c, own, theirs)
	reply := c.Driver.Answer(c.Flow, j.Ref(), job.Decision{Approve: true, Record: theirs.Data, Borrowed: true})
	c.Expect(!reply.Accepted(), "an answer to %s with the token of %s was accepted with %s", j, other, c.Got(reply))
	c.Watch(func() {
		expectPaused(c, j, "it refused the token of another job")
		expectPaused(c, other, "its token was refused for another job")
	})
	own = c.Read(j)
	expectAnswerable(c, j, "an answer with the token of another job")
	awaitResumed(c, j, own)
	expectPaused(c, other, "the answer to "+j.String())
}

func tokenIsNotInherited(c *job.Client) {
	earlier, spent := pausedJob(c)
	answerAll(c, earlier, true)
	j := c.StartIn(earlier.Parent, job.Approval)
	twoTokens(c, c.Reach(j, job.Paused), spent)
	reply := c.Driver.Answer(c.Flow, j.Ref(), job.Decision{Approve: true, Record: spent.Data, Borrowed: true})
	c.Expect(!reply.Accepted(), "%s took an answer with the spent token of the earlier %s: %s", j, earlier, c.Got(reply))
	c.Answer(earlier, spent, true)
	c.Watch(func() { expectPaused(c, j, "a late answer to the earlier "+earlier.String()) })
}

func spentTokenIsRefused(c *job.Client) {
	for _, approve := range []bool{true, false} {
		j, paused := pausedJob(c)
		c.MustAnswer(j, paused, approve)
		// The same answer again may be taken for a retry, so the other one is sent. With no token, either could be for a later pause.
		if c.Has(job.Token) {
			reply := c.Answer(j, paused, !approve)
			c.Expect(!reply.Accepted(), "%s took a second answer with a token that was spent: %s", j, c.Got(reply))
		}
		record := awaitResumed(c, j, paused)
		if !record.State.Ended() && !c.Has(job.Token) {
			c.Skipf("the job pauses again, and an answer has no token that says which pause it is for")
		}
		reply := c.Answer(j, paused, !approve)
		c.Expect(!reply.Accepted(), "%s, which is %q, took an answer with a token that was spent: %s", j, record.Word, c.Got(reply))
		c.Answer(j, paused, approve)
		expectSameState(c, j, record, "an answer with a spent token")
		if !c.Has(job.Deny) || !record.State.Ended() {
			return
		}
	}
}

func oneAnswerWins(c *job.Client) {
	inRounds(c, func(int) {
		j, paused := pausedJob(c)
		replies, exchanges := make([]job.Reply, racers), make([]*exchange.Reply, racers)
		c.Together(racers, func(c *job.Client, i int) {
			replies[i] = c.Answer(j, paused, i%2 == 0)
			exchanges[i] = replies[i].Reply
		})
		c.T.Tried("a race whose requests overlapped", exchange.Overlap(exchanges))
		var winners []int
		for i, reply := range replies {
			if reply.Accepted() {
				winners = append(winners, i)
			}
		}
		if len(winners) == 0 {
			control, record := pausedJob(c)
			c.MustAnswer(control, record, true)
			c.FailAt(replies[0], "each of %d answers to %s, sent at once, was refused with %s", racers, j, c.Got(replies[0]))
		}
		first := winners[0]
		disagree := c.Has(job.Deny) && slices.ContainsFunc(winners, func(i int) bool { return i%2 != first%2 })
		// Several of the same answer may be taken for retries, but then so is one more.
		if len(winners) > 1 && (disagree || !c.Answer(j, paused, first%2 == 0).Accepted()) {
			c.FailAt(replies[winners[1]], "of %d answers to %s that were sent at once, %d were accepted", racers, j, len(winners))
		}
		if awaitResumed(c, j, paused).State == job.Paused {
			answerAll(c, j, true)
		}
	})
}

func lateAnswerRevivesNothing(c *job.Client) {
	j, paused := pausedJob(c)
	cancelledInPause.reach(c, j)
	record, log := readAfterEnd(c, j)
	reply := c.Answer(j, paused, true)
	c.Watch(func() { c.Unchanged(j, record, "after a late answer") })
	expectSameLog(c, j, log, "a late answer")
	if reply.Accepted() {
		c.Warnf("an answer to a job that was cancelled has no effect, but is accepted with %d", reply.Status)
	}
}

func answerRacesACancel(c *job.Client) {
	var jobs []*job.Job
	var records []job.Record
	inRounds(c, func(int) {
		j, paused := pausedJob(c)
		var cancel job.Reply
		c.Together(2, func(c *job.Client, i int) {
			if i == 0 {
				cancel = c.Cancel(j)
			} else {
				c.Answer(j, paused, true)
			}
		})
		if cancel.Accepted() {
			jobs, records = append(jobs, j), append(records, c.Stopped(j))
		} else if awaitResumed(c, j, paused).State == job.Paused {
			answerAll(c, j, true)
		}
	})
	if len(jobs) == 0 && c.T.Stage() == nil {
		c.Skipf("no cancel that raced with an answer was accepted")
	}
	c.Watch(func() {
		for i, j := range jobs {
			c.Unchanged(j, records[i], "a moment after a cancel had raced with an answer")
		}
	})
}
