package starter

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
)

// jobDraft is the kind of thing in a contract that looks most like a job, with its operations. Those after get may be nil.
type jobDraft struct {
	graph *resource.Graph
	data  *sample.Generator
	kind  *resource.Kind

	submit, get, events, cancel, answer *contract.Operation
	state                               []string // the way to it in get's reply
	words                               []string
	given                               map[*resource.Kind]string // how a call reads each parent's id
}

// draftJob writes a job block, or "" if nothing in the contract looks like a job.
func draftJob(c *contract.Contract, g *resource.Graph) string {
	var best *jobDraft
	for _, kind := range g.Kinds {
		if d := asJob(c, g, kind); d != nil && (best == nil || d.score() > best.score()) {
			best = d
		}
	}
	if best != nil {
		return best.block()
	}
	if at := slices.IndexFunc(c.Operations, startsWork); at >= 0 {
		return fmt.Sprintf("\n# %s answers 202, but no read with a job's states was found for it.\n"+
			"# If it starts a job, write a job block: see docs/reference/jobs.md.\n", quote(c.Operations[at].Name))
	}
	return ""
}

func startsWork(op *contract.Operation) bool {
	return op.Method == http.MethodPost && slices.ContainsFunc(op.Responses, func(r *contract.Response) bool { return r.Status == "202" })
}

// pointsAtWork reports whether a call answers 202 with a Location, and makes nothing of its own that would be left behind.
func pointsAtWork(g *resource.Graph, op *contract.Operation) bool {
	if !startsWork(op) || g.Made(op) != nil {
		return false
	}
	return slices.ContainsFunc(op.Response(http.StatusAccepted).Headers, func(h *contract.Parameter) bool { return matches(`location`, h.Name) })
}

func asJob(c *contract.Contract, g *resource.Graph, kind *resource.Kind) *jobDraft {
	if kind.Read == nil {
		return nil
	}
	d := &jobDraft{graph: g, data: sample.New(c, 1), kind: kind, get: kind.Read, submit: kind.Create, given: map[*resource.Kind]string{}}
	var state *contract.Schema
	d.state, state = find(success(kind.Read), `status|state|phase`, func(s *contract.Schema) bool { return len(wordsOf(s)) > 1 })
	d.words = wordsOf(state)
	var pointing *contract.Operation
	for _, op := range c.Operations {
		switch own := g.Last(op) == kind; {
		case own && op.Safe() && hasStream(op):
			d.events = cmp.Or(d.events, op)
		case own && !op.Safe() && matches(`.*[/:](cancel|abort|stop|terminate|interrupt|kill)/?`, op.Path):
			d.cancel = cmp.Or(d.cancel, op)
		case own && op.Body != nil && !op.Safe() && matches(`.*[/:](answers?|approv(e|als?)|deci(de|sions?)|respond|reply|confirm)/?`, op.Path):
			d.answer = cmp.Or(d.answer, op)
		case !own && op.Method == http.MethodPost && success(op).Name() != "" && success(op).Target() == success(kind.Read).Target():
			d.submit = cmp.Or(d.submit, op)
		case !own && pointsAtWork(g, op):
			pointing = cmp.Or(pointing, op)
		}
	}
	d.submit = cmp.Or(d.submit, pointing)
	states := d.states()
	if d.submit == nil || len(states["succeeded"]) == 0 || len(states["failed"]) == 0 {
		return nil
	}
	// An order or a payment ends well or badly too, and its calls must not be allowed on a guess.
	works := slices.ContainsFunc(states["active"], func(word string) bool { return matches(`.*(running|progress|working|executing)`, word) })
	if !works && d.events == nil {
		return nil
	}
	return d
}

func (d *jobDraft) score() (score int) {
	for _, op := range []*contract.Operation{d.events, d.cancel, d.answer, d.kind.List, d.kind.Remove} {
		if op != nil {
			score++
		}
	}
	return score
}

func hasStream(op *contract.Operation) bool {
	ok := op.Response(200)
	return ok != nil && slices.ContainsFunc(ok.Content, func(m *contract.Media) bool { return contract.IsEvents(m.Type) || contract.IsLines(m.Type) })
}

func wordsOf(s *contract.Schema) (words []string) {
	values, _ := resource.NotNull(s).Values()
	for _, value := range values {
		if word, isText := value.(string); isText {
			words = append(words, word)
		}
	}
	return words
}

