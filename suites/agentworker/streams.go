package agentworker

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

const buffering = "most likely a proxy buffers the stream; turn its buffering off for this route (nginx: proxy_buffering off)"

func streamChecks() []scripted.Check {
	const resumes = "Resuming from any event id yields exactly the later events, with none lost, repeated or changed."
	return slices.Concat([]scripted.Check{
		shared("stream.resume/quick", resumes, rules.Resumes(job.Quick)),
		shared("stream.resume/chatty", resumes, rules.Resumes(job.Chatty)),
		shared("stream.resume/running", resumes, rules.Find("job.resume/cancelled")),
		shared("stream.resume/across-approval", resumes, rules.Find("job.resume/paused")),
		{ID: "stream.prompt/running", Uses: starts("long"), Run: durableStreamIsPrompt,
			Rule: "Events arrive while the run is going, not in one piece at its end."},
		{ID: "stream.prompt/live", Uses: starts("long"), Run: liveStreamIsPrompt,
			Rule: "The live stream sends a run's events while it is going, as the durable stream does."},
		{ID: "stream.heartbeat/idle", Uses: starts("long"), RunsAtOnce: 2, Slow: true, Run: idleStreamHasAHeartbeat,
			Rule: "The event stream of an idle run is never silent for 45 s."},
		{ID: "stream.fields/event-ids", Uses: starts("chatty"), Run: eventIDsAreDistinct,
			Rule: "No two events of a run have one eventId."},
		{ID: "stream.fields/suggestions", Uses: starts("quick", "long"), Run: suggestionsFollowOnlyACompletion,
			Rule: "Suggestions come only to a run that asked for them and completed."},
		{ID: "stream.order/per-run", Uses: starts("quick"), Run: logIsPerRun,
			Rule: "A later run of the session changes nothing of an earlier one's record, log or trace."},
		{ID: "stream.resume/past-the-end", Uses: starts("quick"), Run: resumePastTheEnd,
			Rule: "Resuming from an id that is higher than the last yields no event, though it may be lower as text."},
	},
	)
}

// firstEventComes opens a stream and reports whether an event came in time. A proxy may hold back the head too.
func firstEventComes(f *scripted.Flow, op string, args scripted.Args) (came bool) {
	ctx, cancel := context.WithTimeout(f.Context(), f.T.Env.RunTime())
	defer cancel()
	err := f.Steps(func(f *scripted.Flow) {
		stream := f.Call(op, args)
		defer stream.Close()
		got, _ := stream.Read(f.T.Env.RunTime(), func(scripted.Event) bool { return true })
		came = len(got) > 0
	})(ctx)
	if ctx.Err() == nil || f.Context().Err() != nil {
		f.Must(err)
	}
	return came
}

// wroteEarly ends a long run, and reports whether it had written anything before that.
func wroteEarly(f *scripted.Flow, run fixture.Run) bool {
	cancelled(f, run)
	return len(slices.DeleteFunc(replayOf(f, run), ofType("done", "failed"))) > 0
}

const noEarlyEvent = "the run of recipes.long writes no event before its end; give it some work first"

func durableStreamIsPrompt(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f)
	if firstEventComes(f, "runsEvents", ofRun(run)) {
		retryUnless(f, statusOf(f, run) == "running", "the run of recipes.long did not keep going")
		return
	}
	skipUnless(f, wroteEarly(f, run), noEarlyEvent)
	f.Failf("nothing came until the run had ended: %s", buffering)
}

func liveStreamIsPrompt(f *scripted.Flow) {
	fixture.Durable.Require(f)
	if firstEventComes(f.Recipe("long"), "tasksStream", scripted.Args{}) {
		return
	}
	run := fixture.RunningRun.Given(f)
	skipUnless(f, firstEventComes(f, "runsEvents", ofRun(run)) || wroteEarly(f, run), noEarlyEvent)
	f.Failf("the live stream sent nothing of a run that writes events: %s", buffering)
}

func idleStreamHasAHeartbeat(f *scripted.Flow) {
	runs := []fixture.Run{fixture.RunningRun.Given(f)}
	if f.HasRecipe("approval") && !f.Global("worker").Get("caps", "approvals").Is(false) {
		runs = append(runs, fixture.ParkedRun.Given(f))
	}
	idled := make([]bool, len(runs))
	f.Together(len(runs), func(f *scripted.Flow, i int) { idled[i] = staysAliveWhileIdle(f, runs[i]) })
	skipUnless(f, slices.Contains(idled, true), "needs a run that writes no event for 45 s: make recipes.long idle, or give recipes.approval")
}

