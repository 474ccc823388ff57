package rules

import (
	"slices"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func streamRules() []Rule {
	return []Rule{{
		ID: "job.events", Text: "Every reader gets all of a job's events and none of another's, whatever other readers do, and then the end of the stream.",
		Needs: Of("", job.Events),
		Cases: append([]Case{
			{"last-event", Of(job.Quick, job.Resume), streamEndsAfterItsLastEvent},
			{"reader-leaves", Of(job.Quick), leavingDisturbsNobody},
			{"last-reader-leaves", Of(job.Long), jobOutlivesItsReaders},
			{"sibling", Of(job.Quick, job.OwnStream).AtOnce(2), noEventOfASibling},
			{"next-job", Of(job.Quick, job.OwnStream, job.Siblings, job.Resume), noEventOfTheNextJob},
		}, eachEnding("until-", readToTheEnd, succeeded, failed, approved, denied)...),
	}}
}

// readersSeeTheEnd demands that the streams of a job that is over end, where streams do, and that they missed nothing.
func readersSeeTheEnd(c *job.Client, j *job.Job, readers []*job.Reader, how string) {
	replays := c.Replays(j)
	if !c.StreamsEnd() && !replays {
		c.Skipf("the API's streams neither end nor replay, so nothing shows what a reader should have got")
	}
	for _, r := range readers {
		if c.StreamsEnd() {
			expectClosed(c, j, r, how)
		}
		c.Opened(j, r.Progress())
	}
	if replays {
		log := c.Replay(j)
		for _, r := range readers {
			c.Whole(j, r, log, "a reader who stayed until it "+how)
		}
	}
}

// expectClosed demands that the server ends the reader's stream, after the last event that it sent on it.
func expectClosed(c *job.Client, j *job.Job, r *job.Reader, how string) {
	ended := func(p job.Progress) bool { return p.Done || slices.Contains(p.Closes, len(p.Events)) }
	if p := c.Wait(r, c.T.Env.Settle(), ended); !ended(p) {
		c.FailAt(p.Reply, "%s %s, and %s later its stream is still open, though the API ends other streams with their jobs", j, how, c.T.Env.Settle())
	}
}

// ReadsToTheEnd is the case of job.events for a reader who stays until a job of the recipe ends.
func ReadsToTheEnd(recipe string) Case {
	e, known := map[string]ending{job.Failing: failed, job.Long: cancelled, job.Approval: approved}[recipe]
	if !known {
		e, e.recipe = succeeded, recipe
	}
	return eachEnding("until-", readToTheEnd, e)[0]
}

func readToTheEnd(c *job.Client, e ending) {
	j := c.Start(e.recipe)
	r := c.Listen(j, job.Reading{})
	record := e.reach(c, j)
	readersSeeTheEnd(c, j, []*job.Reader{r}, "ended as "+record.Word)
	if c.StreamsEnd() && c.Replays(j) {
		expectClosed(c, j, c.Follow(j, job.Reading{Once: true}), "had ended as "+record.Word+" before a reader came")
	}
}

// earlyCloses counts the times that the server ended a stream that had more to come, and gives how much came after the last.
func earlyCloses(p job.Progress) (count, missed int) {
	lastID := job.LastID(p.Events)
	last := slices.IndexFunc(p.Events, func(e job.Event) bool { return e.ID == lastID })
	for _, at := range slices.Compact(slices.Clone(p.Closes)) {
		if at <= last && lastID != "" {
			count, missed = count+1, len(job.Stored(p.Events[at:last+1]))
		}
	}
	return count, missed
}

// streamEndsAfterItsLastEvent catches a stream that ends with its job, just before the last events. A server may also
// end a stream at any time and have the reader resume, so it has to happen at that place each time, in jobs of two lengths.
func streamEndsAfterItsLastEvent(c *job.Client) {
	var j *job.Job
	var p job.Progress
	endsEarly := func(e ending) bool {
		j = c.Start(e.recipe)
		r := c.Listen(j, job.Reading{})
		e.reach(c, j)
		c.Whole(j, r, c.Replay(j), "a reader from the start")
		p = r.Progress()
		count, missed := earlyCloses(p)
		return count == 1 && missed < lastEvents
	}
	longer := succeeded
	longer.recipe = verboseRecipe(c)
	if endsEarly(longer) {
		if (endsEarly(succeeded) || cancelled.possible(c) && endsEarly(cancelled)) && endsEarly(longer) {
			c.FailAt(p.Events[0].Reply, "the server ends the live stream of %s before its last event, which only a resume gives", j)
		}
		return
	}
	if count, _ := earlyCloses(p); count > 0 || !cancelled.possible(c) {
		return
	}
	for range rounds {
		if !endsEarly(cancelled) {
			return
		}
	}
	c.FailAt(p.Events[0].Reply, "at the cancel of %s, the server ends its live stream before the last event, which only a resume gives", j)
}

func leavingDisturbsNobody(c *job.Client) {
	if _, cutOff := readBeside(c, 1); !cutOff {
		return
	}
	if _, anyway := readBeside(c, 0); anyway {
		return
	}
	j, again := readBeside(c, 1)
	c.Expect(!again, "the server ends the stream of one reader of %s when another reader leaves", j)
}

// readBeside has two readers read a job to its end while others, who came before and after them, leave. It reports
// whether the server ended the stream of one who stayed.
func readBeside(c *job.Client, leavers int) (j *job.Job, cutOff bool) {
	j = c.Start(verboseRecipe(c))
	var leaving []*job.Reader
	come := func() {
		for range leavers {
			leaving = append(leaving, c.Listen(j, job.Reading{Once: true}))
		}
	}
	come()
	staying := []*job.Reader{c.Listen(j, job.Reading{}), c.Listen(j, job.Reading{})}
	come()
	for _, r := range leaving {
		c.Wait(r, c.Quiet(), hasAnEvent)
		r.Leave()
	}
	c.OutlivesReaders(j, c.AtRest(j))
	readersSeeTheEnd(c, j, staying, "ended after other readers had left")
	return j, slices.ContainsFunc(staying, func(r *job.Reader) bool {
		count, _ := earlyCloses(r.Progress())
		return count > 0
	})
}

func jobOutlivesItsReaders(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	connectAndLeave(c, j)
	c.Watch(func() { expectActive(c, j, "its only reader left") })
}

func connectAndLeave(c *job.Client, j *job.Job) {
	r := c.Listen(j, job.Reading{Once: true})
	defer r.Leave()
	c.Wait(r, c.Quiet()/4, hasAnEvent)
}

// ownEventsOnly fails if a job's reader got an event that is about another job alone, and is in that job's stream too.
func ownEventsOnly(c *job.Client, j *job.Job, got job.Progress, other *job.Job, others []job.Event) {
	for _, event := range got.Events {
		same := func(e job.Event) bool { return jsonvalue.Equal(e.Data, event.Data) }
		if other.Mentions(event.Data) && !j.Mentions(event.Data) && slices.ContainsFunc(others, same) {
			c.FailAt(event.Reply, "the stream of %s has an event of %s: %s", j, other, c.T.Show(event.Data))
		}
	}
}

func noEventOfASibling(c *job.Client) {
	one := c.Start(verboseRecipe(c))
	first := c.Listen(one, job.Reading{})
	other := c.StartIn(parentBeside(c, one), verboseRecipe(c))
	jobs, readers := []*job.Job{one, other}, []*job.Reader{first, c.Listen(other, job.Reading{})}
	got := make([]job.Progress, len(jobs))
	for i, j := range jobs {
		c.AtRest(j)
		got[i] = c.Wait(readers[i], c.Quiet(), nil)
	}
	for i, j := range jobs {
		ownEventsOnly(c, j, got[i], jobs[1-i], got[1-i].Events)
		c.Opened(j, got[i])
		if c.Replays(j) {
			c.Whole(j, readers[i], c.Replay(j), "a reader while another job ran")
		}
	}
}

// manyEvents is enough of them to tell a chatty job's from a quick one's.
const manyEvents = 20

func noEventOfTheNextJob(c *job.Client) {
	first, _ := finished(c, succeeded)
	_, alone := readAfterEnd(c, first)
	second := c.StartIn(first.Parent, verboseRecipe(c))
	c.AtRest(second)
	between := c.Replay(second)
	third := c.StartIn(first.Parent, job.Quick)
	r := c.Listen(third, job.Reading{})
	c.AtRest(third)
	got := c.Wait(r, c.Quiet(), nil)
	expectSameLog(c, first, alone, "later jobs under its parent")
	ownEventsOnly(c, third, got, second, between)
	ownEventsOnly(c, third, got, first, alone)
	if count := len(job.Stored(got.Events)); len(between) > len(alone)+manyEvents && count >= len(between)+len(alone) {
		c.FailAt(got.Reply, "a quick job has %d events, but %s, which followed one with %d under its parent, has %d", len(alone), third, len(between), count)
	}
	// A resume may look its events up by the parent, though a reading from the start does not.
	ResumeFromEach(c, third, c.Replay(third))
	ResumeFromEach(c, first, alone)
}
