package agentworker

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func idempotencyChecks() []scripted.Check {
	const replay = "The same key again gives the same taskId, while the run is going and after it ends, and exactly one run exists."
	const race = "Copies of a key sent at once, or a retry after a dropped connection, make one run."
	routes := submitRoutes()[:2]
	return slices.Concat([]scripted.Check{
		shared("idempotency.replay/runs", replay, keys{}, rules.Find("job.idempotency/after-succeeded")),
		shared("idempotency.replay/runs-going", replay, keys{}, rules.Find("job.idempotency/after-cancelled")),
		shared("idempotency.replay/runs-suspended", replay, keys{}, rules.Find("job.idempotency/paused")),
		shared("idempotency.race/runs-at-once", race, keys{mayBeBusy: true}, rules.Find("job.idempotency/at-once")),
		shared("idempotency.race/runs-dropped", race, keys{mayBeBusy: true}, rules.Find("job.idempotency/lost-reply")),
		{ID: "idempotency.replay/tasks", Uses: submits("quick"), Run: taskIsReplayed("quick"), Rule: replay},
		{ID: "idempotency.replay/tasks-failed", Uses: submits("over_budget"), Run: taskIsReplayed("over_budget"), Rule: replay},
		{ID: "idempotency.race/tasks-at-once", Uses: submits("quick"), Run: oneTask(probe.Idempotency.Race), Rule: race},
		{ID: "idempotency.race/tasks-dropped", Uses: submits("quick"), Run: oneTask(probe.Idempotency.Dropped), Rule: race},
		{ID: "idempotency.replay/no-trace", Uses: starts("quick"), Run: replayLeavesNoTrace,
			Rule: "A replay gives the same session, and adds nothing to it."},
		{ID: "idempotency.distinct/refused-key", Uses: starts("quick", "long"), Run: refusedKeyNamesNoRun,
			Rule: "The key of a submit that a busy session refused never returns the run that held the session."},
		{ID: "idempotency.distinct/long-keys", Uses: starts("quick"), RunsAtOnce: 2, Run: longKeysDiffer,
			Rule: "Long keys that differ only at their ends make different runs."},
		{ID: "idempotency.distinct/joined", Uses: withIdentities(submits("quick"), "stranger"), Run: joinedKeysDiffer,
			Rule: "A principal and a key are two things: another pair that reads the same when joined makes another run."},
		{ID: "idempotency.replicas/session", Uses: starts("quick", "long"), Run: copiesGetOneRun,
			Rule: "On any replica, a copy with a sessionId gets the same run, or 409 with that run as activeTaskId."},
	},
		each(scripted.Check{ID: "idempotency.replay/in-session", Uses: submits("quick"),
			Rule: "In a session too, the same key again gives the same taskId once the run has ended, and exactly one run exists.",
		}, routes, replayInASession),
		each(scripted.Check{ID: "idempotency.distinct/keys", Uses: submits("quick"), RunsAtOnce: 2, Rule: "The same request under two keys makes two runs."},
			routes, func(f *scripted.Flow, op string) { eachMakesARun(f, op, 2, uuid.NewString(), uuid.NewString()) }),
		each(scripted.Check{ID: "idempotency.distinct/no-key", Uses: submits("quick"), RunsAtOnce: 2, Rule: "The same request twice with no key makes two runs."},
			routes, func(f *scripted.Flow, op string) { eachMakesARun(f, op, 2, nil, nil) }),
		each(scripted.Check{ID: "idempotency.distinct/near-keys", Uses: submits("quick"), RunsAtOnce: 3,
			Rule: "Keys that differ only in their last character or in case, or of which one is a prefix or a pattern, make different runs.",
		}, routes, nearKeysDiffer),
		each(scripted.Check{ID: "idempotency.replay/other-route", Uses: starts("quick"), RunsAtOnce: 2,
			Rule: "A key that is sent to the other route too gets that route's kind of reply, and keeps its run on the first.",
		}, routes, keyOnTheOtherRoute),
		each(scripted.Check{ID: "idempotency.distinct/principals", Uses: withIdentities(submits("quick"), "stranger"), RunsAtOnce: 2,
			Rule: "One principal's key never returns another's run.",
		}, routes, keysArePerPrincipal),
	)
}

const keyHeader = "Idempotency-Key"

// keys holds a copy of a submit to the contract, by which a key is good on one replica and gets its first receipt.
type keys struct {
	Driver
	mayBeBusy bool // a copy may get 409 while the first is being handled
}

func (d keys) Given(f *scripted.Flow) *job.Parent {
	fixture.OneReplica.Require(f)
	return d.Driver.Given(f)
}

func (d keys) Submit(f *scripted.Flow, s job.Submission) job.Receipt {
	inSession := node{Value: d.submitRequest(f, s).Values.Body}.Has("sessionId")
	receipt := d.Driver.Submit(f, s)
	busy := receipt.Status == http.StatusConflict && (inSession || d.mayBeBusy)
	if !receipt.Accepted() && receipt.Result != job.Lost && !busy {
		f.Must(f.T.Unexpected(receipt.Reply.Reply, "a receipt"))
	}
	return receipt
}

