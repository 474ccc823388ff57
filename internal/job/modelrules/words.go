package modelrules

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// textOf joins the text of events. One that holds the whole of a reply so far, from one of the first words on, takes its place.
func textOf(events []job.Event, firstWords ...string) (text string) {
	for _, e := range events {
		for _, first := range firstWords {
			at := strings.Index(text, first)
			if at >= 0 && len(strings.Fields(e.Text)) > 1 && strings.Contains(e.Text, strings.TrimSpace(text[at:])) {
				text = text[:at]
			}
		}
		text += e.Text
	}
	return text
}

// mismatch says how a text departs from the model's words, or is "". An agent may add text of its own. With partial,
// the text may lack words.
func mismatch(text string, words []string, partial bool) string {
	said := strings.Join(words, " ")
	for _, word := range words {
		got, want := strings.Count(text, word), strings.Count(said, word)
		if got > want || got < want && !partial {
			return fmt.Sprintf("the stream has the word %q %d times, and the model's answer has it %d", word, got, want)
		}
	}
	rest := text
	for _, word := range words {
		_, after, found := strings.Cut(rest, word)
		if found {
			rest = after
		} else if !partial {
			return fmt.Sprintf("the stream has the word %q out of order", word)
		}
	}
	return ""
}

// heard is the text of the stream of a job that is at rest. With whole, it waits for the last word.
func (t *tester) heard(r *job.Reader, words, firstWords []string, whole bool) string {
	if whole {
		t.Wait(r, t.T.Env.Settle(), func(p job.Progress) bool { return strings.Contains(textOf(p.Events), words[len(words)-1]) })
	}
	p := t.Wait(r, t.Quiet()/2, nil)
	if p.Repeated {
		t.Skipf("two events of the stream have the id %s, so it cannot be read to its end; job.resume judges that", job.LastID(p.Events))
	}
	return textOf(p.Events, firstWords...)
}

// judgeText demands that the stream has the words of the model's replies.
func (t *tester) judgeText(tr *trial, r *job.Reader, whole bool, replies ...string) string {
	var words, firstWords []string
	for _, reply := range replies {
		words, firstWords = append(words, strings.Fields(reply)...), append(firstWords, strings.Fields(reply)[0])
	}
	text := t.heard(r, words, firstWords, whole)
	if problem := mismatch(text, words, !whole); problem != "" {
		t.FailAt(r.Progress().Reply, "for %s, %s; its text is %q", tr.job, problem, escape.Cut(t.T.Env.Client.Secrets.Mask(text), 200))
	}
	return text
}

func (t *tester) needText() {
	if !t.usual.streamsText {
		t.Undecidedf("no event of a job gives the model's words; check job.events.text")
	}
}

func passesOnAroundATool(t *tester) {
	t.needText()
	before := llm.Step{Say: llm.Numbered("before", 7)}
	tr := t.submit(t.hold(t.NewParent(), t.toolRecipe, always(llm.Script{before, t.toolCall(t.toolRecipe), secondHalf})))
	r := t.follow(tr)
	t.decide(tr, true)
	t.calledAgain(tr)
	t.ended(tr)
	if tr.Recipe == job.Approval && !t.Has(job.Resume) && r.Progress().Done {
		if heard := textOf(r.Progress().Events); !strings.Contains(heard, strings.Fields(secondHalf.Say)[0]) {
			t.Skipf("the stream ends where the job pauses, and cannot be resumed")
		}
	}
	t.judgeText(tr, r, true, before.Say, secondHalf.Say)
}

func passesOn(step llm.Step) func(*tester) {
	return func(t *tester) {
		t.needText()
		tr := t.submit(t.hold(t.NewParent(), job.Quick, always(llm.Script{step})))
		r := t.follow(tr)
		record := t.ended(tr)
		t.Expect(record.State == job.Succeeded, "the model's answer was well formed, and %s ended as %q", tr.job, record.Word)
		if text := t.judgeText(tr, r, true, step.Say); len(strings.Fields(text)) < len(strings.Fields(step.Say)) {
			t.Warnf("the stream of %s has each of the model's words, but has lost spaces between them", tr.job)
		}
	}
}

