package agentworker

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func usageChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "quota/in-session", Uses: scripted.Uses{Fixtures: []string{"unspent"}, Recipes: []string{"quick"}, Operations: []string{"runsCreate"}, Hooks: []string{"exhaust_quota:principal"}},
			Run: quotaBindsEverySubmit, Rule: "A spent quota stops a submit in an existing session and in a fork too, and deleting sessions does not lift it."},
		{ID: "quota/reads", Uses: given("exhausted"), Run: quotaSparesReads,
			Rule: "An exhausted principal can still read, its 429 is quotaExceeded, and its usage keeps the ceilings of a task."},
		{ID: "quota/usage", Uses: calling(given("exhausted"), "traceList"), Run: usageIsOverItsLimit,
			Rule: "Usage agrees that the principal is over its limit, and the task list answers 200 or 429."},
		{ID: "quota/others", Uses: given("exhausted"), Run: quotaIsPerPrincipal,
			Rule: "One principal's spent quota does not touch another's."},
		{ID: "usage/amounts", Uses: given("some_session"), Run: amountsAgree,
			Rule: "What remains is the limit less what is used, floored at 0; with no quota window there are no amounts."},
		{ID: "usage/spend", Uses: withIdentities(starts("quick"), "stranger"), Run: spendIsCounted,
			Rule: "Each route's runs add to their own principal's spend; reads and a delete take nothing off."},
	},
		eachRoute(scripted.Check{ID: "quota", Uses: calling(given("exhausted"), "traceList"), Rule: "An exhausted principal's submit gets 429, with an integer Retry-After."},
			submitRoutes(), quotaRefusesASubmit),
		each(scripted.Check{ID: "usage/booked", Rule: "However a run ends, what it cost is added to usage, once; no figure of its spend falls on the way."},
			endings(), spendIsBooked),
	)
}

// spent gives each figure that the worker now shows of what a run has used, under the name of the amount.
func spent(f *scripted.Flow, run fixture.Run) map[string]node {
	row, record := listRow(f, run, nil), recordOf(f, run)
	figures := map[string]node{
		"costMicroUsd in the task list": row.Get("costMicroUsd"), "tokens in the task list": row.Get("tokens"), "turns in the task list": row.Get("turns"),
		"usedMicroUsd": f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd"),
	}
	if record.Get("status").Is("suspended") {
		figures["spentMicroUsd in the inbox"] = awaitInbox(f, run).Get("spentMicroUsd")
		figures["spentMicroUsd among the approvals"] = pendingRow(f, run).Get("spentMicroUsd")
		figures["spentMicroUsd of the assistant's gate"] = assistantRow(f, run).Get("gate", "spentMicroUsd")
	}
	return figures
}

// costOf is what a run that has ended cost in micro-USD, by its result or else by its turns.
func costOf(f *scripted.Flow, run fixture.Run) (cost float64) {
	for _, turn := range replayOf(f, run).data().where("type", "turn_end").numbers("usage.costMicroUsd") {
		cost += turn
	}
	stated := recordOf(f, run).Get("result", "stats", "costUsd")
	if stated.Float() == 0 {
		return cost
	}
	f.Expect(atLeast(stated.Float()*1e6, cost), "the run's turns cost %.0f micro-USD, and its result has a costUsd of %v", cost, stated.Value)
	return stated.Float() * 1e6
}

// atLeast compares amounts in micro-USD, which may have been rounded at each turn.
func atLeast(amount, floor float64) bool { return amount >= floor*0.98-5 }

func spendIsBooked(f *scripted.Flow, e ending) {
	needsOwnUsage(f)
	run, highest := fixture.StartedRun.Given(f.Recipe(string(e.recipe))), map[string]float64{}
	nothingFell := func() {
		var fallen string
		rose := f.Within(f.T.Env.Settle(), func() bool {
			fallen = ""
			for name, figure := range spent(f, run) {
				if !figure.IsNil() && figure.Float() < highest[name] {
					fallen = fmt.Sprintf("%s was %.0f while the run was suspended, and is now %v", name, highest[name], figure.Value)
				}
				highest[name] = max(highest[name], figure.Float())
			}
			return fallen == ""
		})
		f.Expect(rose, "%s", fallen)
	}
	e.reach(f, run, nothingFell)
	completed := finish(f, run).Get("status").Is("completed")
	nothingFell()
	cost := costOf(f, run)
	f.Expect(cost == 0 || atLeast(cost, highest["spentMicroUsd in the inbox"]), "the run had spent %.0f micro-USD at its gate, and %.0f at its end", highest["spentMicroUsd in the inbox"], cost)
	skipUnless(f, cost > 0, "needs a worker that says what a run of recipes."+string(e.recipe)+" cost")
	var booked float64
	f.Within(f.T.Env.Settle(), func() bool {
		booked = used(f)
		return atLeast(booked, cost)
	})
	if atLeast(booked, cost) && (!completed || atLeast(cost, booked)) { // a turn that was cut off may be booked, and in no result
		return
	}
	skipUnless(f, plainRunIsBooked(f, booked), "the worker's usage does not follow the cost of a plain run")
	f.Failf(misbooked, cost, booked)
}