// copiesOf sends copies of a submit under a new key. It is for /v1/tasks too, which a worker with no run store has.
func copiesOf(f *scripted.Flow, op string, body object, mayBeBusy bool) probe.Idempotency {
	return probe.Idempotency{
		Request: f.Request(op, scripted.Args{Body: body}), Header: keyHeader, Key: uuid.NewString(), Copies: 8,
		ID:   func(reply *exchange.Reply) string { return memberOf(reply, "taskId") },
		Busy: func(reply *exchange.Reply) bool { return mayBeBusy && reply.Status == http.StatusConflict },
	}
}

// makesOneRun demands that what is sent under a new jobId gives the id of its only run.
func makesOneRun(f *scripted.Flow, send func(body object) (taskID string, err error)) {
	fixture.OneReplica.Require(f)
	jobID := fixture.NewJobID()
	taskID, err := send(object{"jobId": jobID})
	f.Must(err)
	onlyRunOfJob(f, jobID, taskID)
}

func taskIsReplayed(recipe string) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		makesOneRun(f, func(body object) (string, error) {
			return copiesOf(f.Recipe(recipe), "tasksSubmit", body, false).Again(f.Context(), f.T, nil)
		})
	}
}

func oneTask(send func(probe.Idempotency, context.Context, *check.T) (string, error)) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		makesOneRun(f, func(body object) (string, error) {
			return send(copiesOf(f, "tasksSubmit", body, true), f.Context(), f.T)
		})
	}
}

func replayInASession(f *scripted.Flow, op string) {
	var awaitEnd func(taskID string) error
	if op == "runsCreate" {
		awaitEnd = func(taskID string) error { return f.Try(func() { atRest(f, fixture.Run{TaskID: taskID}) }) }
	}
	makesOneRun(f, func(body object) (string, error) {
		body["sessionId"] = fixture.IdleSession.Given(f)
		return copiesOf(f, op, body, true).Again(f.Context(), f.T, awaitEnd)
	})
}

func copiesGetOneRun(f *scripted.Flow) { copiesInSession(f, fixture.IdleSession.Given(f)) }

// eachMakesARun sends one request under each of the keys, and gives how many were accepted. A nil key is none. Those
// from the index odd on may get 400, since they are no UUIDs.
func eachMakesARun(f *scripted.Flow, op string, odd int, keys ...any) int {
	request := f.Request(op, scripted.Args{})
	var ids []string
	for i, key := range keys {
		if reply := f.Send(request.WithHeader(keyHeader, key)); i < odd || reply.Status != http.StatusBadRequest {
			ids = append(ids, reply.Expect().JSON.Get("taskId").Text())
		}
		f.Expect(distinct(ids), "expected a run for each of the keys %s, got %s", f.T.Show(keys[:i+1]), f.T.Show(ids))
	}
	return len(ids)
}

func nearKeysDiffer(f *scripted.Flow, op string) {
	stem := newID()[:35]
	eachMakesARun(f, op, 3, stem+"a", stem+"b", stem+"A", stem, stem+"_", stem+"%")
}

// keyOnTheOtherRoute leaves open whether that is one run or two, as the contract does.
func keyOnTheOtherRoute(f *scripted.Flow, op string) {
	fixture.OneReplica.Require(f)
	fixture.Durable.Require(f)
	keyed := scripted.Args{Header: object{keyHeader: newID()}, Body: object{"jobId": fixture.NewJobID()}}
	first := fixture.RunOf(f.Call(op, keyed).JSON)
	other := try(f, submitRoute(op == "runsCreate"), keyed)
	f.Expect(other.Status != http.StatusOK || !other.JSON.Get("status").Is("running"), "/v1/tasks answered with a run that has not stopped")
	atRest(f, first)
	f.Equal("the taskId for a key that has since been sent to the other route", first.TaskID, f.Call(op, keyed).JSON.Get("taskId"))
}

func longKeysDiffer(f *scripted.Flow) {
	stem := newID() + strings.Repeat("k", 160)
	accepted := eachMakesARun(f, "tasksSubmit", 0, stem+"a", stem+"b")
	skipUnless(f, accepted > 0, "the worker refuses a key of 197 characters")
	f.Expect(accepted == 2, "of two keys of one length, one is refused")
}

func keysArePerPrincipal(f *scripted.Flow, op string) {
	fixture.Apart.Require(f)
	request := f.Request(op, scripted.Args{Header: object{keyHeader: newID()}})
	own := fixture.RunOf(f.Send(request).Expect().JSON)
	request.As = "stranger"
	reply := f.Send(request)
	if reply.Status == http.StatusConflict {
		f.Expect(!reply.JSON.Get("activeTaskId").Is(own.TaskID), "the refusal of another principal's key names its run")
		return
	}
	theirs := fixture.RunOf(reply.Expect().JSON)
	f.Expect(theirs.TaskID != own.TaskID && theirs.SessionID != own.SessionID, "one principal's key returned another's run or session")
}

