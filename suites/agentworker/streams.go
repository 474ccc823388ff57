package agentworker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

const buffering = "most likely a proxy buffers the stream; turn its buffering off for this route (nginx: proxy_buffering off)"

func streamChecks() []scripted.Check {
	const order = "Event ids strictly increase, the stream ends after a terminal event, and a replay equals what a live reader saw."
	return slices.Concat([]scripted.Check{
		shared("stream.order/quick", order, orderedLog{}, rules.ReadsToTheEnd(job.Quick)),
		shared("stream.order/chatty", order, orderedLog{}, rules.ReadsToTheEnd(job.Chatty)),
		shared("stream.order/failed", order, orderedLog{}, rules.ReadsToTheEnd(job.Failing)),
		shared("stream.order/cancelled", order, orderedLog{}, rules.ReadsToTheEnd(job.Long)),
		shared("stream.order/across-approval", "A replay equals what a live reader saw after a decision, and the ids go on increasing.",
			orderedLog{}, rules.ReadsToTheEnd(job.Approval)),
		{ID: "stream.order/suggestions", Uses: starts("quick"), Run: suggestionsComeLast, Rule: order},
		{ID: "stream.vocabulary/durable-tail", Uses: starts("chatty"), Run: tailHasNoDelta,
			Rule: "A durable stream sends no delta while its run is going."},
		{ID: "stream.prompt/running", Uses: starts("long"), Run: durableStreamIsPrompt,
			Rule: "Events arrive while the run is going, not in one piece at its end."},
		{ID: "stream.prompt/live", Uses: starts("long"), Run: liveStreamIsPrompt,
			Rule: "The live stream sends a run's events while it is going, as the durable stream does."},
		{ID: "stream.heartbeat/idle", Uses: starts("long"), RunsAtOnce: 2, Slow: true, Run: idleStreamHasAHeartbeat,
			Rule: "The event stream of an idle run is never silent for 45 s."},
		{ID: "stream.fields/event-ids", Uses: starts("chatty"), Run: eventIDsAreDistinct,
			Rule: "No two events of a run have one eventId."},
		{ID: "stream.fields/suggestions", Uses: starts("quick"), Run: suggestionsNeedAsking,
			Rule: "Suggestions come only to a run that asked for them."},
		{ID: "stream.order/per-run", Uses: starts("quick"), Run: logIsPerRun,
			Rule: "A later run of the session changes nothing of an earlier one's record, log or trace."},
	},
		each(scripted.Check{ID: "stream.vocabulary/durable", Rule: "A durable stream replays no delta or other live-only event."},
			recipes("quick", "chatty"), replayHasNoLiveEvent),
		each(scripted.Check{ID: "stream.vocabulary/live", Rule: "The live stream has its text in deltas that break no character, and no aggregated text or reasoning."},
			recipes("quick", "chatty"), liveStreamHasOnlyDeltas),
	)
}

// orderedLog holds each reading of a run's events to the contract: ids are numbers that increase, only suggestions
// follow the terminal event, and the stream does not close before that, unless the run has stopped at a gate.
type orderedLog struct {
	Driver
	atRest bool // the run writes nothing, so each event is a replayed one
}

func (d orderedLog) Events(f *scripted.Flow, j job.Ref, after string) job.Stream {
	previous, liveID, ended, gated := -1, math.MinInt, false, false
	stream := job.NewStream(openEvents(f, j, after), func(e *job.Event) {
		data := node{Value: e.Data}
		id, err := strconv.Atoi(e.ID)
		if fixture.IsLiveOnly(data) {
			f.Expect(!d.atRest, "a replay has a live-only event")
			if err == nil {
				liveID = max(liveID, id)
			}
		} else {
			f.Expect(err != nil || id > liveID, "a live-only event had the id %d, so a resume from it would lose the later event %d", liveID, id)
			f.Expect(err == nil && id > previous, "each durable event has its seq as its id, and the id %s follows %d", f.T.Show(e.ID), previous)
			f.Expect(!ended || !fixture.IsStored(data), "a %s event follows the terminal one", f.T.Show(data.Get("type").Value))
			previous, ended, gated = id, ended || data.Get("type").Is("done", "failed"), gated || data.Get("type").Is("suspended")
		}
		describeEvent(e)
	})
	next, isReplay := stream.Next, node{Value: j.Latest}.Get("status").Is("completed", "failed")
	if next == nil || after != "" {
		return stream
	}
	stream.Next = func() (job.Event, error) {
		e, err := next()
		complete := ended || gated && !isReplay
		if errors.Is(err, io.EOF) && !complete { // the contract gives needs_review no terminal event
			f.Expect(statusOf(f, fixture.Run{TaskID: j.ID}) == "needs_review", "the stream closed with no terminal event")
		}
		return e, err
	}
	return stream
}

// suggestionsComeLast gives the stream as long to close as a run has, since suggestions take another call of the model.
func suggestionsComeLast(f *scripted.Flow) {
	run := fixture.StartedRun.Given(f, object{"suggestNextPrompts": true})
	asJob(f, orderedLog{}, run, func(c *job.Client, j *job.Job) {
		live := c.Listen(j, job.Reading{Once: true})
		c.Reach(j, job.Succeeded)
		c.Expect(c.Wait(live, f.T.Env.RunTime(), nil).Done, "the stream is still open %s after its run has ended", f.T.Env.RunTime())
		c.Whole(j, live, c.Replay(j), "a reader from the start")
	})
}

