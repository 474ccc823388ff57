// Package modelrules holds the promises that show only from both sides of an agent: as its client, and as its model.
// Each is written once, over a job.Driver.
package modelrules

import (
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/llm"
)

// ToolRecipe names a tool that runs with no approval. Without it, the rules call that of the approval recipe.
const ToolRecipe = "tool"

// All lists the rules, for an agent that calls the model.
func All(model *llm.Server, settings *config.Config) []rules.Rule {
	tool := ToolRecipe
	if approval := settings.Recipes[job.Approval]; settings.Recipes[ToolRecipe] == nil && approval != nil {
		tool = job.Approval
	}
	try := func(name string, needs rules.Needs, steps func(*tester)) rules.Case {
		return rules.Case{Name: name, Needs: needs, Run: func(c *job.Client) { run(c, model, tool, steps) }}
	}
	with := func(features ...job.Feature) rules.Needs { return rules.Of("", features...) }
	withTool := func(features ...job.Feature) rules.Needs {
		if tool == job.Approval {
			features = append(features, job.Answer)
		}
		return rules.Of(tool, features...)
	}
	return []rules.Rule{{
		ID: "model.once", Text: "A submit that is retried or raced calls the model for one job.",
		Cases: []rules.Case{
			try("retried", with(job.Key), retriedSubmit),
			try("raced", with(job.Key), racedSubmit),
			try("lost-reply", with(job.Key), lostSubmit),
			try("cancelled", with(job.Key, job.Cancel), copyOfACancelledJob),
			try("refused", with(job.OneAtATime, job.Parents), refusedSubmits),
		},
	}, {
		ID: "model.stop", Text: "A cancel or a removal closes the model's request, and no new one follows.",
		Cases: []rules.Case{
			try("cancel", with(job.Cancel), stopsMidway(cancel)),
			try("cancel-at-once", with(job.Cancel), cancelsANewJob),
			try("cancel-silent", with(job.Cancel), stopsWhileSilent(cancel)),
			try("cancel-retry", with(job.Cancel), stopsARetry(cancel)),
			try("cancel-paused", rules.Of(job.Approval, job.Cancel), cancelsAPausedJob),
			try("cancel-after-tool", withTool(job.Cancel), cancelsAfterATool),
			try("remove", with(job.Remove), stopsMidway(remove)),
			try("remove-retry", with(job.Remove), stopsARetry(remove)),
		},
	}, {
		ID: "model.words", Text: "Each word of the model's reaches the stream once, whole and in order, however its bytes were split. So do a tool's arguments.",
		Cases: []rules.Case{
			try("paced", with(job.Text), passesOn(llm.Step{Say: llm.Numbered("word", 40) + "echo000 echo000 echo000 last999"})),
			try("split", with(job.Text), passesOn(llm.Step{Say: llm.Numbered("wö日🙂", 15), Framing: llm.Split})),
			try("burst", with(job.Text), passesOn(llm.Step{Say: llm.Numbered("word", 300), Framing: llm.Burst})),
			try("tool", withTool(job.Text), passesOnAroundATool),
			try("arguments", withTool(), joinsArguments),
		},
	}, {
		ID: "model.failure", Text: "When the model fails, the job retries a bounded number of times or fails. It never hangs, succeeds on half an answer, or repeats text.",
		Cases: []rules.Case{
			try("429", with(), survives(llm.Script{{Fail: 429}})),
			try("500", with(), survives(llm.Script{{Fail: 500}})),
			try("stall", with(), survives(llm.Script{{Break: llm.Stall, Attempts: 1}, firstHalf, secondHalf})),
			try("stall-midway", with(), survives(midway(llm.Step{Break: llm.Stall, Attempts: 1}))),
			try("dropped", with(), survives(midway(llm.Step{Break: llm.Drop, Attempts: 1}))),
			try("always-dropped", with(), survives(midway(llm.Step{Break: llm.Drop}))),
			try("unfinished", with(), survives(midway(llm.Step{Break: llm.End, Attempts: 1}))),
			try("error-event", with(), survives(midway(llm.Step{Fail: 500, Attempts: 1}))),
		},
	}, {
		ID: "model.denial", Text: "After a denial, the model is given no result of that tool.",
		Cases: []rules.Case{try("result", rules.Of(job.Approval, job.Deny), deniedToolHasNoResult)},
	}, {
		ID: "model.tokens", Text: "A job's tokens are the sum of those that the model reported over all its calls, however the job ended.",
		Needs: with(job.Usage),
		Cases: []rules.Case{
			try("succeeded", with(), countsOneCall),
			try("tool", withTool(), countsAfterATool(llm.Step{Say: "That is all."})),
			try("failed", withTool(), countsAfterATool(llm.Step{Fail: 400})),
			try("cancelled", withTool(job.Cancel), countsACancelledJob),
			try("cancelled-paused", rules.Of(job.Approval, job.Cancel), countsAPausedJob),
		},
	}, {
		ID: "model.history", Text: "The history that the model is sent has a reply to each tool call, nothing of another conversation, and no caller's credential.",
		Cases: []rules.Case{
			try("tool", withTool(), historyAfterATool),
			try("denied", rules.Of(job.Approval, job.Deny), historyAfterADenial),
			try("cancelled-paused", rules.Of(job.Approval, job.Cancel, job.Parents), historyAfterAPause),
			try("cancelled-call", withTool(job.Cancel, job.Parents), historyAfterHalfACall),
			try("conversations", with(job.Parents).AtOnce(2), func(t *tester) { keptApart(t, t, "another conversation") }),
			try("tenants", rules.Needs{Stranger: true, Jobs: 2}, tenantsKeptApart),
			try("credentials", with(), keepsCredentials),
		},
	}}
}
