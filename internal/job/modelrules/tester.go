package modelrules

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/outcome/results"
)

// tester stands on both sides of the agent, for one check.
type tester struct {
	*job.Client
	*timeline
	model      *llm.Server
	toolRecipe string
	usual      usual
}

// trial is a submission, with what the model is asked because of it.
type trial struct {
	job.Submission
	*llm.Transcript
	job     *job.Job  // nil until it is accepted
	stopped time.Time // when a cancel or a removal was accepted
	release func()    // lets the model begin
}

// usual is what the agent does for a job in which nothing goes wrong.
type usual struct {
	calls       int // of the model, without side calls
	streamsText bool
	hasTokens   bool
}

func run(c *job.Client, model *llm.Server, toolRecipe string, steps func(*tester)) {
	t := &tester{Client: c, model: model, toolRecipe: toolRecipe}
	t.usual = job.Learn(c, "how the agent calls the model", func(c *job.Client) (found usual) {
		(&tester{Client: c, model: model}).try(func(t *tester) { found = t.learn() })
		return found
	})
	t.try(steps)
}

// try runs steps, and adds the timeline to their failure.
func (t *tester) try(steps func(*tester)) {
	t.timeline = &timeline{}
	err := t.Try(func() { steps(t) })
	for _, tr := range t.trials {
		tr.release()
		t.model.Forget(tr.Marker)
	}
	if err == nil {
		return
	}
	stop := check.AsStop(err)
	if stop.Outcome == results.Fail && !stop.Shape {
		stop.Reason += ". Timeline: " + t.describe()
	}
	t.Must(stop)
}

// learn has each call say words of its own. A call whose words do not reach the stream, as another's do, is a side call.
func (t *tester) learn() (found usual) {
	own := func(n int) string { return llm.Numbered(fmt.Sprintf("call%dword", n), 10) }
	tr := t.hold(t.NewParent(), job.Quick, func(n int) llm.Script { return llm.Script{{Say: own(n)}} })
	reader := t.follow(t.submit(tr))
	record, _ := t.Await(tr.job, t.T.Env.RunTime(), func(r job.Record) bool { return r.State != job.Active })
	if len(tr.Main()) == 0 {
		t.Undecidedf("%s is %q, and the model got no request for it (%s); point the agent at {{ model.url }}, and have the submit pass {{ prompt }} on to the model",
			tr.job, record.Word, t.traffic())
	}
	t.Reach(tr.job, job.Succeeded)
	t.Pause(t.Quiet() / 2) // for a side call that follows the job
	text, calls := "", tr.Calls()
	if reader != nil {
		text = textOf(reader.Leave().Events)
	}
	heard := map[string]bool{}
	for i, call := range calls {
		heard[call.Kind] = heard[call.Kind] || strings.Contains(text, fmt.Sprintf("call%dword", i+1))
		found.streamsText = found.streamsText || heard[call.Kind]
	}
	plain := false
	streams := slices.ContainsFunc(tr.Main(), func(c llm.Call) bool { return c.Stream })
	for _, call := range tr.Main() {
		if found.streamsText && !heard[call.Kind] || !found.streamsText && streams && !call.Stream {
			t.model.SetAside(call.Kind)
		} else {
			found.calls++
			plain = plain || !call.Stream || !call.HasTools
		}
	}
	if !plain { // a summary may be asked for only once a conversation has grown
		t.model.SetPlainAside()
	}
	found.hasTokens = t.Read(tr.job).Usage != nil
	return found
}

func (t *tester) traffic() string {
	calls, asides := t.model.Counts()
	return fmt.Sprintf("it has had %d with a marker, and %d side calls", calls, asides)
}

// hold makes a submission whose model waits for release.
func (t *tester) hold(p *job.Parent, recipe string, script func(n int) llm.Script) *trial {
	start := make(chan struct{})
	tr := &trial{Submission: t.Draft(p, recipe), release: sync.OnceFunc(func() { close(start) })}
	tr.ExactPrompt = true
	tr.Transcript = t.model.Watch(tr.Marker, script, start)
	t.trials = append(t.trials, tr)
	return tr
}

