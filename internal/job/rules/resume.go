package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/job"
)

func resumeRules() []Rule {
	return []Rule{{
		ID: "job.resume", Text: "Resuming from any event's id gives exactly the later events, with none lost, repeated or changed.",
		Needs: Of("", job.Resume),
		Cases: []Case{
			{"every-id", Of(job.Quick), resumesFromEveryID},
			{"live", Of(job.Quick), resumesWhileWritten},
			{"replay-to-live", Of(job.Quick), joinsWhileWritten},
			{"last-event", Of(job.Quick), resumeFromTheLastEventEnds},
			{"paused", Of(job.Approval, job.Answer), resumesAcrossAPause},
			{"cancelled", Of(job.Long, job.Cancel), resumesAcrossACancel},
		},
	}}
}

// everyID is the number of events up to which a stream is resumed from each. It lies past the step from 99 to 100.
const everyID = 130

// resumable is Replay, for a job that must have events to resume between.
func resumable(c *job.Client, j *job.Job) []job.Event {
	log := c.Replay(j)
	if len(log) < 2 {
		c.Skipf("a job of recipes.%s has %d events with ids, too few to resume between", j.Recipe, len(log))
	}
	return log
}

func resumesFromEveryID(c *job.Client) {
	j := c.Start(verboseRecipe(c))
	c.AtRest(j)
	ResumeFromEach(c, j, resumable(c, j))
}

// ResumeFromEach demands that a resume from each id of a log gives just the later events.
func ResumeFromEach(c *job.Client, j *job.Job, log []job.Event) {
	for i, event := range log[:max(len(log)-1, 0)] {
		chosen := i < everyID || i >= len(log)-lastEvents || c.T.Choose(len(log)) < manyEvents
		if chosen {
			c.Whole(j, c.Follow(j, job.Reading{After: event.ID}), log, "a resume from event "+event.ID)
		}
	}
}

// Resumes is the rule's cases for the start, the middle and the end of a stream, on one job of the recipe.
func Resumes(recipe string) Case {
	return Case{recipe, Of(recipe, job.Resume), func(c *job.Client) {
		j, log, _ := readWithCuts(c, recipe)
		ResumeFromEach(c, j, log)
		resumeFromTheLast(c, j, log)
	}}
}

func resumesWhileWritten(c *job.Client) {
	if j, _, live := readWithCuts(c, verboseRecipe(c)); !live && c.T.Stage() == nil {
		c.T.Untested("a job of recipes.%s ends before its stream can be cut; give a recipes.chatty that lasts a second", j.Recipe)
	}
}

// readWithCuts gives a job that has ended, with its log, and reports whether a reader was cut while it was active.
func readWithCuts(c *job.Client, recipe string) (*job.Job, []job.Event, bool) {
	j, began := c.Start(recipe), time.Now()
	readers := []*job.Reader{c.Follow(j, job.Reading{Opened: j.Receipt.Opened, Cut: func() int { return 1 + c.T.Choose(12) }})}
	if c.T.Stage() == nil {
		readers = append(readers, c.Follow(j, job.Reading{Cut: func() int { return 1 }}))
	}
	awaitFirstID(c, j, readers[0])
	cut := c.Wait(readers[len(readers)-1], c.T.Env.Settle(), func(p job.Progress) bool { return p.Cuts > 0 }).Cuts > 0
	live := cut && c.Read(j).State == job.Active
	c.T.Tried(probe.CutWhileWritten, live)
	finish(c, j)
	c.T.Timed(StepEnd, began)
	if !live {
		c.OutlivesReaders(j, c.Read(j))
	}
	log := resumable(c, j)
	for _, r := range readers {
		c.Whole(j, r, log, "a reader who resumes after each cut")
	}
	return j, log, live
}

// awaitFirstID allows for a job that is slow to start, and has no event until then.
func awaitFirstID(c *job.Client, j *job.Job, r *job.Reader) {
	if !hasAnID(c.Wait(r, c.T.Env.Settle(), hasAnID)) && c.Read(j).Queued() {
		c.AwaitStart(0, j)
	}
}