// staysAliveWhileIdle fails on a silence of 45 s, and reports whether the run went longer than that with no event.
func staysAliveWhileIdle(f *scripted.Flow, run fixture.Run) bool {
	limit := f.T.Env.Stated(45 * time.Second)
	reply := f.Call("runsEvents", ofRun(run))
	f.Expect(reply.Stream != nil, "expected a stream")
	defer reply.Close()
	for opened, lastEvent := time.Now(), time.Now(); lastEvent.Sub(opened) < limit; {
		reply.Stream.SetTimeout(limit)
		frame, err := reply.Stream.Next()
		f.Expect(!errors.Is(err, exchange.ErrTimeout), "expected a frame or a comment at least every %s, got none for that long", limit)
		if errors.Is(err, io.EOF) {
			return false
		}
		f.Must(err)
		if frame.HasData {
			lastEvent = time.Now()
		} else if time.Since(lastEvent) > limit {
			return true
		}
	}
	return false
}

func eventIDsAreDistinct(f *scripted.Flow) {
	ids := replayOf(f, fixture.SharedRun.Given(f.Recipe("chatty"))).data().having("eventId").texts("eventId")
	skipUnless(f, len(ids) > 1, "the worker's events have no eventId")
	f.Expect(distinct(ids), "two events of one run have the same eventId")
}

func suggestionsFollowOnlyACompletion(f *scripted.Flow) {
	for why, run := range map[string]fixture.Run{
		"was cancelled": cancelled(f, fixture.RunningRun.Given(f, object{"suggestNextPrompts": true})),
		"did not ask":   fixture.FinishedRun.Given(f),
		"declined them": fixture.FinishedRun.Given(f, object{"suggestNextPrompts": false}),
	} {
		f.Expect(len(list(replayOf(f, run).data().find("type", "suggestions").Get("suggestions"))) == 0, "a run that %s has suggestions", why)
	}
}

func logIsPerRun(f *scripted.Flow) {
	first := fixture.FinishedRun.Given(f)
	log, turns := replayOf(f, first).stored(), list(f.Call("traceTurns", ofRun(first)).JSON.Get("turns"))
	second := fixture.FinishedRun.Given(f, inSession(first))
	later := replayOf(f, first).stored()
	logContinues(f, log, later)
	f.Equal("the number of the earlier run's events", len(log), len(later))
	f.Equal("the number of the earlier run's turns", len(turns), len(list(f.Call("traceTurns", ofRun(first)).JSON.Get("turns"))))
	for _, name := range []string{"status", "jobId", "result.result", "result.stats"} {
		f.Equal("the earlier run's "+name, dig(first.Record, name), dig(recordOf(f, first), name))
	}
	endings := replayOf(f, second).data().where("type", "done", "failed")
	f.Expect(len(endings) == 1 && endings[0].Get("result", "taskId").Is(nil, second.TaskID), "the later run's log does not have its own ending alone")
}

func resumePastTheEnd(f *scripted.Flow) {
	run := fixture.SharedRun.Given(f)
	args := allowing(ofRun(run), "4XX")
	args.Header = object{"Last-Event-ID": "1" + strings.Repeat("0", len(replayOf(f, run).stored().last().ID)+1)}
	// No such id was sent, so the worker may refuse it.
	if reply := try(f, "runsEvents", args); reply.Status/100 != 4 {
		got, _ := reply.Expect().Read(briefly, nil)
		earlier := slices.DeleteFunc(events(got).stored(), ofType("done", "failed"))
		f.Expect(len(earlier) == 0, "a resume from after the last event gave %d earlier ones", len(earlier))
	}
}

// logContinues demands that a later reading of a log begins with an earlier one, and has ids that increase.
func logContinues(f *scripted.Flow, before, after events) {
	f.Expect(len(after) >= len(before), "the log had %d events, and now has %d", len(before), len(after))
	for i, e := range before {
		f.Equal("the id of an event that was read before", e.ID, after[i].ID)
		f.Equal("the event "+e.ID, e.Data, after[i].Data)
	}
	previous := math.MinInt
	for _, e := range after {
		id, err := strconv.Atoi(e.ID)
		f.Expect(err == nil && id > previous, "the event id %s follows %d", f.T.Show(e.ID), previous)
		previous = id
	}
}
