package agentworker

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func resumeChecks() []scripted.Check {
	const resumes = "Resuming from any event id yields exactly the later events, with none lost, repeated or changed."
	return slices.Concat([]scripted.Check{
		shared("stream.resume/quick", resumes, Driver{}, rules.Resumes(job.Quick)),
		shared("stream.resume/chatty", resumes, Driver{}, rules.Resumes(job.Chatty)),
		shared("stream.resume/running", resumes, Driver{}, rules.Find("job.resume/cancelled")),
		shared("stream.resume/across-approval", resumes, Driver{}, rules.Find("job.resume/paused")),
		{ID: "stream.resume/suspended", Uses: starts("approval"), Run: suspendedRunResumes, Rule: resumes},
		{ID: "stream.resume/trace", Uses: starts("chatty"), Run: traceStreamResumes, Rule: resumes},
		{ID: "stream.resume/before-the-first", Uses: starts("quick"), Run: resumeBeforeTheFirst,
			Rule: "Resuming from just before the first id, which may be 0, yields every event."},
		{ID: "stream.resume/past-the-end", Uses: starts("quick"), Run: resumePastTheEnd,
			Rule: "Resuming from an id that is higher than the last yields no event, though it may be lower as text."},
		{ID: "stream.evicted/recovery", Uses: given("evicted_run", "recovers"), Run: evictedRunRecovers,
			Rule: "A resume point past retention gets 416 with retainedFrom, and the documented recovery loses nothing after it, the second time too."},
	},
		each(scripted.Check{ID: "stream.resume/state", Rule: "In every state, a resume from each id yields exactly the later events, and no live-only one."},
			runStates()[2:8], everyResumeIsASuffix),
	)
}

func everyResumeIsASuffix(f *scripted.Flow, state runState) {
	asJob(f, orderedLog{atRest: true}, state.reach(f), func(c *job.Client, j *job.Job) {
		log := c.Replay(j)
		if len(log) == 0 {
			f.Must(check.Undecidedf(nil, "no event of the run came, so there was none to resume from; stream.prompt says whether a proxy buffers the stream"))
		}
		rules.ResumeFromEach(c, j, log)
	})
}

// resumeProbe reads a stream of a run with cuts, as far as an event of one of the types, and then resumes from its ids.
func resumeProbe(f *scripted.Flow, op string, run fixture.Run, last ...any) probe.Resume {
	return probe.Resume{
		Request: f.Request(op, ofRun(run)), Numeric: true, Points: 40, Ends: !slices.Contains(last, "suspended"),
		Last:   func(frame exchange.Frame, _ int) bool { return node{Value: frame.Data}.Get("type").Is(last...) },
		Ignore: func(frame exchange.Frame) bool { return !fixture.IsStored(node{Value: frame.Data}) },
	}
}

func suspendedRunResumes(f *scripted.Flow) {
	_, err := resumeProbe(f, "runsEvents", fixture.ParkedRun.Given(f), "suspended").Run(f.Context(), f.T)
	f.Must(err)
}

func traceStreamResumes(f *scripted.Flow) {
	_, err := resumeProbe(f, "traceStream", fixture.StartedRun.Given(f.Recipe("chatty")), "done", "failed").Run(f.Context(), f.T)
	f.Must(err)
}

func resumeBeforeTheFirst(f *scripted.Flow) {
	asJob(f, Driver{}, fixture.SharedRun.Given(f), func(c *job.Client, j *job.Job) {
		log := c.Replay(j)
		first, _ := strconv.Atoi(job.FirstID(log)) // stream.order objects to one that is no number
		skipUnless(f, first > 0, "the first id is 0, so none is before it")
		c.Whole(j, c.Follow(j, job.Reading{After: strconv.Itoa(first - 1)}), log, "a resume from before the first event")
	})
}

func resumePastTheEnd(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	args := allowing(run.EventsAfter("1"+strings.Repeat("0", len(replayOf(f, run).stored().last().ID)+1)), "4XX")
	// No such id was sent, so the worker may refuse it.
	if reply := try(f, "runsEvents", args); reply.Status/100 != 4 {
		got, _ := reply.Expect().Read(shortWait, nil)
		earlier := slices.DeleteFunc(events(got).stored(), fixture.IsEnding)
		f.Expect(len(earlier) == 0, "a resume from after the last event gave %d earlier ones", len(earlier))
	}
}

func evictedRunRecovers(f *scripted.Flow) {
	run := fixture.EvictedRun.Given(f)
	recovers(f, run)
	ids := list(run.IDs)
	f.Hook("evict_events", object{"taskId": run.TaskID, "beforeSeq": ids[max(len(ids)-2, len(ids)/2+1)]})
	f.Because("after a second eviction", func() { recovers(f, run) })
}

func resumeIteration(f *scripted.Flow) {
	fixture.Durable.Require(f)
	if !f.HasRecipe("chatty") {
		f.Warnf("a quick run leaves little to cut; add recipes.chatty to conform.yaml")
		cutAndStorm(f)
		return
	}
	cutAndStorm(f.Recipe("chatty"))
	if f.T.Env.Config.Hooks["evict_events"] != nil && oneIn(f, 8) {
		run := fixture.EvictedRun.Do(f)
		began := time.Now()
		recovers(f, run)
		f.T.Timed("recovery", began)
		completes(f, run)
	}
}

// stormReaders is how many readers of one run reconnect at once.
const stormReaders = 4

// cutAndStorm reads a run with cuts as it is written. Then readers of many runs all reconnect at one instant.
func cutAndStorm(f *scripted.Flow) {
	run := fixture.StartedRun.Do(f)
	resume := resumeProbe(f, "runsEvents", run, "done", "failed")
	resume.Points, resume.Request.Lazy = 2, true
	resume.Writing = func() (running bool, err error) {
		own := f.Fork(f.Context(), f.T)
		err = own.Try(func() { running = statusOf(own, run) == "running" })
		return running, err
	}
	var all []exchange.Frame
	f.Together(2, func(f *scripted.Flow, i int) {
		if i == 0 {
			completes(f, run)
			return
		}
		var err error
		all, err = resume.Run(f.Context(), f.T)
		f.Must(err)
	})
	f.Must(f.T.Gather(f.Context(), time.Second))
	if len(all) < 2 {
		return
	}
	f.Together(stormReaders, func(f *scripted.Flow, i int) {
		from, began := i*(len(all)-1)/stormReaders, time.Now()
		reply := f.Send(resume.Request.WithHeader("Last-Event-ID", all[from].ID)).Expect()
		defer reply.Close()
		got, _ := reply.Read(f.T.Env.RunTime(), fixture.IsEnding)
		f.T.Timed("storm", began)
		got = fixture.Stored(got)
		same := slices.EqualFunc(got, all[from+1:], func(e scripted.Event, want exchange.Frame) bool { return e.ID == want.ID && e.Data.Is(want.Data) })
		f.Expect(same, "a resume from id %s must give exactly the %d later events, and gave %d that differ", all[from].ID, len(all)-from-1, len(got))
	})
}
