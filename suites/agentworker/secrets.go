package agentworker

import (
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func secretChecks() []scripted.Check {
	return append([]scripted.Check{
		{ID: "secrets/bearer-token", Uses: calling(given(), "policyGet"), Run: readAboutTheWorker,
			Rule: "No reply holds a bearer token."},
		{ID: "secrets/model-catalog", Uses: calling(given(), "modelsList"), Run: catalogHasNoSecret,
			Rule: "The model catalog holds no baseUrl, apiKey or headers."},
		{ID: "secrets/receipt", Uses: starts("quick"), Rule: "A run's receipt holds no capability token.",
			Run: func(f *scripted.Flow) {
				expectInvariant(f, noSecrets, "runsCreate", f.Call("runsCreate", scripted.Args{}).JSON)
			}},
		{ID: "secrets/preview", Uses: starts("quick"), Run: previewsAreRedacted,
			Rule: "A preview is redacted before it is cut short, in both lists. What counts as a secret is the worker's choice."},
		{ID: "secrets/suspended-receipt", Uses: starts("approval"), Run: receiptHidesToken,
			Rule: "Neither the replayed receipt nor the record of a suspended run holds its resume token."},
	}, each(scripted.Check{ID: "secrets/risk-descriptor", Rule: "No inbox, approval or task row holds a riskDescriptor."},
		recipes("approval", "question", "irreversible"), gateHasNoRiskDescriptor)...)
}

// readAboutTheWorker only brings about replies. Every reply of the command is searched for the tokens, and charged to it.
func readAboutTheWorker(f *scripted.Flow) {
	for _, op := range []string{"capabilities", "modelsList", "policyGet", "usageGet"} {
		send(f, op, scripted.Args{})
	}
	send(f, "policyGet", scripted.Args{Credentials: client.Wrong})
}

func catalogHasNoSecret(f *scripted.Flow) {
	catalog := f.Call("modelsList", scripted.Args{}).JSON
	for _, name := range []string{"baseUrl", "apiKey", "headers"} {
		f.Expect(!hasMember(catalog, name), "the catalog has a member %s", name)
	}
	skipUnless(f, len(list(catalog.Get("models"))) > 0, "the worker's catalog is empty")
}

func gateHasNoRiskDescriptor(f *scripted.Flow, r recipe) {
	listGates(f.Recipe(string(r)))
	for _, op := range []string{"inboxList", "approvalsList"} {
		expectInvariant(f, noSecrets, op, f.Call(op, scripted.Args{}).JSON)
	}
	f.Expect(!hasMember(f.Call("assistantTasks", scripted.Args{}).JSON, "riskDescriptor"), "a task holds a riskDescriptor")
}

func previewsAreRedacted(f *scripted.Flow) {
	secret := "sk-" + identity.Unique() + identity.Unique()
	previews := func(padding int) (task, session string) {
		text := "Reply with the one word ok. Use no tool." + strings.Repeat(".", padding) + " " + secret
		run := fixture.FinishedRun.Given(f, object{"objective": text})
		return listRow(f, run, nil).Get("objectivePreview").Text(), sessionRow(f, run).Get("objectivePreview").Text()
	}
	task, session := previews(0)
	leaks := func(preview string) bool { return strings.Contains(preview, secret[:12]) }
	redacts := func(preview string) bool {
		return strings.Contains(preview, "Use no tool. ") && !leaks(preview) && len(preview) < 70
	}
	skipUnless(f, task != "" || session != "", "the worker gives no preview of an objective")
	f.Expect(!leaks(task) || !redacts(session), "the task list shows a secret that the session list redacts")
	f.Expect(!leaks(session) || !redacts(task), "the session list shows a secret that the task list redacts")
	warnUnless(f, !leaks(task) && !leaks(session), "a preview shows what looks like an API key")
	if !leaks(task) && !leaks(session) {
		task, session = previews(64) // the cut at 120 characters falls inside the secret
		f.Expect(!leaks(task) && !leaks(session), "a preview shows the start of a secret: it was cut short before it was redacted")
	}
}

func receiptHidesToken(f *scripted.Flow) {
	fixture.OneReplica.Require(f)
	fixture.RequireApprovals(f)
	keyed := scripted.Args{Header: object{"Idempotency-Key": newID()}, Body: object{"jobId": fixture.NewJobID()}}
	receipt := f.Recipe("approval").Call("runsCreate", keyed).JSON
	run := fixture.RunOf(receipt)
	retryUnless(f, atRest(f, run).Get("status").Is("suspended"), "the run of recipes.approval did not suspend")
	token := awaitInbox(f, run).Get("token").Text()
	skipUnless(f, len(token) >= 16 && !mentions(receipt, token), "the resume token is short, or is one of the run's ids")
	f.Expect(!mentions(f.Recipe("approval").Call("runsCreate", keyed).JSON, token), "the replayed receipt holds the resume token")
	f.Expect(!mentions(recordOf(f, run), token), "the run's record holds the resume token")
}
