package agentworker

import (
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func subagentChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "subagent.steer/live-then-settled", Uses: starts("subagent"), Run: onlyALiveSubagentIsSteered,
			Rule: "A live subagent takes a message; an unknown or a settled one gets 409 steering.not_running."},
		{ID: "subagent.steer/finished-run", Uses: starts("quick"), Rule: "A run that has ended has no subagent to steer.",
			Run: func(f *scripted.Flow) { isNotRunning(f, steer(f, fixture.SharedRun.Given(f), "conform-nobody")) }},
		{ID: "subagent.steer/addressing", Uses: starts("subagent", "long"), RunsAtOnce: 2, Run: subagentAddressing,
			Rule: "A subagent is reached by the id of the call that started it, and only through its own run."},
	}
}

func steer(f *scripted.Flow, run fixture.Run, target string) *scripted.Reply {
	return send(f, "runsSteerSubagent", scripted.Args{Path: object{"taskId": run.TaskID, "target": target}, Body: object{"content": "Carry on."}})
}

func isNotRunning(f *scripted.Flow, reply *scripted.Reply) {
	isRefusal(f, reply, http.StatusConflict, "steering.not_running")
}

func onlyALiveSubagentIsSteered(f *scripted.Flow) {
	run := fixture.RunningRun.Given(f.Recipe("subagent"))
	steerSubagent(f, run)
	for _, unknown := range append(job.NearID(f.T.Env.Config.Recipes["subagent"].Name), "conform-nobody") {
		isNotRunning(f, steer(f, run, unknown))
	}
	fixture.Cancel(f, run)
	var reply *scripted.Reply
	f.Within(f.T.Env.Settle(), func() bool {
		reply = steer(f, run, f.T.Env.Config.Recipes["subagent"].Name)
		return reply.Status != http.StatusOK
	})
	isNotRunning(f, reply)
}

func subagentAddressing(f *scripted.Flow) {
	run, other := fixture.RunningRun.Given(f.Recipe("subagent")), fixture.RunningRun.Given(f)
	f.SetUp(func() { steerSubagent(f, run) })
	targets := []string{f.T.Env.Config.Recipes["subagent"].Name}
	got, ending := f.Call("runsEvents", ofRun(run)).Read(shortWait, func(e scripted.Event) bool { return !e.Data.Get("parentToolCallId").IsNil() })
	if ending == scripted.Met {
		targets = append(targets, events(got).last().Data.Get("parentToolCallId").Text())
	}
	for _, target := range targets {
		own := steer(f, run, target)
		conclusive(f, own)
		f.Expect(own.Status == http.StatusOK, "expected 200 for the live subagent %s, got %d", f.T.Show(target), own.Status)
		f.Expect(own.JSON.Get("taskId").Is(nil, run.TaskID), "the acknowledgement names another run")
		f.Expect(steer(f, other, target).Status == http.StatusConflict, "the subagent %s was steered through a run that does not have it", f.T.Show(target))
	}
}
