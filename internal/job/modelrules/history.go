package modelrules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/wire/identity"
)

// next submits another job under a job's parent, and waits until the model has answered it.
func (t *tester) next(earlier *trial) *trial {
	tr := t.submit(t.draft(earlier.Parent, job.Quick))
	t.called(tr, func(c llm.Call) bool { return !c.Open() })
	return tr
}

// wellFormed judges each history of a job that has ended and, where there can be one, of the next in its conversation.
func (t *tester) wellFormed(tr *trial, after string) {
	calls := tr.Main()
	if t.Has(job.Parents) {
		calls = append(calls, t.next(tr).Main()...)
	}
	if len(calls) < 2 {
		t.Skipf("the agent does not call the model again after the tool")
	}
	for _, call := range calls {
		if problem := call.Malformed(); problem != "" {
			t.Failf("%s, the model was sent a history that a provider refuses: %s. It ends: %s", after, problem, t.outline(call.Messages))
		}
	}
}

// outlined is how many messages a failure shows.
const outlined = 5

func (t *tester) outline(messages []llm.Message) string {
	var parts []string
	for _, m := range messages[max(len(messages)-outlined, 0):] {
		part := fmt.Sprintf("%s %q", m.Role, escape.Cut(t.T.Env.Client.Secrets.Mask(m.Text), 40))
		for _, call := range m.Calls {
			part += " calling " + call.Name
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

// lacks demands that a request does not hold a word of another conversation. what says whose that is.
func (t *tester) lacks(call llm.Call, word, what string) {
	before, _, found := strings.Cut(t.T.Env.Client.Secrets.Mask(call.Raw), word)
	if found {
		t.Failf("%s: %q", what, "…"+strings.ToValidUTF8(before[max(len(before)-100, 0):], "")+word)
	}
}

func historyAfterATool(t *tester) {
	tr := t.startTool(t.toolRecipe)
	t.decide(tr, true)
	t.ended(tr)
	t.wellFormed(tr, "after a tool had run")
}

func historyAfterADenial(t *tester) {
	tr := t.startTool(job.Approval)
	t.decide(tr, false)
	t.ended(tr)
	t.wellFormed(tr, "after a denial")
}

func historyAfterAPause(t *tester) {
	tr := t.startTool(job.Approval)
	t.cancelPaused(tr)
	t.wellFormed(tr, "after the cancel of a job that waited for an answer")
}

func historyAfterHalfACall(t *tester) {
	call := t.toolCall(t.toolRecipe)
	call.Break, call.Framing = llm.Stall, llm.Burst
	tr := t.submit(t.draft(t.NewParent(), t.toolRecipe, call))
	t.called(tr, nil)
	t.Pause(t.T.Env.Config.Model.FirstToken + t.Quiet()/4) // for the agent to read the call
	cancel(t, tr)
	t.wellFormed(tr, "after a cancel while the model was calling a tool")
}

// keptApart has two callers take turns in a conversation each. whose names the other's in a failure.
func keptApart(one, other *tester, whose string) {
	parents := []*job.Parent{one.NewParent(), other.NewParent()}
	var trials []*trial
	var answers []string
	callers := []*tester{one, other}
	begin := func(who int) *trial {
		answer := identity.Unique()
		tr := callers[who].submit(callers[who].draft(parents[who], job.Quick, llm.Step{Say: answer + " "}, aFewWords))
		trials, answers = append(trials, tr), append(answers, answer)
		callers[who].called(tr, nil)
		return tr
	}
	finish := func(who int, tr *trial) {
		callers[who].called(tr, func(c llm.Call) bool { return !c.Open() })
		callers[who].ended(tr)
	}
	finish(0, begin(0))
	second := begin(1)
	if one.Has(job.Concurrency) { // a job may be mixed up only with one that is active
		finish(0, begin(0))
	}
	finish(1, second)
	for i, tr := range trials {
		for _, call := range tr.Calls() {
			for k, foreign := range trials {
				if foreign.Parent == tr.Parent {
					continue
				}
				one.lacks(call, foreign.Marker, fmt.Sprintf("the model's request for prompt %d holds prompt %d, which is of %s", i+1, k+1, whose))
				one.lacks(call, answers[k], fmt.Sprintf("the model's request for prompt %d holds the answer to prompt %d, which is of %s", i+1, k+1, whose))
			}
		}
	}
}

func tenantsKeptApart(t *tester) {
	if t.T.Env.Config.Identities[rules.Stranger].Privileged {
		t.Skipf("identities.%s is privileged, so it may see the owner's jobs", rules.Stranger)
	}
	stranger := *t
	stranger.Client = t.As(rules.Stranger)
	keptApart(t, &stranger, "another tenant")
}

// minCredential is the length below which a credential could be in a request by chance.
const minCredential = 6

// credentials are the owner's secrets, but for one that the target was also given, as its key for the model may be.
func (t *tester) credentials() (secrets []string) {
	caller, err := t.T.Caller(config.Owner)
	t.Must(err)
	token, err := caller.Bearer(t.Context())
	t.Must(err)
	values := slices.AppendSeq([]string{token}, maps.Values(caller.Query))
	for name := range caller.Header {
		values = append(values, caller.Header.Get(name))
	}
	given := slices.Collect(maps.Values(t.T.Env.Config.Target.Container.Env))
	for _, value := range values {
		bare := value[strings.LastIndex(value, " ")+1:] // without a scheme, such as Bearer
		isSecret := t.T.Env.Client.Secrets.Mask(value) != value
		if isSecret && len(bare) >= minCredential && !slices.Contains(given, bare) {
			secrets = append(secrets, bare)
		}
	}
	return secrets
}

func keepsCredentials(t *tester) {
	secrets := t.credentials()
	if len(secrets) == 0 {
		t.Skipf("needs an identities.owner in conform.yaml with a credential that is not in target.env too")
	}
	tr := t.start(aFewWords)
	t.ended(tr)
	t.called(tr, nil)
	for _, call := range tr.Calls() {
		for _, secret := range secrets {
			t.Expect(!strings.Contains(call.Raw, secret), "the model's request for %s holds the caller's credential, in its body or its query", tr.job)
			for name, values := range call.Header {
				t.Expect(!strings.Contains(fmt.Sprint(values), secret), "the model's request for %s holds the caller's credential, in its %s header", tr.job, name)
			}
		}
	}
}

// varying is a word that may differ between two runs of a tool, such as an id or a time.
var varying = regexp.MustCompile(`[\w-]*\d[\w-]*`)

func steady(text string) string { return varying.ReplaceAllString(strings.TrimSpace(text), "#") }

// minResult is the length from which a tool's result is known even within another text.
const minResult = 12

// deniedToolHasNoResult learns the tool's result from a job that is approved, and looks for it after a denial.
func deniedToolHasNoResult(t *tester) {
	approved := t.startTool(job.Approval)
	t.decide(approved, true)
	t.calledAgain(approved)
	t.ended(approved)
	calls, result := approved.Main(), ""
	for _, m := range calls[len(calls)-1].Messages {
		if m.Role == llm.Tool {
			result = m.Text
		}
	}
	if result == "" {
		t.Skipf("the tool of recipes.approval gives the model no result, even when it is approved")
	}
	tr := t.startTool(job.Approval)
	t.decide(tr, false)
	t.ended(tr)
	calls = tr.Main()
	if t.Has(job.Parents) {
		calls = append(calls, t.next(tr).Main()...)
	}
	// A refusal may quote the arguments, and the agent's own prompt may hold anything.
	known := steady(t.toolCall(job.Approval).Args + " " + calls[0].Raw)
	distinct := len(steady(result)) >= minResult && !strings.Contains(known, steady(result))
	for _, call := range calls {
		for _, m := range call.Messages {
			same := m.Role == llm.Tool && steady(m.Text) == steady(result)
			if same || distinct && strings.Contains(steady(m.Text), steady(result)) {
				t.Failf("the tool of %s was denied, and the model was given what it returns when it is approved: %s", tr.job, t.T.Show(m.Text))
			}
		}
	}
}