func refusedKeyNamesNoRun(f *scripted.Flow) {
	holder := fixture.RunningRun.Given(f)
	again := scripted.Args{Header: object{keyHeader: newID()}, Body: object{"sessionId": holder.SessionID, "jobId": fixture.NewJobID()}}
	f.Call("runsCreate", again, http.StatusConflict)
	f.Call("runsCreate", again, http.StatusConflict)
	cancelled(f, holder)
	var retry *scripted.Reply
	freed := f.Within(f.T.Env.Settle(), func() bool {
		retry = try(f, "runsCreate", again)
		return !retry.JSON.Get("activeTaskId").Is(holder.TaskID)
	})
	// The contract does not say whether a key remembers a refusal.
	warnUnless(f, freed, "a submit that a busy session refused is still refused under its key, naming a run that has ended")
	f.Expect(retry.Status != http.StatusAccepted || !retry.JSON.Get("taskId").Is(holder.TaskID), "the key returns a run that it did not start")
}

func replayLeavesNoTrace(f *scripted.Flow) {
	fixture.OneReplica.Require(f)
	fixture.Durable.Require(f)
	keyed := scripted.Args{Header: object{keyHeader: newID()}, Body: object{"jobId": fixture.NewJobID()}}
	first := f.Call("tasksSubmit", keyed).JSON
	before := f.Call("sessionsGet", ofSession(fixture.RunOf(first))).JSON
	again := f.Call("tasksSubmit", keyed).JSON
	sameMembers(f, "the replay", first, again, "taskId", "sessionId", "status", "result")
	f.Equal("the number of messages after a replay", len(list(before.Get("messages"))), len(list(f.Call("sessionsGet", ofSession(fixture.RunOf(first))).JSON.Get("messages"))))
}

// keyWindow is a little less than the 15 minutes for which a key lasts.
const keyWindow = 14 * time.Minute

func submitOnce(f *scripted.Flow) {
	if f.T.Env.Config.Target.Replicas == 1 {
		keyedSubmit(f)
		return
	}
	// A key is good on one replica, so only a session's lock is left to rely on.
	first := fixture.StartedRun.Do(f)
	completes(f, first)
	isEnded(f, copiesInSession(f, first.SessionID))
}

func submitRoute(blocking bool) string {
	if blocking {
		return "tasksSubmit"
	}
	return "runsCreate"
}

// keyedSubmit sends copies of one key at once, or after a dropped connection, and again now and much later.
func keyedSubmit(f *scripted.Flow) {
	blocking, dropped := !hasRunStore(f) || oneIn(f, 2), oneIn(f, 2)
	copies := copiesOf(f, submitRoute(blocking), object{"jobId": fixture.NewJobID()}, !blocking)
	copies.Copies = racers
	send := copies.Race
	if dropped {
		send = copies.Dropped
	}
	taskID, err := send(f.Context(), f.T)
	f.Must(err)
	if !blocking {
		completes(f, fixture.Run{TaskID: taskID})
	}
	body := node{Value: copies.Request.Values.Body}
	if receipt := sameRunAgain(f, blocking, copies.Key, body, taskID); blocking {
		countRun(f, dropped || !receipt.Get("status").Is("failed")) // whether a task outlives its caller's connection is unstated
	}
	sent, kept := time.Now(), f.Fork(f.Context(), f.T)
	f.T.Later(func(ctx context.Context, t *check.T) error {
		if time.Since(sent) > f.T.Env.Stated(keyWindow) {
			return nil
		}
		later := kept.Fork(ctx, t)
		return later.Try(func() { sameRunAgain(later, blocking, copies.Key, body, taskID) })
	})
}

func sameRunAgain(f *scripted.Flow, blocking bool, key string, body node, taskID string) node {
	reply := f.Call(submitRoute(blocking), scripted.Args{Header: object{"idempotency-key": key}, Body: body})
	f.Equal("the taskId for a key that is sent again", taskID, reply.JSON.Get("taskId"))
	onlyRunOfJob(f, body.Get("jobId").Text(), taskID)
	return reply.JSON
}

// joinedKeysDiffer moves the start of a key to the end of its principal, which changes nothing where the two are joined.
func joinedKeysDiffer(f *scripted.Flow) {
	fixture.PrincipalByHeader.Require(f)
	fixture.Apart.Require(f)
	skipUnless(f, hasFreshPrincipal(f), needsFreshPrincipal)
	for _, joint := range []string{"", ":"} {
		key, other := newID(), f.Me()+joint+"0"
		first := try(f, "tasksSubmit", scripted.Args{Header: object{keyHeader: "0" + joint + key}})
		skipUnless(f, first.Status != http.StatusBadRequest, "the worker takes only UUIDs for keys")
		own := fixture.RunOf(first.Expect().JSON)
		theirs := fixture.RunOf(try(f, "tasksSubmit", scripted.Args{Header: object{keyHeader: key, "x-agent-principal": other}}).JSON)
		f.Expect(theirs.TaskID != own.TaskID, "the key of %s gave the run of %s", other, f.Me())
		if theirs.SessionID != "" && hasRunStore(f) {
			f.RemoveLater("the session "+theirs.SessionID+" of "+other, f.Request("sessionsDelete", asPrincipal(ofSession(theirs), other)))
		}
	}
}
