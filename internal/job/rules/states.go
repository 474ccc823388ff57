package rules

import (
	"regexp"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
)

func stateRules() []Rule {
	return []Rule{
		{ID: "job.final", Text: "An ended job never changes, in any field.",
			Cases: append(eachEnding("", staysAsItEnded, succeeded, failed, cancelled, approved, denied),
				Case{"next-job", Of(job.Quick, job.Siblings), outlivesTheNextJob})},
		{ID: "job.ending", Text: "The record, the list and the stream agree on how a job ended.",
			Cases: append(eachEnding("list-", listAgrees, succeeded.needing(job.List), failed.needing(job.List), cancelled.needing(job.List),
				cancelledInPause.needing(job.List), denied.needing(job.List)),
				Case{"stream", Of(job.Quick, job.Events), streamAgrees})},
	}
}

func staysAsItEnded(c *job.Client, e ending) {
	j, record := finished(c, e)
	c.Watch(func() { c.Unchanged(j, record, "a moment later") })
	if c.Has(job.Events) {
		c.Wait(c.Follow(j, job.Reading{Once: true}), c.Quiet()/4, nil)
	}
	if c.Has(job.List) {
		c.Driver.List(c.Flow, j.Parent, nil, 0)
	}
	c.Watch(func() { c.Unchanged(j, record, "once its events and the list have been read") })
}

func outlivesTheNextJob(c *job.Client) {
	j, record := finished(c, succeeded)
	next := c.StartIn(j.Parent, verboseRecipe(c))
	c.Unchanged(j, record, "with a later job under its parent")
	c.AtRest(next)
	c.Unchanged(j, record, "once a later job under its parent has ended")
}

func listAgrees(c *job.Client, e ending) {
	j := c.Start(e.recipe)
	c.Driver.List(c.Flow, j.Parent, nil, 0) // so that a cache has the row as it was
	record := e.reach(c, j)
	var row job.Row
	c.Within(c.T.Env.Settle(), func() bool {
		row, _ = c.Listed(j.Parent, j).Find(j)
		return row.State == record.State || row.State == ""
	})
	if row.State == "" {
		c.Skipf("a row of the list gives no state that job.states has")
	}
	c.Expect(row.State == record.State, "%s ended as %q, and %s later the list has it as %s: %s", j, record.Word, c.T.Env.Settle(), row.State, c.T.Show(row.Data))
}

// lastEvents is how far from a stream's end it may say how the job ended.
const lastEvents = 3

// streamEnd is a job with what its stream said of its end.
type streamEnd struct {
	job    *job.Job
	record job.Record
	reply  job.Reply
	// byData and byName are the ended states among the last events.
	byData, byName []job.State
	// midway says that an earlier event gives an ended state too, which must then be that of a step.
	midway bool
	last   []job.Event
	missed bool // the stream had gone with its job before the reader came
}

var wordForAnEnd = regexp.MustCompile(`(?i)cancel|abort|stop|interrupt|kill|terminat|error|fail|\bend|done|finish|clos`)

func speaksOfAnEnd(e job.Event) bool {
	return e.State.Ended() || e.Named.Ended() || wordForAnEnd.MatchString(e.Name+" "+expression.Text(e.Data))
}

// silent reports whether the stream has nothing at its close that speaks of an end, in any words.
func (end streamEnd) silent() bool {
	return !end.missed && len(end.byData)+len(end.byName) == 0 && !slices.ContainsFunc(end.last, speaksOfAnEnd)
}

func readStreamEnd(c *job.Client, e ending) streamEnd {
	j := c.Start(e.recipe)
	reader := c.Listen(j, job.Reading{})
	end := streamEnd{job: j}
	if e.recipe == job.Long || e.recipe == job.Approval {
		end.record = e.reach(c, j)
	} else {
		end.record = c.AtRest(j) // the stream may be the one that is right
	}
	p := c.Wait(reader, c.Quiet(), nil)
	if hasAnID(p) { // the rest are greetings and heartbeats, unless they speak of an end
		p.Events = slices.DeleteFunc(slices.Clone(p.Events), func(e job.Event) bool { return e.ID == "" && !speaksOfAnEnd(e) })
	}
	end.reply, end.last = p.Reply, p.Events[max(len(p.Events)-1, 0):]
	end.missed = p.Refused() && len(p.Events) == 0
	for i, event := range p.Events {
		end.reply = event.Reply
		if i < len(p.Events)-lastEvents {
			end.midway = end.midway || event.State.Ended()
			continue
		}
		if event.State.Ended() {
			end.byData = append(end.byData, event.State)
		}
		if event.Named.Ended() {
			end.byName = append(end.byName, event.Named)
		}
	}
	return end
}

// streamAgrees looks at all the endings together, since only that shows whether the events speak of the job: a
// status may be a step's, and a name such as "done" may close every stream.
func streamAgrees(c *job.Client) {
	var all []streamEnd
	for _, e := range []ending{{recipe: verboseRecipe(c)}, failed, cancelled} {
		if e.possible(c) {
			all = append(all, readStreamEnd(c, e))
		}
	}
	ofSteps := slices.ContainsFunc(all, func(end streamEnd) bool { return end.midway })
	namesVary := slices.ContainsFunc(all, func(end streamEnd) bool { return len(end.byName) > 0 && !slices.Contains(end.byName, job.Succeeded) })
	judged := false
	for _, end := range all {
		states := end.byData
		switch {
		case len(states) > 0 && !ofSteps:
			states = states[len(states)-1:]
		case len(end.byName) > 0 && namesVary:
			states = end.byName
			if end.record.State == job.Cancelled && slices.Contains(states, job.Failed) { // a cancel is often told as an error
				states = []job.State{job.Cancelled}
			}
		default:
			continue
		}
		judged = true
		agree(c, end, states)
	}
	if !judged {
		c.Skipf("no stream says how its job ended, in a word that job.states has")
	}
	toldOfSuccess := len(all[0].byData) > 0 && !ofSteps
	if !toldOfSuccess || !c.Has(job.Resume) { // a reader who cannot resume may be sent away before the end
		return
	}
	// The stream of a job that succeeds says so in its data, so each has to, after a pause too.
	for _, e := range []ending{denied, cancelledInPause} {
		err := c.Try(func() {
			if e.possible(c) {
				all = append(all, readStreamEnd(c, e))
			}
		})
		if err != nil && check.AsStop(err).Outcome != results.Skip {
			c.Must(err)
		}
	}
	for _, end := range all[1:] {
		if end.silent() {
			c.FailAt(end.reply, "the stream of a job that succeeds says so, but that of %s, which is %q, never says how it ended", end.job, end.record.Word)
		}
		if len(end.byData) > 0 {
			agree(c, end, end.byData[len(end.byData)-1:])
		}
	}
}

func agree(c *job.Client, end streamEnd, told []job.State) {
	if !slices.Contains(told, end.record.State) {
		c.FailAt(end.reply, "the record of %s says %q, and its stream says that it %s", end.job, end.record.Word, told[len(told)-1])
	}
}