// leaves calls visit for each value that is no list and no object, with its path. An item of a list has the list's path.
func leaves(path string, value any, visit func(path, text string)) {
	switch value := jsonvalue.Plain(value).(type) {
	case map[string]any:
		for name, member := range value {
			leaves(path+"."+name, member, visit)
		}
	case []any:
		for _, item := range value {
			leaves(path, item, visit)
		}
	default:
		visit(path, expression.Text(value))
	}
}

// toolRun is how a job in which a tool was called went.
type toolRun struct {
	*trial
	paused bool
	record job.Record
	// The values of the tool's arguments that its stream shows, its record while paused, the model's later history, and the
	// tool's result there.
	streamed, recorded, returned, echoed []string
}

// valuesIn gives those of the values that the documents hold, in one or spread over several at one path.
func valuesIn(values []string, documents ...any) []string {
	texts := map[string]string{}
	for _, document := range documents {
		leaves("", document, func(path, text string) { texts[path] += text })
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		for _, text := range texts {
			if strings.Contains(text, value) {
				return false
			}
		}
		return true
	})
}

func decoded(text string) (value any) {
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

func (t *tester) runTool(call llm.Step, values []string) (run toolRun) {
	run.trial = t.submit(t.hold(t.NewParent(), t.toolRecipe, always(llm.Script{call})))
	r := t.follow(run.trial)
	if record := t.AtRest(run.job); record.State == job.Paused {
		run.paused, run.recorded = true, valuesIn(values, record.Data)
		t.decide(run.trial, true)
	}
	run.record = t.ended(run.trial)
	if r != nil {
		var events []any
		p := t.Wait(r, t.Quiet(), nil)
		for _, e := range p.Events {
			events = append(events, e.Data)
		}
		if run.streamed = valuesIn(values, events...); p.Repeated && call.Framing != llm.Burst { // the reader stopped short, so a lack shows nothing
			run.streamed = values
		}
	}
	var returned, results []any
	for _, c := range run.Main() {
		for _, m := range c.Messages {
			if m.Role == llm.Tool {
				results = append(results, decoded(m.Text))
			}
			for _, earlier := range m.Calls {
				returned = append(returned, decoded(earlier.Args))
			}
		}
	}
	run.returned, run.echoed = valuesIn(values, returned...), valuesIn(values, results...)
	return run
}

// minValue is the length below which a value could be in an id or a time by chance.
const minValue = 4

// joinsArguments compares a job whose tool's arguments came in one piece with one where they came in fragments.
func joinsArguments(t *tester) {
	call := t.toolCall(t.toolRecipe)
	var values []string
	leaves("", decoded(call.Args), func(_, text string) {
		if len(text) >= minValue {
			values = append(values, text)
		}
	})
	if len(values) == 0 {
		t.Skipf("needs recipes.%s.args in conform.yaml, with a value of %d characters or more", t.Driver.Recipe(t.toolRecipe), minValue)
	}
	call.Framing = llm.Burst
	whole := t.runTool(call, values)
	if len(whole.streamed)+len(whole.recorded)+len(whole.returned) == 0 {
		t.Skipf("the tool's arguments show neither in the stream, in the record, nor in the model's history")
	}
	call.Framing = llm.Split
	split := t.runTool(call, values)
	const when = "when the arguments of its tool came in fragments"
	t.Expect(split.record.State == whole.record.State && split.paused == whole.paused,
		"%s, %s ended as %q (paused: %t); in one piece, a job ends as %q (paused: %t)", when, split.job, split.record.Word, split.paused, whole.record.Word, whole.paused)
	same := func(place string, want, got []string) {
		for _, value := range want {
			t.Expect(slices.Contains(got, value), "%s, %s of %s lacks their value %q, which it has when they come in one piece", when, place, split.job, value)
		}
	}
	same("the stream", whole.streamed, split.streamed)
	same("the record", whole.recorded, split.recorded)
	same("the model's history", whole.returned, split.returned)
	same("the tool's result", whole.echoed, split.echoed)
}
