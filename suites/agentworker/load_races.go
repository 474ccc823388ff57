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
		f.Do("keyed_submit")
		return
	}
	// A key is good on one replica, so only a session's lock is left to rely on.
	first := f.Do("started_run")
	f.Do("completes", object{"run": first})
	f.Do("is_ended", object{"taskId": f.Do("copies_in_session", object{"session": first.Get("sessionId")})})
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
		Request: f.Request(submitRoute(blocking), scripted.Args{Body: object{"jobId": f.Do("new_job")}}),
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
		f.Do("completes", object{"run": object{"taskId": taskID}})
	}
	again := object{"blocking": blocking, "key": copies.Key, "request": copies.Request.Values.Body, "taskId": taskID}
	if receipt := f.Do("same_run_again", again); blocking {
		countRun(f, dropped || !receipt.Get("status").Is("failed")) // whether a task outlives its caller's connection is unstated
	}
	sent, kept := time.Now(), f.Fork(f.Context(), f.T)
	f.T.Later(func(ctx context.Context, t *check.T) error {
		if time.Since(sent) > f.T.Env.Stated(keyWindow) {
			return nil
		}
		later := kept.Fork(ctx, t)
		return later.Try(func() { later.Do("same_run_again", again) })
	})
}

func sameRunAgain(f *scripted.Flow, with jsonvalue.Node) any {
	request := with.Get("request")
	reply := f.Call(submitRoute(with.Get("blocking").Is(true)), scripted.Args{Header: object{"idempotency-key": with.Get("key")}, Body: request})
	f.Equal("the taskId for a key that is sent again", with.Get("taskId"), reply.JSON.Get("taskId"))
	f.Do("only_run_of_job", object{"jobId": request.Get("jobId"), "taskId": with.Get("taskId")})
	return reply.JSON
}

func someRace(f *scripted.Flow) {
	if !f.HasRecipe("long") || !f.HasRecipe("approval") {
		f.Warnf("some races are left out; add recipes.long and recipes.approval to conform.yaml")
	}
	var races []string
	if f.HasRecipe("long") {
		races = append(races, "session_race")
	}
	if f.HasRecipe("approval") && !f.Global("worker").Get("caps", "approvals").Is(false) {
		races = append(races, "decision_race")
	}
	if f.Do("has_policy_store").Is(true) {
		races = append(races, "revision_race")
	}
	if races == nil {
		f.Skipf("there is nothing to race for; add recipes.long or recipes.approval to conform.yaml")
	}
	f.Do(races[f.T.Choose(len(races))])
}

func raceForSession(f *scripted.Flow) {
	first := f.Do("started_run")
	f.Do("completes", object{"run": first})
	ended, inSession := first.Get("taskId").Text(), scripted.Args{Body: object{"sessionId": first.Get("sessionId")}}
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
	f.Do("is_ended", object{"taskId": holder})
}
