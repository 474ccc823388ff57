package agentworker

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// racers is how many copies of a request an iteration sends at once.
const racers = 4

// keyWindow is a little less than the 15 minutes for which a key lasts.
const keyWindow = 14 * time.Minute

func memberOf(reply *exchange.Reply, name string) string {
	return jsonvalue.Node{Value: reply.Body}.Get(name).Text()
}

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
	blocking, dropped := !f.Global("worker").Get("durable").Is(true) || oneIn(f, 2), oneIn(f, 2)
	copies := probe.Idempotency{
		Request: f.Request(submitRoute(blocking), scripted.Args{Body: object{"jobId": newJob()}}),
		Header:  "Idempotency-Key", Key: uuid.NewString(), Copies: racers,
		ID:   func(reply *exchange.Reply) string { return memberOf(reply, "taskId") },
		Busy: func(reply *exchange.Reply) bool { return !blocking && reply.Status == 409 },
	}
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

func someRace(f *scripted.Flow) {
	fixture.Durable.Require(f)
	if !f.HasRecipe("long") || !f.HasRecipe("approval") {
		f.Warnf("some races are left out; add recipes.long and recipes.approval to conform.yaml")
	}
	var races []func(*scripted.Flow)
	if f.HasRecipe("long") {
		races = append(races, raceForSession)
	}
	if f.HasRecipe("approval") && !f.Global("worker").Get("caps", "approvals").Is(false) {
		races = append(races, decisionRace)
	}
	if hasPolicyStore(f) {
		races = append(races, revisionRace)
	}
	if races == nil {
		f.Skipf("there is nothing to race for; add recipes.long or recipes.approval to conform.yaml")
	}
	races[f.T.Choose(len(races))](f)
}

func raceForSession(f *scripted.Flow) {
	first := fixture.StartedRun.Do(f)
	completes(f, first)
	ended, inSession := first.TaskID, scripted.Args{Body: object{"sessionId": first.SessionID}}
	race := probe.Race{
		Wanted: "202 or 409",
		Won:    func(reply *exchange.Reply) bool { return reply.Status/100 == 2 },
		Lost:   func(reply *exchange.Reply) bool { return reply.Status == 409 },
		Early: func(reply *exchange.Reply) bool {
			return reply.Status == 409 && memberOf(reply, "activeTaskId") == ended
		},
	}
	for range racers {
		race.Requests = append(race.Requests, f.Recipe("long").Request("runsCreate", inSession))
	}
	began := time.Now()
	replies, winner, err := race.Run(f.Context(), f.T)
	f.Must(err)
	f.T.Timed("session race", began)
	holder := memberOf(replies[winner], "taskId")
	for _, loser := range slices.Delete(replies, winner, winner+1) {
		switch named := memberOf(loser, "activeTaskId"); named {
		case holder:
		case ended: // true only while the first run's lock lasted
			f.Equal("activeTaskId", holder, f.Call("runsCreate", inSession, 409).JSON.Get("activeTaskId"))
		default:
			f.Must(check.Failf(loser.Exchange, "expected a loser to be told of the winner, %s; got %s", holder, f.T.Show(named)))
		}
	}
	isEnded(f, holder)
}
