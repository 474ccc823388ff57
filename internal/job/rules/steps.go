package rules

import (
	"slices"

	"github.com/conform/conform/internal/job"
)

// ending is one way for a job to end.
type ending struct {
	name, recipe string
	needs        []job.Feature
	// reach takes a job that was just submitted to that end.
	reach func(*job.Client, *job.Job) job.Record
}

var (
	succeeded = ending{"succeeded", job.Quick, nil, func(c *job.Client, j *job.Job) job.Record { return c.Reach(j, job.Succeeded) }}
	failed    = ending{"failed", job.Failing, nil, func(c *job.Client, j *job.Job) job.Record { return c.Reach(j, job.Failed) }}
	cancelled = ending{"cancelled", job.Long, []job.Feature{job.Cancel}, func(c *job.Client, j *job.Job) job.Record { return c.Stop(c.Running(j)) }}
	approved  = ending{"approved", job.Approval, []job.Feature{job.Answer}, func(c *job.Client, j *job.Job) job.Record { return answerAll(c, j, true) }}
	denied    = ending{"denied", job.Approval, []job.Feature{job.Deny}, func(c *job.Client, j *job.Job) job.Record { return answerAll(c, j, false) }}

	cancelledInPause = ending{"cancelled-paused", job.Approval, []job.Feature{job.Cancel}, (*job.Client).StopPaused}
)

func (e ending) needing(features ...job.Feature) ending {
	e.needs = slices.Concat(e.needs, features)
	return e
}

// possible reports whether the config and the API can bring the ending about.
func (e ending) possible(c *job.Client) bool { return Of(e.recipe, e.needs...).Met(c) }

// eachEnding makes a case for each ending, named with the prefix.
func eachEnding(prefix string, run func(*job.Client, ending), endings ...ending) []Case {
	cases := make([]Case, len(endings))
	for i, e := range endings {
		cases[i] = Case{prefix + e.name, Of(e.recipe, e.needs...), func(c *job.Client) { run(c, e) }}
	}
	return cases
}

// finished starts a job under a new parent, and takes it to the ending.
func finished(c *job.Client, e ending) (*job.Job, job.Record) {
	j := c.Start(e.recipe)
	return j, e.reach(c, j)
}

// verboseRecipe is the recipe that writes the most events before it ends by itself.
func verboseRecipe(c *job.Client) string {
	if c.HasRecipe(job.Chatty) {
		return job.Chatty
	}
	return job.Quick
}

// parentBeside is the parent for a job that is active beside another: the same one, where the API allows that.
func parentBeside(c *job.Client, other *job.Job) *job.Parent {
	if c.Has(job.Siblings) && !c.Has(job.OneAtATime) {
		return other.Parent
	}
	return c.NewParent()
}

// expectActive demands that a long job is still active. after says what has been done that must not have touched it.
func expectActive(c *job.Client, j *job.Job, after string) {
	record := c.Read(j)
	if record.State == job.Succeeded {
		c.Retryf("%s of recipes.long ended by itself; it has to keep going", j)
	}
	c.OutlivesReaders(j, record)
	c.Expect(record.State == job.Active, "%s was active, and after %s it is %q", j, after, record.Word)
}

// expectPaused demands that a job is still paused.
func expectPaused(c *job.Client, j *job.Job, after string) {
	record := c.Read(j)
	c.Expect(record.State == job.Paused, "%s was paused, and after %s it is %q", j, after, record.Word)
}

// awaitControlJob waits until a job of the recipe, started now, has ended, and so would any earlier one that was left to run.
func awaitControlJob(c *job.Client, recipe string) { c.AtRest(c.Start(recipe)) }

// racers is how many requests are sent at once, and rounds how often, outside a load test.
const racers, rounds = 6, 4

func inRounds(c *job.Client, round func(n int)) {
	if c.T.Stage() != nil {
		round(c.T.Choose(rounds))
		return
	}
	for n := range rounds {
		round(n)
	}
}

func hasAnEvent(p job.Progress) bool { return len(p.Events) > 0 }

func hasAnID(p job.Progress) bool { return job.LastID(p.Events) != "" }

// logOf is the stored events of a job at rest, or none where the API does not replay them.
func logOf(c *job.Client, j *job.Job) []job.Event {
	if !c.Replays(j) {
		return nil
	}
	return c.Replay(j)
}

// expectSameLog demands that an ended job has no new event.
func expectSameLog(c *job.Client, j *job.Job, log []job.Event, after string) {
	if now := logOf(c, j); len(now) > len(log) {
		c.Failf("%s had ended, and after %s it has another event: %s", j, after, c.T.Show(now[len(now)-1].Data))
	}
}

// readAfterEnd gives an ended job's record and log a moment after its end, so that a change which comes by itself is not
// laid to the call that a check makes next. job.final is the rule for that.
func readAfterEnd(c *job.Client, j *job.Job) (job.Record, []job.Event) {
	c.Pause(c.Quiet() / 4)
	return c.Read(j), logOf(c, j)
}