// find gives the way to a member, at the top or one level down, and its schema. Of several patterns the first wins.
func find(s *contract.Schema, patterns string, fits func(*contract.Schema) bool) ([]string, *contract.Schema) {
	s = resource.NotNull(s)
	for pattern := range strings.SplitSeq(patterns, "|") {
		wanted := func(p contract.Property) bool { return matches(pattern, p.Name) && (fits == nil || fits(p.Schema)) }
		if p := property(s, wanted); p.Name != "" {
			return []string{p.Name}, p.Schema
		}
		holds := func(outer contract.Property) bool { return property(resource.NotNull(outer.Schema), wanted).Name != "" }
		if outer := property(s, holds); outer.Name != "" {
			p := property(resource.NotNull(outer.Schema), wanted)
			return []string{outer.Name, p.Name}, p.Schema
		}
	}
	return nil, nil
}

// reading is the expression for a way into a variable.
func reading(variable string, way []string) string {
	for _, name := range way {
		if matches(`[a-z_]\w*`, name) {
			variable += "." + name
		} else {
			variable += "[" + quote(name) + "]"
		}
	}
	return variable
}

// plain writes text as YAML, with quotes only where it needs them.
func plain(text string) string {
	if matches(`[a-z_][\w.-]*`, text) && !matches(`null|true|false`, text) {
		return text
	}
	return quote(text)
}

func idWay(s *contract.Schema, kind *resource.Kind) []string {
	way, _ := find(s, regexp.QuoteMeta(cmp.Or(kind.IDField(), kind.ID.Name))+"|id|"+regexp.QuoteMeta(resource.Stem(kind.Collection()))+"e?_?id|uuid|name", nil)
	return way
}

// states sorts the words by their names.
func (d *jobDraft) states() map[string][]string {
	const stopped = `.*(cancell?ed|aborted|stopped|killed|terminated|revoked)`
	hasStop := slices.ContainsFunc(d.words, func(word string) bool { return matches(stopped, word) })
	states := map[string][]string{}
	for _, word := range d.words {
		state := "active"
		switch {
		case matches(stopped, word), matches(`.*interrupted`, word) && !hasStop:
			state = "cancelled"
		case matches(`.*(fail(ed|ure)|error(ed)?|time_?out|timed.?out|expired|crashed|rejected|incomplete)`, word):
			state = "failed"
		case matches(`.*(succe(ss|ssful|eded)|completed?|done|finished|ready)|ok`, word):
			state = "succeeded"
		case matches(`.*(paused|suspended|interrupted|requires?.*|required|approval|review|input)`, word), matches(`a?waiting.*|blocked|held`, word) && d.answer != nil:
			state = "paused"
		}
		states[state] = append(states[state], plain(word))
	}
	return states
}

func (d *jobDraft) block() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("\n# The contract seems to run jobs. This block allows its calls, with no --writes: check it, or delete it.\njob:")
	if given := d.parents(); len(given) > 0 {
		line("  given:\n    %s", strings.Join(given, "\n    "))
	}
	guessed := "the body"
	if d.submit != d.kind.Create && success(d.submit) == nil {
		guessed = "the call, and its body"
	}
	line("  submit: {%s, body: %s} # guessed: %s", d.call(d.submit), d.submitBody(), guessed)
	if way := idWay(success(d.submit), d.kind); way != nil {
		line("  id: %s", plain(reading("body", way)))
	} else {
		line("  id: headers.location # guessed")
	}
	line("  get: {%s}\n  state: %s\n  states: # guessed from their names", d.call(d.get), plain(reading("body", d.state)))
	states := d.states()
	for _, state := range []string{"active", "paused", "succeeded", "failed", "cancelled"} {
		if words := states[state]; len(words) > 0 {
			line("    %s: [%s]", state, strings.Join(words, ", "))
		}
	}
	resumes := false
	if d.events != nil {
		var how, note string
		if how, resumes = d.resumption(); strings.Contains(how, "last_id") {
			note = " # guessed: how it resumes"
		}
		line("  events: {%s%s}%s", d.call(d.events), how, note)
	}
	if d.cancel != nil {
		line("  cancel: {%s%s}", d.call(d.cancel), d.requiredBody(d.cancel))
	}
	if d.answer != nil {
		line("  answer: {%s, body: %s} # guessed", d.call(d.answer), d.answerBody())
	}
	if list := d.list(); list != "" {
		line("  list: {%s}", list)
	}
	if d.kind.Remove != nil {
		line("  remove: {%s}", d.call(d.kind.Remove))
	}
	if key := parameter(d.submit, "header", `(x-)?idempotency-key`); key != nil {
		line("  key: {header: %s}", plain(key.Name))
	}
	line("promises:\n  last_event_id: %t # guessed: whether a stream resumes, also after its job has ended\n  # one_at_a_time: true # if a parent has one active job at most", resumes)
	line("# Each body is merged into the submit's. Checks that need a recipe are skipped until it is given.\n# recipes:")
	line("#   chatty: {body: {}}   # writes a hundred events in a second or so\n#   long: {body: {}}     # goes on until it is cancelled")
	line("#   approval: {body: {}} # pauses for an answer\n#   failing: {body: {}}  # fails")
	return text.String()
}