func replayHasNoLiveEvent(f *scripted.Flow, r recipe) {
	log := untilEnded(f, fixture.SharedRun.Given(f.Recipe(string(r))))
	f.Expect(!slices.ContainsFunc(log.data(), fixture.IsLiveOnly), "a replay has a live-only event")
}

// untilItStops reads a stream as far as the end or the gate of its run, as set-up.
func untilItStops(f *scripted.Flow, op string, args scripted.Args) (got events) {
	f.SetUp(func() {
		got = readUntil(f, f.Call(op, args), f.T.Env.RunTime(), stops, "the stream did not come to the end of its run, or to a gate")
	})
	return got
}

func tailHasNoDelta(f *scripted.Flow) {
	for _, kind := range untilItStops(f, "runsEvents", ofRun(fixture.StartedRun.Given(f.Recipe("chatty")))).data().texts("type") {
		f.Expect(!strings.HasSuffix(kind, "_delta"), "the durable stream sends %s", f.T.Show(kind))
	}
}

func liveStreamHasOnlyDeltas(f *scripted.Flow, r recipe) {
	got := untilItStops(f.Recipe(string(r)), "tasksStream", scripted.Args{})
	for _, e := range got {
		expectInvariant(f, streamVocabulary, "tasksStream", e.Data)
	}
	result := got.last().Data.Get("result")
	spoke := result.Get("status").Is("completed") && result.Get("result").Text() != ""
	f.Expect(!spoke || len(got.data().where("type", "text_delta")) > 0, "the run's result has a text, and none of it came as a text_delta")
	answer, mayBeReplaced := result.Get("result").Text(), 0
	for _, c := range answer {
		if c == utf8.RuneError || utf16.RuneLen(c) == 2 { // a client in JavaScript joins the halves of a pair, which are read here as two U+FFFD
			mayBeReplaced += utf16.RuneLen(c)
		}
	}
	replaced := strings.Count(closingText(got), string(utf8.RuneError))
	f.Expect(answer == "" || replaced <= mayBeReplaced, "the text deltas have U+FFFD where the result has none; most likely they are cut inside a character")
}

// closingText is what the run itself said in its last turn that has text, unless a tool call or a gate came after that.
func closingText(log events) string {
	var text strings.Builder
	turnEnded := false
	for _, e := range log.data().where("parentToolCallId", nil) {
		switch e.Get("type").Text() {
		case "tool_start", "tool_end", "suspended":
			text.Reset()
		case "turn_end":
			turnEnded = true
		case "text", "text_delta":
			if turnEnded {
				text.Reset()
			}
			turnEnded = false
			text.WriteString(cmp.Or(e.Get("delta").Text(), e.Get("text").Text()))
		}
	}
	return text.String()
}

// firstEventComes opens a stream and reports whether an event came in time. A proxy may hold back the head too.
func firstEventComes(f *scripted.Flow, op string, args scripted.Args) (came bool) {
	ctx, cancel := context.WithTimeout(f.Context(), f.T.Env.RunTime())
	defer cancel()
	err := f.Steps(func(f *scripted.Flow) {
		stream := f.Call(op, args)
		defer stream.Close()
		got, _ := stream.Read(f.T.Env.RunTime(), anyEvent)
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
	return len(slices.DeleteFunc(replayOf(f, run), fixture.IsEnding)) > 0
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
	if f.HasRecipe("approval") && !fixture.Capability(f, "approvals").Is(false) {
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

func suggestionsNeedAsking(f *scripted.Flow) {
	for why, extra := range map[string]object{"did not ask": {}, "declined them": {"suggestNextPrompts": false}} {
		f.Expect(!hasSuggestions(replayOf(f, fixture.FinishedRun.Given(f, extra))), "a run that %s has suggestions", why)
	}
}

func hasSuggestions(log events) bool {
	return len(list(log.data().find("type", "suggestions").Get("suggestions"))) > 0
}

func logIsPerRun(f *scripted.Flow) {
	first := fixture.FinishedRun.Given(f)
	log, turns := replayOf(f, first).stored(), list(f.Call("traceTurns", ofRun(first)).JSON.Get("turns"))
	second := fixture.FinishedRun.Given(f, inSession(first))
	later := replayOf(f, first).stored()
	logContinues(f, log, later)
	f.Equal("the number of the earlier run's events", len(log), len(later))
	f.Equal("the number of the earlier run's turns", len(turns), len(list(f.Call("traceTurns", ofRun(first)).JSON.Get("turns"))))
	sameMembers(f, "the earlier run", first.Record, recordOf(f, first), "status", "jobId", "result.result", "result.stats")
	endings := replayOf(f, second).data().where("type", "done", "failed")
	f.Expect(len(endings) == 1 && endings[0].Get("result", "taskId").Is(nil, second.TaskID), "the later run's log does not have its own ending alone")
}

// logContinues demands that a later reading of a log begins with an earlier one, and has ids that increase.
func logContinues(f *scripted.Flow, before, after events) {
	wrong := cmp.Or(fixture.Difference(after[:min(len(before), len(after))], before), fixture.Disorder(after))
	f.Expect(wrong == "", "the log now %s", wrong)
}