const misbooked = "the run cost %.0f micro-USD, and usedMicroUsd rose by %.0f, though a plain run adds just what it cost"

// plainRunIsBooked shows what is usual, since the contract gives no time by which spend shows, and no rule against a margin.
func plainRunIsBooked(f *scripted.Flow, before float64) bool {
	plain := costOf(f, fixture.FinishedRun.Given(f))
	return plain > 0 && f.Within(f.T.Env.Settle(), func() bool { return atLeast(used(f)-before, plain) && atLeast(plain, used(f)-before) })
}

// rowIsBooked holds a new principal's usage, if it has a window, to the cost in the list row of its only run.
func rowIsBooked(f *scripted.Flow, jobID string) {
	if !hasFreshPrincipal(f) || send(f, "usageGet", scripted.Args{}).JSON.Get("usedMicroUsd").IsNil() {
		return
	}
	cost := runsOfJob(f, jobID).find("jobId", nil, jobID).Get("costMicroUsd").Float()
	if !f.Within(f.T.Env.Settle(), func() bool { return atLeast(used(f), cost) }) {
		booked := used(f)
		f.Expect(atLeast(booked, cost) || !plainRunIsBooked(f, booked), misbooked, cost, booked)
	}
}

func used(f *scripted.Flow) float64 {
	return f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd").Float()
}

const needsFreshPrincipal = "needs a new principal for each check, from the unique variable in identities.owner"

func hasFreshPrincipal(f *scripted.Flow) bool { return f.Global("config").Get("fresh").Is(true) }

func needsOwnUsage(f *scripted.Flow) {
	skipUnless(f, hasFreshPrincipal(f), needsFreshPrincipal)
	usage := f.Call("usageGet", scripted.Args{}).JSON.Get("usedMicroUsd")
	skipUnless(f, !usage.IsNil(), "needs a worker with a quota window (usage.enabled)")
	skipUnless(f, usage.Float() == 0, "the new principal of identities.owner has spent something, so it is someone's")
}

func quotaRefusesASubmit(f *scripted.Flow, op string) {
	hasWindow, reply := exhaustQuota(f).Get("enabled").Is(true), send(f, op, scripted.Args{})
	if !hasWindow {
		f.Because("either hooks.exhaust_quota had no effect, or the worker ignores the quota", func() { reply.Expect(http.StatusTooManyRequests) })
	}
	wait := reply.Expect(http.StatusTooManyRequests).Header.Get("Retry-After")
	f.Expect(strings.Trim(wait, "0123456789") == "", "expected Retry-After to be a number of seconds, got %s", f.T.Show(wait))
	warnUnless(f, wait != "", "the 429 has no Retry-After")
	jobID := reply.Sent.Get("jobId").Text()
	rows := list(f.Call("traceList", scripted.Args{Query: object{"jobId": jobID}}, http.StatusOK, http.StatusTooManyRequests).JSON.Get("tasks"))
	f.Expect(rows.find("jobId", jobID).IsNil(), "a refused submit started a run")
}

func usageIsOverItsLimit(f *scripted.Flow) {
	usage := exhaustQuota(f)
	f.Call("traceList", scripted.Args{Query: object{"owner": f.Me(), "limit": 1}}, http.StatusOK, http.StatusTooManyRequests)
	skipUnless(f, usage.Get("enabled").Is(true), "needs a worker with a quota window (usage.enabled)")
	f.Expect(!usage.Get("overLimit").Is(false) && usage.Get("remainingMicroUsd").Float() == 0, "the quota is spent, and usage says that some is left")
}

func quotaIsPerPrincipal(f *scripted.Flow) {
	exhaustQuota(f)
	stranger := f.As("stranger")
	f.Expect(!stranger.Call("usageGet", scripted.Args{}).JSON.Get("overLimit").Is(true), "another principal's usage is over its limit")
	reply := send(stranger, "tasksSubmit", scripted.Args{})
	f.Expect(reply.Status != http.StatusTooManyRequests, "another principal's submit gets 429")
	reply.Expect(http.StatusOK)
}