func always(script llm.Script) func(int) llm.Script { return func(int) llm.Script { return script } }

// draft makes a submission for which the model follows a script.
func (t *tester) draft(p *job.Parent, recipe string, script ...llm.Step) *trial {
	tr := t.hold(p, recipe, always(script))
	tr.release()
	return tr
}

// submit sends a submission that has to be accepted.
func (t *tester) submit(tr *trial) *trial {
	defer time.AfterFunc(t.Quiet(), tr.release).Stop() // a submit may wait for the model
	t.note("submit")
	tr.job = t.MustSubmit(func() job.Submission {
		tr.Key = t.Driver.NewKey()
		return tr.Submission
	})
	return tr
}

// start submits a job under a new parent.
func (t *tester) start(script ...llm.Step) *trial {
	return t.submit(t.draft(t.NewParent(), job.Quick, script...))
}

// follow reads a job's stream, if there is one, and then lets the model begin.
func (t *tester) follow(tr *trial) *job.Reader {
	defer tr.release()
	if !t.Has(job.Events) {
		return nil
	}
	r := t.Follow(tr.job, job.Reading{Opened: tr.job.Receipt.Opened, SharedIDs: true})
	t.Wait(r, t.Quiet()/2, job.Progress.Connected) // a server may hold back the head until its first event
	return r
}

// until waits for the model's calls to meet a condition. It asks often, since that costs the target nothing.
func (t *tester) until(tr *trial, within time.Duration, met func([]llm.Call) bool) bool {
	for deadline := time.Now().Add(within); !met(tr.Main()); t.Pause(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// called waits for the model's first call to meet a condition, which may be nil.
func (t *tester) called(tr *trial, met func(llm.Call) bool) {
	if !t.until(tr, t.T.Env.RunTime(), func(calls []llm.Call) bool { return len(calls) > 0 && (met == nil || met(calls[0])) }) {
		t.Undecidedf("%s has not called the model after %s; raise timeouts.run if it is slow to start", tr.job, t.T.Env.RunTime())
	}
}

// needCall leaves the check undecided if a job that has come to rest never called the model.
func (t *tester) needCall(tr *trial) {
	if len(tr.Main()) == 0 {
		t.Undecidedf("the model got no request for %s, so the rule was not tested; find out why the job stopped short of it", tr.job)
	}
}

// toolCall is the step that calls a recipe's tool.
func (t *tester) toolCall(recipe string) llm.Step {
	name := t.Driver.Recipe(recipe)
	given := t.T.Env.Config.Recipes[name]
	if given.Tool == "" {
		t.Skipf("needs recipes.%s.tool in conform.yaml", name)
	}
	return llm.Step{Call: given.Tool, Args: given.Args}
}

// startTool submits a job in which the model calls a recipe's tool, and then takes more steps.
func (t *tester) startTool(recipe string, then ...llm.Step) *trial {
	return t.submit(t.draft(t.NewParent(), recipe, append(llm.Script{t.toolCall(recipe)}, then...)...))
}

// decide answers a job of the approval recipe. Another's tool runs unasked.
func (t *tester) decide(tr *trial, approve bool) {
	if tr.Recipe != job.Approval {
		return
	}
	t.MustAnswer(tr.job, t.Reach(tr.job, job.Paused), approve)
	t.note(map[bool]string{true: "approved", false: "denied"}[approve])
}

// ended waits for a job's end.
func (t *tester) ended(tr *trial) job.Record {
	record, ok := t.Await(tr.job, t.T.Env.RunTime(), func(r job.Record) bool { return r.State.Ended() })
	if !ok {
		t.Undecidedf("%s is still %q after %s; raise timeouts.run if it is slow", tr.job, record.Word, t.T.Env.RunTime())
	}
	t.note("the job is " + record.Word)
	return record
}