// joiners is how many readers join one job's stream, one after another.
const joiners = 16

// joinsWhileWritten has readers go from stored events to new ones, which is where a server loses or repeats those
// that are written in between. Half start at the beginning, and half a little behind the newest event.
func joinsWhileWritten(c *job.Client) {
	j := c.Start(verboseRecipe(c))
	lead := c.Follow(j, job.Reading{})
	awaitFirstID(c, j, lead)
	var readers []*job.Reader
	for seen := 0; len(readers) < joiners; {
		stored := job.Stored(c.Wait(lead, c.T.Env.Settle(), func(p job.Progress) bool { return len(job.Stored(p.Events)) > seen }).Events)
		if len(stored) <= seen {
			break
		}
		seen = len(stored) + len(readers)/2
		readers = append(readers, c.Follow(j, job.Reading{}), c.Follow(j, job.Reading{After: stored[max(len(stored)-3, 0)].ID}))
		if c.Read(j).State != job.Active {
			break
		}
	}
	c.AtRest(j)
	log := resumable(c, j)
	for _, r := range append(readers, lead) {
		c.Whole(j, r, log, "a reader who joined in the middle")
	}
	if len(readers) <= 2 && c.T.Stage() == nil {
		c.T.Untested("a job of recipes.%s ends before a reader can join it; give a recipes.chatty that lasts a second", j.Recipe)
	}
}

func resumeFromTheLastEventEnds(c *job.Client) {
	if c.Has(job.OwnStream) && !c.StreamsEnd() {
		c.Warnf("the stream of a job that has ended stays open, so only its events can tell a reader to stop")
	}
	for _, e := range []ending{succeeded, failed, cancelled} {
		if e.possible(c) {
			j, _ := finished(c, e)
			resumeFromTheLast(c, j, c.Replay(j))
		}
	}
}

func resumeFromTheLast(c *job.Client, j *job.Job, log []job.Event) {
	if len(log) == 0 {
		return
	}
	patience := c.Quiet()
	if c.StreamsEnd() {
		patience = c.T.Env.Settle()
	}
	p := c.Wait(c.Follow(j, job.Reading{After: job.LastID(log), Once: true}), patience, nil)
	what := fmt.Sprintf("a resume from the last event of %s, of recipes.%s,", j, c.Driver.Recipe(j.Recipe))
	// The last event may come again, to tell the reader that it is the last.
	if at := slices.IndexFunc(log[:len(log)-1], func(e job.Event) bool { return p.Has(e.ID) }); at >= 0 {
		c.FailAt(p.Reply, "%s repeats event %s", what, log[at].ID)
	}
	if !p.Done && c.StreamsEnd() {
		c.FailAt(p.Reply, "%s is still open after %s, though nothing more can come", what, patience)
	}
}

func resumesAcrossAPause(c *job.Client) {
	j, _ := pausedJob(c)
	resumeAcross(c, j, func() { answerAll(c, j, !c.Has(job.Deny)) }) // a denial lets nothing loose
}

func resumesAcrossACancel(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	resumeAcross(c, j, func() { c.Stop(j) })
}

// resumeAcross has readers wait at the newest event, and at the first, while the job is brought to its end.
func resumeAcross(c *job.Client, j *job.Job, end func()) {
	first := c.Follow(j, job.Reading{})
	c.Wait(first, c.Quiet(), hasAnID)
	c.Pause(c.Quiet() / 10)
	stored := job.Stored(first.Progress().Events)
	readers := []*job.Reader{first, c.Follow(j, job.Reading{Cut: func() int { return 1 }})}
	if len(stored) > 0 {
		readers = append(readers, c.Listen(j, job.Reading{After: job.LastID(stored)}), c.Listen(j, job.Reading{After: stored[0].ID}))
	}
	end()
	log := resumable(c, j)
	for _, r := range readers {
		if r.After != job.LastID(log) {
			c.Whole(j, r, log, "a reader who resumed before the end")
		}
	}
	ResumeFromEach(c, j, log)
	resumeFromTheLast(c, j, log)
}