func quotaBindsEverySubmit(f *scripted.Flow) {
	fixture.UnspentQuota.Require(f)
	run := fixture.FinishedRun.Given(f)
	sessions := []fixture.Run{run}
	if fork := send(f, "sessionsFork", ofSession(run)); fork.Status == http.StatusOK {
		sessions = append(sessions, fixture.RunOf(fork.JSON))
		fixture.DeleteLater(f, sessions[1].SessionID)
	}
	f.Hook("exhaust_quota", object{"principal": f.Me()})
	if send(f, "tasksSubmit", scripted.Args{}).Status != http.StatusTooManyRequests {
		f.Undecidedf("hooks.exhaust_quota had no effect")
	}
	for _, session := range sessions {
		for _, route := range submitRoutes() {
			f.Call(route.value, scripted.Args{Body: inSession(session)}, http.StatusTooManyRequests, http.StatusConflict) // the lock may outlast its run
		}
		deleteSession(f, session)
	}
	f.Because("after its sessions were deleted", func() { f.Call("tasksSubmit", scripted.Args{}, http.StatusTooManyRequests) })
}

func quotaSparesReads(f *scripted.Flow) {
	usage := exhaustQuota(f)
	refusal := f.Call("tasksSubmit", scripted.Args{}, http.StatusTooManyRequests).JSON
	f.Expect(refusal.Get("errorCode").Is(nil, "quotaExceeded"), "the errorCode of a spent quota is not quotaExceeded")
	for _, op := range []string{"usageGet", "policyGet", "modelsList", "approvalsList", "inboxList", "assistantTasks", "sessionsList", "memoryGet"} {
		reply := send(f, op, allowing(scripted.Args{}, "429", "501"))
		isQuotaError := reply.JSON.Get("errorCode").Is("quotaExceeded") || reply.JSON.Has("limitMicroUsd") || reply.JSON.Has("usedMicroUsd")
		if reply.Status == http.StatusTooManyRequests && !isQuotaError { // a gateway's is ridden out where 429 is not allowed for
			reply = send(f, op, allowing(scripted.Args{}, "501"))
		}
		f.Expect(reply.Status != http.StatusTooManyRequests, "a spent quota stops %s, which starts no task and lists no 429", op)
	}
	others := f.As("stranger").Call("usageGet", scripted.Args{}).JSON
	for _, name := range []string{"maxTaskCostUsd", "maxTaskTokens"} {
		f.Expect(!usage.Get(name).IsNil() || others.Get(name).IsNil(), "usage lacks %s once the quota is spent", name)
	}
}

func amountsAgree(f *scripted.Flow) {
	fixture.SomeSession.Given(f) // so that something has been spent
	usage := f.Call("usageGet", scripted.Args{}).JSON
	expectInvariant(f, usageAmounts, "usageGet", node{Value: merged(usage, object{"overLimit": nil})})
	lacks := func(name string) bool { return usage.Get(name).IsNil() }
	whole := !slices.ContainsFunc([]string{"remainingMicroUsd", "limitMicroUsd", "usedMicroUsd"}, lacks)
	skipUnless(f, whole || !usage.Get("enabled").Is(true), "the worker's usage leaves out an amount")
}

func spendIsCounted(f *scripted.Flow) {
	needsOwnUsage(f)
	fixture.Apart.Require(f)
	others := used(f.As("stranger"))
	var billed, unbilled []string
	var run fixture.Run
	for _, route := range submitRoutes() {
		before := used(f)
		var result node
		run, result = submitAndFinish(f, route.value, nil)
		skipUnless(f, result.Get("stats", "costUsd").Float() > 0 || used(f) > before || len(billed) > 0, "needs a worker whose runs cost something")
		if f.Within(f.T.Env.Settle(), func() bool { return used(f) > before }) {
			billed = append(billed, route.value)
		} else {
			unbilled = append(unbilled, route.value)
		}
	}
	f.Expect(len(billed) == 0 || len(unbilled) == 0, "the runs of %v add to usage, and those of %v do not", billed, unbilled)
	// The contract gives no time by which spend must show.
	warnUnless(f, len(billed) > 0, "three runs that cost something added nothing to usedMicroUsd")
	skipUnless(f, len(billed) > 0, "the worker's usage does not follow its runs")
	f.Expect(used(f.As("stranger")) <= others, "one principal's runs add to another's usage")
	before := used(f)
	send(f, "sessionsDelete", ofSession(run))
	f.Expect(used(f) >= before, "usage went down when it was read, or when a session was deleted")
}
